/* Reading, writing and copying pointers, together with what they keep alive.
 *
 * A write first reserves all the memory that it needs, so one that fails has changed nothing. */
#include "memory/keeps.h"

#define FEW_POINTERS 8

static int check_still_open(const Block *block) {
    if (block->closed) {
        PyErr_SetString(ClosedError, "the memory was closed while it was being written");
        return -1;
    }
    return 0;
}

static int reserve(Keeps *keeps, size_t slots, size_t strays) {
    if (keeps_reserve(keeps, slots, strays)) {
        return 0;
    }
    PyErr_NoMemory();
    return -1;
}

/* Memory must not pin itself: closing it would wait for the garbage collector, which cannot see
 * that a wrapped object's keeps belong to that object. */
static bool is_own_memory(const Block *block, const Block *home, const Hold *target) {
    const Block *aimed = target->block;
    if (aimed == block || aimed == home || (aimed->storage == WRAPPED && aimed->parent == home)) {
        return !is_endless(home);
    }
    return aimed->storage == WRAPPED && target->size > 0 && block->size != UNKNOWN &&
           block_touches(block, target->start) && target->size <= block_rest(block, target->start);
}

/* Enters a target in the table. The hold is left with whatever the table did not take over. */
static inline void put(Block *block, Block *home, char *slot, Hold *target) {
    Keep keep = {slot, target->start, target->size, NULL};
    if (target->start && target->block && !is_own_memory(block, home, target)) {
        keep.block = target->block;
        target->block = NULL;
    } else if (target->block == NULL) {
        keep.start = NULL;
    } else if (target->start && target->size > 0) {
        block_learn_size(home, target->start - home->data + target->size);
    }
    home->keeps->packed |= block->packed;
    keeps_put(home->keeps, keep);
}

static bool has_slots(const Block *home) {
    const SlotTable *table = table_of(home);
    return table && table->used > 0;
}

/* The home of a block that is about to be written. It has keeps if any of them may be affected. */
static Block *home_for_writing(Block *block, bool adds) {
    Block *home = home_of(block, adds);
    return home && home->keeps == NULL && has_slots(home) ? home_of(home, true) : home;
}

/* Points a slot at a target, and takes over the hold. */
int keeps_store(Block *block, char *slot, Hold *target) {
    Block *home = home_for_writing(block, target->start != NULL);
    if (home == NULL || (target->object && hold_as_block(target) < 0) ||
        (home->keeps && reserve(home->keeps, 1, 1) < 0) || check_still_open(block) < 0) {
        hold_release(target);
        return -1;
    }
    memcpy(slot, &target->start, sizeof(char *));
    if (home->keeps) {
        put(block, home, slot, target);
        keeps_tidy(home->keeps, home);
    }
    hold_release(target);
    return 0;
}

/* Reads a slot as a hold, which the caller releases. Gives 0, SLOT_OWNS or -1. */
int keeps_load(Block *block, char *slot, Hold *target) {
    Block *home = READ(char *, slot) ? home_of(block, false) : block;
    if (home == NULL) {
        return -1;
    }
    const Keep *keep = table_find(table_of(home), slot);
    Block *last = keep && keep->start == READ(char *, slot) ? keep->block : NULL;
    if (last && last->storage == ALLOCATED) {
        *target = (Hold){keep->start, keep->size, block_pin(last), NULL};
        return 0;
    }
    *target = slot_target(block, home, slot, NULL);
    bool owns = last && keep->size == OWNED && last == target->block && last->deallocator;
    return owns ? SLOT_OWNS : 0;
}

/* The pointers in the source of a copy. Each `slot` is where one is going. */
typedef struct {
    struct Carried {
        char *slot;
        Hold target;
    } *items, few[FEW_POINTERS];
    size_t count, capacity;
} Cargo;

static int cargo_grow(Cargo *cargo) {
    struct Carried *items = PyMem_New(struct Carried, 4 * cargo->capacity);
    if (items == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    memcpy(items, cargo->items, cargo->count * sizeof(*items));
    if (cargo->items != cargo->few) {
        PyMem_Free(cargo->items);
    }
    cargo->items = items;
    cargo->capacity *= 4;
    return 0;
}

static void cargo_release(Cargo *cargo) {
    for (size_t i = 0; i < cargo->count; i++) {
        hold_release(&cargo->items[i].target);
    }
    if (cargo->items != cargo->few) {
        PyMem_Free(cargo->items);
    }
}

static int cargo_add(Cargo *cargo, char *destination, Hold target) {
    if (target.block == NULL && target.object == NULL) {
        return 0;
    }
    if (hold_as_block(&target) < 0 || (cargo->count == cargo->capacity && cargo_grow(cargo) < 0)) {
        hold_release(&target);
        return -1;
    }
    cargo->items[cargo->count++] = (struct Carried){destination, target};
    return 0;
}

static int cargo_load(Cargo *cargo, Block *from, Block *home, char *source, char *destination,
                      Py_ssize_t size) {
    Py_ssize_t reach = size - POINTER_SIZE + 1;
    int status = 0;
    if (is_endless(home)) {
        /* All such memory shares a table, so its having slots says nothing about this range. */
        size_t cursor = 0;
        Keep *keep;
        while (status == 0 && reach > 0 &&
               (keep = table_next_in(&foreign_table, source, reach, &cursor))) {
            Hold target = slot_target(from, home, keep->slot, NULL);
            status = cargo_add(cargo, destination + (keep->slot - source), target);
        }
        return status;
    }
    Words words = words_in(home, source, size, slot_step(from, home));
    for (char *slot; status == 0 && (slot = words_next(&words));) {
        status =
            cargo_add(cargo, destination + (slot - source), slot_target(from, home, slot, NULL));
    }
    return status;
}

/* Makes strays of the keeps in a range that is about to be written, and room for `added` more. */
static int clear_range(Keeps *keeps, char *start, Py_ssize_t size, size_t added) {
    size_t count = 0, cursor = 0;
    while (table_next_in(keeps->table, start, size, &cursor)) {
        count++;
    }
    if (reserve(keeps, added, count) < 0) {
        return -1;
    }
    cursor = 0;
    for (Keep *keep; count > 0 && (keep = table_next_in(keeps->table, start, size, &cursor));) {
        keeps_displace(keeps, keep);
    }
    /* A long write pays for a scan of as many bytes. */
    if (count > 0) {
        keeps_add_debt(keeps, size);
    }
    return 0;
}

/* Whether a range that is being copied may have a pointer to our memory. Even a block that keeps
 * nothing may: C can make it point into itself. */
static bool may_carry_targets(const Block *block, const Block *home, char *start, Py_ssize_t size) {
    if (has_slots(home) || (home->keeps && home->keeps->stray_count > 0)) {
        return true;
    }
    if (is_endless(home) || !(block->holds_pointers || home->holds_pointers)) {
        return false;
    }
    Words words = words_in(home, start, size, slot_step(block, home));
    return words_next(&words) != NULL;
}

/* memmove, after which the copied pointers keep their targets too. */
int keeps_copy(Block *to, char *destination, Block *from, char *source, Py_ssize_t size) {
    if (size == 0) {
        return 0;
    }
    Block *origin = home_of(from, false);
    if (origin == NULL) {
        return -1;
    }
    bool adds = may_carry_targets(from, origin, source, size);
    Block *home = home_for_writing(to, adds);
    if (home == NULL) {
        return -1;
    }
    if (!adds && has_slots(origin)) {
        /* Python code has run, and stored the source's first pointer. */
        return keeps_copy(to, destination, from, source, size);
    }
    Cargo cargo;
    cargo.items = cargo.few;
    cargo.count = 0;
    cargo.capacity = FEW_POINTERS;
    Keeps *keeps = home->keeps;
    if (check_still_open(to) < 0 ||
        (adds && cargo_load(&cargo, from, origin, source, destination, size) < 0) ||
        (keeps && clear_range(keeps, destination, size, cargo.count) < 0)) {
        cargo_release(&cargo);
        return -1;
    }
    memmove(destination, source, (size_t)size);
    for (size_t i = 0; i < cargo.count; i++) {
        put(to, home, cargo.items[i].slot, &cargo.items[i].target);
    }
    if (keeps) {
        keeps_tidy(keeps, home);
    }
    cargo_release(&cargo);
    return 0;
}

/* memset, which lets go of what the overwritten pointers kept. */
int keeps_fill(Block *block, char *destination, int byte, Py_ssize_t size) {
    if (size == 0) {
        return 0;
    }
    Block *home = home_for_writing(block, false);
    if (home == NULL || check_still_open(block) < 0 ||
        (home->keeps && clear_range(home->keeps, destination, size, 0) < 0)) {
        return -1;
    }
    memset(destination, byte, (size_t)size);
    if (home->keeps) {
        keeps_tidy(home->keeps, home);
    }
    return 0;
}
