/* system_macos.c over a made-up address space. One read-only submap, as the cache of the system's
 * libraries is, holds a read-only region and then a writable one. */
#include "base/system.h"

#define __APPLE__
#include "base/system_macos.c"

enum { SUBMAP_START = 0x10000, DATA_START = 0x20000, SUBMAP_END = 0x30000 };

kern_return_t vm_region_recurse_64(mach_port_t Py_UNUSED(task), vm_address_t *address,
                                   vm_size_t *size, natural_t *depth,
                                   vm_region_recurse_info_t region,
                                   mach_msg_type_number_t *Py_UNUSED(count)) {
    if (*address >= SUBMAP_END) {
        return KERN_INVALID_ADDRESS;
    }
    bool is_data = *depth > 0 && *address >= DATA_START;
    region->is_submap = *depth == 0;
    region->protection = is_data ? VM_PROT_WRITE : 0;
    *address = is_data ? DATA_START : SUBMAP_START;
    *size = (is_data || region->is_submap ? SUBMAP_END : DATA_START) - *address;
    *depth = !region->is_submap;
    return KERN_SUCCESS;
}
