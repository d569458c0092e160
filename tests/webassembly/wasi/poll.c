// Waiting for descriptors.
#include "show.h"

int main(void) {
    make_file("file", "text");
    struct pollfd file[] = {{open("file", O_RDONLY), POLLIN, 0}, {open("file", O_WRONLY), POLLOUT, 0}};
    SHOW(poll(&file[0], 1, -1));
    SHOW(file[0].revents == POLLIN);
    SHOW(poll(&file[1], 1, 60000));
    SHOW(file[1].revents == POLLOUT);
    SHOW(poll(NULL, 0, 5));

    struct pollfd input = {0, POLLIN, 0};
    SHOW(poll(&input, 1, -1));
    SHOW((input.revents & POLLIN) != 0);

    close(file[0].fd);
    SHOW(poll(file, 1, -1));
    SHOW(file[0].revents == POLLNVAL);
}
