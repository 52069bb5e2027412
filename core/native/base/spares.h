/* Dead objects of one size, kept for reuse because views and blocks are made at a high rate. */
#ifndef STRUCTBIND_SPARES_H
#define STRUCTBIND_SPARES_H

#include "base/base.h"

/* Reuse would hide a use after free. Without the GIL, Python's allocator has spares for each
 * thread. */
#if defined(__SANITIZE_ADDRESS__) || WITHOUT_GIL
#define MAX_SPARES 0
#else
#define MAX_SPARES 32
#endif

typedef struct {
    int count;
    PyObject *objects[MAX_SPARES + 1];
} Spares;

/* PyObject_Init without its two calls, where all that they add is a newer line for tracemalloc.
 * From Python 3.13 on they also tell a reference tracer. */
static ALWAYS_INLINE PyObject *revive(PyObject *object, PyTypeObject *type) {
#if PY_VERSION_HEX < 0x030D0000 && !defined(Py_REF_DEBUG) && !defined(Py_TRACE_REFS)
    if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE)) {
        Py_INCREF(type);
    }
    Py_SET_TYPE(object, type);
    Py_SET_REFCNT(object, 1);
    return object;
#else
    return PyObject_Init(object, type);
#endif
}

/* Gives an untracked object whose fields are not initialised. */
static inline void *spares_take(Spares *spares, PyTypeObject *type) {
    if (MAX_SPARES > 0 && spares->count > 0) {
        return revive(spares->objects[--spares->count], type);
    }
    return PyObject_GC_New(PyObject, type);
}

/* The object must be untracked and never finalized, since that mark would outlive it. */
static inline void spares_give(Spares *spares, void *object) {
    if (MAX_SPARES > 0 && spares->count < MAX_SPARES) {
        spares->objects[spares->count++] = object;
    } else {
        PyObject_GC_Del(object);
    }
}

#endif
