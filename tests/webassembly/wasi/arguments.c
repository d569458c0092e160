// Arguments, the environment and the exit status.
#include "show.h"

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) printf("argument %d: [%s]\n", i, argv[i]);
    printf("GREETING: [%s]\n", getenv("GREETING"));
    SHOW(getenv("UNSET") == NULL);
    fputs("this goes to standard error\n", stderr);
    exit(40 + argc);
}
