/* Each thread has a copy of errno, since Python's own work between two calls overwrites it. */
#ifndef STRUCTBIND_CALLS_ERROR_NUMBERS_H
#define STRUCTBIND_CALLS_ERROR_NUMBERS_H

#include "base/system.h"

typedef struct {
    int number;
    int *place; /* &errno, which takes a call to find; NULL until it is first needed. */
} ErrorNumbers;

extern PyMethodDef error_number_functions[];

static ALWAYS_INLINE int *errno_place(ErrorNumbers *errors) {
    if (__builtin_expect(errors->place == NULL, 0)) {
        errors->place = &errno;
    }
    return errors->place;
}

/* The last step before C runs. */
static ALWAYS_INLINE void errors_give_to_c(ErrorNumbers *errors) {
    *errno_place(errors) = errors->number;
    system_restore_last_error();
}

/* The first step after C has run. */
static ALWAYS_INLINE void errors_take_from_c(ErrorNumbers *errors) {
    system_save_last_error();
    errors->number = *errno_place(errors);
}

#endif
