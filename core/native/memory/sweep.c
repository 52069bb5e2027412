/* Releases the strays that no pointer aims at.
 *
 * After a call, an argument may point to anything that the call was given. A small argument is
 * scanned at once. A large one is marked *unscanned*, and holds the other arguments as AWAITED
 * strays until its next sweep. An awaited block releases none of its own targets, since C may have
 * copied their pointers too. */
#include "memory/keeps.h"

#define FEW_STRAYS 4

static Link *unscanned;
static bool sweeping_unscanned;

/* Finds the slots that C or numpy has changed. Those outside the `whole` memory are from before a
 * bytearray moved. */
static bool recheck_slots(Block *memory, Keeps *keeps, bool whole) {
    size_t cursor = 0;
    for (Keep *keep; (keep = table_next(keeps->table, &cursor));) {
        bool readable =
            is_inside(keeps, keep->slot) && is_inside(keeps, keep->slot + POINTER_SIZE - 1);
        if (readable ? READ(char *, keep->slot) == keep->start : !whole) {
            continue;
        }
        const Block *target = keep->block ? keep->block : memory;
        if (readable && target->open_ended && block_may_cover(target, READ(char *, keep->slot))) {
            continue;
        }
        if (!keeps_reserve(keeps, 0, 1)) {
            return false;
        }
        keeps_displace(keeps, keep);
    }
    return true;
}

/* The first slot, at any alignment, whose pointer is from `first` to `last`; or NULL.
 *
 * All those addresses have the same high bytes. The lowest of these is the rarest in other
 * pointers, and memchr finds it much faster than we could read each word. */
static ALWAYS_INLINE char *find_pointer(const Keeps *keeps, uintptr_t first, uintptr_t last) {
    /* Not the very lowest byte, which is often zero, as most other bytes of a struct are. */
    Py_ssize_t place = (71 - __builtin_clzll((unsigned long long)(first ^ last) | 1)) / 8;
    Py_ssize_t slots = keeps->size - POINTER_SIZE + 1;
    for (Py_ssize_t i = 0; i < slots; i++) {
        if (place < POINTER_SIZE) {
            char *bytes = keeps->start + place;
            char *found = memchr(bytes + i, (int)(first >> 8 * place & 0xFF), (size_t)(slots - i));
            if (found == NULL) {
                return NULL;
            }
            i = found - bytes;
        }
        if (READ(uintptr_t, keeps->start + i) - first <= last - first) {
            return keeps->start + i;
        }
    }
    return NULL;
}

/* Whether a pointer that the table does not know may need the stray's block or its window. */
static ALWAYS_INLINE bool may_be_needed(const Keeps *keeps, const Keep *stray) {
    const Block *block = stray->block;
    uintptr_t first = block ? (uintptr_t)block->data : 0;
    char *slot = block ? find_pointer(keeps, first, first + (uintptr_t)block->known) : NULL;
    const Keep *keep = slot ? table_find(keeps->table, slot) : NULL;
    if (slot && (keep == NULL || keep->block != block || keep->size == OWNED)) {
        return true;
    }
    if (!keeps->has_windows || (block && slot == NULL)) {
        return false;
    }
    slot = find_pointer(keeps, (uintptr_t)stray->start, (uintptr_t)stray->start);
    keep = slot ? table_find(keeps->table, slot) : NULL;
    return slot && (keep == NULL || keep->start != stray->start);
}

static bool needs_scan(const Keeps *keeps) {
    if (keeps->stray_count > FEW_STRAYS) {
        return true;
    }
    for (size_t i = 0; i < keeps->stray_count; i++) {
        if (may_be_needed(keeps, &keeps->strays[i])) {
            return true;
        }
    }
    return false;
}

/* The everyday store, in which a pointer in a small block is replaced by one to another block, and
 * the sweep that follows has nothing else to consider. Neither block need be pinned. In any other
 * case it does nothing and gives false. */
bool keeps_replace(Block *block, char *slot, Block *target, char *start, Py_ssize_t size) {
    Keeps *keeps = block->keeps;
    bool is_simple = keeps && block->storage == ALLOCATED && target->storage == ALLOCATED &&
                     target != block && keeps->size <= SMALL_MEMORY && keeps->stray_count == 0 &&
                     !keeps->windows && !keeps->in_unscanned.previous && !block->awaited &&
                     !is_lent(block);
    Keep *place = is_simple ? table_find(&keeps->own_table, slot) : NULL;
    if (place == NULL) {
        return false;
    }
    Keep replaced = *place;
    keeps_enter(keeps, place, (Keep){slot, start, size, block_pin(target)});
    memcpy(slot, &start, sizeof(start));
    if (may_be_needed(keeps, &replaced)) {
        keeps_displace(keeps, &replaced);
        keeps_sweep(keeps, block_pin(block), false);
        block_unpin(block);
    } else {
        keep_release(replaced);
    }
    return true;
}

/* Reads a pointer at every byte, since C may have moved one by any distance. */
static bool scan(Block *memory, Keeps *keeps) {
    /* A temporary block over a wrapped object stands in for the object while it is scanned. */
    Keeps *own = memory->keeps;
    memory->keeps = keeps;
    bool done = keeps_adopt(memory, keeps->start, keeps->size, 1, NULL);
    memory->keeps = own;
    if (done && keeps->in_unscanned.previous) {
        link_remove(&keeps->in_unscanned);
        for (size_t i = 0; i < keeps->stray_count; i++) {
            Keep *stray = &keeps->strays[i];
            if (stray->size == AWAITED) {
                stray->size = UNKNOWN;
                stray->block->awaited--;
            }
        }
    }
    return done;
}

void keeps_scan_later(Keeps *keeps) {
    if (keeps->in_unscanned.previous == NULL) {
        link_insert(&unscanned, &keeps->in_unscanned);
    }
}

static void sweep_unscanned(void) {
    if (sweeping_unscanned) {
        return;
    }
    sweeping_unscanned = true;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyObject *chosen = PyList_New(0);
    for (Link *link = unscanned; chosen && link; link = link->next) {
        if (PyList_Append(chosen, (PyObject *)LINKED(link, Keeps, in_unscanned)) < 0) {
            break;
        }
    }
    PyErr_Clear();
    /* Twice, since in the first round one of them may still be awaited by a later one. */
    for (int round = 0; chosen && round < 2; round++) {
        for (Py_ssize_t i = 0; i < PyList_GET_SIZE(chosen); i++) {
            keeps_sweep((Keeps *)PyList_GET_ITEM(chosen, i), NULL, false);
        }
    }
    Py_XDECREF(chosen);
    PyErr_Restore(type, error, traceback);
    sweeping_unscanned = false;
}

void loans_stop_awaiting(Block *block) {
    PyObject *wrapped = block->storage == WRAPPED ? block->buffer.obj : NULL;
    if (block->deallocator || wrapped || block->known > SMALL_MEMORY) {
        sweep_unscanned();
    }
}

static bool can_afford_unscanned(const Keeps *keeps) {
    Py_ssize_t left = keeps->debt;
    for (Link *link = unscanned; link && left >= 0; link = link->next) {
        left -= LINKED(link, Keeps, in_unscanned)->size;
    }
    return left >= 0;
}

static void sweep(Keeps *keeps, Block *memory, Block *through, bool thoroughly, bool whole) {
    Block *block = through && through->awaited ? through : memory;
    if (block->awaited && !sweeping_unscanned) {
        if (!thoroughly && !can_afford_unscanned(keeps)) {
            return;
        }
        /* The debt is spent, even if a running call prevents one of those scans. */
        keeps->debt = 0;
        keeps->due = false;
        sweep_unscanned();
    }
    if (memory->freed) {
        return;
    }
    /* Two large arguments await each other, so one must be scanned while it is still awaited. */
    bool scanned = keeps->in_unscanned.previous && !is_lent(memory);
    if ((scanned && !scan(memory, keeps)) || block->awaited) {
        return;
    }
    /* qsort holds an element in a temporary while it swaps, so release nothing while C runs. */
    keeps->due = is_lent(memory);
    size_t overwritten_by_us = keeps->stray_count;
    if (keeps->due || (thoroughly && !recheck_slots(memory, keeps, whole))) {
        return;
    }
    /* Where C has changed slots, they may point to something that only a stray keeps alive. */
    bool changed_by_c = keeps->stray_count > overwritten_by_us || keeps->in_unscanned.previous;
    bool must_scan = changed_by_c || (!scanned && needs_scan(keeps));
    if (keeps->stray_count > 0 && (!must_scan || scan(memory, keeps))) {
        keeps_release_strays(keeps);
    }
}

/* Releases the strays that no pointer aims at. With `thoroughly`, targets whose pointers C has
 * overwritten become strays first. `through` is a pinned block over the memory, or NULL. The caller
 * holds the keeps. It never raises: if an allocation fails, the strays stay. */
void keeps_sweep(Keeps *keeps, Block *through, bool thoroughly) {
    bool whole;
    Block *memory = keeps_memory(keeps, through, &whole);
    if (memory) {
        /* The call that has just ended may have freed foreign memory, so that is not read then. */
        bool is_foreign = memory->storage == FOREIGN;
        if (!is_foreign || through || thoroughly || keeps->size == 0) {
            sweep(keeps, memory, through, thoroughly && !is_foreign, whole);
        }
        block_unpin(memory);
    }
}
