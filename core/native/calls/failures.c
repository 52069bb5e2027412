/* An exception cannot pass through C, so it waits until the enclosing call returns.
 *
 * A callback that the call was lent is skipped meanwhile, which suits qsort. But an event loop may
 * never return. So after a second the exception is reported as well, and the callback runs again.
 */
#include "base/system.h"
#include "calls/calls.h"

#define PATIENCE_SECONDS 1

/* A callback that has raised during a call. The call's first is shared with a thread that waits out
 * the second, since C may never call back again. That thread must not see the call, whose stack a
 * greenlet may have put away. */
typedef struct Failure {
    struct Failure *next;
    Function *callback;
    PyObject *error;  /* Its first exception; NULL once the call has returned. */
    Py_ssize_t later; /* How many followed. */
    double deadline;
    bool skipped, reported;
    PyThread_type_lock running; /* Held until the call returns; NULL if no thread is waiting. */
} Failure;

PyObject *take_exception(void) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) {
        PyException_SetTraceback(error, traceback);
    }
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return error;
}

PyObject *raise_exception(PyObject *error) {
    PyErr_Restore(Py_NewRef(Py_TYPE(error)), error, PyException_GetTraceback(error));
    return NULL;
}

static void report(Failure *failure) {
    LOCK_GRAPH;
    if (failure->error == NULL || failure->reported) {
        return;
    }
    failure->reported = true;
    /* The hook may let the call return on another thread, which drops the callback. */
    PyObject *callable = Py_XNewRef(failure->callback->callable);
    raise_exception(Py_NewRef(failure->error));
    PyErr_WriteUnraisable(callable);
    Py_XDECREF(callable);
}

static bool ends_program(PyObject *error) {
    return PyErr_GivenExceptionMatches(error, PyExc_KeyboardInterrupt) ||
           PyErr_GivenExceptionMatches(error, PyExc_SystemExit);
}

void call_fail(Call *call) {
    PyObject *error = take_exception(), *earlier = call->error;
    if (earlier && (ends_program(earlier) || !ends_program(error))) {
        Py_DECREF(error);
        return;
    }
    call->error = error;
    for (Failure *failure = call->failures; earlier && failure; failure = failure->next) {
        if (failure->error == earlier) {
            report(failure);
        }
    }
    Py_XDECREF(earlier);
}

static void free_lock(PyThread_type_lock held) {
    PyThread_release_lock(held);
    PyThread_free_lock(held);
}

static void watch(void *argument) {
    Failure *failure = argument;
    PY_TIMEOUT_T microseconds = PATIENCE_SECONDS * 1000000;
    if (PyThread_acquire_lock_timed(failure->running, microseconds, 0) != PY_LOCK_ACQUIRED) {
        if (guest_admit()) {
            PyGILState_STATE lock = PyGILState_Ensure();
            report(failure);
            PyGILState_Release(lock);
            guest_leave();
        }
        PyThread_acquire_lock(failure->running, WAIT_LOCK);
    }
    free_lock(failure->running);
    free(failure);
}

/* Without the thread, the delay is still noticed whenever C calls the callback again. */
static void start_watching(Failure *failure) {
    failure->running = PyThread_allocate_lock();
    if (failure->running == NULL) {
        return;
    }
    PyThread_acquire_lock(failure->running, WAIT_LOCK);
    if (PyThread_start_new_thread(watch, failure) == PYTHREAD_INVALID_THREAD_ID) {
        free_lock(failure->running);
        failure->running = NULL;
    }
}

static Failure *failure_of(const Call *call, const Function *callback) {
    Failure *failure = call->failures;
    while (failure && failure->callback != callback) {
        failure = failure->next;
    }
    return failure;
}

void callback_fail(Call *call, Function *callback) {
    Failure *failure = call ? failure_of(call, callback) : NULL;
    if (failure) {
        failure->later++;
        call_fail(call);
        return;
    }
    if (call == NULL || (failure = malloc(sizeof(Failure))) == NULL) {
        if (call && call->error == NULL) {
            call_fail(call);
        } else {
            PyErr_WriteUnraisable(callback->callable);
        }
        return;
    }
    *failure = (Failure){.next = call->failures,
                         .callback = (Function *)Py_NewRef(callback),
                         .error = take_exception(),
                         .deadline = system_seconds() + PATIENCE_SECONDS,
                         .skipped = is_lent_to(call, callback)};
    call->failures = failure;
    raise_exception(Py_NewRef(failure->error));
    call_fail(call);
    if (call->error == failure->error) {
        start_watching(failure);
    } else {
        report(failure);
    }
}

bool is_skipped(Call *call, Function *callback) {
    Failure *failure = failure_of(call, callback);
    if (failure && (failure->skipped || !failure->reported) &&
        system_seconds() >= failure->deadline) {
        failure->skipped = false;
        report(failure);
    }
    return failure && failure->skipped;
}

static void note_later_ones(const Failure *failure) {
    PyObject *add = PyObject_GetAttrString(failure->error, "add_note");
    PyObject *note =
        add ? PyUnicode_FromFormat("The callback raised %zd more time%s during this call.",
                                   failure->later, failure->later == 1 ? "" : "s")
            : NULL;
    PyObject *done = note ? PyObject_CallOneArg(add, note) : NULL;
    PyErr_Clear();
    Py_XDECREF(add);
    Py_XDECREF(note);
    Py_XDECREF(done);
}

void failures_end(Call *call) {
    LOCK_GRAPH;
    while (call->failures) {
        Failure *failure = call->failures;
        call->failures = failure->next;
        if (failure->later > 0) {
            note_later_ones(failure);
        }
        Failure ended = *failure;
        failure->error = NULL;
        if (ended.running) {
            PyThread_release_lock(ended.running); /* The waiting thread frees the rest. */
        } else {
            free(failure);
        }
        Py_DECREF(ended.error);
        Py_DECREF(ended.callback);
    }
}
