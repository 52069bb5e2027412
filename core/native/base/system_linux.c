/* The part of system.h that is Linux's own. */
#include "base/system.h"

#ifdef __linux__

#include <dlfcn.h>
#include <link.h>
#include <linux/futex.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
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

/* For the main thread, musl reports only the part of the stack that is mapped so far. The kernel
 * lets it grow to the resource limit, counted from the program's name at its very top. */
static void extend_to_limit(char **lowest, size_t *size) {
#ifndef __GLIBC__
    struct rlimit limit;
    uintptr_t name = getauxval(AT_EXECFN), top = (uintptr_t)*lowest + *size;
    if (syscall(SYS_gettid) != getpid() || getrlimit(RLIMIT_STACK, &limit) != 0) {
        return;
    }
    uintptr_t end = ((name + strlen((char *)name)) | (uintptr_t)(sysconf(_SC_PAGESIZE) - 1)) + 1;
    /* After a fork, the main thread may be one that has a stack of its own, far from the name. */
    if (end >= top && end - top < limit.rlim_cur) {
        *lowest = (char *)(limit.rlim_cur < end ? end - limit.rlim_cur : 1);
        *size = top - (uintptr_t)*lowest;
    }
#else
    (void)lowest, (void)size;
#endif
}

size_t system_stack_left(void) {
    static _Thread_local char *lowest;
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (lowest == NULL && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, (void **)&lowest, &size);
        pthread_attr_destroy(&attributes);
        extend_to_limit(&lowest, &size);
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

static const char *names_of(const struct link_map *library) {
    for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB) {
            /* Some loaders make this address absolute, and others leave it as it is in the file. */
            uintptr_t address = entry->d_un.d_ptr;
            return (const char *)(address < library->l_addr ? address + library->l_addr : address);
        }
    }
    return NULL;
}

/* The place of a loaded library in the loader's list, counted from 1, or 0. */
static size_t place_of(const char *name, const struct link_map *first) {
    struct link_map *wanted = NULL;
    void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == NULL || dlinfo(handle, RTLD_DI_LINKMAP, &wanted) != 0) {
        return 0;
    }
    size_t place = 1;
    for (; first && first != wanted; first = first->l_next) {
        place++;
    }
    return first ? place : 0;
}

/* The loader lists the program, what was preloaded, and all that those need. Whatever dlopen added
 * comes after them. So the first group ends with the last library that one of the group needs. */
static size_t count_loaded_at_start(void *process) {
    struct link_map *first = NULL;
    dlinfo(process, RTLD_DI_LINKMAP, &first);
    size_t count = 1, seen = 0;
    for (struct link_map *library = first; library && seen++ < count; library = library->l_next) {
        const char *names = names_of(library);
        for (const ElfW(Dyn) *entry = library->l_ld; names && entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == DT_NEEDED) {
                size_t place = place_of(names + entry->d_un.d_val, first);
                count = Py_MAX(count, place);
            }
        }
    }
    return count;
}

typedef struct {
    uintptr_t address;
    size_t libraries_left;
} Search;

enum { KEEP_LOOKING, LOADED_AT_START, LOADED_LATER };

static int when_loaded(struct dl_phdr_info *library, size_t Py_UNUSED(size), void *data) {
    Search *search = data;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) {
            return LOADED_AT_START;
        }
    }
    return --search->libraries_left ? KEEP_LOOKING : LOADED_LATER;
}

/* In a library that the process started with, the first definition in the process is the one that
 * everyone uses: a preloaded allocator's `free`, or the program's own copy of `environ`. In a
 * library that was opened later, an earlier definition is only a stranger of the same name. */
void *system_find_symbol(void *library, const char *symbol) {
    static ATOMIC(void *) process;
    static ATOMIC(size_t) loaded_at_start;
    if (process == NULL) {
        void *opened = dlopen(NULL, RTLD_LAZY);
        loaded_at_start = count_loaded_at_start(opened);
        process = opened;
    }
    void *own = find_in(library, symbol);
    Search search = {(uintptr_t)own, loaded_at_start};
    if (own == NULL || dl_iterate_phdr(when_loaded, &search) != LOADED_AT_START) {
        return own;
    }
    void *first = find_in(process, symbol);
    return first ? first : own;
}

#endif
