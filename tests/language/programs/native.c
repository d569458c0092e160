/* The other half of native.tare. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

void say(const char *text) { printf("<%s>", text); }

/* More integers and more floats than there are registers for. */
void show_many(int64_t a, double b, int32_t c, float d, uint8_t e, double f, uint32_t g, double h, bool i, double j,
               uint64_t k, double l, int32_t m, double n, const char *o, double p, float q, uint8_t r, double s) {
    printf("%lld %g %d %g %u %g %u %g %d %g %llu %g %d %g %s %g %g %u %g\n", (long long)a, b, c, d, e, f, g, h, i, j,
           (unsigned long long)k, l, m, n, o, p, q, r, s);
}

/* Declared with narrower results, which must ignore the other bits of the register. */
uint64_t same_bits(uint64_t bits) { return bits; }

float halve(float value) { return value / 2; }

struct record {
    uint8_t tag;
    double weight;
    bool flag;
    int32_t count;
    float ratio;
    int64_t total;
};

int32_t record_update(struct record *self, int32_t amount) {
    self->tag += 1;
    self->weight *= 2;
    self->flag = !self->flag;
    self->ratio -= 1;
    self->total += self->count;
    return self->count += amount;
}

double sum_and_clear(double *values, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += values[i];
        values[i] = 0;
    }
    return sum;
}
