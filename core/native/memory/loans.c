/* What a running call holds, and what its arguments keep alive when it has returned. */
#include "memory/keeps.h"

/* An argument up to this size is read whole after a call, however it was declared. */
#define SMALL_ARGUMENT 1024

/* A plain target whose pointer a call overwrote is not let go straight away, since the next call
 * may put the pointer back, as in a swap by two calls of memmove. It waits for this much debt. */
#define PATIENCE (8 * STRAY_WORTH)

Py_ssize_t visit_count;

static Visit *spare_visits[4];
static size_t spare_count;

int loan_begin(Loan *loan) {
    Block *block = loan->hold.block;
    Block *home = block ? home_of(block, false) : NULL;
    if (home == NULL || home->keeps == NULL || (home == endless_home && !loan->holds_pointers)) {
        return block && home == NULL ? -1 : 0;
    }
    LOCK_GRAPH;
    if (home->keeps == NULL) {
        return 0;
    }
    Visit *visit = loan->visit =
        spare_count > 0 ? spare_visits[--spare_count] : PyMem_Malloc(sizeof(Visit));
    if (visit == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    /* C may go past the window that it was given, as when a struct stands for its whole array. */
    *visit = (Visit){.home = home, .epoch = ++home->keeps->epoch, .window = {0, UINTPTR_MAX}};
    if (home == endless_home) {
        visit->window = NO_BOUNDS;
        bounds_include(&visit->window, loan->hold.start, (uintptr_t)loan->hold.size);
    }
    link_insert(&home->keeps->visits, &visit->in_visits);
    visit_count++;
    return 0;
}

/* C may have put a new object at the same address: in its own memory, or in a slot that owns. */
bool loan_aims_at_freed(const Loan *loan, Py_ssize_t size) {
    if (loan->visit == NULL || loan->hold.block->storage == FOREIGN || loan->hold.size < size) {
        return false;
    }
    LOCK_GRAPH;
    const Block *home = loan->visit->home;
    size_t cursor = 0, step = (size_t)slot_step(home, home);
    for (const Keep *keep;
         home->keeps &&
         (keep = table_next_in(&home->keeps->table, loan->hold.start, size, step, &cursor));) {
        if (keep->block && keep->block->freed && keep->size != OWNED &&
            keep->slot + POINTER_SIZE <= loan->hold.start + size &&
            READ(char *, keep->slot) == keep->start) {
            return true;
        }
    }
    return false;
}

/* The call may have freed foreign memory, so that is swept only if this reads none of it. */
void visit_end(Visit *visit, Block *through) {
    LOCK_GRAPH;
    Block *home = visit->home;
    link_remove(&visit->in_visits);
    if (spare_count < Py_ARRAY_LENGTH(spare_visits)) {
        spare_visits[spare_count++] = visit;
    } else {
        PyMem_Free(visit);
    }
    visit_count--;
    const Strays *strays = home->keeps ? home->keeps->strays : NULL;
    if (strays && strays->count > 0 && (home->storage != FOREIGN || home->stated == 0)) {
        bool were_held = strays->items[0].gone != UINT64_MAX;
        if (strays->debt >= Py_MAX(home->stated, PATIENCE) ||
            (were_held && (home->stated <= SMALL_MEMORY || home->keeps->visits == NULL))) {
            keeps_sweep(home, through, false);
        }
    }
}

/* Gives a hold a block, as scans and the index know only blocks. */
static bool give_block(Hold *hold) {
    if (hold->block == NULL && hold->object) {
        if ((hold->block = block_over_object(hold->object, hold->start)) == NULL) {
            return false;
        }
        hold->block->pins++;
    }
    return true;
}

int loan_publish(Loan *loan) {
    LOCK_GRAPH;
    if (!give_block(&loan->hold)) {
        return -1;
    }
    /* A library that counts references hands an owner's address out again, as a new reference. */
    if (loan->hold.block && loan->hold.block->storage != FOREIGN) {
        index_note_kept(loan->hold.block);
    }
    return 0;
}

void loan_withdraw(Loan *loan) {
    LOCK_GRAPH;
    Block *block = loan->hold.block;
    if (block && block->storage != FOREIGN && block->pins == 1) {
        index_remove(block);
        block->kept = false;
    }
}

static Hold hold_within(const Hold *hold, char *address) {
    Block *block = hold->block;
    if (block && block->size == UNKNOWN && hold->size > 0) {
        block_learn_size(block, hold->start - block->data + hold->size);
    }
    PyObject *object = block && block->storage == OBJECT ? block->owner : hold->object;
    return hold_copy(&(Hold){address, UNKNOWN, block, object});
}

Hold loans_find(const Loans *loans, char *address) {
    const Hold *ending_here = NULL;
    for (Py_ssize_t i = 0; address && loans && i < loans->count; i++) {
        const Hold *hold = &loans->items[i].hold;
        const Block *block = hold->block;
        uintptr_t offset = (uintptr_t)address - (uintptr_t)hold->start;
        uintptr_t window = (uintptr_t)Py_MAX(hold->size, 0);
        if (block ? !block_is_ours(block) || block->freed : hold->object == NULL) {
            continue;
        }
        if (block ? block_covers(block, address) || offset < window : offset <= window) {
            return hold_within(hold, address);
        }
        /* Just past its end something else may begin, so any other answer is better. */
        if (block && (block->storage != FOREIGN || block->stated) &&
            (offset == window || block_touches(block, address))) {
            ending_here = hold;
        }
    }
    bool may_be_listed = address && index_may_list(address);
    LOCK_GRAPH_IF(may_be_listed);
    Hold kept = {.block = may_be_listed ? index_find(address, false) : NULL};
    return hold_within(kept.block == NULL && ending_here ? ending_here : &kept, address);
}

static Bounds bounds_of_loan(const Hold *hold, Bounds bounds) {
    if (hold->start) {
        bounds_include(&bounds, hold->start, (uintptr_t)Py_MAX(hold->size, 0));
    }
    if (hold->start && hold->block) {
        bounds_include(&bounds, hold->block->data, (uintptr_t)hold->block->known);
    }
    return bounds;
}

/* Enters the pointers within `bounds`. Memory gets keeps only once it has a pointer to ours. If
 * there is no memory to record a pointer, leaking its target is the only safe course. */
static void adopt_within(const Loans *loans, Block *block, Block *home, char *start,
                         Py_ssize_t size, Bounds bounds) {
    Words words = words_in(start, size, slot_step(block, home), bounds);
    for (char *slot; (slot = words_next(&words));) {
        LOCK_GRAPH;
        char *address = READ(char *, slot);
        const Keep *keep = home->keeps ? table_find(&home->keeps->table, slot) : NULL;
        if (keep && keep->start == address && !(keep->block && keep->block->freed)) {
            continue;
        }
        Hold found = loans_find(block_covers(block, address) ? NULL : loans, address);
        bool ours = (found.block || found.object) && !block_covers(block, address);
        if (ours && home->keeps == NULL) {
            PyObject *type, *error, *traceback;
            PyErr_Fetch(&type, &error, &traceback);
            Block *made = home_of(block, true);
            home = made ? made : home;
            PyErr_Restore(type, error, traceback);
        }
        Loan lent = {.hold = found};
        bool has_block = give_block(&lent.hold);
        if (!has_block) {
            PyErr_Clear();
        }
        bool done =
            has_block && home->keeps &&
            keeps_adopt(block, home, words_in(slot, POINTER_SIZE, 1, bounds), &(Loans){1, &lent});
        if (done || !ours) {
            hold_release(&lent.hold);
        }
    }
}

void loan_settle(const Loans *loans, const Loan *loan, Py_ssize_t reach) {
    Block *block = loan->hold.block;
    /* The call may have freed foreign memory, so that is never read here. */
    if (block == NULL || (block->storage != ALLOCATED && block->storage != WRAPPED) ||
        block->readonly || block->freed || block->size == UNKNOWN) {
        return;
    }
    Block *home = block->storage == WRAPPED && block->wrapped->home ? block->wrapped->home : block;
    if (home->keeps == NULL && !loan->holds_pointers) {
        return;
    }
    block_note_pointers(block, true, false);
    bool whole = block->size <= SMALL_ARGUMENT / 4;
    char *start = whole ? block->data : loan->hold.start;
    Py_ssize_t size = whole || loan->hold.size < 0 ? block_rest(block, start) : loan->hold.size;
    size = size <= SMALL_ARGUMENT ? size : Py_MIN(size, reach);
    /* In a large argument, looking only for the other arguments is much faster. It is enough unless
     * C could copy pointers out of them. */
    bool anything = size <= SMALL_ARGUMENT;
    Bounds all = index_bounds_now();
    for (Py_ssize_t i = 0; loans && i < loans->count; i++) {
        const Loan *other = &loans->items[i];
        all = bounds_of_loan(&other->hold, all);
        anything |= other != loan && (other->visit || other->holds_pointers);
    }
    if (anything && all.low <= all.high) {
        adopt_within(loans, block, home, start, size, all);
    }
    for (Py_ssize_t i = 0; !anything && loans && i < loans->count; i++) {
        const Hold *other = &loans->items[i].hold;
        if (other != &loan->hold && other->start) {
            adopt_within(loans, block, home, start, size, bounds_of_loan(other, NO_BOUNDS));
        }
    }
}
