// Only for WASI. Beside the folder that it is given lies `secret`, and the link `out` in the folder
// points at their parent. The argument is the secret's absolute path on the host.
#include "show.h"

static int refusals;

static void refused(const char *call, int result) {
    if (result == -1 && (errno == ENOTCAPABLE || errno == EPERM)) refusals++;
    else show(call, result);
}

#define REFUSED(call) refused(#call, (call))

int main(int argc, char **argv) {
    struct stat status;
    make_file("file", "");
    mkdir("dir", 0777);
    symlink("../secret", "own");

    REFUSED(opens("../secret", O_RDONLY));
    REFUSED(opens("dir/../../secret", O_RDONLY));
    REFUSED(opens("out/secret", O_RDONLY));
    REFUSED(opens("own", O_WRONLY | O_TRUNC));
    REFUSED(opens("../new", O_WRONLY | O_CREAT));
    REFUSED(opens("..", O_RDONLY | O_DIRECTORY));
    REFUSED(stat("own", &status));
    REFUSED(mkdir("out/new", 0777));
    REFUSED(link("../secret", "copy"));
    REFUSED(rename("../secret", "copy"));
    REFUSED(rename("file", "out/secret"));
    REFUSED(unlink("out/secret"));
    REFUSED(symlink(argv[argc - 1], "absolute"));
    SHOW(refusals);

    // The C library looks an absolute path up in the folder.
    SHOW(opens(argv[argc - 1], O_RDONLY));
}
