/* An exception cannot pass through C, so it waits until the enclosing call returns.
 *
 * Meanwhile the callback that raised is skipped. That suits qsort, but an event loop may never
 * return. So after a second the exception is reported as well, and the callback runs again. */
#include "base/system.h"
#include "calls/calls.h"

#define PATIENCE_SECONDS 1

/* Shared with a thread that waits out the second, since C may never call back again. */
typedef struct Failure {
    Call *call; /* NULL once it has returned. Only used under the GIL. */
    Function *callback;
    double deadline;
    bool overdue;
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

void call_fail(Call *call) {
    if (call->error) {
        PyErr_Clear();
    } else {
        call->error = take_exception();
    }
}

static void report_overdue(Failure *failure) {
    if (failure->call == NULL || failure->overdue) {
        return;
    }
    failure->overdue = true;
    /* The hook may let the call return on another thread, which drops the callback. */
    PyObject *callable = Py_XNewRef(failure->callback->callable);
    raise_exception(Py_NewRef(failure->call->error));
    PyErr_WriteUnraisable(callable);
    Py_XDECREF(callable);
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
            report_overdue(failure);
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

void callback_fail(Call *call, Function *callback) {
    if (call == NULL || call->error) {
        PyErr_WriteUnraisable(callback->callable);
        return;
    }
    call->error = take_exception();
    call->failure = malloc(sizeof(Failure));
    if (call->failure) {
        *call->failure = (Failure){.call = call,
                                   .callback = (Function *)Py_NewRef(callback),
                                   .deadline = system_seconds() + PATIENCE_SECONDS};
        start_watching(call->failure);
    }
}

bool is_skipped(Call *call, Function *callback) {
    Failure *failure = call->failure;
    if (!failure->overdue && system_seconds() >= failure->deadline) {
        report_overdue(failure);
    }
    return failure->callback == callback && !failure->overdue;
}

void failure_end(Call *call) {
    Failure *failure = call->failure;
    Function *callback = failure->callback;
    failure->call = NULL;
    if (failure->running) {
        PyThread_release_lock(failure->running); /* The waiting thread frees the rest. */
    } else {
        free(failure);
    }
    Py_DECREF(callback);
}
