/* Finds a block from an address in it. The index holds no references: it lists the blocks that
 * have been kept or have a deallocator, and a block leaves it when it is released. */
#ifndef STRUCTBIND_MEMORY_INDEX_H
#define STRUCTBIND_MEMORY_INDEX_H

#include "memory/memory.h"

extern ATOMIC(size_t) index_count;

/* None of these fails. A block's `known` must not change while it is listed. */
void index_add(Block *block);
void index_take_out(Block *block);

/* Most owners are released without ever being looked for, so they wait in a plain list. */
extern Link *new_owners;

static inline void index_add_owner(Block *block) {
    block->is_new_owner = true;
    link_insert(&new_owners, &block->in_index);
}

static inline void index_remove(Block *block) {
    if (block->is_new_owner) {
        block->is_new_owner = false;
        link_remove(&block->in_index);
    } else if (block->in_index.previous) {
        index_take_out(block);
    }
}

static inline bool index_lists(const Block *block) {
    return PEEK(block->in_index.previous) != NULL;
}

/* The lowest and the highest of some addresses. It is empty while `low` is above `high`. */
typedef struct {
    uintptr_t low, high;
} Bounds;

#define NO_BOUNDS ((Bounds){UINTPTR_MAX, 0})

/* Of every block that has been listed, and every pointer that has been stored. */
extern Bounds index_bounds;

static inline void bounds_include(Bounds *bounds, const char *start, uintptr_t size) {
    uintptr_t low = (uintptr_t)start;
    bounds->low = Py_MIN(bounds->low, low);
    bounds->high = Py_MAX(bounds->high, low + Py_MIN(size, UINTPTR_MAX - low));
}

static inline void index_widen(const char *start, uintptr_t size) {
    Bounds wider = index_bounds;
    bounds_include(&wider, start, size);
    POKE(index_bounds.low, wider.low);
    POKE(index_bounds.high, wider.high);
}

/* They only ever widen, so reading them needs no lock. */
static inline Bounds index_bounds_now(void) {
    return (Bounds){PEEK(index_bounds.low), PEEK(index_bounds.high)};
}

static inline bool is_within(Bounds bounds, const char *address) {
    return (uintptr_t)address >= bounds.low && (uintptr_t)address <= bounds.high;
}

/* It needs no lock, and saves taking one for most addresses that are not listed. */
static inline bool index_may_list(const char *address) {
    return index_count > 0 && is_within(index_bounds_now(), address);
}

/* Records that a pointer to the block is being stored, so that its copies can be recognised. */
static inline void index_note_kept(Block *block) {
    block->kept = true;
    if (block->is_new_owner) {
        index_remove(block);
    } else if (index_lists(block)) {
        return;
    }
    if (block_is_ours(block) && !block->freed) {
        index_add(block);
    }
}

/* A kept block that covers `address`, or with `or_end` one that ends there. Borrowed, or NULL. */
Block *index_find(const char *address, bool or_end);

/* The block over a string or a function, if there is one. Borrowed. */
Block *index_find_object(const PyObject *object, const char *data, Py_ssize_t known);

#endif
