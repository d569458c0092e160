// Standard input, which is a pipe holding more than one buffer of lines.
#include "show.h"

int main(void) {
    SHOW(isatty(0));
    SHOW(lseek(0, 0, SEEK_SET));
    char first[5];
    SHOW(read(0, first, sizeof first));
    printf("%.5s\n", first);

    unsigned lines = 0, hash = 0;
    for (int byte; (byte = getchar()) != EOF; hash = hash * 31 + byte) lines += byte == '\n';
    printf("%u lines, hash %u\n", lines, hash);
    SHOW(ferror(stdin));
    SHOW(read(0, first, sizeof first));
}
