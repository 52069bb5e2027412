/* What declarations say about lifetimes: which block depends on which, and how a block ends. */
#ifndef STRUCTBIND_MEMORY_LIFETIMES_H
#define STRUCTBIND_MEMORY_LIFETIMES_H

#include "memory/memory.h"

/* ties.c */

typedef enum {
    CHILD_OF, /* It pins the other block, and is closed with it. */
    KEEPS,    /* It pins the other block. */
    LED_FROM, /* A pointer with no contract. It holds the other block until it has a deallocator, */
    LED_INTO, /* and pins it too if that is text or numbers of unknown length. */
    READ_FROM, /* It holds nothing. Its address was in the slot `address` of the other block. */
} TieKind;

/* A block as an argument showed it. `type` is the codec of what is at `address`, or NULL. */
typedef struct {
    Block *block;
    char *address;
    PyObject *type;
} Parent;

typedef struct Tie {
    struct Tie *next;
    Link in_children; /* For CHILD_OF and READ_FROM. */
    Block *child;
    Parent parent;
    TieKind kind;
} Tie;

int block_tie(Block *child, Parent parent, TieKind kind);
/* The last three are the members of a Parent, which travel faster in registers. */
int block_borrow(Block *child, PyObject *type, Block *lender, char *address, PyObject *lent_type);
int block_lead_from(Block *pointer, Parent source);
/* Gives `heir` the parents of `block`, and what that keeps by ties. */
int block_copy_ties(Block *heir, const Block *block);
/* The nearest of what `start` depends on whose type `matches`. It gives 1, 0 for none, or -1. */
int block_find_parent(Parent start, int (*matches)(PyObject *type, void *wanted), void *wanted,
                      Parent *found);

static inline bool block_has_duty(const Block *block) {
    return block->deallocator || (block->extras && block->extras->disposals);
}

/* Whether block_lead_from has anything to do for this source. */
static inline bool block_is_source(const Block *block) {
    return block_has_duty(block) ||
           (block->storage == FOREIGN && (block->ties || (block->owner && !block->stated)));
}

/* attached.c: what C keeps. */

/* A hold as a Python object. It takes over the hold, also when it fails. A `keeper` does not stop
 * a consuming call. */
PyObject *pin_new(Hold *hold, bool keeper, PyObject *type);
/* The dict whose values live until `holder` is released; or for good if that is NULL or not ours.
 * Borrowed. */
PyObject *attached_to(const Hold *holder);
int keeps_attach(const Hold *holder, const Hold *target, PyObject *type);
/* As keeps_attach, but only until keeps_fulfil. `promises` is the list of whoever decides when that
 * is. It does not keep the target alive. */
int keeps_promise(const Hold *holder, const Hold *target, PyObject *promises);
void keeps_fulfil(PyObject *promises);
int keeps_share(Block *twin, Block *block);
int keeps_bequeath(Block *block, const Hold *heir, bool with_targets);

/* slots.c: a pointer from C that lies in a slot. */

/* Makes the slot the owner of `target`, which has the slot's address; or, with `only_leads`, lets
 * what is read from the slot be led from `target`. */
int keeps_own(Block *block, char *slot, Block *target, bool only_leads);
/* Ties a new pointer with no contract to the slot that it was read from. */
int keeps_lead(Block *block, char *slot, Block *pointer);
bool keeps_is_stale(Block *block, char *slot);

/* owners.c */

int block_own(Block *block, PyObject *deallocator, Py_ssize_t bytes);
int block_reclaim(Block *block);
int block_abandon(Block *block);
int block_give_to(Block *block, Parent parent);
/* An owner that starts at `address`, is not freed, and `matches`. With NULL for that, any but a
 * disposal will do. Borrowed, or NULL. */
Block *block_owning(const char *address, bool (*matches)(const Block *, void *), void *wanted);

static inline bool is_disposal(const Block *block) {
    return block->extras && block->extras->host;
}

Block *block_add_disposal(Block *block, char *address, Py_ssize_t size, PyObject *dispose);
/* The disposal that is still to clear the struct at `address`, borrowed; or NULL. */
Block *block_disposal(const Block *block, char *address);
/* Clears each such struct that lies within a range, as block_end does. */
int block_dispose(Block *block, char *start, Py_ssize_t size);

/* ending.c */

/* A growing array. All zeros is an empty one. */
typedef struct {
    void **items;
    size_t count, capacity;
} List;

/* Gives false, and raises nothing, if there is no memory. */
bool list_add(List *list, void *item);

void block_close(Block *block);
/* Releases a block and its children now, or raises BufferError. */
int block_end(Block *block);

/* A block that C is about to free or take over, and its children. Each is pinned. */
typedef struct Taken {
    struct Taken *next; /* Another that the same call takes. */
    Py_ssize_t index;   /* Of the call's argument. */
    Block *block;
    List children;
} Taken;

typedef enum { FREED, FREED_UNLESS_FAILED, MOVED } Fate;

/* Fills in the block and its children, and raises BufferError if they cannot end now. Either way,
 * the caller ends with taken_end. */
int taken_check(Taken *self, Block *block, Fate fate, PyObject *label);
void taken_begin(Taken *first);
void taken_end(Taken *self, bool has_begun);

#endif
