/* A block's duties, and how they change hands: a deallocator, and structs to dispose of. */
#include "memory/keeps.h"

/* Moves the keeps in a range to another home, which gets keeps if it needs them. */
static int move_slots(Block *to, Block *from, char *start, Py_ssize_t size) {
    SlotTable *table = from->keeps ? &from->keeps->table : NULL;
    size_t count = 0, cursor = 0, step = (size_t)slot_step(from, from);
    while (table && table->used && table_next_in(table, start, size, step, &cursor)) {
        count++;
    }
    if (count == 0) {
        return 0;
    }
    if ((to->keeps == NULL && keeps_create(to) < 0) || !table_reserve(&to->keeps->table, count)) {
        PyErr_NoMemory();
        return -1;
    }
    block_note_pointers(to, false, from->packed);
    to->keeps->has_special = true;
    keeps_forget_starts(to->keeps);
    cursor = 0;
    for (Keep *keep; (keep = table_next_in(table, start, size, step, &cursor));) {
        /* A keep that is there already is from memory that C freed unseen, and stays leaked. */
        keep->epoch = 0;
        *table_claim(&to->keeps->table, keep->slot) = *keep;
        keep->start = NULL;
    }
    return 0;
}

/* Foreign memory is getting an owner, so the keeps in its known bytes can end with it. */
int block_reclaim(Block *block) {
    LOCK_GRAPH;
    bool has_any = is_endless(block) && endless_home->keeps && block->known > 0;
    return has_any ? move_slots(block, endless_home, block->data, block->known) : 0;
}

/* If a new owner's address was read from a slot that still holds it, that slot becomes its owner:
 * `out[0].deallocator = free` must not free at once. */
static int give_to_origin(Block *block) {
    for (Tie *tie = block->ties; tie; tie = tie->next) {
        Parent origin = tie->parent;
        if (tie->kind == READ_FROM && origin.block && !origin.block->closed &&
            !origin.block->readonly && !is_endless(origin.block) &&
            READ(char *, origin.address) == block->data && graph_lease(origin.block)) {
            int status = keeps_own(block_pin(origin.block), origin.address, block, false);
            block_unpin(origin.block);
            return status;
        }
    }
    return 0;
}

/* Makes a foreign block the owner of `bytes` bytes, or changes its deallocator. For a new block it
 * either does so or fails. */
int block_own(Block *block, PyObject *deallocator, Py_ssize_t bytes) {
    LOCK_GRAPH;
    if (block_reclaim(block) < 0) {
        return -1;
    }
    PyObject *replaced = block->deallocator;
    block->deallocator = Py_NewRef(deallocator);
    if (replaced) {
        Py_DECREF(replaced);
        return 0;
    }
    block->serial = ++last_serial;
    duty_count++;
    block_track(block);
    block_count(block, bytes);
    if (block->kept) {
        index_note_kept(block);
    } else if (!index_lists(block)) {
        index_add_owner(block);
    }
    int status = give_to_origin(block);
    if (block->ties) {
        ties_drop(block, true);
    }
    return status;
}

/* The memory of a pinned block is going to outlive it, so all that it keeps must too. */
int block_abandon(Block *block) {
    LOCK_GRAPH;
    if (block->keeps) {
        /* This is the last time that the memory can be scanned. */
        keeps_sweep(block, block, true);
    }
    if (keeps_bequeath(block, NULL, false) < 0 ||
        move_slots(endless_home, block, NULL, (Py_ssize_t)SIZE_MAX) < 0 ||
        /* What is left are the strays that a running call holds. */
        keeps_bequeath(block, NULL, true) < 0) {
        return -1;
    }
    Keeps *keeps = block->keeps;
    block->keeps = NULL;
    PyObject *disposals = block->extras ? block->extras->disposals : NULL, *disposal;
    for (Py_ssize_t at = 0; disposals && PyDict_Next(disposals, &at, NULL, &disposal);) {
        if (!((Block *)disposal)->freed) {
            block_disown((Block *)disposal);
        }
    }
    block_disown(block);
    if (keeps) {
        keeps_free(keeps);
    }
    return 0;
}

/* C has made the object of a pinned block a part of `parent`, whose block may be NULL. If this
 * fails, the block is never released, so that all that the object needs stays alive. */
int block_give_to(Block *block, Parent parent) {
    LOCK_GRAPH;
    int status = keeps_bequeath(block, &(Hold){parent.address, UNKNOWN, parent.block, NULL}, true);
    Keeps *keeps = block->keeps;
    block->keeps = NULL;
    block_disown(block);
    block->borrowed = true;
    block_renumber(block);
    if (status < 0 || (parent.block && block_tie(block, parent, CHILD_OF) < 0)) {
        block_keep(block);
        return -1;
    }
    if (keeps) {
        keeps_free(keeps);
    }
    if (block->extras) {
        Py_CLEAR(block->extras->attached);
    }
    return 0;
}

/* A *disposal* is the owner of what C put in a struct. It has the struct's address and size, and
 * its deallocator clears the struct. The struct's pinned block holds it, and releases it first.
 * This gives the new one, borrowed. If it fails, the struct has been cleared. */
Block *block_add_disposal(Block *block, char *address, Py_ssize_t size, PyObject *dispose) {
    LOCK_GRAPH;
    /* Two calls filled the struct at once. What the first put there is lost. */
    Block *overwritten = block_disposal(block, address);
    if (overwritten) {
        block_disown(overwritten);
    }
    Block *disposal = block_foreign(address);
    if (disposal == NULL || block_extras(disposal) == NULL || block_own(disposal, dispose, 0) < 0) {
        Py_XDECREF(disposal);
        run_deallocator(dispose, address);
        return NULL;
    }
    disposal->size = size;
    disposal->extras->host = block;
    PyObject *key = PyLong_FromVoidPtr(address);
    PyObject *made = key ? PyDict_New() : NULL;
    /* With keeps, each call that is given the block takes the steps that pin the disposal. */
    Extras *extras = made && home_of(block, true) ? block_extras(block) : NULL;
    if (extras && extras->disposals == NULL) {
        extras->disposals = Py_NewRef(made);
        block->serial = block->serial ? block->serial : disposal->serial;
        duty_count++;
        block_track(block);
    }
    if (extras) {
        extras->largest_disposal = Py_MAX(extras->largest_disposal, size);
    }
    bool done = extras && PyDict_SetItem(extras->disposals, key, (PyObject *)disposal) == 0;
    Py_XDECREF(key);
    Py_XDECREF(made);
    Py_DECREF(disposal);
    return done ? disposal : NULL;
}

static bool is_disposal_in(const Block *owner, void *block) {
    return owner->extras && owner->extras->host == block;
}

Block *block_disposal(const Block *block, char *address) {
    bool has_any = block->extras && block->extras->disposals;
    return has_any ? block_owning(address, is_disposal_in, (void *)block) : NULL;
}

static bool is_due_to_clear(const Block *disposal, const char *address) {
    return disposal && disposal->deallocator && !disposal->freed &&
           block_offset(disposal, address) < (size_t)disposal->size;
}

/* It tries each disposal, or each address where the struct could start, whichever are fewer. */
Block *block_disposal_around(const Block *block, char *address) {
    PyObject *disposals = block->extras ? block->extras->disposals : NULL, *value;
    Py_ssize_t reach = disposals ? block->extras->largest_disposal : 0;
    if (disposals && PyDict_GET_SIZE(disposals) <= reach) {
        for (Py_ssize_t at = 0; PyDict_Next(disposals, &at, NULL, &value);) {
            if (is_due_to_clear((Block *)value, address)) {
                return (Block *)value;
            }
        }
        return NULL;
    }
    for (Py_ssize_t back = 0; back < reach; back++) {
        Block *disposal = block_disposal(block, address - back);
        if (is_due_to_clear(disposal, address)) {
            return disposal;
        }
    }
    return NULL;
}

static int dispose_if_before(Block *disposal, const char *end) {
    bool is_due = disposal && disposal->deallocator && !disposal->freed;
    return is_due && disposal->data + disposal->size <= end ? block_end(disposal) : 0;
}

/* It tries each address of the range or each disposal, whichever are fewer. */
int block_dispose(Block *block, char *start, Py_ssize_t size) {
    LOCK_GRAPH;
    PyObject *disposals = block->extras ? Py_XNewRef(block->extras->disposals) : NULL, *value;
    int status = 0;
    if (disposals && size < PyDict_GET_SIZE(disposals)) {
        for (char *address = start; status == 0 && address < start + size; address++) {
            status = dispose_if_before(block_disposal(block, address), start + size);
        }
    } else if (disposals) {
        for (Py_ssize_t at = 0; status == 0 && PyDict_Next(disposals, &at, NULL, &value);) {
            Block *disposal = (Block *)value;
            status = disposal->data < start ? 0 : dispose_if_before(disposal, start + size);
        }
    }
    Py_XDECREF(disposals);
    return status;
}
