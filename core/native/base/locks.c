/* The graph's lock, and the stripes of threads; see locks.h. */
#include "base/base.h"

#if WITHOUT_GIL

static PyMutex graph_mutex;

static Lease *leases;
static _Thread_local int depth;

void graph_begin(Lock *lock) {
    PyCriticalSection_BeginMutex(&lock->section, &graph_mutex);
    depth++;
}

/* Some leases may be another thread's. That has let go of the lock, and so no longer needs them. */
void graph_end(Lock *lock) {
    for (Lease *lease; depth == 1 && (lease = leases);) {
        leases = lease->next;
        Py_CLEAR(lease->object);
    }
    depth--;
    PyCriticalSection_End(&lock->section);
}

bool graph_take_lease(PyObject *object, Lease *lease) {
    if (lease->object == NULL && TRY_INCREF(object)) {
        *lease = (Lease){object, leases};
        leases = lease;
    }
    return lease->object != NULL;
}

size_t thread_stripe(void) {
    static atomic_size_t thread_count;
    static _Thread_local size_t number;
    if (number == 0) {
        number = ++thread_count;
    }
    return number % STRIPES;
}

#endif
