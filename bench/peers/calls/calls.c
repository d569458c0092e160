/* The loops of the sample `calls`, in C. Prints a line for each: kernel, kind, nanoseconds a call, result. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int32_t step(int32_t value);
int32_t step_method(void *self, int32_t value);

static volatile int32_t hidden_salt = 1;
static char counter;

#define KERNELS(kind, call)                                             \
    __attribute__((noinline)) static int32_t latency_##kind(int64_t n) { \
        int32_t salt = hidden_salt, result = 0;                         \
        for (int64_t i = 0; i < n; i++) {                               \
            int32_t value = result ^ salt;                              \
            result = call;                                              \
        }                                                               \
        return result;                                                  \
    }                                                                   \
    __attribute__((noinline)) static int32_t throughput_##kind(int64_t n) { \
        int32_t total = 0;                                              \
        for (int64_t i = 0; i < n; i++) {                               \
            int32_t value = (int32_t)i;                                 \
            total += call;                                              \
        }                                                               \
        return total;                                                   \
    }

KERNELS(raw, value * 2 % 8)
KERNELS(native_static, step(value))
KERNELS(native_instance, step_method(&counter, value))
KERNELS(native_library, abs(value) * 2 % 8)

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

/* The kernel is volatile so that its calls can be neither merged nor moved across the clock. */
static void measure(const char *name, int32_t (*volatile kernel)(int64_t), int64_t n) {
    kernel(n);
    double start = now();
    int32_t result = kernel(n);
    printf("%s %f %d\n", name, (now() - start) / n, result);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: calls COUNT\n", stderr);
        return 2;
    }
    int64_t n = atoll(argv[1]);
    measure("latency raw", latency_raw, n);
    measure("latency native-static", latency_native_static, n);
    measure("latency native-instance", latency_native_instance, n);
    measure("latency native-library", latency_native_library, n);
    measure("throughput raw", throughput_raw, n);
    measure("throughput native-static", throughput_native_static, n);
    measure("throughput native-instance", throughput_native_instance, n);
    measure("throughput native-library", throughput_native_library, n);
    return 0;
}
