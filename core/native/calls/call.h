/* What surrounds every call into C: the GIL, errno, and exceptions from callbacks. */
#ifndef STRUCTBIND_CALL_H
#define STRUCTBIND_CALL_H

#include "calls/calls.h"

/* words.c */
vectorcallfunc choose_caller(const Codec *signature);

static inline void call_begin(Thread *thread, Call *call) {
    *call = (Call){NULL, NULL, thread->call};
    thread->call = call;
}

/* Raises what a callback raised during the call. */
static inline int call_end(Thread *thread, Call *call) {
    thread->call = call->outer;
    if (call->error == NULL) {
        return 0;
    }
    Py_DECREF(call->failed);
    PyErr_Restore(Py_NewRef(Py_TYPE(call->error)), call->error,
                  PyException_GetTraceback(call->error));
    return -1;
}

static inline PyThreadState *leave_python(Function *function, Thread *thread) {
    PyThreadState *state = function->pointer.release_gil ? PyEval_SaveThread() : NULL;
    *thread->errno_place = thread->error_number;
    return state;
}

static inline void return_to_python(Thread *thread, PyThreadState *state) {
    thread->error_number = *thread->errno_place;
    if (state) {
        PyEval_RestoreThread(state);
    }
}

#endif
