// Loop kernels. Each is one long call, so the adaptive tier must take it over in a loop.
// Build with -DKERNEL=name. The one argument scales the work.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL_FUNCTION __attribute__((noinline, unused)) static uint64_t

static uint32_t next(uint32_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    return *state ^= *state << 5;
}

static uint8_t *text(int length) {
    static const char letters[] = "eeetttaaoinshrdlu    \n,.0159";
    uint8_t *bytes = malloc(length);
    uint32_t state = 7;
    for (int at = 0; at < length; at++) bytes[at] = letters[next(&state) % (sizeof letters - 1)];
    return bytes;
}

KERNEL_FUNCTION sieve(int scale) {
    enum { LIMIT = 1 << 21 };
    uint32_t *bits = malloc(LIMIT / 8);
    uint64_t primes = 0;
    for (int round = 0; round < 4 * scale; round++) {
        memset(bits, 0xff, LIMIT / 8);
        for (uint32_t n = 2; n * n < LIMIT; n++)
            if (bits[n / 32] >> n % 32 & 1)
                for (uint32_t multiple = n * n; multiple < LIMIT; multiple += n) bits[multiple / 32] &= ~(1u << multiple % 32);
        for (int word = 0; word < LIMIT / 32; word++) primes += __builtin_popcount(bits[word]);
    }
    return primes;
}

KERNEL_FUNCTION hashes(int scale) {
    enum { LENGTH = 1 << 16, SLOTS = 1 << 14 };
    uint8_t *bytes = text(LENGTH);
    uint32_t *table = calloc(SLOTS, 4);
    uint64_t hits = 0;
    for (int round = 0; round < 60 * scale; round++) {
        for (int at = 0; at + 6 < LENGTH; at++) {
            uint32_t hash = 2166136261u + round;
            for (int step = 0; step < 6; step++) hash = (hash ^ bytes[at + step]) * 16777619u;
            hits += table[hash % SLOTS] >> 28;
            table[hash % SLOTS] = hash;
        }
    }
    return hits;
}

#define ROTATE(x, n) ((x) << (n) | (x) >> (32 - (n)))
#define MIX(a, b, c, d)                                                       \
    x[a] += x[b], x[d] = ROTATE(x[d] ^ x[a], 16), x[c] += x[d], x[b] = ROTATE(x[b] ^ x[c], 12), \
    x[a] += x[b], x[d] = ROTATE(x[d] ^ x[a], 8), x[c] += x[d], x[b] = ROTATE(x[b] ^ x[c], 7)

KERNEL_FUNCTION cipher(int scale) {
    uint32_t key[16], x[16], state = 1;
    uint64_t sum = 0;
    for (int word = 0; word < 16; word++) key[word] = next(&state);
    for (int block = 0; block < 200000 * scale; block++) {
        key[12] = block;
        memcpy(x, key, sizeof x);
        for (int round = 0; round < 10; round++) {
            MIX(0, 4, 8, 12), MIX(1, 5, 9, 13), MIX(2, 6, 10, 14), MIX(3, 7, 11, 15);
            MIX(0, 5, 10, 15), MIX(1, 6, 11, 12), MIX(2, 7, 8, 13), MIX(3, 4, 9, 14);
        }
        for (int word = 0; word < 16; word++) sum += x[word] + key[word];
    }
    return sum;
}

KERNEL_FUNCTION matrices(int scale) {
    enum { N = 120 };
    double *a = malloc(3 * N * N * sizeof *a), *b = a + N * N, *c = b + N * N, trace = 0;
    for (int at = 0; at < 2 * N * N; at++) a[at] = at % 7 - 3;
    for (int round = 0; round < 20 * scale; round++) {
        memset(c, 0, N * N * sizeof *c);
        for (int row = 0; row < N; row++)
            for (int inner = 0; inner < N; inner++)
                for (int column = 0; column < N; column++) c[row * N + column] += a[row * N + inner] * b[inner * N + column];
        trace += c[round % (N * N)];
    }
    return (int64_t)trace;
}

KERNEL_FUNCTION scan(int scale) {
    enum { LENGTH = 1 << 12 };
    uint8_t *bytes = text(LENGTH);
    uint64_t words = 0, lines = 0, numbers = 0;
    for (int round = 0; round < 3000 * scale; round++) {
        int in_word = 0;
        bytes[round % LENGTH] ^= round % 64 == 0;
        for (int at = 0; at < LENGTH; at++) {
            uint8_t byte = bytes[at];
            if (byte == '\n') lines++;
            if (byte >= '0' && byte <= '9') numbers += byte - '0';
            words += in_word && byte < 'a';
            in_word = byte >= 'a';
        }
    }
    return words ^ lines << 20 ^ numbers << 40;
}

KERNEL_FUNCTION distance(int scale) {
    enum { N = 1000 };
    uint8_t *bytes = text(4 * N);
    int *row = malloc((N + 1) * sizeof *row);
    uint64_t sum = 0;
    for (int round = 0; round < 12 * scale; round++) {
        const uint8_t *left = bytes + round % N, *right = bytes + 2 * N;
        for (int column = 0; column <= N; column++) row[column] = column;
        for (int line = 1; line <= N; line++) {
            int diagonal = row[0]++;
            for (int column = 1; column <= N; column++) {
                int best = diagonal + (left[line - 1] != right[column - 1]);
                diagonal = row[column];
                if (diagonal + 1 < best) best = diagonal + 1;
                if (row[column - 1] + 1 < best) best = row[column - 1] + 1;
                row[column] = best;
            }
        }
        sum += row[N];
    }
    return sum;
}

KERNEL_FUNCTION heapsort(int scale) {
    enum { N = 1 << 15 };
    uint32_t *keys = malloc(N * 4), state = 3;
    uint64_t sum = 0;
    for (int round = 0; round < 10 * scale; round++) {
        for (int at = 0; at < N; at++) keys[at] = next(&state);
        for (int start = N / 2, end = N; end > 1;) {
            uint32_t key = start > 0 ? keys[--start] : keys[--end];
            if (end < N) keys[end] = keys[0];
            int parent = start;
            for (int child; (child = 2 * parent + 1) < end; parent = child) {
                child += child + 1 < end && keys[child] < keys[child + 1];
                if (keys[child] <= key) break;
                keys[parent] = keys[child];
            }
            keys[parent] = key;
        }
        sum += keys[N / 3];
    }
    return sum;
}

// The state is in globals, as a compiler that keeps no locals across statements leaves it.
uint32_t window, filled, *written;

KERNEL_FUNCTION packing(int scale) {
    enum { LENGTH = 1 << 14 };
    uint8_t *bytes = text(LENGTH);
    uint32_t *out = malloc(4 * LENGTH);
    uint64_t sum = 0;
    for (int round = 0; round < 800 * scale; round++) {
        written = out;
        for (int at = 0; at < LENGTH; at++) {
            window = window << 5 ^ bytes[at];
            if ((filled += 5) >= 24) *written++ = window, filled -= 24;
        }
        sum += written[-1];
    }
    return sum;
}

int main(int count, char **arguments) {
    printf("%llu\n", (unsigned long long)KERNEL(count > 1 ? atoi(arguments[1]) : 1));
}
