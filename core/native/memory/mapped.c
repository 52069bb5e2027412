/* Catches most wild addresses before they are followed, such as those in a struct that was filled
 * with arbitrary bytes. It cannot tell whether the memory at an address is the right memory. */
#include "memory/memory.h"
#include "base/system.h"

#define MIN_PAGE 4096
#define REMEMBERED 1024

/* Asking the kernel costs more than a read, so pages that it vouched for are remembered, each as
 * its number plus one. */
static uintptr_t vouched[REMEMBERED];

int check_mapped(const char *address, PyObject *label) {
    uintptr_t page = (uintptr_t)address / MIN_PAGE;
    if (vouched[page % REMEMBERED] == page + 1) {
        return 0;
    }
    if (!system_is_mapped(address)) {
        PyErr_Format(PyExc_ValueError, "%S holds the address %p, where this process has no memory",
                     label, address);
        return -1;
    }
    vouched[page % REMEMBERED] = page + 1;
    return 0;
}
