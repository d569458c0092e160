// One hot line, one busy allocation and, with an argument, one line that traps.
#include <cstdio>
#include <vector>

struct Dice {
    unsigned state;

    void roll(unsigned rounds) {
        while (rounds--) state = (state * 1664525u + 1013904223u) % 4294967291u; // hot
    }
};

[[gnu::noinline]] std::vector<unsigned> cells(unsigned value) {
    return std::vector<unsigned>(4, value); // busy
}

static int share(int whole, int parts) {
    return whole / parts; // traps
}

[[gnu::noinline]] int finish(unsigned state, int parts) {
    return share(state >> 1, parts) + 1; // calls
}

int main(int count, char **words) {
    Dice dice{unsigned(count)};
    for (int round = 0; round < 2000; round++) {
        dice.state = cells(dice.state)[round % 4];
        dice.roll(10000 + round);
    }
    if (count > 5) {
        std::puts(words[5]); // never
    }
    std::printf("%d\n", finish(dice.state, 2 - count));
}
