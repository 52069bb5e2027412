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

bool guest_admit(void) {
    guests++;
    if (exiting || !Py_IsInitialized()) {
        guests--;
        return false;
    }
    return true;
}

void guest_leave(void) {
    guests--;
}

/* A thread that ends must not wait for the GIL, since whoever joins it may hold the GIL. So it only
 * lists its thread state, and another thread deletes that. The list has ids and not addresses,
 * because a fork deletes the states itself. */
typedef struct Ended {
    uint64_t id;
    struct Ended *next;
} Ended;

static _Atomic(Ended *) ended;

/* A thread that starts needs no GIL to put its state at the head of Python's list, and links it to
 * the rest only afterwards. A walk in between sees that state alone. So a walk counts only if it
 * passed this thread's own state. */
static PyThreadState *find_state(uint64_t id) {
    PyInterpreterState *interpreter = PyInterpreterState_Main();
    PyThreadState *own = PyThreadState_Get();
    bool saw_all = PyThreadState_GetInterpreter(own) != interpreter;
    do {
        PyThreadState *state = PyInterpreterState_ThreadHead(interpreter);
        for (; state; state = PyThreadState_Next(state)) {
            if (PyThreadState_GetID(state) == id) {
                return state;
            }
            saw_all = saw_all || state == own;
        }
    } while (!saw_all);
    return NULL;
}

static void delete_state(uint64_t id) {
    PyThreadState *state = find_state(id);
    if (state) {
        PyThreadState_Clear(state);
#if PY_VERSION_HEX >= 0x030C0000
        /* Otherwise deleting it would unbind the state of the thread that does the deleting. */
        state->_status.bound_gilstate = 0;
#endif
        PyThreadState_Delete(state);
    }
}

static int delete_ended_states(void *Py_UNUSED(ignored)) {
    Ended *thread = atomic_exchange(&ended, NULL);
    while (thread) {
        Ended *next = thread->next;
        delete_state(thread->id);
        free(thread);
        thread = next;
    }
    return 0;
}

static void thread_ends(void *argument) {
    Ended *thread = argument;
    if (!guest_admit()) {
        free(thread);
        return;
    }
    Ended *first = ended;
    do {
        thread->next = first;
    } while (!atomic_compare_exchange_weak(&ended, &first, thread));
    if (first == NULL) {
        Py_AddPendingCall(delete_ended_states, NULL);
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
        record->id = PyThreadState_GetID(PyThreadState_Get());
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
    static PyMethodDef definition = {"structbind_exit", exit_handler, METH_NOARGS, NULL};
    PyObject *capsule = PyCapsule_New(&handler_ran, NULL, exit_handler_dropped);
    PyObject *handler = capsule ? PyCFunction_New(&definition, capsule) : NULL;
    PyObject *atexit = handler ? PyImport_ImportModule("atexit") : NULL;
    PyObject *add = atexit ? PyObject_GetAttrString(atexit, "register") : NULL;
    PyObject *done = add ? PyObject_CallOneArg(add, handler) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(handler);
    Py_XDECREF(atexit);
    Py_XDECREF(add);
    Py_XDECREF(done);
    return done ? 0 : -1;
}
