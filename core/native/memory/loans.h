/* The memory that a running C call has been given.
 *
 * A call begins its loans, adds one for each argument that holds an address, runs C, settles,
 * converts the result and ends. Settling and ending happen whether or not the call or a callback
 * failed. */
#ifndef STRUCTBIND_MEMORY_LOANS_H
#define STRUCTBIND_MEMORY_LOANS_H

#include "memory/memory.h"

typedef struct {
    Hold hold;
    bool holds_pointers; /* By its own type or the parameter's, C may store pointers in it. */
} Loan;

/* One call's loans. They lie on the heap, because other threads read them and a call's stack can go
 * away without notice: in a fork, in a greenlet, or when Python ends a thread. */
typedef struct Loans {
    struct Loans *previous, *next;
    Py_ssize_t count, capacity;
    Loan items[];
} Loans;

/* lent.c: one list has the loans of all running calls, on every thread, oldest first. The entries
 * after `newest_loans` are spare, and wait to be used again. The first entry belongs to no call. */

extern Loans *newest_loans HIDDEN;

#define USUAL_LOANS 12

Loans *loans_make_room(Py_ssize_t capacity);
void loans_retire_early(Loans *loans);
Hold loans_search(const Loans *loans, char *address);

static inline bool is_anything_lent(void) {
    return newest_loans->previous != NULL;
}

/* Gives a call room for `capacity` loans, or NULL with an exception. */
static ALWAYS_INLINE Loans *loans_begin(Py_ssize_t capacity) {
    Loans *loans = newest_loans->next;
    bool has_room = loans && (capacity <= USUAL_LOANS || capacity <= loans->capacity);
    if (UNLIKELY(!has_room) && (loans = loans_make_room(capacity)) == NULL) {
        return NULL;
    }
    loans->count = 0;
    newest_loans = loans;
    return loans;
}

/* A new hold on an address that C handed back, as a result or as a callback's argument. It has
 * neither block nor object if the memory is C's. `loans` are those of the call that the address
 * came from, or NULL. */
static inline Hold loans_find(const Loans *loans, char *address) {
    if (index_count == 0 && !is_anything_lent()) {
        return (Hold){address, UNKNOWN, NULL, NULL};
    }
    return loans_search(loans, address);
}

/* loans.c */

void loans_settle_one(const Loans *loans, const Loan *loan);
void loans_return(Block *block);

/* Makes a new struct that C passed by value keep alive the lent memory that it points to. */
int loans_adopt(const Loans *loans, Block *copy);

/* A block is being closed. If a large argument holds it only for want of a scan, do that scan. */
void loans_stop_awaiting(Block *block);

/* Takes over a hold, and gives its place among the loans. */
static inline const Hold *loans_add(Loans *loans, Hold hold, bool holds_pointers) {
    Loan *loan = &loans->items[loans->count++];
    loan->hold = hold;
    loan->holds_pointers = holds_pointers;
    return &loan->hold;
}

/* Whether a block has keeps. A wrapped object may have some that its block has not looked up. */
static ALWAYS_INLINE bool may_have_keeps(const Block *block) {
    return UNLIKELY(block->keeps) || UNLIKELY(block->storage == WRAPPED);
}

/* After C has returned: the arguments keep alive the lent memory that C made them point to.
 *
 * Here and below, `count` is `loans->count`. A caller that knows it passes a constant, and the
 * compiler then drops the loop. */
static ALWAYS_INLINE void loans_settle(Loans *loans, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++) {
        const Loan *loan = &loans->items[i];
        const Block *block = loan->hold.block;
        /* An argument that is alone, and keeps nothing, can only have been made to point to itself.
         */
        if (block && (count > 1 || may_have_keeps(block)) &&
            UNLIKELY(block->keeps || loan->holds_pointers)) {
            loans_settle_one(loans, loan);
        }
    }
}

/* Makes the entry spare. Its holds are the caller's to release. */
static ALWAYS_INLINE void loans_retire(Loans *loans) {
    if (UNLIKELY(loans != newest_loans)) {
        loans_retire_early(loans);
    } else {
        newest_loans = loans->previous;
    }
}

static ALWAYS_INLINE void loans_end(Loans *loans, Py_ssize_t count) {
    while (count > 0) {
        loans->count = --count;
        Hold hold = loans->items[count].hold;
        if (hold.block && UNLIKELY(hold.block->keeps || hold.block->parent)) {
            loans_return(hold.block);
        }
        hold_release(&hold);
    }
    loans_retire(loans);
}

/* For a call whose result cannot point into its arguments. A block that is alone, and has no keeps,
 * needs nothing but unpinning. */
static ALWAYS_INLINE void loans_settle_and_end(Loans *loans, Py_ssize_t count) {
    Hold first = loans->items[0].hold;
    if (count == 1 && LIKELY(first.block) && !may_have_keeps(first.block)) {
        loans_retire(loans);
        hold_release(&first);
    } else {
        loans_settle(loans, count);
        loans_end(loans, count);
    }
}

#endif
