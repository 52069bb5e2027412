/* system.h for Linux, macOS and their kin. */
#include "base/system.h"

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
        return calloc(1, size);
    } else {
        /* glibc's calloc skips the thread cache. The extra byte keeps a size of 0 from NULL. */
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

size_t system_stack_left(void) {
    static _Thread_local char *lowest;
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (lowest == NULL && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, (void **)&lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    /* A coroutine may run on a stack of its own, whose end nobody can tell. */
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return left < size ? left : SIZE_MAX;
}

bool system_at_thread_exit(void (*action)(void *), void *argument) {
    static pthread_key_t key;
    static bool have_key;
    if (!have_key) {
        have_key = pthread_key_create(&key, action) == 0;
    }
    return have_key && pthread_setspecific(key, argument) == 0;
}

void *system_open_library(PyObject *name) {
    PyObject *path = NULL;
    if (!PyUnicode_FSConverter(name, &path)) {
        return NULL;
    }
    void *handle = dlopen(PyBytes_AS_STRING(path), RTLD_NOW | RTLD_LOCAL);
    Py_DECREF(path);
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

void *system_find_symbol(void *library, const char *symbol) {
    return dlsym(library, symbol);
}
