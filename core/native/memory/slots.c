/* Reading, writing and copying pointers, together with what they keep alive.
 *
 * A write first reserves all the memory that it needs, so one that fails has changed nothing. */
#include "memory/keeps.h"

static int check_writable(const Block *block, Keeps *keeps, size_t slots, size_t strays) {
    if (block->closed) {
        PyErr_SetString(ClosedError, "the memory was closed while it was being written");
        return -1;
    }
    if (keeps && !keeps_reserve(keeps, slots, strays)) {
        PyErr_NoMemory();
        return -1;
    }
    return 0;
}

/* Memory must not pin itself: closing it would wait for the garbage collector, which cannot see
 * that a wrapped object's keeps belong to that object. */
static bool is_own_memory(const Block *block, const Block *home, const Keep *keep) {
    const Block *aimed = keep->block;
    bool wrapped = aimed->storage == WRAPPED;
    if (aimed == block || aimed == home ||
        (wrapped && aimed->wrapped->home == home && home->storage != SHARED)) {
        return home != endless_home;
    }
    return wrapped && keep->size > 0 && block->size != UNKNOWN &&
           block_touches(block, keep->start) && keep->size <= block_rest(block, keep->start);
}

static void put(Block *block, Block *home, Keep keep) {
    if (keep.block == NULL) {
        keep.start = NULL;
    } else if (keep.size >= UNKNOWN && is_own_memory(block, home, &keep)) {
        block_learn_size(home, keep.start - home->data + keep.size);
        keep.block = NULL;
    }
    block_note_pointers(home, false, block->packed);
    keeps_put(home->keeps, keep);
}

/* Whether a block has a pointer within `bounds` anywhere but in `slot`, whose own is within them.
 * All such pointers have the same higher bytes, so usually a search for one of those settles it. */
static ALWAYS_INLINE bool has_other_pointer(const Block *block, char *slot, Bounds bounds) {
    int place = first_shared_byte(bounds);
    if (place < POINTER_SIZE) {
        int byte = (int)(bounds.low >> 8 * place & 0xFF);
        char *own = slot + place, *end = block->data + block->size;
        bool is_before =
            slot > block->data && memchr(block->data, byte, (size_t)(own - block->data));
        if (!is_before && !memchr(own + 1, byte, (size_t)(end - own - 1))) {
            return false;
        }
    }
    Words words = words_in(block->data, block->size, 1, bounds);
    for (char *other; (other = words_next(&words));) {
        if (other != slot) {
            return true;
        }
    }
    return false;
}

/* The everyday store, in which a pointer in a small block is replaced, and nothing else there aims
 * at its old target. Neither block need be pinned. In any other case it gives false. */
bool keeps_replace(Block *block, char *slot, Block *target, char *start, Py_ssize_t size) {
    LOCK_GRAPH;
    Keeps *keeps = block->keeps;
    bool is_simple = keeps && block->storage == ALLOCATED && block->size <= SMALL_MEMORY &&
                     block->size != UNKNOWN && target->storage != WRAPPED && target != block &&
                     !keeps->strays && !keeps->by_start && !keeps->visits;
    Keep *place = is_simple ? table_find(&keeps->table, slot) : NULL;
    if (place == NULL) {
        return false;
    }
    Keep replaced = *place;
    Bounds bounds = bounds_of_keep(place);
    if ((target != replaced.block && is_within(bounds, start)) ||
        has_other_pointer(block, slot, bounds)) {
        return false;
    }
    *place = (Keep){slot, start, size, target, 0};
    keeps_enter(keeps, place);
    memcpy(slot, &start, sizeof(start));
    keep_release(replaced);
    return true;
}

static int store(Block *block, Keep keep) {
    Block *home = home_of(block, keep.start != NULL);
    Keeps *keeps = home ? home->keeps : NULL;
    if (home == NULL ||
        check_writable(block, keeps, 1, keeps && table_find(&keeps->table, keep.slot)) < 0) {
        return -1;
    }
    memcpy(keep.slot, &keep.start, sizeof(char *));
    if (keeps) {
        put(block, home, keep);
        keeps_tidy(home, block);
    }
    return 0;
}

/* Points a slot at a target, and takes over the hold. */
int keeps_store(Block *block, char *slot, Hold *target) {
    LOCK_GRAPH;
    int status = hold_for_keeping(target);
    if (status == 0 && (target->block == NULL || block->closed ||
                        !keeps_replace(block, slot, target->block, target->start, target->size))) {
        status = store(block, (Keep){slot, target->start, target->size, target->block, 0});
    }
    hold_release(target);
    return status;
}

int keeps_own(Block *block, char *slot, Block *target, bool only_leads) {
    LOCK_GRAPH;
    /* Nothing would ever let go of an owner in memory whose end we will not see. */
    if (only_leads && is_endless(block)) {
        return 0;
    }
    char *start = only_leads ? READ(char *, slot) : target->data;
    return store(block, (Keep){slot, start, only_leads ? LEADS : OWNED, target, 0});
}

/* Reads a slot as a hold, which the caller releases. Gives 0, SLOT_OWNS or -1. */
int keeps_load(Block *block, char *slot, Hold *target) {
    LOCK_GRAPH;
    Block *home = READ(char *, slot) ? home_of(block, false) : block;
    if (home == NULL) {
        return -1;
    }
    const Keep *keep = home->keeps ? table_find(&home->keeps->table, slot) : NULL;
    bool as_stored =
        keep && keep->start == READ(char *, slot) && keep->block && !keep->block->freed;
    Keep found = as_stored ? *keep : slot_target(block, home, slot, NULL);
    /* What is led from a disposal that has run is gone, and reads as closed. */
    if (found.size == LEADS && found.block->freed) {
        found.size = 0;
    }
    Block *aimed = found.block && found.size != LEADS ? block_pin(found.block) : NULL;
    PyObject *object = aimed && aimed->storage == OBJECT ? Py_XNewRef(aimed->owner) : NULL;
    Py_ssize_t size =
        found.size == OWNED && aimed->stated ? aimed->stated : Py_MAX(found.size, UNKNOWN);
    *target = (Hold){found.start, size, aimed, object};
    return found.size == OWNED && !aimed->borrowed ? SLOT_OWNS : 0;
}

int keeps_lead(Block *block, char *slot, Block *pointer) {
    LOCK_GRAPH;
    Block *home = home_of(block, false);
    if (home == NULL || (home != endless_home && !block->freed &&
                         block_tie(pointer, (Parent){block, slot, NULL}, READ_FROM) < 0)) {
        return -1;
    }
    Keep found = home->keeps ? slot_target(block, home, slot, NULL) : (Keep){0};
    if (found.size == LEADS && block_lead_from(pointer, (Parent){found.block, NULL, NULL}) < 0) {
        return -1;
    }
    /* What C put in a struct is gone once the struct is disposed of, also in a copy. */
    bool is_disposed = found.size == LEADS && found.block->deallocator && is_disposal(found.block);
    Block *disposal = is_disposed ? found.block : block_disposal_around(block, slot);
    if (disposal) {
        Block *host = disposal->extras->host;
        host = host->storage != RELEASED && graph_lease(host) ? host : disposal;
        return block_tie(pointer, (Parent){host, disposal->data, NULL}, CHILD_OF);
    }
    return block_is_source(block) ? block_lead_from(pointer, (Parent){block, NULL, NULL}) : 0;
}

/* Whether what a slot leads from has been closed, so that its address may have a new meaning. */
bool keeps_is_stale(Block *block, char *slot) {
    LOCK_GRAPH;
    const Keep *keep = block->keeps ? table_find(&block->keeps->table, slot) : NULL;
    for (Tie *tie = keep && keep->size == LEADS ? keep->block->ties : NULL; tie; tie = tie->next) {
        if (tie->parent.block && tie->parent.block->closed) {
            return true;
        }
    }
    return false;
}

/* The pointers in the source of a copy. Each `slot` is where one is going. */
typedef struct {
    Keep *items, few[8];
    size_t count, capacity;
} Cargo;

static int cargo_add(Cargo *cargo, Keep keep, char *destination) {
    if (keep.block && cargo->count == cargo->capacity) {
        Keep *items = PyMem_New(Keep, cargo->capacity *= 4);
        if (items == NULL) {
            PyErr_NoMemory();
            return -1;
        }
        memcpy(items, cargo->items, cargo->count * sizeof(Keep));
        PyMem_Free(cargo->items == cargo->few ? NULL : cargo->items);
        cargo->items = items;
    }
    if (keep.block) {
        keep.slot = destination;
        keep.size = keep.size == OWNED ? UNKNOWN : keep.size;
        cargo->items[cargo->count++] = keep;
    }
    return 0;
}

static int cargo_load(Cargo *cargo, Block *from, Block *home, char *source, char *destination,
                      Py_ssize_t size) {
    Py_ssize_t step = slot_step(from, home), reach = size - POINTER_SIZE + 1;
    Bounds bounds = index_bounds;
    bounds_include(&bounds, from->data, (uintptr_t)from->known);
    Words words = words_in(source, size, step, bounds);
    for (size_t cursor = 0; reach > 0;) {
        /* Endless memory may be C's own, and only the slots that we stored to are known there. */
        Keep *keep = home == endless_home && home->keeps
                         ? table_next_in(&home->keeps->table, source, reach, (size_t)step, &cursor)
                         : NULL;
        char *slot = home != endless_home ? words_next(&words) : keep ? keep->slot : NULL;
        if (slot == NULL) {
            break;
        }
        if (cargo_add(cargo, slot_target(from, home, slot, NULL), destination + (slot - source))) {
            return -1;
        }
    }
    return 0;
}

/* Makes strays of the keeps in a range that is about to be written, and room for `added` more. */
static int clear_range(Block *block, Block *home, char *start, Py_ssize_t size, size_t added) {
    Keeps *keeps = home->keeps;
    size_t count = 0, cursor = 0, step = (size_t)slot_step(home, home);
    while (keeps && table_next_in(&keeps->table, start, size, step, &cursor)) {
        count++;
    }
    if (check_writable(block, keeps, added, count) < 0) {
        return -1;
    }
    cursor = 0;
    for (Keep *keep; count && (keep = table_next_in(&keeps->table, start, size, step, &cursor));) {
        keeps_displace(keeps, keep);
    }
    /* A long write pays for a scan of as many bytes. */
    if (count > 0) {
        keeps->strays->debt += Py_MIN(size, PY_SSIZE_T_MAX - keeps->strays->debt);
    }
    return 0;
}

/* Whether writing and copying its bytes concerns no other block. */
static bool has_only_bytes(const Block *block) {
    return block->storage == ALLOCATED && !block->holds_pointers && !block->keeps && !block->extras;
}

/* memmove, after which the copied pointers keep their targets too. */
int keeps_copy(Block *to, char *destination, Block *from, char *source, Py_ssize_t size) {
    if (size == 0 || source == destination) {
        return check_writable(to, NULL, 0, 0);
    }
    if (has_only_bytes(to) && has_only_bytes(from) && !to->closed) {
        memmove(destination, source, (size_t)size);
        return 0;
    }
    LOCK_GRAPH;
    Block *home = block_dispose(to, destination, size) < 0 ? NULL : home_of(to, false);
    Block *origin = home ? home_of(from, false) : NULL;
    if (origin == NULL) {
        return -1;
    }
    /* Even a block that keeps nothing may have pointers: C can make it point into itself. */
    bool may_carry = origin->keeps || from->holds_pointers || origin->holds_pointers;
    Cargo cargo;
    cargo.items = cargo.few;
    cargo.count = 0;
    cargo.capacity = Py_ARRAY_LENGTH(cargo.few);
    int status = may_carry ? cargo_load(&cargo, from, origin, source, destination, size) : 0;
    /* The cargo is borrowed, and making keeps can run Python code. So it is then loaded again. */
    bool again = status == 0 && cargo.count > 0 && home->keeps == NULL;
    if (status == 0 && !again &&
        (status = clear_range(to, home, destination, size, cargo.count)) == 0) {
        memmove(destination, source, (size_t)size);
        for (size_t i = 0; i < cargo.count; i++) {
            put(to, home, cargo.items[i]);
        }
        keeps_tidy(home, to);
    }
    PyMem_Free(cargo.items == cargo.few ? NULL : cargo.items);
    if (again) {
        return home_of(to, true) ? keeps_copy(to, destination, from, source, size) : -1;
    }
    return status;
}

/* memset, which lets go of what the overwritten pointers kept. */
int keeps_fill(Block *block, char *destination, int byte, Py_ssize_t size) {
    if (size == 0) {
        return 0;
    }
    if (has_only_bytes(block) && !block->closed) {
        memset(destination, byte, (size_t)size);
        return 0;
    }
    LOCK_GRAPH;
    Block *home = block_dispose(block, destination, size) < 0 ? NULL : home_of(block, false);
    if (home == NULL || clear_range(block, home, destination, size, 0) < 0) {
        return -1;
    }
    memset(destination, byte, (size_t)size);
    keeps_tidy(home, block);
    return 0;
}
