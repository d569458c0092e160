// Prints calls and their outcomes the same way natively and under WASI, whose errno values differ.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static inline const char *error_name(int error) {
    switch (error) {
#define NAME(code) case code: return #code;
        NAME(EACCES) NAME(EAGAIN) NAME(EBADF) NAME(EEXIST) NAME(EFAULT) NAME(EINVAL) NAME(EISDIR)
        NAME(ELOOP) NAME(ENAMETOOLONG) NAME(ENOENT) NAME(ENOTDIR) NAME(ENOTEMPTY) NAME(ENOTSOCK)
        NAME(ENOTSUP) NAME(EPERM) NAME(ESPIPE)
    default: return strerror(error);
    }
}

static inline void show(const char *call, long long result) {
    if (result == -1) printf("%s: %s\n", call, error_name(errno));
    else printf("%s = %lld\n", call, result);
}

#define SHOW(call) show(#call, (call))

// Descriptor numbers differ, so a successful open shows only as 0.
static inline int opens(const char *path, int flags) {
    int fd = open(path, flags, 0666);
    return fd < 0 ? -1 : close(fd);
}

static inline void make_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file)) abort();
}

static inline void show_file(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) abort();
    printf("%s holds \"", path);
    for (int byte; (byte = getc(file)) != EOF;) putchar(byte ? byte : '0');
    puts("\"");
    fclose(file);
}
