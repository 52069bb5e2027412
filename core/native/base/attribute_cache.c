/* An object whose attributes are its items, with those already known served from its __dict__.
 * A class with __getattr__ pays for two failed lookups on every access; this pays for none. */
#include "base/base.h"

#define RECENT 256

/* `recent` repeats entries of the dict, by the identity of their names. Values are ints. Without
 * the GIL it stays empty. */
typedef struct {
    PyObject_HEAD
    PyObject *dict;
    struct {
        PyObject *name, *value;
    } recent[RECENT];
} AttributeCache;

static bool is_dunder(PyObject *name) {
    Py_ssize_t last = PyUnicode_GET_LENGTH(name) - 1;
    return last >= 1 && PyUnicode_READ_CHAR(name, 0) == '_' &&
           PyUnicode_READ_CHAR(name, 1) == '_' && PyUnicode_READ_CHAR(name, last - 1) == '_' &&
           PyUnicode_READ_CHAR(name, last) == '_';
}

static __attribute__((noinline)) PyObject *look_up(AttributeCache *self, PyObject *name,
                                                   size_t slot) {
    PyObject *known = NULL;
#if WITHOUT_GIL
    (void)(self->dict && PyDict_GetItemRef(self->dict, name, &known));
#else
    known = self->dict ? Py_XNewRef(PyDict_GetItemWithError(self->dict, name)) : NULL;
#endif
    if (!WITHOUT_GIL && known && PyLong_CheckExact(known) && PyUnicode_CheckExact(name)) {
        Py_XSETREF(self->recent[slot].name, Py_NewRef(name));
        Py_XSETREF(self->recent[slot].value, Py_NewRef(known));
    }
    if (known || PyErr_Occurred()) {
        return known;
    }
    if (!PyUnicode_Check(name) || is_dunder(name)) {
        return PyObject_GenericGetAttr((PyObject *)self, name);
    }
    return PyObject_GetItem((PyObject *)self, name);
}

static PyObject *cache_getattro(AttributeCache *self, PyObject *name) {
    size_t slot = name_hash(name) % RECENT;
    return self->recent[slot].name == name ? Py_NewRef(self->recent[slot].value)
                                           : look_up(self, name, slot);
}

static void drop_recent(AttributeCache *self) {
    for (size_t slot = 0; slot < RECENT; slot++) {
        Py_CLEAR(self->recent[slot].name);
        Py_CLEAR(self->recent[slot].value);
    }
}

static PyObject *cache_forget(AttributeCache *self, PyObject *Py_UNUSED(ignored)) {
    if (self->dict) {
        PyDict_Clear(self->dict);
    }
    drop_recent(self);
    Py_RETURN_NONE;
}

static int cache_traverse(AttributeCache *self, visitproc visit, void *arg) {
    Py_VISIT(self->dict);
    return 0;
}

static void cache_dealloc(AttributeCache *self) {
    PyObject_GC_UnTrack(self);
    drop_recent(self);
    Py_XDECREF(self->dict);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef cache_methods[] = {
    {"__forget__", METHOD(cache_forget), METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef cache_properties[] = {
    {"__dict__", PyObject_GenericGetDict, NULL, NULL, NULL},
    {0},
};

PyTypeObject AttributeCacheType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.AttributeCache",
    .tp_basicsize = sizeof(AttributeCache),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
    .tp_dictoffset = offsetof(AttributeCache, dict),
    .tp_new = PyType_GenericNew,
    .tp_getattro = (getattrofunc)cache_getattro,
    .tp_traverse = (traverseproc)cache_traverse,
    .tp_dealloc = (destructor)cache_dealloc,
    .tp_methods = cache_methods,
    .tp_getset = cache_properties,
};
