/* Iteration over a span's window. Each step looks again at whether the span is open. */
#include "views/access.h"

typedef struct {
    PyObject_HEAD
    Span *span; /* NULL once exhausted. */
    Py_ssize_t next;
} Iterator;

PyObject *span_iterate(PyObject *span) {
    HOLD_VIEW(span);
    if (span_length((Span *)span) < 0) {
        return NULL;
    }
    Iterator *self = PyObject_GC_New(Iterator, &IteratorType);
    if (self) {
        self->span = (Span *)Py_NewRef(span);
        self->next = self->span->position;
        PyObject_GC_Track(self);
    }
    return (PyObject *)self;
}

/* NULL with no exception past the end. */
static inline PyObject *read_at(Span *span, Py_ssize_t index) {
    HOLD_VIEW(span);
    if (view_check_open(&span->view) < 0 || index >= span->limit) {
        return NULL;
    }
    return read_element(span->element, span->view.block, span->view.data + index * span->stride);
}

static PyObject *iterator_next(Iterator *self) {
    LOCK_OBJECT(self);
    /* Reading can run Python code that exhausts this iterator. */
    Span *span = (Span *)Py_XNewRef(self->span);
    PyObject *value = span ? read_at(span, self->next++) : NULL;
    if (UNLIKELY(value == NULL) && !PyErr_Occurred()) {
        Py_CLEAR(self->span);
    }
    Py_XDECREF(span);
    return value;
}

static int iterator_traverse(Iterator *self, visitproc visit, void *arg) {
    Py_VISIT(self->span);
    return 0;
}

static void iterator_dealloc(Iterator *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->span);
    PyObject_GC_Del(self);
}

PyTypeObject IteratorType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Iterator",
    .tp_basicsize = sizeof(Iterator),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = (iternextfunc)iterator_next,
    .tp_traverse = (traverseproc)iterator_traverse,
    .tp_dealloc = (destructor)iterator_dealloc,
};
