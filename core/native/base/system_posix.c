/* The part of system.h that Linux and macOS share. */
#include "base/system.h"

#ifndef _WIN32

#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALL_BLOCK 1024
#define HUGE_PAGE ((uintptr_t)2 << 20)

/* The C library's allocator, so that C can free what `detach` hands over. */
static char *allocate_zeroed(size_t size, size_t alignment) {
    void *data = NULL;
    if (alignment > _Alignof(max_align_t)) {
        if (posix_memalign(&data, alignment, size + 1) != 0) {
            return NULL;
        }
    } else if (size > SMALL_BLOCK) {
        return calloc(1, size + 1);
    } else {
        /* glibc's calloc skips the thread cache. */
        data = malloc(size + 1);
    }
    return data ? memset(data, 0, size) : NULL;
}

/* Filling and scanning a large block is otherwise bound by page faults and TLB misses. */
static void prefer_huge_pages(char *data, size_t size) {
#ifdef MADV_HUGEPAGE
    if (size >= 2 * HUGE_PAGE) {
        size_t lead = -(uintptr_t)data % HUGE_PAGE;
        madvise(data + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
#else
    (void)data, (void)size;
#endif
}

char *system_allocate(size_t size, size_t alignment) {
    char *data = allocate_zeroed(size, alignment);
    if (data) {
        prefer_huge_pages(data, size);
    }
    return data;
}

void system_free_aligned(char *data) {
    free(data);
}

char *system_make_code(size_t size, void (*write)(char *code, uint32_t first), uint32_t first) {
    char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED) {
        return NULL;
    }
    write(code, first);
    __builtin___clear_cache(code, code + size);
    if (mprotect(code, size, PROT_READ | PROT_EXEC) < 0) {
        munmap(code, size);
        return NULL;
    }
    return code;
}

bool system_is_mapped(const char *address) {
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = (uintptr_t)address / page_size * page_size;
    return page != 0 && (msync((void *)page, 1, MS_ASYNC) == 0 || errno != ENOMEM);
}

double system_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool system_at_thread_exit(void (*action)(void *), void *argument) {
    LOCK_GRAPH;
    static pthread_key_t key;
    static bool have_key;
    if (!have_key) {
        have_key = pthread_key_create(&key, action) == 0;
    }
    return have_key && pthread_setspecific(key, argument) == 0;
}

bool system_after_fork(void (*action)(void)) {
    return pthread_atfork(NULL, NULL, action) == 0;
}

PyObject *system_encode_path(PyObject *path) {
    PyObject *bytes = NULL;
    return PyUnicode_FSConverter(path, &bytes) ? bytes : NULL;
}

uint32_t *system_last_error(void) {
    PyErr_SetString(PyExc_OSError, "only Windows has GetLastError; use get_errno and set_errno");
    return NULL;
}

void *system_open_library(PyObject *path, bool global_symbols, bool lazy) {
    PyObject *bytes = NULL;
    if (path != Py_None && (bytes = system_encode_path(path)) == NULL) {
        return NULL;
    }
    int mode = (lazy ? RTLD_LAZY : RTLD_NOW) | (global_symbols ? RTLD_GLOBAL : RTLD_LOCAL);
    void *handle = dlopen(bytes ? PyBytes_AS_STRING(bytes) : NULL, mode);
    Py_XDECREF(bytes);
    if (handle) {
        return handle;
    }
    const char *reason = dlerror();
    PyObject *message = PyUnicode_DecodeFSDefault(reason ? reason : "cannot be opened");
    if (message) {
        PyErr_SetObject(PyExc_OSError, message);
        Py_DECREF(message);
    }
    return NULL;
}

#endif
