/* The part of system.h that is Linux's own. */
#include "base/system.h"

#ifdef __linux__

#include <dlfcn.h>
#include <link.h>
#include <linux/futex.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LONGEST_VERSIONED_NAME 4096

size_t system_allocated_size(void *data) {
    return malloc_usable_size(data);
}

int system_physical_memory(PhysicalMemory *memory) {
    const char *path = "/proc/self/statm";
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), resident, shared;
    FILE *file = fopen(path, "re");
    bool read = file && fscanf(file, "%*s %" SCNu64 " %" SCNu64, &resident, &shared) == 2;
    if (read) {
        memory->process = (resident - shared) * page;
        memory->total = (uint64_t)sysconf(_SC_PHYS_PAGES) * page;
        memory->available = (uint64_t)sysconf(_SC_AVPHYS_PAGES) * page;
    } else {
        PyErr_SetFromErrnoWithFilename(PyExc_OSError, path);
    }
    if (file) {
        fclose(file);
    }
    return read ? 0 : -1;
}

/* The kernel atomically ORs zero into the word. At worst that wakes a thread that waits for the
 * word, which every user of a futex allows for. */
bool system_is_writable(char *address) {
    uint32_t unused = 0;
    char *word = address - (uintptr_t)address % sizeof(uint32_t);
    int operation = FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0xfff);
    return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, NULL, word, operation) >= 0 ||
           errno != EFAULT;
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

/* A symbol may be NAME@VERSION, or NAME@@VERSION as nm prints the default version. */
static void *find_in(void *library, const char *symbol) {
#ifdef __GLIBC__
    const char *at = strchr(symbol, '@');
    if (at && at - symbol < LONGEST_VERSIONED_NAME) {
        char name[LONGEST_VERSIONED_NAME];
        snprintf(name, sizeof name, "%.*s", (int)(at - symbol), symbol);
        return dlvsym(library, name, at + strspn(at, "@"));
    }
#endif
    return dlsym(library, symbol);
}

enum { KEEP_LOOKING, LOADED_AT_START, LOADED_LATER };

/* The loader lists the program, what was preloaded and what the program is linked to, and only then
 * itself. Whatever dlopen added comes after it. */
static int when_loaded(struct dl_phdr_info *library, size_t Py_UNUSED(size), void *address) {
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)address - start < segment->p_memsz) {
            return LOADED_AT_START;
        }
    }
    return library->dlpi_addr == getauxval(AT_BASE) ? LOADED_LATER : KEEP_LOOKING;
}

/* In a library that the process started with, the first definition in the process is the one that
 * everyone uses: a preloaded allocator's `free`, or the program's own copy of `environ`. In a
 * library that was opened later, an earlier definition is only a stranger of the same name. */
void *system_find_symbol(void *library, const char *symbol) {
    static void *process;
    if (process == NULL) {
        process = dlopen(NULL, RTLD_LAZY);
    }
    void *own = find_in(library, symbol);
    if (own == NULL || dl_iterate_phdr(when_loaded, own) != LOADED_AT_START) {
        return own;
    }
    void *first = find_in(process, symbol);
    return first ? first : own;
}

#endif
