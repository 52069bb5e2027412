/* Drops references in such a way that a long chain of blocks goes without deep recursion. */
#include "memory/keeps.h"

#define DEEPEST 20

static inline void drop_now(uintptr_t item) {
    Block *block = (Block *)(item & ~(uintptr_t)1);
    if (item & 1) {
        block->keepers--;
        block_unpin(block);
    } else {
        Py_DECREF(block);
    }
}

static __attribute__((noinline)) void drop_in_turn(uintptr_t item) {
    static _Thread_local int depth;
    static _Thread_local List later;
    if (depth >= DEEPEST && list_add(&later, (void *)item)) {
        return;
    }
    depth++;
    drop_now(item);
    if (later.items) {
        while (later.count > 0) {
            drop_now((uintptr_t)later.items[--later.count]);
        }
        PyMem_Free(later.items);
        later = (List){0};
    }
    depth--;
}

void drop(void *object, bool pinned) {
    bool goes = Py_REFCNT((PyObject *)object) == 1 || (pinned && ((Block *)object)->closed);
    (goes ? drop_in_turn : drop_now)((uintptr_t)object | pinned);
}
