/* Each thread has a copy of errno, since Python's own work between two calls overwrites it. */
#ifndef STRUCTBIND_CALLS_ERROR_NUMBERS_H
#define STRUCTBIND_CALLS_ERROR_NUMBERS_H

#include "base/system.h"

typedef struct {
    int number;
    int *place; /* &errno, which takes a call to find. current_thread fills it in. */
} ErrorNumbers;

extern PyMethodDef error_number_functions[];

/* The last step before C runs. */
static ALWAYS_INLINE void errors_give_to_c(ErrorNumbers *errors) {
    *errors->place = errors->number;
    system_restore_last_error();
}

/* The first step after C has run. */
static ALWAYS_INLINE void errors_take_from_c(ErrorNumbers *errors) {
    system_save_last_error();
    errors->number = *errors->place;
}

#endif
