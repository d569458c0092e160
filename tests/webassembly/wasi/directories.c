// Making, listing, renaming and removing directories.
#include "show.h"

static void list(const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    printf("%s:", path);
    for (int i = 0; i < count; i++) printf(" %s%s", entries[i]->d_name, entries[i]->d_type == DT_DIR ? "/" : "");
    puts("");
}

// With names this long, entries straddle the end of the C library's buffer many times.
static void empty_a_large_directory(void) {
    char name[300];
    mkdir("large", 0777);
    for (int i = 0; i < 500; i++) {
        snprintf(name, sizeof name, "large/%0*d", 3 + i % 200, i);
        make_file(name, "");
    }
    DIR *dir = opendir("large");
    for (int i = 0; i < 100; i++) readdir(dir);
    long place = telldir(dir);
    strcpy(name, readdir(dir)->d_name);
    while (readdir(dir)) {}
    seekdir(dir, place);
    SHOW(strcmp(name, readdir(dir)->d_name));

    rewinddir(dir);
    int removed = 0;
    for (struct dirent *entry; (entry = readdir(dir));) removed += unlinkat(dirfd(dir), entry->d_name, 0) == 0;
    SHOW(removed);
    SHOW(closedir(dir));
    SHOW(rmdir("large"));
}

int main(void) {
    SHOW(mkdir("a", 0777));
    SHOW(mkdir("a/b/", 0777));
    make_file("a/b/../file", "text");
    list("a");

    int a = open("a", O_RDONLY | O_DIRECTORY);
    struct stat status;
    SHOW(fstat(a, &status));
    SHOW(S_ISDIR(status.st_mode));
    SHOW(mkdirat(a, "c", 0777));
    SHOW(renameat(a, "file", a, "c/moved"));
    SHOW(rename("a/", "z/"));
    SHOW(faccessat(a, "c/moved", R_OK | W_OK, 0));
    SHOW(rename("z/c", "z/b"));
    list(".");
    list("z");
    show_file("z/b/moved");

    SHOW(remove("z/b/moved"));
    SHOW(remove("z/b"));
    SHOW(rmdir("z/"));
    empty_a_large_directory();
    list(".");
}
