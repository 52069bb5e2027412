/* Reads memory to learn what its pointers aim at, and lets go of the strays that none does. */
#include "memory/keeps.h"

#define FEW_STRAYS 4
/* The bytes of scanning that a partial garbage collection pays for. */
#define REVIEW_BYTES (1 << 20)

/* `step` is 1, or the size of a pointer for aligned slots alone. */
Words words_in(char *start, Py_ssize_t size, Py_ssize_t step, Bounds bounds) {
    uintptr_t first = -(uintptr_t)start & (uintptr_t)(step - 1);
    if (size < POINTER_SIZE) {
        return (Words){start + 1, start, step, bounds};
    }
    return (Words){start + first, start + size - POINTER_SIZE, step, bounds};
}

/* The next such slot, or NULL. Addresses within narrow bounds share their high bytes. The lowest of
 * those is the rarest in other pointers, and memchr finds it faster than we could read each word.
 * The very lowest byte is not used, as it is often zero, like most other bytes of a struct. */
char *words_next(Words *words) {
    uintptr_t low = words->bounds.low, span = words->bounds.high - low;
    int place = first_shared_byte(words->bounds);
    bool skips = words->step == 1 && place < POINTER_SIZE;
    for (char *at = words->next; at <= words->last; at += words->step) {
        if (skips && words->last - at > 32) {
            at = memchr(at + place, (int)(low >> 8 * place & 0xFF), (size_t)(words->last - at + 1));
            if (at == NULL) {
                return NULL;
            }
            at -= place;
        }
        if (READ(uintptr_t, at) - low <= span) {
            words->next = at + words->step;
            return at;
        }
    }
    return NULL;
}

/* The distance between the places where the memory's types put pointers. */
Py_ssize_t slot_step(const Block *block, const Block *home) {
    return block->packed || home->packed ? 1 : POINTER_SIZE;
}

/* Makes the table agree with one slot, or gives false if an allocation fails. */
static bool adopt(Block *block, Block *home, char *slot, const Loans *loans) {
    Keeps *keeps = home->keeps;
    char *address = READ(char *, slot);
    Keep *keep = table_find(&keeps->table, slot);
    Block *last = keep ? keep->block : NULL;
    bool same = keep && keep->start == address && !(loans && last && last->freed);
    /* A bare pointer from from_address may aim into a stray. */
    Block *real =
        same && last && !block_is_ours(last) && !loans ? index_find(address, false) : NULL;
    if (same && (real == NULL || keep->size < UNKNOWN)) {
        return true;
    }
    Keep seen =
        real ? (Keep){slot, address, keep->size, real, 0} : slot_target(block, home, slot, loans);
    if (seen.block == NULL && address && loans == NULL) {
        seen.block = index_find(address, true);
    }
    bool own = seen.block == block || seen.block == home || block_covers(block, address);
    if (seen.block && seen.block == last && seen.size == LEADS) {
        return true;
    }
    if (own || seen.block == NULL) {
        seen.block = NULL;
        seen.start = own && seen.size >= 0 ? address : NULL;
    }
    if (keep == NULL && seen.start == NULL) {
        return true;
    }
    if (!keeps_reserve(keeps, 1, keep != NULL)) {
        return false;
    }
    keeps_put(keeps, seen);
    return true;
}

/* Enters pointers of `block` in the table of its home. It lets go of nothing, and runs no Python
 * code. If an allocation fails it gives false. */
bool keeps_adopt(Block *block, Block *home, Words words, const Loans *loans) {
    for (char *slot; (slot = words_next(&words));) {
        if (!adopt(block, home, slot, loans)) {
            return false;
        }
    }
    return true;
}

/* Finds the slots that C or numpy has changed. Those outside are from before a bytearray moved. */
static bool recheck_slots(Block *memory, Block *home) {
    Keeps *keeps = home->keeps;
    size_t cursor = 0;
    for (Keep *keep; (keep = table_next(&keeps->table, &cursor));) {
        bool readable = block_offset(memory, keep->slot) + POINTER_SIZE <= (size_t)memory->size &&
                        block_touches(memory, keep->slot);
        if (readable && READ(char *, keep->slot) == keep->start) {
            continue;
        }
        Keep now = readable ? slot_target(memory, home, keep->slot, NULL) : (Keep){0};
        if (now.size == LEADS && now.block == keep->block) {
            continue;
        }
        if (!keeps_reserve(keeps, 0, 1)) {
            return false;
        }
        keeps_displace(keeps, keep);
    }
    return true;
}

/* Reads a pointer at every byte, since C may have moved one by any distance. */
static bool adopt_strays(Block *memory, Block *home, Py_ssize_t size) {
    for (size_t i = 0; size > 0 && i < home->keeps->strays->count; i++) {
        bool many = home->keeps->strays->count > FEW_STRAYS;
        Bounds bounds = many ? index_bounds : bounds_of_keep(&home->keeps->strays->items[i].keep);
        bool done = keeps_adopt(memory, home, words_in(memory->data, size, 1, bounds), NULL);
        if (many || !done) {
            return done;
        }
    }
    return true;
}

/* C may have a field's old pointer in a temporary, as qsort does while it swaps. */
static bool is_held_by_a_call(const Keeps *keeps, const struct Stray *stray) {
    for (Link *link = keeps->visits; link; link = link->next) {
        const Visit *visit = LINKED(link, Visit, in_visits);
        if (stray->keep.epoch < visit->epoch && visit->epoch <= stray->gone &&
            is_within(visit->window, stray->keep.slot)) {
            return true;
        }
    }
    return false;
}

/* A deallocator may store more pointers here, so the strays are taken out before any is let go. */
static void release_strays(Keeps *keeps) {
    Strays *strays = keeps->strays;
    size_t held = 0;
    for (size_t i = 0; i < strays->count; i++) {
        struct Stray stray = strays->items[i];
        stray.gone = Py_MIN(stray.gone, keeps->epoch);
        if (is_held_by_a_call(keeps, &stray)) {
            strays->items[i] = strays->items[held];
            strays->items[held++] = stray;
        }
    }
    keeps->strays = NULL;
    if (held > 0 && !keeps_reserve(keeps, 0, held)) {
        keeps->strays = strays;
        return;
    }
    if (held > 0) {
        memcpy(keeps->strays->items, strays->items, held * sizeof(struct Stray));
        keeps->strays->count = held;
    }
    keeps_enlist(keeps, false);
    keeps_forget_starts(keeps);
    for (size_t i = held; i < strays->count; i++) {
        keep_release(strays->items[i].keep);
    }
    PyMem_Free(strays);
}

/* Lets go of the strays that no pointer aims at. With `recheck`, targets whose pointers C has
 * overwritten become strays first. `through` is a pinned block over the memory, or NULL. It never
 * raises: if an allocation fails, the strays stay. */
void keeps_sweep(Block *home, Block *through, bool recheck) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    block_pin(home);
    /* A bytearray may have moved since it was last seen, and an mmap may be closed. */
    bool is_object = home->storage == SHARED && home->owner;
    Block *whole = is_object ? block_wrap(home->owner) : (Block *)Py_NewRef(home);
    Block *memory = whole || PyErr_ExceptionMatches(PyExc_MemoryError) ? whole : through;
    PyErr_Clear();
    Keeps *keeps = memory && !memory->freed ? home->keeps : NULL;
    recheck &= memory == whole && home->storage != FOREIGN && keeps && memory->size > 0;
    if (keeps && (!recheck || recheck_slots(memory, home)) && keeps->strays &&
        adopt_strays(memory, home, memory->storage == FOREIGN ? memory->stated : memory->size)) {
        release_strays(keeps);
    }
    Py_XDECREF(whole);
    block_unpin(home);
    PyErr_Restore(type, error, traceback);
}

void keeps_tidy(Block *home, Block *through) {
    const Strays *strays = home->keeps ? home->keeps->strays : NULL;
    if (strays && strays->count > 0) {
        /* Strays that calls hold are looked at in each sweep, so they must pay for that too. */
        Py_ssize_t cost = home->stated + (Py_ssize_t)strays->count * (STRAY_WORTH / 4);
        if (cost <= SMALL_MEMORY + STRAY_WORTH || strays->debt >= cost) {
            keeps_sweep(home, through, false);
        }
    }
}

/* All keeps are in one of these lists, so that the garbage collector can review them in turn. */
static Link *untidy, *waiting, *reviewed;

void keeps_enlist(Keeps *keeps, bool has_strays) {
    link_remove(&keeps->in_review);
    link_insert(has_strays ? &untidy : &reviewed, &keeps->in_review);
}

static void move_all(Link **to, Link **from) {
    for (Link *link; (link = *from);) {
        link_remove(link);
        link_insert(to, link);
    }
}

/* A running call may be sorting any memory that a stored pointer leads to, and numpy any that is
 * exported. The second counts only in a partial collection, since those come so often. */
static bool may_have_lost_pointers(const Block *home, bool full) {
    bool in_use = home->storage == SHARED || home->pins > home->keepers;
    if ((visit_count > 0 && (home->kept || home->storage == SHARED)) || (in_use && !full)) {
        return false;
    }
    size_t cursor = 0;
    const Keep *keep;
    while (home->storage == ALLOCATED && home->size != UNKNOWN &&
           (keep = table_next(&home->keeps->table, &cursor))) {
        if (READ(char *, keep->slot) != keep->start) {
            return true;
        }
    }
    return home->storage == SHARED;
}

/* A full collection reviews everything. Any other does as much as it has paid for: first the keeps
 * that have strays, and unless it is of the youngest generation, the others in turn. */
void keeps_review(long generation) {
    static Py_ssize_t credit;
    bool full = generation == 2;
    credit += REVIEW_BYTES;
    if (full || waiting == NULL) {
        move_all(&waiting, &reviewed);
    }
    if (full) {
        move_all(&waiting, &untidy);
    }
    for (Link *link; (link = untidy && !full ? untidy : generation > 0 ? waiting : NULL);) {
        Keeps *keeps = LINKED(link, Keeps, in_review);
        Block *home = keeps->home;
        Py_ssize_t cost = full ? 0 : Py_MIN(home->stated, INT32_MAX / 2) + 4 * STRAY_WORTH;
        if (cost > credit) {
            return;
        }
        credit -= cost;
        keeps_enlist(keeps, false);
        if (!graph_lease(home)) {
            continue;
        }
        bool recheck = generation > 0 && !home->freed && may_have_lost_pointers(home, full);
        if (recheck || (keeps->strays && keeps->strays->count > 0)) {
            keeps_sweep(home, NULL, recheck);
        }
    }
    credit = 0;
}
