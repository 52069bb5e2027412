/* What the pointers in a run of memory keep alive. Only this room includes this header.
 *
 * The rule: a target is released only after a scan of the memory finds no pointer to it.
 *
 * A table says what each slot was last seen to aim at. C and numpy move pointers without telling
 * us, so the table is only a cache: a pointer that does not match it is looked up by its address
 * (index.h). A keep that leaves the table is not released, but becomes a *stray*. A sweep (sweep.c)
 * reads the memory, enters each pointer that it recognises in the table, and only then releases the
 * strays.
 *
 * Releasing a target can run any Python code, so it is always the last step of an operation. So can
 * finding or making the keeps, so that is the first. Nothing in between runs Python code. */
#ifndef STRUCTBIND_MEMORY_KEEPS_H
#define STRUCTBIND_MEMORY_KEEPS_H

#include "memory/index.h"
#include "memory/loans.h"
#include "memory/slot_table.h"

/* keeps.c */

struct Keeps {
    PyObject_HEAD
    /* Whose memory this is: one block's (borrowed), or a wrapped object's. All the blocks over one
     * object share its keeps. */
    Block *home;
    PyObject *root;
    /* The bytes that a sweep scans, as they were last seen. Foreign memory may have slots outside
     * them, whose targets are released as soon as they are overwritten. */
    char *start;
    Py_ssize_t size;
    SlotTable *table; /* `own_table`, or `foreign_table`. */
    Keep *strays;
    size_t stray_count, stray_capacity;
    Py_ssize_t debt;    /* How many bytes of scanning the strays are worth. */
    bool due;           /* A sweep is waiting for a call to end. */
    bool packed;        /* As in a block. */
    bool has_owners;    /* Some keep has been OWNED. */
    bool has_windows;   /* Some keep has had a length that its block alone does not tell. */
    SlotTable *windows; /* Those keeps by `start`, to give moved pointers their length; or NULL. */
    PyObject *attached; /* A dict of the pins that keeps_attach made, or NULL. */
    Link in_all;
    Link in_unscanned;
    Keep few_strays[2];
    SlotTable own_table;
};

extern PyTypeObject KeepsType;
extern Link *all_keeps;

/* The slots of memory whose end of life we will not see. */
extern SlotTable foreign_table;

static inline bool is_endless(const Block *block) {
    return block->storage == FOREIGN && !block->own_keeps;
}

/* May be NULL. */
static inline SlotTable *table_of(const Block *block) {
    return block->keeps ? block->keeps->table : is_endless(block) ? &foreign_table : NULL;
}

static inline bool is_inside(const Keeps *keeps, const char *address) {
    return (uintptr_t)address - (uintptr_t)keeps->start < (uintptr_t)keeps->size;
}

Keeps *keeps_new(void);
bool keeps_grow_strays(Keeps *keeps, size_t more);

/* Makes room for new slots and new strays. If an allocation fails it gives false, and raises
 * nothing. */
static inline bool keeps_reserve(Keeps *keeps, size_t slots, size_t strays) {
    return table_reserve(keeps->table, slots) &&
           (keeps->stray_count + strays <= keeps->stray_capacity ||
            keeps_grow_strays(keeps, strays));
}

/* Whether `start` is that of a block that has been stored whole. Most pointers are, and then their
 * length needs no record of its own. */
static inline bool is_whole(const Block *block, const char *start) {
    return block && block->kept_whole && start == block->data;
}

static inline bool has_window(const Keep *keep) {
    return keep->size >= 0 && !is_whole(keep->block, keep->start);
}

void remember_window(SlotTable *windows, const Keep *keep);

/* Fills a place of the table, whose last keep has been dealt with. */
static ALWAYS_INLINE void keeps_enter(Keeps *keeps, Keep *place, Keep keep) {
    *place = keep;
    Block *block = keep.block;
    if (keep.size == OWNED) {
        bounds_include_block(&index_bounds, block);
    } else if (block) {
        if (keep.size >= 0 && block->size == UNKNOWN) {
            block_learn_size(block, keep.start - block->data + keep.size);
        } else if (keep.size >= 0 && keep.size == block->size) {
            block->kept_whole = true;
        }
        index_note_kept(block);
    }
    if (keep.start && has_window(&keep)) {
        keeps->has_windows = true;
        if (keeps->windows) {
            remember_window(keeps->windows, &keep);
        }
    }
}

static inline void keep_release(Keep keep) {
    if (keep.size == OWNED) {
        Py_DECREF(keep.block);
    } else if (keep.block) {
        if (keep.size == AWAITED) {
            keep.block->awaited--;
        }
        block_unpin(keep.block);
    }
}

static inline void keeps_add_debt(Keeps *keeps, Py_ssize_t bytes) {
    keeps->debt += Py_MIN(bytes, PY_SSIZE_T_MAX - keeps->debt);
}

/* These need room, and then cannot fail. */
void keeps_displace(Keeps *keeps, Keep *keep);
void keeps_put(Keeps *keeps, Keep keep);

void keeps_release_strays(Keeps *keeps);
Py_ssize_t keeps_window_at(Keeps *keeps, const Block *block, char *address);

/* A hold with a block, which is made if it has only an object. On failure it is unchanged. */
int hold_as_block(Hold *hold);

/* wrapped.c */

extern PyMethodDef wrapped_functions[];

int wrapped_setup(void);
Block *find_home(Block *block, bool create);
Block *keeps_memory(Keeps *keeps, Block *through, bool *whole);
void wrapped_drop_unused(bool if_cheap);

/* The block whose `keeps` serve a pinned block: itself, or the block of ours that it wraps. With
 * `create` it has keeps. Borrowed; NULL for an exception. */
static inline Block *home_of(Block *block, bool create) {
    bool settled = block->keeps || (!create && block->storage != WRAPPED);
    return settled ? block : find_home(block, create);
}

/* lent.c */

bool is_lent(const Block *memory);
Bounds bounds_of_ours(const Block *memory);
Block *owned_by_slot(const Block *home, const char *address);

/* Goes through the slots in a range of `memory` whose words may be pointers to our memory. */
typedef struct {
    char *start;
    Py_ssize_t next, last, step;
    Bounds bounds;
} Words;

/* `step` is 1, or the size of a pointer for aligned slots alone. */
static inline Words words_in(const Block *memory, char *start, Py_ssize_t size, Py_ssize_t step) {
    Py_ssize_t first = (Py_ssize_t)(-(uintptr_t)start & (uintptr_t)(step - 1));
    return (Words){start, first, size - POINTER_SIZE, step, bounds_of_ours(memory)};
}

/* The next such slot, or NULL. */
static inline char *words_next(Words *words) {
    for (Py_ssize_t i = words->next; i <= words->last; i += words->step) {
        if (is_within(words->bounds, READ(char *, words->start + i))) {
            words->next = i + words->step;
            return words->start + i;
        }
    }
    return NULL;
}

/* scan.c */

Hold slot_target(Block *block, Block *home, char *slot, const Loans *loans);
Py_ssize_t slot_step(const Block *block, const Block *home);
bool keeps_adopt(Block *memory, char *start, Py_ssize_t size, Py_ssize_t step, const Loans *loans);

/* sweep.c */

void keeps_scan_later(Keeps *keeps);
void keeps_sweep(Keeps *keeps, Block *through, bool thoroughly);

/* Memory up to this size is swept whenever it has a stray. Larger memory is swept when its strays
 * are worth as many bytes as it has, so that scans cost a constant amount for each store. */
#define SMALL_MEMORY 4096
#define STRAY_WORTH 256

static inline void keeps_tidy(Keeps *keeps, Block *through) {
    if (keeps->stray_count > 0 && (keeps->size <= SMALL_MEMORY || keeps->debt >= keeps->size)) {
        keeps_sweep(keeps, through, false);
    }
}

/* collector.c */

extern PyTypeObject WatchType;

int collector_setup(void);

#endif
