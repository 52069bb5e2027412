/* The memory that a running C call has been given.
 *
 * A call adds a loan for each argument that holds an address, runs C, settles, converts the result
 * and ends. Settling and ending happen whether or not the call or a callback failed. */
#ifndef STRUCTBIND_MEMORY_LOANS_H
#define STRUCTBIND_MEMORY_LOANS_H

#include "memory/memory.h"

typedef struct {
    Hold hold;
    bool holds_pointers; /* By its own type or the parameter's, C may store pointers in it. */
} Loan;

typedef struct Loans {
    Loan *items; /* The caller provides room for one loan for each argument. */
    Py_ssize_t count;
    struct Loans *outer; /* The call, on this thread, whose callback made this one; or NULL. */
} Loans;

/* The place where the next argument's hold is made. */
static inline Hold *loans_next(Loans *loans) {
    return &loans->items[loans->count].hold;
}

/* Takes over the hold that was made at loans_next. */
static inline void loans_add(Loans *loans, bool holds_pointers) {
    Loan *loan = &loans->items[loans->count++];
    loan->holds_pointers = holds_pointers;
    if (loan->hold.block) {
        loan->hold.block->calls++;
    }
}

/* After C has returned: the arguments keep alive the lent memory that C made them point to. */
static inline int loans_settle(Loans *Py_UNUSED(loans)) {
    return 0;
}

static inline void loans_end(Loans *loans) {
    while (loans->count > 0) {
        Hold *hold = &loans->items[--loans->count].hold;
        if (hold->block && --hold->block->calls == 0) {
            Py_CLEAR(hold->block->parked);
        }
        hold_release(hold);
    }
}

/* A new hold on an address that C handed back, as a result or as a callback's argument. It has
 * neither block nor object if the memory is C's. `loans` is NULL on a thread with no call. */
Hold loans_find(const Loans *loans, char *address);

/* Makes a new struct that C passed by value keep alive the lent memory that it points to. */
int loans_adopt(const Loans *loans, Block *copy);

/* Keeps what `target` holds alive until `holder` is released; for good if `holder` is NULL or its
 * memory is not ours. The caller still releases its own hold. */
int keeps_attach(const Hold *holder, const Hold *target);

/* The block's deallocator is being called by hand with its address, so it must not run again. */
void block_surrender(Block *block);

#endif
