/* Reads memory to learn what its pointers aim at. Nothing here runs Python code. */
#include "memory/keeps.h"

/* The distance between the places where the memory's types put pointers. */
Py_ssize_t slot_step(const Block *block, const Block *home) {
    const SlotTable *table = table_of(home);
    bool packed = block->packed || home->packed || (home->keeps && home->keeps->packed) ||
                  (table && table->unaligned);
    return packed ? 1 : POINTER_SIZE;
}

static Hold hold_on(Block *block, char *address, Py_ssize_t size) {
    PyObject *object = block->storage == OBJECT ? Py_NewRef(block->owner) : NULL;
    return (Hold){address, size, block_pin(block), object};
}

/* A block over a wrapped object may be only a part of the memory that a window was stored in. */
static bool has_room(const Block *block, const char *address, Py_ssize_t window) {
    return block->size == UNKNOWN ||
           (block_touches(block, address) && window <= block_rest(block, address));
}

/* A new hold on what the pointer in a slot aims at. `home` is home_of(block), and `loans` are those
 * of the call that may have written the pointer, or NULL. */
Hold slot_target(Block *block, Block *home, char *slot, const Loans *loans) {
    char *address = READ(char *, slot);
    const Keep *keep = address ? table_find(table_of(home), slot) : NULL;
    Block *last = keep ? keep->block : NULL;
    /* Nothing tells us when C rewrites a slot of its own memory, perhaps with the same address. And
     * a target that was detached from its slot is C's again. */
    if (last && (last->freed ? is_endless(home) : keep->size == OWNED && !last->deallocator)) {
        keep = NULL;
        last = NULL;
    }
    Block *self = block_touches(block, address) ? block : home;
    if (keep && keep->start == address && (last || has_room(self, address, keep->size))) {
        return hold_on(last ? last : self, address, Py_MAX(keep->size, UNKNOWN));
    }
    Hold found;
    if (last && !last->freed && block_covers(last, address)) {
        found = hold_on(last, address, UNKNOWN);
    } else if (address && block_covers(self, address) && block_is_ours(self)) {
        found = hold_on(self, address, UNKNOWN);
    } else {
        found = loans_find(loans, address);
    }
    if (address && found.block == NULL && found.object == NULL) {
        bool in_last =
            last && !last->freed && block_is_ours(last) && block_may_cover(last, address);
        Block *holder = owned_by_slot(home, address);
        if (holder || in_last) {
            found = hold_on(holder ? holder : last, address, UNKNOWN);
        }
    }
    if (found.block) {
        found.size = keeps_window_at(home->keeps, found.block, address);
    }
    return found;
}

/* Whether a keep that matches its slot may all the same not be what keeps the memory there alive.
 */
static bool is_doubtful(const Keep *keep, const Loans *loans) {
    const Block *block = keep->block;
    if (block == NULL || (block_is_ours(block) && !block->freed)) {
        return false;
    }
    /* A call may have put a new target at the address of one that was freed. And a bare pointer
     * from from_address may aim into a stray. */
    return loans ? block->freed : index_find(keep->start, false) != NULL;
}

/* Makes the table agree with one slot. `memory` is a pinned block that holds the slot, and has the
 * keeps. If an allocation fails it gives false. */
static bool adopt(Block *memory, Keeps *keeps, char *slot, const Loans *loans) {
    char *address = READ(char *, slot);
    Keep *keep = table_find(keeps->table, slot);
    if (keep && keep->start == address && !is_doubtful(keep, loans)) {
        return true;
    }
    if (!keeps_reserve(keeps, 1, 1)) {
        return false;
    }
    keep = table_find(keeps->table, slot);
    if (keep && keep->start == address) {
        keeps_displace(keeps, keep);
        keep = NULL;
    }
    Hold found = slot_target(memory, memory, slot, loans);
    if (!found.block && !found.object && loans == NULL) {
        Block *ending_here = index_find(address, true);
        found.block = ending_here ? block_pin(ending_here) : NULL;
    }
    if (hold_as_block(&found) < 0) {
        PyErr_Clear();
        hold_release(&found);
        return false;
    }
    Keep seen = {slot, address, found.size, found.block};
    bool own = found.block == memory || is_inside(keeps, address);
    bool aims = found.block && block_may_cover(found.block, address);
    if (keep && keep->block && keep->block == found.block && aims && !has_window(keep)) {
        /* C advanced the pointer, or moved in another pointer to the same block. */
        keep->start = address;
        keep->size = keep->size == OWNED ? OWNED : found.size;
    } else if (aims && !own) {
        keeps_put(keeps, seen);
        return true;
    } else if (own && found.size != UNKNOWN) {
        seen.block = NULL;
        keeps_put(keeps, seen);
    } else if (keep) {
        keeps_displace(keeps, keep);
    }
    /* The block was found through another holder, so this releases nothing. */
    hold_release(&found);
    return true;
}

/* Enters the pointers in a range of `memory` in the table of its keeps, and releases nothing.
 * `step` is as for words_in. If an allocation fails it gives false. */
bool keeps_adopt(Block *memory, char *start, Py_ssize_t size, Py_ssize_t step, const Loans *loans) {
    Words words = words_in(memory, start, size, step);
    for (char *slot; (slot = words_next(&words));) {
        if (!adopt(memory, memory->keeps, slot, loans)) {
            return false;
        }
    }
    return true;
}
