/* Catches most wild addresses before they are followed, such as those in a struct that was filled
 * with arbitrary bytes. It cannot tell whether the memory at an address is the right memory. */
#include "memory/memory.h"
#include "base/system.h"

ATOMIC(uintptr_t) mapped_pages[];

int check_mapped(const char *address, PyObject *label) {
    if (was_mapped(address)) {
        return 0;
    }
    if (!system_is_mapped(address)) {
        PyErr_Format(PyExc_ValueError, "%S holds the address %p, where this process has no memory",
                     label, address);
        return -1;
    }
    uintptr_t page = (uintptr_t)address / MIN_PAGE;
    mapped_pages[page % Py_ARRAY_LENGTH(mapped_pages)] = page + 1;
    return 0;
}
