/* What running calls have been given, and which of our memory an address from C lies in. */
#include "memory/keeps.h"

static Loans head;
Loans *newest_loans = &head;

static void unlink_loans(Loans *loans) {
    loans->previous->next = loans->next;
    if (loans->next) {
        loans->next->previous = loans->previous;
    }
}

/* Makes an entry the next one to be used. */
static void link_spare(Loans *loans) {
    loans->previous = newest_loans;
    loans->next = newest_loans->next;
    if (loans->next) {
        loans->next->previous = loans;
    }
    newest_loans->next = loans;
}

/* A new entry takes the place of one that is too small. So the list is never longer than the most
 * calls that ran at once. */
Loans *loans_make_room(Py_ssize_t capacity) {
    capacity = Py_MAX(capacity, USUAL_LOANS);
    Loans *loans = PyMem_Malloc(sizeof(Loans) + (size_t)capacity * sizeof(Loan));
    if (loans == NULL) {
        return (Loans *)PyErr_NoMemory();
    }
    Loans *too_small = newest_loans->next;
    if (too_small) {
        unlink_loans(too_small);
        PyMem_Free(too_small);
    }
    loans->capacity = capacity;
    link_spare(loans);
    return loans;
}

/* For a call that ends while a later one, on another thread, is still running. */
void loans_retire_early(Loans *loans) {
    unlink_loans(loans);
    link_spare(loans);
}

/* A walk through the holds of all running calls, newest first. No Python code may run during it. */
typedef struct {
    const Loans *loans;
    Py_ssize_t left;
} Walk;

static Walk walk_begin(void) {
    return (Walk){newest_loans, newest_loans->count};
}

static const Hold *walk_next(Walk *walk) {
    while (walk->left == 0) {
        if ((walk->loans = walk->loans->previous) == NULL) {
            return NULL;
        }
        walk->left = walk->loans->count;
    }
    return &walk->loans->items[--walk->left].hold;
}

/* Whether a running call was given any of this memory, through whichever block. */
bool is_lent(const Block *memory) {
    Walk walk = walk_begin();
    for (const Hold *hold; (hold = walk_next(&walk));) {
        const Block *block = hold->block;
        if (block &&
            (block == memory || block->parent == memory || block_covers(memory, hold->start))) {
            return true;
        }
    }
    return false;
}

/* No pointer outside these bounds aims at `memory`, or at anything that is kept or lent. That tells
 * most words of a struct from pointers at once: they are zero, small numbers or floats. */
Bounds bounds_of_ours(const Block *memory) {
    Bounds bounds = index_bounds;
    bounds_include_block(&bounds, memory);
    Walk walk = walk_begin();
    for (const Hold *hold; (hold = walk_next(&walk));) {
        if (hold->start) {
            bounds_include(&bounds, hold->start, (uintptr_t)Py_MAX(hold->size, 0));
        }
        if (hold->start && hold->block) {
            bounds_include_block(&bounds, hold->block);
        }
    }
    return bounds;
}

/* The owner at `address`, if one of the home's slots may be that owner. Such owners are looked for
 * nowhere else: a library that counts references gives out one address again and again, and each
 * time the user may set a deallocator. */
Block *owned_by_slot(const Block *home, const char *address) {
    return home && home->keeps && home->keeps->has_owners ? block_owning(address) : NULL;
}

/* How sure we are that an address lies in an argument's memory. */
typedef enum {
    OUTSIDE,
    PERHAPS, /* After the start of an owner of unknown length. */
    AT_END,  /* Where something else may begin. */
    INSIDE,
} Match;

static Match match(const Hold *hold, const char *address) {
    const Block *block = hold->block;
    uintptr_t offset = (uintptr_t)address - (uintptr_t)hold->start;
    uintptr_t window = (uintptr_t)Py_MAX(hold->size, 0);
    if (block == NULL) {
        return hold->object && offset <= window ? INSIDE : OUTSIDE;
    }
    if (!block_is_ours(block) || block->freed) {
        return OUTSIDE;
    }
    if (block_covers(block, address) || offset < window) {
        return INSIDE;
    }
    if (block_touches(block, address) || offset == window) {
        return AT_END;
    }
    return block->unsized && block_offset(block, address) < UNKNOWN_REACH ? PERHAPS : OUTSIDE;
}

static Hold new_hold(Block *block, PyObject *object, char *address) {
    if (block && block->storage == OBJECT) {
        object = block->owner;
    }
    return (Hold){address, UNKNOWN, block ? block_pin(block) : NULL, Py_XNewRef(object)};
}

static Hold hold_within(const Hold *hold, char *address) {
    Block *block = hold->block;
    if (block && block->size == UNKNOWN && hold->size > 0) {
        block_learn_size(block, hold->start - block->data + hold->size);
    }
    return new_hold(block, hold->object, address);
}

Hold loans_search(const Loans *loans, char *address) {
    if (address == NULL) {
        return new_hold(NULL, NULL, NULL);
    }
    const Hold *best = NULL;
    Match best_match = OUTSIDE;
    for (Py_ssize_t i = 0; loans && i < loans->count; i++) {
        const Hold *hold = &loans->items[i].hold;
        Match found = match(hold, address);
        if (found == INSIDE) {
            return hold_within(hold, address);
        }
        /* If it may lie in two owners, the earlier one must end before the later one starts. */
        if (found > best_match || (found == PERHAPS && best_match == PERHAPS &&
                                   (uintptr_t)hold->start > (uintptr_t)best->start)) {
            best = hold;
            best_match = found;
        }
    }
    Walk walk = walk_begin();
    for (const Hold *hold; (hold = walk_next(&walk));) {
        if (match(hold, address) == INSIDE) {
            return hold_within(hold, address);
        }
    }
    Block *kept = index_find(address, false);
    for (Py_ssize_t i = 0; kept == NULL && loans && i < loans->count; i++) {
        kept = owned_by_slot(loans->items[i].hold.block, address);
    }
    return best && kept == NULL ? hold_within(best, address) : new_hold(kept, NULL, address);
}
