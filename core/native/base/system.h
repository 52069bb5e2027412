/* What the core asks of the operating system. One file, system_NAME.c, serves each of them. */
#ifndef STRUCTBIND_BASE_SYSTEM_H
#define STRUCTBIND_BASE_SYSTEM_H

#include "base/base.h"

/* `size` zeroed bytes that C's `free` releases, or NULL. A size of 0 still has an address. */
char *system_allocate(size_t size, size_t alignment);

/* False only if the process certainly has no memory at `address`. */
bool system_is_mapped(const char *address);

/* Seconds on a clock that never goes back. */
double system_seconds(void);

/* The bytes of this thread's stack that are still free, or SIZE_MAX if that is not known. */
size_t system_stack_left(void);

/* Runs `action(argument)` when the calling thread ends. A thread has one such action, and it is the
 * same function for all threads. Gives false if that cannot be arranged. */
bool system_at_thread_exit(void (*action)(void *), void *argument);

/* A library's handle, or NULL with an OSError. `path` is a str. */
void *system_open_library(PyObject *path);
void *system_find_symbol(void *library, const char *symbol);

#endif
