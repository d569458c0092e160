// The error code of each common mistake.
#include "show.h"
#include <sys/socket.h>

int main(void) {
    char name[400] = {0};
    memset(name, 'n', sizeof name - 1);
    make_file("file", "text");
    mkdir("empty", 0777);
    mkdir("full", 0777);
    make_file("full/file", "");

    SHOW(opens("missing", O_RDONLY));
    SHOW(opens("missing/file", O_WRONLY | O_CREAT));
    SHOW(opens("file", O_WRONLY | O_CREAT | O_EXCL));
    SHOW(opens("file", O_RDONLY | O_DIRECTORY));
    SHOW(opens("file/below", O_RDONLY));
    SHOW(opens("empty", O_WRONLY));
    SHOW(opens(name, O_RDONLY));
    SHOW(mkdir("file", 0777));
    SHOW(mkdir("empty", 0777));
    SHOW(mkdir("missing/dir", 0777));
    SHOW(rmdir("full"));
    SHOW(rmdir("file"));
    SHOW(rmdir("missing"));
    SHOW(unlink("empty"));
    SHOW(unlink("file/"));
    SHOW(rename("missing", "other"));
    SHOW(rename("file", "empty"));
    SHOW(rename("file", "other/"));
    SHOW(rename("empty", "file"));
    SHOW(rename("empty", "full"));
    SHOW(rename("full", "full/inner"));

    make_file("file", "text");
    int reader = open("file", O_RDONLY), writer = open("file", O_WRONLY);
    SHOW(write(reader, "x", 1));
    SHOW(pwrite(reader, "x", 1, 0));
    SHOW(read(writer, name, 1));
    SHOW(ftruncate(reader, 0));
    SHOW(lseek(reader, -1, SEEK_CUR));
    SHOW(mkdirat(reader, "dir", 0777));
    SHOW(shutdown(reader, SHUT_RD));
    SHOW(read(open("empty", O_RDONLY), name, 1));
    SHOW(close(reader));
    SHOW(close(reader));
    SHOW(read(reader, name, 1));
}
