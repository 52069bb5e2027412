/* Finds the lent memory that a pointer from C aims at. */
#include "memory/loans.h"

/* Whether we keep the memory at an address alive through this argument. With `past`, the address
 * may be just past its end. */
static bool points_into(const Hold *argument, const char *address, bool past) {
    Block *block = argument->block;
    if (block && block->size != UNKNOWN) {
        return block_contains(block, address) && (past || block_rest(block, address) > 0);
    }
    bool ours = argument->object || (block && block->deallocator);
    uintptr_t offset = (uintptr_t)address - (uintptr_t)argument->start;
    return ours && offset < (uintptr_t)Py_MAX(argument->size, 0) + past;
}

Hold loans_find(const Loans *loans, char *address) {
    /* One argument's end can be another's start, and then the address is in the second. */
    for (int past = 0; loans && address && past <= 1; past++) {
        for (Py_ssize_t i = 0; i < loans->count; i++) {
            const Hold *lent = &loans->items[i].hold;
            if (points_into(lent, address, past)) {
                Block *block = lent->block ? block_pin(lent->block) : NULL;
                return (Hold){address, UNKNOWN, block, Py_XNewRef(lent->object)};
            }
        }
    }
    return (Hold){address, UNKNOWN, NULL, NULL};
}
