/* What the core asks of the operating system. Each system_NAME.c is empty on the other systems, and
 * system_posix.c holds what Linux and macOS share. */
#ifndef STRUCTBIND_BASE_SYSTEM_H
#define STRUCTBIND_BASE_SYSTEM_H

#include "base/base.h"

/* `size` zeroed bytes, or NULL. One more is reserved, so the address just past them belongs to no
 * other allocation. C's `free` releases them, unless `alignment` is past SYSTEM_FREE_ALIGNMENT:
 * then only system_free_aligned does. */
char *system_allocate(size_t size, size_t alignment);
void system_free_aligned(char *data);

/* New pages that hold the code which `write(code, first)` puts there, or NULL. They are executable
 * only once they are no longer writable, and are never released. */
char *system_make_code(size_t size, void (*write)(char *code, uint32_t first), uint32_t first);

/* How many bytes, at least, are at an address that C's `free` takes. */
size_t system_allocated_size(void *data);

#ifdef _WIN32
#define SYSTEM_FREE_ALIGNMENT ((size_t)16)
/* The core recognises `free` by its address, which would otherwise be that of an import stub. */
__declspec(dllimport) void free(void *data);
#else
#define SYSTEM_FREE_ALIGNMENT SIZE_MAX
#endif

/* In bytes. `process` is this process's resident memory, less what it shares with others. */
typedef struct {
    uint64_t process, total, available;
} PhysicalMemory;

/* -1 with an OSError. */
int system_physical_memory(PhysicalMemory *memory);

/* False only if the process certainly has no memory at `address`. */
bool system_is_mapped(const char *address);

/* False only if a store at `address` would certainly fault. The memory is not changed. */
bool system_is_writable(char *address);

/* Seconds on a clock that never goes back. */
double system_seconds(void);

/* The bytes of this thread's stack that are still free, or SIZE_MAX if that is not known. */
size_t system_stack_left(void);

/* Runs `action(argument)` when the calling thread ends. A thread has one such action, and it is the
 * same function for all threads. Gives false if that cannot be arranged. */
bool system_at_thread_exit(void (*action)(void *), void *argument);

/* An action that arranges itself again runs once more, after the thread's other destructors. It can
 * count on this many runs. POSIX promises four rounds, but the first may have begun without it. */
#ifdef _WIN32
#define SYSTEM_THREAD_EXIT_ROUNDS 1
#else
#define SYSTEM_THREAD_EXIT_ROUNDS 3
#endif

/* Runs `action` in the child of each fork, before any Python code. False if memory ran out. */
bool system_after_fork(void (*action)(void));

/* A path (a str, bytes or os.PathLike) as the bytes that C's `fopen` takes for it. */
PyObject *system_encode_path(PyObject *path);

/* Windows reports failures through GetLastError as well as errno, and each thread has a copy of it
 * here. Restore it just before control passes to C, and save it as soon as control is back. */
#ifdef _WIN32
void system_restore_last_error(void);
void system_save_last_error(void);
#else
static inline void system_restore_last_error(void) {
}
static inline void system_save_last_error(void) {
}
#endif

/* This thread's copy, or NULL with an OSError on a system that has no such code. */
uint32_t *system_last_error(void);

/* A library's handle, or NULL with an OSError. `path` is a str, or None for the running process. */
void *system_open_library(PyObject *path, bool global_symbols, bool lazy);

/* What `symbol` would mean in a C program that is linked to the library, or NULL. */
void *system_find_symbol(void *library, const char *symbol);

#endif
