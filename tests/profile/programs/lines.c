// One hot line, one busy allocation and, with an argument, one line that traps.
#include <stdio.h>
#include <stdlib.h>

static inline unsigned mix(unsigned state, unsigned rounds) {
    while (rounds--) state = (state * 1664525u + 1013904223u) % 4294967291u; // hot
    return state;
}

__attribute__((noinline)) unsigned *cell(unsigned value) {
    unsigned *made = malloc(16); // busy
    made[0] = value;
    return made;
}

static inline int share(int whole, int parts) {
    return whole / parts; // traps
}

__attribute__((noinline)) int finish(unsigned state, int parts) {
    return share(state >> 1, parts) + 1; // calls
}

int main(int count, char **words) {
    unsigned state = count;
    for (int round = 0; round < 2000; round++) {
        unsigned *made = cell(state);
        state = mix(made[0], 10000 + round);
        free(made);
    }
    if (count > 5) {
        puts(words[5]); // never
    }
    printf("%d\n", finish(state, 2 - count));
}
