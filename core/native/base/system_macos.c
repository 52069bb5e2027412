/* The part of system.h that is macOS's own. */
#include "base/system.h"

#ifdef __APPLE__

#include <dlfcn.h>
#include <mach/mach.h>
#include <malloc/malloc.h>
#include <pthread.h>
#include <unistd.h>

#define DEEPEST_SUBMAP 1024

size_t system_allocated_size(void *data) {
    return malloc_size(data);
}

int system_physical_memory(PhysicalMemory *memory) {
    task_vm_info_data_t task;
    vm_statistics64_data_t host;
    mach_msg_type_number_t task_count = TASK_VM_INFO_COUNT, host_count = HOST_VM_INFO64_COUNT;
    mach_port_t port = mach_host_self();
    kern_return_t status =
        host_statistics64(port, HOST_VM_INFO64, (host_info64_t)&host, &host_count);
    mach_port_deallocate(mach_task_self(), port);
    if (status == KERN_SUCCESS) {
        status = task_info(mach_task_self(), TASK_VM_INFO, (task_info_t)&task, &task_count);
    }
    if (status != KERN_SUCCESS) {
        PyErr_Format(PyExc_OSError, "cannot measure memory: %s", mach_error_string(status));
        return -1;
    }
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    memory->process = task.internal;
    memory->total = (uint64_t)sysconf(_SC_PHYS_PAGES) * page;
    memory->available = host.free_count * page;
    return 0;
}

bool system_is_writable(char *address) {
    vm_address_t start = (vm_address_t)address;
    vm_size_t size;
    vm_region_submap_info_data_64_t region;
    mach_msg_type_number_t count = VM_REGION_SUBMAP_INFO_COUNT_64;
    /* A submap, such as the cache that holds the system's libraries, has one protection as a whole
     * and others for its parts. This gives the first innermost region that ends after the address.
     */
    natural_t depth = DEEPEST_SUBMAP;
    kern_return_t status = vm_region_recurse_64(mach_task_self(), &start, &size, &depth,
                                                (vm_region_recurse_info_t)&region, &count);
    if (status != KERN_SUCCESS) {
        return status != KERN_INVALID_ADDRESS;
    }
    return start <= (vm_address_t)address && (region.protection & VM_PROT_WRITE);
}

size_t system_stack_left(void) {
    size_t size = pthread_get_stacksize_np(pthread_self());
    uintptr_t lowest = (uintptr_t)pthread_get_stackaddr_np(pthread_self()) - size;
    /* A coroutine may run on a stack of its own, whose end nobody can tell. */
    size_t left = (uintptr_t)__builtin_frame_address(0) - lowest;
    return left < size ? left : SIZE_MAX;
}

/* A C program binds each symbol to the library that had it at link time, as dlsym does. */
void *system_find_symbol(void *library, const char *symbol) {
    return dlsym(library, symbol);
}

#endif
