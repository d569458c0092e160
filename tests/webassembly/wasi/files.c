// Reading, writing, seeking and resizing.
#include "show.h"

int main(void) {
    int fd = open("data", O_RDWR | O_CREAT | O_EXCL, 0666);
    struct iovec parts[] = {{"hello", 5}, {"", 0}, {", world", 7}};
    SHOW(writev(fd, parts, 3));
    SHOW(lseek(fd, -5, SEEK_END));

    char head[3] = {0}, tail[9] = {0};
    struct iovec halves[] = {{head, 2}, {tail, 8}};
    SHOW(readv(fd, halves, 2));
    printf("%s|%s\n", head, tail);
    SHOW(pwrite(fd, "J", 1, 0));
    SHOW(pread(fd, tail, 5, 0));
    puts(tail);
    SHOW(lseek(fd, 0, SEEK_CUR));
    SHOW(pread(fd, tail, 5, 100));

    SHOW(lseek(fd, 2, SEEK_CUR));
    SHOW(write(fd, "!", 1));
    show_file("data");
    SHOW(ftruncate(fd, 5));
    SHOW(posix_fallocate(fd, 4, 4));
    SHOW(posix_fallocate(fd, 0, 2));
    SHOW(posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL));
    SHOW(fsync(fd));
    SHOW(fdatasync(fd));
    show_file("data");

    SHOW(fcntl(fd, F_SETFL, O_APPEND));
    SHOW((fcntl(fd, F_GETFL) & (O_APPEND | O_ACCMODE)) == (O_APPEND | O_RDWR));
    SHOW(lseek(fd, 0, SEEK_SET));
    SHOW(write(fd, "end", 3));
    show_file("data");

    // Offsets are 64 bits wide.
    SHOW(lseek(fd, 5000000000, SEEK_SET));

    // An open file outlives its name.
    struct stat status;
    SHOW(unlink("data"));
    SHOW(fstat(fd, &status));
    SHOW(status.st_size);
    SHOW(status.st_nlink);
    SHOW(S_ISREG(status.st_mode));
    SHOW(close(fd));

    make_file("log", "a long first draft");
    make_file("log", "one ");
    FILE *log = fopen("log", "a");
    SHOW(fprintf(log, "two"));
    SHOW(fclose(log));
    show_file("log");

    // `freopen` renumbers a descriptor.
    SHOW(freopen("log", "r", stdin) == stdin);
    SHOW(getchar());
}
