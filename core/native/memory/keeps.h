/* What the pointers in a run of memory keep alive. Only this room includes this header.
 *
 * The rule: a target is let go only after a scan of the memory has found no pointer to it.
 *
 * A table says what each slot was last seen to aim at. C and numpy move pointers without telling
 * us, so a pointer that does not match the table is looked up by its address (index.h). A keep that
 * leaves the table becomes a *stray*. A sweep reads the memory, enters each pointer to a stray in
 * the table, and then lets the strays go.
 *
 * Letting go can run any Python code, so it is always the last step of an operation. So can finding
 * the keeps, so that is the first. Nothing in between runs Python code. */
#ifndef STRUCTBIND_MEMORY_KEEPS_H
#define STRUCTBIND_MEMORY_KEEPS_H

#include "memory/index.h"
#include "memory/lifetimes.h"
#include "memory/loans.h"
#include "memory/slot_table.h"

/* block.c */

extern PyTypeObject BlockType, WrappedBlockType;
extern PyMethodDef block_functions[];
extern uint64_t last_serial;
extern Py_ssize_t duty_count; /* No fewer than the blocks that have a duty. */
extern uint64_t spared_until; /* The duties of blocks up to this serial are not carried out. */

int block_setup(void);
Block *block_shared(PyObject *root);
void block_count(Block *block, Py_ssize_t bytes);
void block_disown(Block *block);
void block_let_go(Block *block);
/* chains.c: drops a reference, and with `pinned` a keeper's pin. */
void drop(void *object, bool pinned);

static inline bool is_block(const void *object) {
    return Py_TYPE((PyObject *)object)->tp_dealloc == BlockType.tp_dealloc;
}

static inline Block *block_keep(Block *block) {
    block->keepers++;
    return block_pin(block);
}

/* Whether this is memory whose end we will not see. All such memory shares one block's keeps. */
static inline bool is_endless(const Block *block) {
    return block->storage == FOREIGN && block->deallocator == NULL;
}

/* keeps.c */

/* A running call that was given the memory. It holds the keeps that are older than itself. */
typedef struct Visit {
    Link in_visits;
    Block *home;
    uint64_t epoch;
    Bounds window;
} Visit;

typedef struct {
    size_t count, capacity;
    Py_ssize_t debt; /* How many bytes of scanning they are worth. */
    struct Stray {
        Keep keep;
        uint64_t gone; /* The epoch at its first sweep. Calls that began later never saw it. */
    } items[];
} Strays;

typedef struct Keeps {
    SlotTable table;
    Block *home;         /* Borrowed. */
    Strays *strays;      /* Or NULL. */
    SlotTable *by_start; /* The special keeps by their pointers, for those that move; or NULL. */
    Link *visits;
    uint64_t epoch; /* How many calls have been given the memory. */
    Link in_review;
    bool has_special; /* Some keep has said more than its block alone does. */
} Keeps;

extern Block *endless_home;
extern Py_ssize_t visit_count;

int keeps_create(Block *home);
void keeps_free(Keeps *keeps);
int keeps_traverse(const Keeps *keeps, visitproc visit, void *arg);
bool keeps_reserve(Keeps *keeps, size_t slots, size_t strays);
/* These need room, and then cannot fail. */
void keeps_displace(Keeps *keeps, Keep *keep);
void keeps_put(Keeps *keeps, Keep keep);
void keeps_enter(Keeps *keeps, Keep *keep);
void keeps_forget_starts(Keeps *keeps);
int hold_for_keeping(Hold *hold);
Keep slot_target(Block *block, Block *home, char *slot, const Loans *loans);

static inline void keep_release(Keep keep) {
    if (keep.block) {
        drop(keep.block, keep.size >= UNKNOWN);
    }
}

/* sweep.c */

/* Memory up to this size is swept whenever it has a stray. Larger memory is swept when its strays
 * are worth as many bytes as it has, so that scans cost a constant amount for each store. */
#define SMALL_MEMORY 4096
#define STRAY_WORTH 256

/* Goes through the slots in a range whose words lie within `bounds`. */
typedef struct {
    char *next, *last;
    Py_ssize_t step;
    Bounds bounds;
} Words;

/* The pointers that may need a keep. */
static inline Bounds bounds_of_keep(const Keep *keep) {
    Bounds bounds = {(uintptr_t)keep->start, (uintptr_t)keep->start};
    if (keep->block && keep->size != LEADS) {
        bounds_include(&bounds, keep->block->data, (uintptr_t)keep->block->known);
    }
    return bounds;
}

/* From this byte on, all the addresses within the bounds are alike. */
static inline int first_shared_byte(Bounds bounds) {
    return (71 - __builtin_clzll((unsigned long long)(bounds.low ^ bounds.high) | 1)) / 8;
}

Words words_in(char *start, Py_ssize_t size, Py_ssize_t step, Bounds bounds);
char *words_next(Words *words);
Py_ssize_t slot_step(const Block *block, const Block *home);
bool keeps_adopt(Block *block, Block *home, Words words, const Loans *loans);
void keeps_sweep(Block *home, Block *through, bool recheck);
void keeps_tidy(Block *home, Block *through);
void keeps_enlist(Keeps *keeps, bool has_strays);
void keeps_review(long generation);

/* wrapped.c */

int wrapped_setup(void);
Block *find_home(Block *block, bool create);
void wrapped_leave(Block *block);
void wrapped_drop_unused(Py_ssize_t looks);

/* The block whose `keeps` serve a pinned block. With `create` it has keeps. Borrowed; NULL for an
 * exception. */
static inline Block *home_of(Block *block, bool create) {
    return block->keeps || (!create && block->storage == ALLOCATED) ? block
                                                                    : find_home(block, create);
}

/* ties.c and attached.c */

typedef struct {
    PyObject_HEAD
    Hold hold;
    PyObject *type;
    bool keeper;
    /* For a promise: the dict that it is in, borrowed, and its key there. */
    PyObject *attached, *key, *weak_references;
} Pin;

extern PyTypeObject PinType;

void ties_drop(Block *block, bool only_leads);
void tie_forget(Tie *tie);
bool block_descends_from(Block *block, Block *ancestor);

/* owners.c: the disposal of the struct that an address lies in, borrowed; or NULL. */
Block *block_disposal_around(const Block *block, char *address);

/* ending.c, order.c and collector.c */

typedef struct Watch {
    PyObject_HEAD
    Block *block; /* Borrowed; NULL once the block has dropped the watch. */
} Watch;

extern PyTypeObject WatchType;

void block_renumber(Block *block);
/* Sets or clears `marked`. A released block is never marked. */
void mark_all(const List *blocks, bool marked);
void sort_oldest_first(void **blocks, size_t count);
void release_in_order(List *blocks, const List *spared, bool (*must_wait)(const Block *));
void block_finalize(Block *block);
int collector_setup(void);

#endif
