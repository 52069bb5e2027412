/* system_linux.c as it is built for musl, whose pthread_getattr_np gives the main thread only the
 * part of its stack that is mapped so far. */
#include "base/system.h"

#include <pthread.h>
#include <sys/syscall.h>

#define MAPPED_SO_FAR (128 * 1024)

static int stack_as_in_musl(const pthread_attr_t *attributes, void **lowest, size_t *size) {
    int status = pthread_attr_getstack(attributes, lowest, size);
    if (syscall(SYS_gettid) == getpid()) {
        *lowest = (char *)*lowest + *size - MAPPED_SO_FAR;
        *size = MAPPED_SO_FAR;
    }
    return status;
}

#undef __GLIBC__
#define pthread_attr_getstack stack_as_in_musl
#include "base/system_linux.c"
