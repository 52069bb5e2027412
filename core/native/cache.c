/* An object whose attributes are its items, with those already known served from its __dict__.
 * A class with __getattr__ pays for two failed lookups on every access; this pays for none. */
#include "native.h"

typedef struct {
    PyObject_HEAD
    PyObject *dict;
} AttributeCache;

static bool is_dunder(PyObject *name) {
    Py_ssize_t last = PyUnicode_GET_LENGTH(name) - 1;
    return last >= 1 && PyUnicode_READ_CHAR(name, 0) == '_' &&
           PyUnicode_READ_CHAR(name, 1) == '_' && PyUnicode_READ_CHAR(name, last - 1) == '_' &&
           PyUnicode_READ_CHAR(name, last) == '_';
}

static PyObject *cache_getattro(AttributeCache *self, PyObject *name) {
    PyObject *known = self->dict ? PyDict_GetItemWithError(self->dict, name) : NULL;
    if (known || PyErr_Occurred()) {
        return Py_XNewRef(known);
    }
    if (!PyUnicode_Check(name) || is_dunder(name)) {
        return PyObject_GenericGetAttr((PyObject *)self, name);
    }
    return PyObject_GetItem((PyObject *)self, name);
}

static int cache_traverse(AttributeCache *self, visitproc visit, void *arg) {
    Py_VISIT(self->dict);
    return 0;
}

static void cache_dealloc(AttributeCache *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->dict);
    Py_TYPE(self)->tp_free(self);
}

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
    .tp_getset = cache_properties,
};
