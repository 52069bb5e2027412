/* Threads that C started: their Python thread states, and what they may do while Python exits. */
#include "calls/thread.h"
#include "base/system.h"

#include <stdatomic.h>

#define EXIT_PATIENCE_SECONDS 1.0

static _Thread_local Thread this_thread;

static __attribute__((noinline, cold)) Thread *first_use(Thread *thread) {
    thread->errors.place = &errno;
    return thread;
}

/* A real call, of which the compiler may assume nothing. Inlined, it would expect the lookup to
 * keep the vector registers, and glibc before 2.40 does not always. */
#if __has_attribute(noipa)
__attribute__((noipa))
#endif
Thread *current_thread(void) {
    Thread *thread = &this_thread;
    /* Hides where the address came from, so that the compiler looks it up only once. */
    __asm__("" : "+r"(thread));
    return UNLIKELY(thread->errors.place == NULL) ? first_use(thread) : thread;
}

static atomic_bool exiting;
static atomic_int guests;

static bool python_is_running(void) {
    return !exiting && Py_IsInitialized();
}

bool guest_admit(void) {
    guests++;
    if (!python_is_running() || current_thread()->shut_out) {
        guests--;
        return false;
    }
    return true;
}

void guest_leave(void) {
    guests--;
}

/* A thread that ends must not wait for the GIL, since whoever joins it may hold the GIL. So it only
 * lists its thread state, and another thread deletes that. */
typedef struct Ended {
    PyThreadState *state;
    int exit_rounds; /* How often thread_ends has run for it. */
    unsigned forks;  /* The value of `forks` when the thread ended. */
    struct Ended *next;
} Ended;

static _Atomic(Ended *) ended;
static unsigned forks;

static void count_fork(void) {
    forks++;
}

static void delete_state(PyThreadState *state) {
    PyThreadState_Clear(state);
#if PY_VERSION_HEX >= 0x030C0000
    /* Otherwise deleting it would unbind the state of the thread that does the deleting. */
    state->_status.bound_gilstate = 0;
#endif
    PyThreadState_Delete(state);
}

static int delete_ended_states(void *Py_UNUSED(ignored)) {
    Ended *thread = atomic_exchange(&ended, NULL);
    while (thread) {
        Ended *next = thread->next;
        /* In the child of a fork, and when it exits, Python deletes other threads' states itself.
         */
        if (thread->forks == forks && python_is_running()) {
            delete_state(thread->state);
        }
        free(thread);
        thread = next;
    }
    return 0;
}

static void list_as_ended(Ended *thread) {
    thread->forks = forks;
    Ended *first = ended;
    do {
        thread->next = first;
    } while (!atomic_compare_exchange_weak(&ended, &first, thread));
    if (first == NULL) {
        Py_AddPendingCall(delete_ended_states, NULL);
    }
}

/* The thread's other destructors may still call back. Mostly Python has forgotten the thread's
 * state by now, and makes a new one for them. On Windows, and from Python 3.15, it would use the
 * listed one, which may be deleted at any moment. There the other destructors go first, and any
 * that still comes later is not admitted. */
static void thread_ends(void *argument) {
    Ended *thread = argument;
    if (!guest_admit()) {
        free(thread);
        return;
    }
    bool still_bound = PyGILState_GetThisThreadState() == thread->state;
    bool put_off = still_bound && ++thread->exit_rounds < SYSTEM_THREAD_EXIT_ROUNDS &&
                   system_at_thread_exit(thread_ends, thread);
    if (!put_off) {
        current_thread()->shut_out = still_bound;
        list_as_ended(thread);
    }
    guest_leave();
}

void guest_adopt(Thread *thread) {
    if (thread->adopted || PyGILState_GetThisThreadState()) {
        return;
    }
    thread->adopted = true;
    PyGILState_STATE lock = PyGILState_Ensure();
    /* The main thread, which runs pending calls, may be in C for as long as the program runs. */
    delete_ended_states(NULL);
    Ended *record = malloc(sizeof(Ended));
    if (record && system_at_thread_exit(thread_ends, record)) {
        *record = (Ended){.state = PyThreadState_Get()};
        /* PyGILState_Ensure stays unanswered, so later releases do not delete the state. */
        PyEval_SaveThread();
    } else {
        free(record);
        PyGILState_Release(lock);
    }
}

/* The program's own exit handlers may still need callbacks, whichever was registered first. atexit
 * drops its handlers only after it has run them all, so guests are shut out when ours is dropped.
 */
static bool handler_ran;

static PyObject *exit_handler(PyObject *Py_UNUSED(capsule), PyObject *Py_UNUSED(ignored)) {
    handler_ran = true;
    Py_RETURN_NONE;
}

static void exit_handler_dropped(PyObject *Py_UNUSED(capsule)) {
    if (!handler_ran) {
        return;
    }
    exiting = true;
    PyThread_type_lock held = guests > 0 ? PyThread_allocate_lock() : NULL;
    if (held == NULL) {
        return;
    }
    double deadline = system_seconds() + EXIT_PATIENCE_SECONDS;
    PyThreadState *state = PyEval_SaveThread();
    while (guests > 0 && system_seconds() < deadline) {
        /* Waiting for a lock that this thread holds is a sleep that every platform has. */
        PyThread_acquire_lock_timed(held, 1000, 0);
    }
    PyEval_RestoreThread(state);
    PyThread_release_lock(held);
    PyThread_free_lock(held);
}

int threads_setup(void) {
    if (!system_after_fork(count_fork)) {
        PyErr_NoMemory();
        return -1;
    }
    static PyMethodDef definition = {"structbind_exit", exit_handler, METH_NOARGS, NULL};
    PyObject *capsule = PyCapsule_New(&handler_ran, NULL, exit_handler_dropped);
    PyObject *handler = capsule ? PyCFunction_New(&definition, capsule) : NULL;
    Py_XDECREF(capsule);
    return call_at_exit(handler);
}
