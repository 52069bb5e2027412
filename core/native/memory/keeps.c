/* The keeps of one run of memory, and finding what a slot aims at. No Python code runs here, except
 * in hold_for_keeping and keeps_free. */
#include "memory/keeps.h"

/* Letting go of an owner or a wrapped object is worth this many bytes of scanning, since the
 * program can tell when that happens. */
#define NOTICED_WORTH 65536

Block *endless_home;
ATOMIC(bool) has_kept;

int keeps_create(Block *home) {
    LOCK_GRAPH;
    if (home->keeps) {
        return 0;
    }
    Keeps *keeps = PyMem_Calloc(1, sizeof(Keeps));
    if (keeps == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    if (!has_kept) {
        has_kept = true;
    }
    keeps->home = home;
    home->keeps = keeps;
    block_track(home);
    keeps_enlist(keeps, false);
    return 0;
}

void keeps_forget_starts(Keeps *keeps) {
    if (keeps->by_start) {
        table_free(keeps->by_start);
        PyMem_Free(keeps->by_start);
        keeps->by_start = NULL;
    }
}

/* The block has already given the keeps up. */
void keeps_free(Keeps *keeps) {
    link_remove(&keeps->in_review);
    while (keeps->visits) {
        link_remove(keeps->visits);
    }
    keeps_forget_starts(keeps);
    size_t cursor = 0;
    for (Keep *keep; (keep = table_next(&keeps->table, &cursor));) {
        keep_release(*keep);
    }
    for (size_t i = 0; keeps->strays && i < keeps->strays->count; i++) {
        keep_release(keeps->strays->items[i].keep);
    }
    table_free(&keeps->table);
    PyMem_Free(keeps->strays);
    PyMem_Free(keeps);
}

int keeps_traverse(const Keeps *keeps, visitproc visit, void *arg) {
    size_t cursor = 0;
    for (Keep *keep; (keep = table_next(&keeps->table, &cursor));) {
        Py_VISIT(keep->block);
    }
    for (size_t i = 0; keeps->strays && i < keeps->strays->count; i++) {
        Py_VISIT(keeps->strays->items[i].keep.block);
    }
    return 0;
}

/* Makes room for new slots and new strays. If an allocation fails it gives false, and raises
 * nothing. */
bool keeps_reserve(Keeps *keeps, size_t slots, size_t strays) {
    Strays was = keeps->strays ? *keeps->strays : (Strays){0};
    if (was.count + strays > was.capacity) {
        was.capacity = 2 * was.count + strays;
        Strays *grown =
            PyMem_Realloc(keeps->strays, sizeof(Strays) + was.capacity * sizeof(struct Stray));
        if (grown == NULL) {
            return false;
        }
        *grown = was;
        keeps->strays = grown;
    }
    return table_reserve(&keeps->table, slots);
}

/* Gives a hold a block that the collector can see through. On failure it is still the caller's. */
int hold_for_keeping(Hold *hold) {
    if (hold->block == NULL && hold->object) {
        if ((hold->block = block_over_object(hold->object, hold->start)) == NULL) {
            return -1;
        }
        hold->block->pins++;
        hold->size = UNKNOWN;
    }
    /* The block holds the object now, so this frees nothing. */
    Py_CLEAR(hold->object);
    return hold->block && hold->block->storage == WRAPPED ? block_find_root(hold->block) : 0;
}

/* Whether `start` is that of a block that has been stored whole. Most pointers are, and then their
 * length needs no record of its own. */
static bool is_whole(const Block *block, const char *start) {
    return block && block->kept_whole && start == block->data;
}

/* Whether the index could not tell all that the keep does, were its pointer to move. */
static inline bool is_special(const Keep *keep) {
    const Block *block = keep->block;
    return (block && !block_is_ours(block)) ||
           (keep->size != UNKNOWN && !is_whole(block, keep->start));
}

/* If an allocation fails the keep is left out, and `by_start` is made again when it is needed. */
static void remember_start(Keeps *keeps, const Keep *keep) {
    if (keeps->by_start && !table_reserve(keeps->by_start, 1)) {
        keeps_forget_starts(keeps);
    }
    Keep *place = keeps->by_start ? table_claim(keeps->by_start, keep->start) : NULL;
    if (place && (place->start == NULL || keep->size > place->size || keep->size < UNKNOWN)) {
        *place = (Keep){keep->start, keep->start, keep->size, keep->block, 0};
    }
}

/* Of the special keeps that have this pointer, the one with the longest window; or NULL. */
static const Keep *find_by_start(Keeps *keeps, const char *address) {
    if (keeps == NULL || !keeps->has_special || keeps->home == endless_home) {
        return NULL;
    }
    if (keeps->by_start == NULL && (keeps->by_start = PyMem_Calloc(1, sizeof(SlotTable)))) {
        size_t cursor = 0, strays = keeps->strays ? keeps->strays->count : 0;
        const Keep *keep;
        while ((keep = strays ? &keeps->strays->items[--strays].keep
                              : table_next(&keeps->table, &cursor))) {
            if (is_special(keep)) {
                remember_start(keeps, keep);
            }
        }
    }
    const Keep *found = table_find(keeps->by_start, address);
    return found && found->block && found->block->freed ? NULL : found;
}

/* Takes a reference, or a pin, for a keep that has just been written into the table. */
void keeps_enter(Keeps *keeps, Keep *keep) {
    Block *block = keep->block;
    keep->epoch = keeps->epoch;
    if (keep->start == NULL) {
        return;
    }
    if (keep->size < UNKNOWN) {
        Py_INCREF(block);
    } else if (block) {
        if (keep->size >= 0 && block->size == UNKNOWN) {
            block_learn_size(block, keep->start - block->data + keep->size);
        } else if (keep->size >= 0 && keep->size == block->size) {
            block->kept_whole = true;
        }
        index_note_kept(block_keep(block));
    }
    if (is_special(keep)) {
        index_widen(keep->start, 0);
        keeps->has_special = true;
        remember_start(keeps, keep);
    }
}

/* Makes a keep a stray, and leaves its place vacant. */
void keeps_displace(Keeps *keeps, Keep *keep) {
    Strays *strays = keeps->strays;
    const Block *block = keep->block;
    Py_ssize_t worth = STRAY_WORTH;
    if (block && (block_has_duty(block) || block->storage == WRAPPED || block->ties)) {
        worth = NOTICED_WORTH;
    }
    if (block && (Py_REFCNT(block) == 1 || block->closed)) {
        PyObject *exporter = block_exporter(block);
        worth += exporter && Py_REFCNT(exporter) > 2 ? 0 : Py_MIN(block->known, INT32_MAX / 2);
    }
    strays->debt += Py_MIN(worth, PY_SSIZE_T_MAX - strays->debt);
    strays->items[strays->count++] = (struct Stray){*keep, UINT64_MAX};
    keep->start = NULL;
    keeps_enlist(keeps, true);
}

/* With a NULL `start` it only empties the slot. */
void keeps_put(Keeps *keeps, Keep keep) {
    Keep *place = table_claim(&keeps->table, keep.slot);
    if (place->start) {
        keeps_displace(keeps, place);
    }
    block_note_pointers(keeps->home, false, (uintptr_t)keep.slot % POINTER_SIZE != 0);
    *place = keep;
    keeps_enter(keeps, place);
}

/* A block over a wrapped object may be only a part of the memory that a window was stored in. */
static bool has_room(const Block *block, const char *address, Py_ssize_t window) {
    return block->size == UNKNOWN ||
           (block_touches(block, address) && window <= block_rest(block, address));
}

/* What the pointer in a slot aims at. Its block is borrowed, and NULL if the memory is C's. `home`
 * is home_of(block), and `loans` are those of the call that may have written it, or NULL. */
Keep slot_target(Block *block, Block *home, char *slot, const Loans *loans) {
    Keep found = {slot, READ(char *, slot), UNKNOWN, NULL, 0};
    char *address = found.start;
    if (address == NULL) {
        return found;
    }
    const Keep *keep = home->keeps ? table_find(&home->keeps->table, slot) : NULL;
    Block *last = keep ? keep->block : NULL;
    /* C may have put a new object at the address of one that was freed. */
    if (last && last->freed && (loans || home == endless_home || keep->start != address)) {
        keep = NULL;
        last = NULL;
    }
    Block *self = block_touches(block, address) || home->storage == SHARED ? block : home;
    const Keep *same = keep && keep->start == address ? keep : find_by_start(home->keeps, address);
    if (same && (same->block || has_room(self, address, same->size))) {
        found.block = same->block ? same->block : self;
        found.size =
            same != keep && is_whole(found.block, address) ? found.block->size : same->size;
        return found;
    }
    if (last && keep->size != LEADS && block_covers(last, address)) {
        found.block = last;
    } else if (block_covers(self, address) && block_is_ours(self)) {
        found.block = self;
    } else {
        /* Something else holds what this finds, so the hold releases nothing. */
        Hold hold = loans_find(loans, address);
        found.block = hold.block;
        hold_release(&hold);
    }
    if (found.block == NULL && last && keep->size != LEADS && block_touches(last, address)) {
        found.block = last;
    }
    /* C may have advanced a pointer within memory whose length nobody has told us. */
    if (found.block == NULL && last &&
        (keep->size == LEADS || last->open_ended || (last->ties && !block_is_ours(last)))) {
        return (Keep){slot, address, LEADS, last, 0};
    }
    found.size = is_whole(found.block, address) ? found.block->size : UNKNOWN;
    return found;
}
