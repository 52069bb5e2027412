/* What becomes of targets when memory gets an owner or loses one, and targets that C keeps. */
#include "memory/keeps.h"

#define EVERYWHERE ((Py_ssize_t)SIZE_MAX) /* The size of a range of all addresses. */

static PyObject *attached_for_good; /* As `attached` in keeps. */

static int move_slots(SlotTable *to, SlotTable *from, char *start, Py_ssize_t size) {
    size_t count = 0, cursor = 0;
    while (table_next_in(from, start, size, &cursor)) {
        count++;
    }
    if (count > 0 && !table_reserve(to, count)) {
        PyErr_NoMemory();
        return -1;
    }
    cursor = 0;
    for (Keep *keep; count > 0 && (keep = table_next_in(from, start, size, &cursor));) {
        /* A keep that is there already is from memory that C freed unseen, and stays leaked. */
        *table_claim(to, keep->slot) = *keep;
        keep->start = NULL;
    }
    return 0;
}

/* A pinned foreign block is getting an owner, so the keeps in its known bytes can end with it. The
 * user has `stated` how many of those bytes are in use, and only they are ever scanned. */
int keeps_reclaim(Block *block, Py_ssize_t stated) {
    Py_ssize_t size = block->known;
    size_t cursor = 0;
    bool has_slots = foreign_table.used > 0 && is_endless(block) &&
                     table_next_in(&foreign_table, block->data, size, &cursor);
    if (has_slots && home_of(block, true) == NULL) {
        return -1;
    }
    Keeps *keeps = block->keeps;
    if (keeps && is_endless(block)) {
        if (move_slots(&keeps->own_table, &foreign_table, block->data, size) < 0) {
            return -1;
        }
        keeps->table = &keeps->own_table;
        keeps->size = stated;
        keeps->has_windows = true;
    }
    block->own_keeps = true;
    return 0;
}

/* Gives a dict of pins, which is made on first use. Borrowed. */
static PyObject *dict_at(PyObject **place) {
    PyObject *made = *place ? NULL : PyDict_New();
    if (*place == NULL) {
        *place = made;
    } else {
        Py_XDECREF(made);
    }
    return *place;
}

/* The memory of a pinned block is going to outlive it, so its targets must too. */
int keeps_abandon(Block *block) {
    Keeps *keeps = block->keeps;
    if (keeps && keeps->table != &foreign_table) {
        /* This is the last time that the memory can be scanned. */
        keeps_sweep(keeps, block, true);
        if (keeps->attached && (dict_at(&attached_for_good) == NULL ||
                                PyDict_Merge(attached_for_good, keeps->attached, 0) < 0)) {
            return -1;
        }
        if (move_slots(&foreign_table, &keeps->own_table, NULL, EVERYWHERE) < 0) {
            return -1;
        }
        /* Strays that a running call kept from being swept may be needed, and are leaked. */
        keeps->stray_count = 0;
        has_foreign_slots = true;
        keeps->table = &foreign_table;
        keeps->size = 0;
        link_remove(&keeps->in_unscanned);
    }
    block->own_keeps = false;
    return 0;
}

/* A pinned block has got a deallocator. If its address was read from a slot that still holds it,
 * that slot becomes its owner: `out[0].deallocator = free` must not free at once. */
int keeps_give_to_origin(Block *block) {
    if (block->storage != FOREIGN || block->origin == NULL) {
        return 0;
    }
    char *slot = block->slot;
    Block *origin = block_pin(block->origin);
    block_set_origin(block, NULL, NULL);
    Block *home = home_of(origin, true);
    if (home && !keeps_reserve(home->keeps, 1, 1)) {
        home = (Block *)PyErr_NoMemory();
    }
    if (home && !origin->freed && !is_endless(home) && READ(char *, slot) == block->data) {
        home->keeps->has_owners = true;
        keeps_put(home->keeps, (Keep){slot, block->data, OWNED, (Block *)Py_NewRef(block)});
        keeps_tidy(home->keeps, home);
    }
    block_unpin(origin);
    return home ? 0 : -1;
}

/* Makes a slot the owner of the block that was just stored in it, if that has a deallocator. */
void keeps_make_owner(Block *block, char *slot) {
    Keep *keep = block->keeps && !is_endless(block) ? table_find(block->keeps->table, slot) : NULL;
    Block *target = keep ? keep->block : NULL;
    if (target && target->deallocator && target->data == keep->start && keep->size == UNKNOWN &&
        !target->closed) {
        keep->size = OWNED;
        target->pins--;
        block->keeps->has_owners = true;
    }
}

/* The contents of `block` are moving to `heir`, which is pinned, and with them what C keeps there.
 */
int keeps_inherit_attached(Block *heir, const Block *block) {
    PyObject *attached = block->keeps ? Py_XNewRef(block->keeps->attached) : NULL;
    bool done = attached == NULL || (home_of(heir, true) && dict_at(&heir->keeps->attached) &&
                                     PyDict_Merge(heir->keeps->attached, attached, 0) == 0);
    Py_XDECREF(attached);
    return done ? 0 : -1;
}

int keeps_attach(const Hold *holder, const Hold *target) {
    Block *block = holder ? holder->block : NULL;
    if ((target->block == NULL && target->object == NULL) || (block && block == target->block)) {
        return 0;
    }
    PyObject **place = &attached_for_good;
    if (block && block->storage != OBJECT && !is_endless(block)) {
        Block *home = home_of(block, true);
        if (home == NULL) {
            return -1;
        }
        bool is_owner = home->storage == ALLOCATED || home->deallocator;
        place = is_owner ? &home->keeps->attached : place;
    }
    Hold hold = {target->start, target->size, target->block ? block_pin(target->block) : NULL,
                 Py_XNewRef(target->object)};
    if (hold_as_block(&hold) < 0) {
        hold_release(&hold);
        return -1;
    }
    if (hold.size > 0) {
        block_learn_size(hold.block, hold.start - hold.block->data + hold.size);
    }
    /* By what keeps the memory alive, so passing one object again and again holds it once. */
    PyObject *wrapped = hold.block->storage == WRAPPED ? hold.block->buffer.obj : NULL;
    PyObject *id = PyLong_FromVoidPtr(wrapped ? wrapped : (PyObject *)hold.block);
    PyObject *pin = pin_new(&hold);
    bool done = id && pin && dict_at(place) && PyDict_SetDefault(*place, id, pin);
    Py_XDECREF(id);
    Py_XDECREF(pin);
    return done ? 0 : -1;
}
