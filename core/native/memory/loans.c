/* After a call: keeps alive what C made the arguments, or a struct that it gave, point to. */
#include "memory/keeps.h"

/* An argument up to this size is scanned after every call. */
#define SMALL_ARGUMENT 1024

/* A target whose pointer a call overwrote is not released straight away, since the next call may
 * put the pointer back, as in a swap by two calls of memmove. It waits for this much debt. */
#define PATIENCE (8 * STRAY_WORTH)

/* For when there is no memory to record a pointer. Leaking its target is the only safe course. */
static void leak_targets(const Loans *loans, Block *block, char *start, Py_ssize_t size) {
    for (Py_ssize_t i = 0; i <= size - POINTER_SIZE; i++) {
        char *address = READ(char *, start + i);
        if (address && !block_covers(block, address)) {
            (void)loans_find(loans, address);
        }
    }
}

/* Whether a block that has no keeps yet will need them. */
static bool points_to_ours(const Loans *loans, Block *block, char *start, Py_ssize_t size) {
    Words words = words_in(block, start, size, slot_step(block, block));
    for (char *slot; (slot = words_next(&words));) {
        char *address = READ(char *, slot);
        if (!block_covers(block, address)) {
            Hold found = loans_find(loans, address);
            hold_release(&found);
            if (found.block || found.object) {
                return true;
            }
        }
    }
    return false;
}

/* The home of a block, with keeps. A failure, which gives NULL, leaves alone any exception that the
 * call is about to raise. */
static Block *home_quietly(Block *block) {
    if (block->keeps) {
        return block;
    }
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    Block *home = home_of(block, true);
    PyErr_Restore(type, error, traceback);
    return home;
}

static void note_debt(Keeps *keeps) {
    keeps->due |= keeps->debt >= Py_MAX(keeps->size, PATIENCE);
}

static void adopt_now(const Loans *loans, Block *block, char *start, Py_ssize_t size) {
    if (block->keeps == NULL && !points_to_ours(loans, block, start, size)) {
        return;
    }
    Block *home = home_quietly(block);
    if (home && keeps_adopt(home, start, size, slot_step(block, home), loans)) {
        note_debt(home->keeps);
    } else {
        leak_targets(loans, block, start, size);
    }
}

/* Whether another argument's memory is of ours, and is not the block's own. */
static bool is_other(const Hold *hold, const Block *block) {
    if (hold->block == NULL) {
        return hold->object != NULL;
    }
    return block_is_ours(hold->block) && !hold->block->freed && !block_covers(block, hold->start);
}

/* Whether another argument of the call rules out leaving the scan for later. */
static bool cannot_wait(const Loan *other) {
    const Block *block = other->hold.block;
    if (block && block->storage == WRAPPED) {
        /* Its pointers could be overwritten through another wrap, which nothing awaits. */
        if (other->holds_pointers || block->keeps || block->parent) {
            return true;
        }
        /* A bytearray cannot be resized while it is held. */
        PyBufferProcs *procs = Py_TYPE(block->buffer.obj)->tp_as_buffer;
        return procs && procs->bf_releasebuffer;
    }
    /* Only this call can tell which addresses may lie in memory of unknown length. */
    return block && block->open_ended;
}

static bool is_awaited_lately(const Keeps *keeps, const Block *block) {
    for (size_t i = keeps->stray_count; i > 0 && keeps->stray_count - i < 8; i--) {
        if (keeps->strays[i - 1].block == block && keeps->strays[i - 1].size == AWAITED) {
            return true;
        }
    }
    return false;
}

static bool await(Keeps *keeps, const Hold *other) {
    Block *block = other->block ? (Block *)Py_NewRef(other->block)
                                : block_over_object(other->object, other->start);
    if (block == NULL) {
        PyErr_Clear();
        return false;
    }
    bool done = is_awaited_lately(keeps, block);
    if (!done && (done = keeps_reserve(keeps, 0, 1))) {
        if (other->size > 0) {
            block_learn_size(block, other->start - block->data + other->size);
        }
        index_note_kept(block);
        block->awaited++;
        keeps_scan_later(keeps);
        keeps_displace(keeps, &(Keep){NULL, block->data, AWAITED, block_pin(block)});
    }
    Py_DECREF(block);
    return done;
}

/* Makes a large argument hold all the others until it is next swept, or gives false. */
static bool adopt_later(const Loans *loans, Block *block) {
    bool has_others = false;
    for (Py_ssize_t i = 0; i < loans->count; i++) {
        const Hold *hold = &loans->items[i].hold;
        if (is_other(hold, block)) {
            has_others = true;
            if (cannot_wait(&loans->items[i])) {
                return false;
            }
        }
    }
    if (!has_others && block->keeps == NULL) {
        return true;
    }
    Block *home = home_quietly(block);
    if (home == NULL || home->storage == FOREIGN) {
        return false;
    }
    keeps_scan_later(home->keeps);
    for (Py_ssize_t i = 0; i < loans->count; i++) {
        const Hold *hold = &loans->items[i].hold;
        if (is_other(hold, home) && !await(home->keeps, hold)) {
            return false;
        }
    }
    note_debt(home->keeps);
    return true;
}

void loans_settle_one(const Loans *loans, const Loan *loan) {
    Block *block = loan->hold.block;
    /* The call may have freed foreign memory, so that is never read here. */
    bool is_writable =
        (block->storage == ALLOCATED || block->storage == WRAPPED) && !block->readonly;
    if (!is_writable || block->size == UNKNOWN) {
        return;
    }
    block->holds_pointers = true;
    /* C may go past the window that it was given, as when a struct stands for its whole array. */
    if (block->size <= SMALL_ARGUMENT / 4) {
        adopt_now(loans, block, block->data, block->size);
        return;
    }
    char *start = loan->hold.start;
    Py_ssize_t size = loan->hold.size == UNKNOWN ? block_rest(block, start) : loan->hold.size;
    if (size <= SMALL_ARGUMENT || !adopt_later(loans, block)) {
        adopt_now(loans, block, start, size);
    }
}

int loans_adopt(const Loans *loans, Block *copy) {
    adopt_now(loans, copy, copy->data, copy->size);
    return 0;
}

/* A call that was given the block has ended. */
void loans_return(Block *block) {
    Block *home = block;
    while (home->keeps == NULL && home->storage == WRAPPED && home->parent) {
        home = home->parent;
    }
    /* Foreign memory is swept only if that reads none of it, since the call may have freed it. */
    if (home->keeps && home->keeps->due) {
        keeps_sweep(home->keeps, home->storage == FOREIGN ? NULL : home, false);
    }
}
