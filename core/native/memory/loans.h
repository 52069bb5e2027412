/* The memory that a running C call has been given.
 *
 * A call adds a loan for each argument that holds an address. If any needs care, it begins them all
 * before C runs, and settles them afterwards. It ends them whether or not it failed. */
#ifndef STRUCTBIND_MEMORY_LOANS_H
#define STRUCTBIND_MEMORY_LOANS_H

#include "memory/memory.h"

typedef struct {
    Hold hold;
    struct Visit *visit; /* Or NULL. It is on the heap, since other threads read it. */
    bool holds_pointers; /* By its own type or the parameter's, C may store pointers in it. */
} Loan;

/* They lie on the call's stack, so nothing else points to them while Python code runs. */
typedef struct {
    Py_ssize_t count;
    Loan *items;
} Loans;

extern ATOMIC(bool) has_kept HIDDEN;   /* Whether any pointer has ever been stored. */
extern ATOMIC(bool) has_shared HIDDEN; /* The same, in the memory of a wrapped object. */

/* Takes over a hold. */
static inline Loan *loans_add(Loans *loans, Hold hold, bool holds_pointers) {
    Loan *loan = &loans->items[loans->count++];
    *loan = (Loan){hold, NULL, holds_pointers};
    return loan;
}

/* An argument that is alone, and keeps nothing, can only be made to point to itself. */
static ALWAYS_INLINE bool loan_needs_care(const Loan *loan, bool alone) {
    const Block *block = loan->hold.block;
    if (block == NULL || LIKELY(block->storage == ALLOCATED)) {
        return block && (block->keeps || (!alone && loan->holds_pointers));
    }
    if (block->keeps || (loan->holds_pointers && (!alone || has_kept))) {
        return true;
    }
    /* Its keeps may be in another block: one that wraps the same object, or one that is exported.
     */
    return block->storage == WRAPPED && (block->is_root ? has_shared : has_kept);
}

int loan_begin(Loan *loan);
/* Whether a loan that has begun has, in its first bytes, a stored pointer to freed memory. */
bool loan_aims_at_freed(const Loan *loan, Py_ssize_t size);
/* Lets a pointer into the loan be recognised in a callback on any thread. */
int loan_publish(Loan *loan);
void loan_withdraw(Loan *loan);
/* The argument keeps alive the lent memory that C made it point to. Of a large one, only the first
 * `reach` bytes are read. It never raises. */
void loan_settle(const Loans *loans, const Loan *loan, Py_ssize_t reach);
void visit_end(struct Visit *visit, Block *through);

static ALWAYS_INLINE void loan_end(Loan *loan) {
    if (UNLIKELY(loan->visit)) {
        visit_end(loan->visit, loan->hold.block);
    }
    hold_release(&loan->hold);
}

/* A new hold on an address that C handed back. It has neither block nor object if the memory is
 * C's. `loans` are those of the call that the address came from, or NULL. */
Hold loans_find(const Loans *loans, char *address);

#endif
