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
    bool listed;         /* It is in `lent`. */
} Loan;

typedef struct {
    Loan *items; /* The caller provides room for one loan for each argument. */
    Py_ssize_t count;
} Loans;

/* lent.c: borrowed copies of the holds of all running calls, on every thread. Copies, because the
 * stack that a loan lies on can go away: in a fork, in a greenlet, or when Python ends a thread. */

typedef struct {
    Hold *holds;
    size_t count, capacity;
    size_t unlisted; /* The loans that there was no memory to list. */
} Lent;

extern Lent lent;

bool lent_grow(void);
void lent_remove(const Hold *hold);
Hold loans_search(const Loans *loans, char *address);

/* A new hold on an address that C handed back, as a result or as a callback's argument. It has
 * neither block nor object if the memory is C's. `loans` are those of the call that the address
 * came from, or NULL. */
static inline Hold loans_find(const Loans *loans, char *address) {
    if (lent.count + lent.unlisted + index_count == 0) {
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

/* The place where the next argument's hold is made. */
static inline Hold *loans_next(Loans *loans) {
    return &loans->items[loans->count].hold;
}

/* Takes over the hold that was made at loans_next. */
static inline void loans_add(Loans *loans, bool holds_pointers) {
    Loan *loan = &loans->items[loans->count++];
    loan->holds_pointers = holds_pointers;
    loan->listed = lent.count < lent.capacity || lent_grow();
    if (loan->listed) {
        /* One by one: the fields were just written so, and a wider read would wait for them. */
        Hold *copy = &lent.holds[lent.count++];
        copy->start = loan->hold.start;
        copy->block = loan->hold.block;
        copy->size = loan->hold.size;
        copy->object = loan->hold.object;
    } else {
        lent.unlisted++;
    }
}

/* After C has returned: the arguments keep alive the lent memory that C made them point to. It
 * always gives 0. */
static inline int loans_settle(Loans *loans) {
    for (Py_ssize_t i = 0; i < loans->count; i++) {
        const Loan *loan = &loans->items[i];
        const Block *block = loan->hold.block;
        /* An argument that is alone, and keeps nothing, can only have been made to point to itself.
         * A wrapped object may have keeps that its block has not looked up yet. */
        if (block && (block->keeps ||
                      (loan->holds_pointers && (loans->count > 1 || block->storage == WRAPPED)))) {
            loans_settle_one(loans, loan);
        }
    }
    return 0;
}

static inline bool is_same_hold(const Hold *left, const Hold *right) {
    return left->start == right->start && left->block == right->block &&
           left->object == right->object;
}

static inline void loans_end(Loans *loans) {
    while (loans->count > 0) {
        Loan *loan = &loans->items[--loans->count];
        Hold *hold = &loan->hold;
        if (!loan->listed) {
            lent.unlisted--;
        } else if (is_same_hold(&lent.holds[lent.count - 1], hold)) {
            lent.count--;
        } else {
            lent_remove(hold);
        }
        if (hold->block && (hold->block->keeps || hold->block->parent)) {
            loans_return(hold->block);
        }
        hold_release(hold);
    }
}

#endif
