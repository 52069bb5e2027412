/* What takes the GIL's place on free-threaded Python 3.14 and later. With the GIL it is all empty.
 *
 * The locks are Python's critical sections, and last until the end of the enclosing braces. Like
 * the GIL, they are let go whenever the thread waits or runs Python code, so they cannot deadlock.
 * So taking one counts as running Python code, unless it is the lock that was taken last.
 *
 * In the order in which they are taken:
 *
 * 1. An object's own lock, LOCK_OBJECT. A view's guards its block, its window and whether it owns.
 *    Others guard what is filled in at first use: a function's address, a form's plan, a wrapped
 *    block's root, what a parameter has learnt, and the results that a callback keeps.
 * 2. The graph's, LOCK_GRAPH. It guards all that links a block to anything else: keeps, ties,
 *    children, keepers, extras, deallocators, the index and the collector's lists. It also guards
 *    the free entry points of callbacks, and the failures of calls.
 *
 * A block's `pins`, `closed` and `storage` are atomic. An access pins the block and then reads
 * `closed`; closing sets `closed` and then reads the pins. So one of them sees the other. A block
 * that is linked to nothing is made, used and released without the graph's lock. Whatever else is
 * read without its lock is atomic too, and is written after all that it leads to. */
#ifndef STRUCTBIND_BASE_LOCKS_H
#define STRUCTBIND_BASE_LOCKS_H

#if defined(Py_GIL_DISABLED) && PY_VERSION_HEX >= 0x030E0000
#define WITHOUT_GIL 1

#include <stdatomic.h>

/* Copy such a pointer to a variable before you index or call it: gcc reads it plainly there. */
#define ATOMIC(type) _Atomic(type)
#define PER_THREAD _Thread_local
#define EXCHANGE(variable, value) atomic_exchange(&(variable), value)
/* Reads, once, what a thread that holds a lock may be writing. */
#define PEEK(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
/* Writes what another thread may PEEK at. */
#define POKE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define FENCE(order) atomic_thread_fence(memory_order_##order)

typedef struct {
    PyCriticalSection section;
    bool is_held;
} Lock;

static inline void lock_end(Lock *lock) {
    PyCriticalSection_End(&lock->section);
}

void graph_begin(Lock *lock);
void graph_end(Lock *lock);

static inline void graph_end_if_held(Lock *lock) {
    if (lock->is_held) {
        graph_end(lock);
    }
}

#define JOINED(name, line) name##line
#define ON_LINE(name, line) JOINED(name, line)
#define SCOPED(type, ending) __attribute__((cleanup(ending), unused)) type ON_LINE(ending, __LINE__)

#define LOCK_OBJECT(object)                                                                        \
    SCOPED(Lock, lock_end);                                                                        \
    PyCriticalSection_Begin(&ON_LINE(lock_end, __LINE__).section, (PyObject *)(object))
#define LOCK_MUTEX(mutex)                                                                          \
    SCOPED(Lock, lock_end);                                                                        \
    PyCriticalSection_BeginMutex(&ON_LINE(lock_end, __LINE__).section, mutex)
#define LOCK_GRAPH_IF(condition)                                                                   \
    SCOPED(Lock, graph_end_if_held) = {.is_held = (condition)};                                    \
    ON_LINE(graph_end_if_held, __LINE__).is_held                                                   \
        ? graph_begin(&ON_LINE(graph_end_if_held, __LINE__))                                       \
        : (void)0

/* The graph lists blocks that it has no reference to, and another thread may have dropped the last
 * one. This says whether such a block still lives, and keeps it alive while the graph is locked. */
#define graph_lease(block) graph_take_lease((PyObject *)(block), &(block)->lease)

typedef struct Lease {
    PyObject *object;
    struct Lease *next;
} Lease;

bool graph_take_lease(PyObject *object, Lease *lease);

/* Counters and references that every thread would write come in this many copies. */
#define STRIPES 16
size_t thread_stripe(void);

#define ALLOW_LEASES(object) PyUnstable_EnableTryIncRef((PyObject *)(object))
#define TRY_INCREF(object) PyUnstable_TryIncRef((PyObject *)(object))
/* For an object that all threads call: Python then counts no references to it while it runs. */
#define SHARE_WIDELY(object) PyUnstable_Object_EnableDeferredRefcount((PyObject *)(object))
#define MAKE_IMMORTAL(object) Py_SET_REFCNT(object, PY_SSIZE_T_MAX / 8)

#else
#define WITHOUT_GIL 0

#define ATOMIC(type) type
#define PER_THREAD
#define EXCHANGE(variable, value)                                                                  \
    ({                                                                                             \
        __typeof__(variable) was = (variable);                                                     \
        (variable) = (value);                                                                      \
        was;                                                                                       \
    })
#define PEEK(variable) (variable)
#define POKE(variable, value) ((variable) = (value))
#define FENCE(order) (void)0
#define LOCK_OBJECT(object) (void)0
#define LOCK_MUTEX(mutex) (void)0
#define LOCK_GRAPH_IF(condition) (void)(false && (condition))
#define graph_lease(block) true
#define STRIPES 1
#define thread_stripe() 0
#define ALLOW_LEASES(object) (void)0
#define TRY_INCREF(object) (Py_REFCNT(object) > 0 && Py_NewRef(object))
#define SHARE_WIDELY(object) (void)0
#define MAKE_IMMORTAL(object) (void)0
#endif

#define LOCK_GRAPH LOCK_GRAPH_IF(true)

#endif
