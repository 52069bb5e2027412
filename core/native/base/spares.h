/* Dead objects of one size, kept for reuse because views and blocks are made at a high rate. */
#ifndef STRUCTBIND_SPARES_H
#define STRUCTBIND_SPARES_H

#include "base/base.h"

#ifdef __SANITIZE_ADDRESS__
#define MAX_SPARES 0 /* Reuse would hide a use after free. */
#else
#define MAX_SPARES 32
#endif

typedef struct {
    int count;
    PyObject *objects[MAX_SPARES + 1];
} Spares;

/* Gives an untracked object whose fields are not initialised. */
static inline void *spares_take(Spares *spares, PyTypeObject *type) {
    if (spares->count > 0) {
        return PyObject_Init(spares->objects[--spares->count], type);
    }
    return PyObject_GC_New(PyObject, type);
}

/* The object must be untracked and never finalized, since that mark would outlive it. */
static inline void spares_give(Spares *spares, void *object) {
    if (spares->count < MAX_SPARES) {
        spares->objects[spares->count++] = object;
    } else {
        PyObject_GC_Del(object);
    }
}

#endif
