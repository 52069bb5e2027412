/* Just enough for system_macos.c to compile. Only vm_region_recurse_64 is ever called. */
typedef int kern_return_t;
typedef unsigned mach_port_t, mach_msg_type_number_t, natural_t;
typedef uintptr_t vm_address_t, vm_size_t;
typedef struct {
    uint64_t internal, free_count;
} task_vm_info_data_t, vm_statistics64_data_t, *task_info_t, *host_info64_t;
typedef struct {
    int protection, is_submap;
} vm_region_submap_info_data_64_t, *vm_region_recurse_info_t;

enum { KERN_SUCCESS, KERN_INVALID_ADDRESS, VM_PROT_WRITE };
enum { TASK_VM_INFO, TASK_VM_INFO_COUNT, HOST_VM_INFO64, HOST_VM_INFO64_COUNT };
enum { VM_REGION_SUBMAP_INFO_COUNT_64 };

#define mach_task_self() 0
mach_port_t mach_host_self(void);
kern_return_t host_statistics64(mach_port_t, int, host_info64_t, mach_msg_type_number_t *);
kern_return_t task_info(mach_port_t, int, task_info_t, mach_msg_type_number_t *);
kern_return_t mach_port_deallocate(mach_port_t, mach_port_t);
const char *mach_error_string(kern_return_t);
size_t pthread_get_stacksize_np(pthread_t);
void *pthread_get_stackaddr_np(pthread_t);
kern_return_t vm_region_recurse_64(mach_port_t, vm_address_t *, vm_size_t *, natural_t *,
                                   vm_region_recurse_info_t, mach_msg_type_number_t *);
