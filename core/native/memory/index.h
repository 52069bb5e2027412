/* Finds a block from an address in it. The index holds no references: it lists the blocks that
 * have been kept or have a deallocator, and a block leaves it when it is released. */
#ifndef STRUCTBIND_MEMORY_INDEX_H
#define STRUCTBIND_MEMORY_INDEX_H

#include "memory/memory.h"

/* Neither fails. A block's `known` must not change while it is listed. */
void index_add(Block *block);
void index_remove(Block *block);

static inline bool index_lists(const Block *block) {
    return block->in_index.previous != NULL;
}

/* Records that a pointer to the block is being stored, so that its copies can be recognised. */
static inline void index_note_kept(Block *block) {
    block->kept = true;
    if (!index_lists(block) && block_is_ours(block) && !block->freed) {
        index_add(block);
    }
}

/* A kept block that covers `address`, or with `or_end` one that ends there. Borrowed, or NULL. */
Block *index_find(const char *address, bool or_end);

/* The block over a string or a function, if there is one. Borrowed. */
Block *index_find_object(const PyObject *object, const char *data, Py_ssize_t known);

#endif
