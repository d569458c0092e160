// Clocks, sleeping and the times of files.
#include "show.h"

static long long now(clockid_t clock) {
    struct timespec time;
    if (clock_gettime(clock, &time)) abort();
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void show_modified(const char *path) {
    struct stat status;
    if (lstat(path, &status)) abort();
    printf("%s modified at %lld.%09ld\n", path, (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

int main(void) {
    long long start = now(CLOCK_MONOTONIC);
    SHOW(usleep(20000));
    SHOW(now(CLOCK_MONOTONIC) - start >= 20000000);

    long long end = now(CLOCK_REALTIME) + 20000000;
    struct timespec deadline = {end / 1000000000, end % 1000000000};
    SHOW(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL));
    SHOW(now(CLOCK_REALTIME) >= end);

    make_file("file", "");
    symlink("file", "link");
    mkdir("dir", 0777);
    SHOW(utimensat(AT_FDCWD, "link", (struct timespec[]){{1, 2}, {3, 4}}, 0));
    SHOW(utimensat(AT_FDCWD, "link", (struct timespec[]){{5, 6}, {7, 8}}, AT_SYMLINK_NOFOLLOW));
    SHOW(utimensat(AT_FDCWD, "dir", (struct timespec[]){{9, 10}, {4000000000, 11}}, 0));
    show_modified("file");
    show_modified("link");
    show_modified("dir");

    int fd = open("file", O_RDWR);
    struct stat status;
    SHOW(futimens(fd, (struct timespec[]){{12, 13}, {14, 15}}));
    SHOW(fstat(fd, &status));
    SHOW(status.st_atim.tv_sec);
    SHOW(status.st_atim.tv_nsec);
    show_modified("file");
    SHOW(write(fd, "x", 1));
    SHOW(fstat(fd, &status));
    SHOW(status.st_mtim.tv_sec >= deadline.tv_sec - 2);
}
