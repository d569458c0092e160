// Hard and symbolic links.
#include "show.h"

int main(void) {
    struct stat original, other;
    make_file("file", "text");
    SHOW(link("file", "hard"));
    SHOW(link("file", "hard"));
    SHOW(stat("file", &original));
    SHOW(stat("hard", &other));
    SHOW(other.st_nlink);
    SHOW(other.st_ino == original.st_ino && other.st_dev == original.st_dev);

    mkdir("dir", 0777);
    SHOW(link("dir", "dir-again"));
    SHOW(symlink("../file", "dir/soft"));
    SHOW(symlink("dir", "door"));
    show_file("door/soft");
    SHOW(lstat("dir/soft", &other));
    SHOW(S_ISLNK(other.st_mode));
    SHOW(other.st_size);
    SHOW(opens("dir/soft", O_RDONLY | O_NOFOLLOW));
    SHOW(opens("door", O_RDONLY | O_DIRECTORY));
    SHOW(rmdir("door"));
    SHOW(lstat("door/", &other));
    SHOW(S_ISDIR(other.st_mode));
    SHOW(lstat("file/", &other));

    char target[16] = {0};
    SHOW(readlink("dir/soft", target, 4));
    puts(target);
    SHOW(readlink("dir/soft", target, sizeof target));
    puts(target);
    SHOW(readlink("file", target, sizeof target));

    SHOW(symlink("nowhere", "dangling"));
    SHOW(stat("dangling", &other));
    SHOW(opens("dangling", O_WRONLY | O_CREAT | O_EXCL));
    SHOW(opens("dangling", O_WRONLY | O_CREAT));
    SHOW(access("nowhere", F_OK));

    SHOW(symlink("loop", "loop"));
    SHOW(opens("loop", O_RDONLY));
    SHOW(unlink("loop"));
    SHOW(unlink("door"));
    SHOW(access("dir", F_OK));
}
