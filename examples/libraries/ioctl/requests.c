/* What ioctl's third argument is depends on its second, so each request gets a typed function. */

#include <sys/ioctl.h>

int get_window_size(int fd, struct winsize *size) {
    return ioctl(fd, TIOCGWINSZ, size);
}

int set_window_size(int fd, const struct winsize *size) {
    return ioctl(fd, TIOCSWINSZ, size);
}

int get_bytes_waiting(int fd, int *count) {
    return ioctl(fd, FIONREAD, count);
}
