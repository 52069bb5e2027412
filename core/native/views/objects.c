/* What stands for one of C's objects: an instance of an opaque class, or an integer handle. */
#include "views/making.h"

/* An instance of a struct's or an opaque class, for what a pointer aims at. It takes the pointer's
 * place as the owner. */
PyObject *object_of_pointer(Codec *codec, View *pointer) {
    Py_INCREF(pointer->block);
    View *object = view_make(codec->type, codec, pointer->block, pointer->data, pointer->owns);
    return (PyObject *)lent_note(object);
}

static PyObject *opaque_compare(View *self, PyObject *other, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !PyObject_TypeCheck(other, &OpaqueType)) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    View *that = (View *)other;
    bool open = !view_is_closed(self) && !view_is_closed(that);
    bool equal = self == that || (open && self->data == that->data);
    return PyBool_FromLong(equal == (operation == Py_EQ));
}

static Py_hash_t opaque_hash(View *self) {
    return (Py_hash_t)(((uintptr_t)self->data >> 4) & PY_SSIZE_T_MAX);
}

PyTypeObject OpaqueType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Opaque",
    .tp_base = &ViewType,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_richcompare = (richcmpfunc)opaque_compare,
    .tp_hash = (hashfunc)opaque_hash,
};

/* Takes over the block, whose `data` is the number; it may be NULL for one that nobody owns. */
PyObject *id_new(PyObject *number, Block *block) {
    PyObject *args = number ? PyTuple_Pack(1, number) : NULL;
    Id *self = args ? (Id *)PyLong_Type.tp_new(&IdType, args, NULL) : NULL;
    Py_XDECREF(args);
    if (self) {
        self->block = block;
    } else {
        Py_XDECREF(block);
    }
    return (PyObject *)self;
}

/* The key under which a block holds the handle that C stored in one of its slots. */
PyObject *id_key(const char *slot) {
    return PyBytes_FromStringAndSize((const char *)&slot, sizeof(slot));
}

/* Takes an integer that was read from a slot, and gives the handle that it is, if any. */
PyObject *id_in_slot(Block *block, const char *slot, PyObject *number) {
    LOCK_GRAPH;
    if (number == NULL || block->extras == NULL || block->extras->attached == NULL) {
        return number;
    }
    PyObject *key = id_key(slot);
    PyObject *id = key ? PyDict_GetItem(block->extras->attached, key) : NULL;
    if (key == NULL || (id && PyObject_RichCompareBool(id, number, Py_EQ) == 1)) {
        Py_SETREF(number, Py_XNewRef(id));
    }
    Py_XDECREF(key);
    return number;
}

static PyObject *id_close(Id *self, PyObject *const *Py_UNUSED(args), Py_ssize_t Py_UNUSED(count)) {
    if (self->block && !self->block->borrowed) {
        block_close(self->block);
    }
    Py_RETURN_NONE;
}

static PyObject *id_same(PyObject *self, PyObject *const *Py_UNUSED(args),
                         Py_ssize_t Py_UNUSED(count)) {
    return Py_NewRef(self);
}

static PyObject *id_reduce(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return Py_BuildValue("O(N)", &PyLong_Type, PyNumber_Long(self));
}

static PyObject *id_subscript(PyObject *Py_UNUSED(type), PyObject *item) {
    PyObject *markers = PyImport_ImportModule("structbind._declare.markers");
    PyObject *alias = markers ? call_python(PYTHON_NUMBERED, markers, item) : NULL;
    Py_XDECREF(markers);
    return alias;
}

static PyObject *id_refuse(PyTypeObject *Py_UNUSED(type), PyObject *Py_UNUSED(args),
                           PyObject *Py_UNUSED(keywords)) {
    return PyErr_Format(PyExc_TypeError, "an sb.Id comes from a call that is declared to give one");
}

static int id_traverse(Id *self, visitproc visit, void *arg) {
    Py_VISIT(self->block);
    return 0;
}

static void id_dealloc(Id *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->block);
    PyObject_GC_Del(self);
}

static PyMethodDef id_methods[] = {
    {"__enter__", METHOD(id_same), METH_FASTCALL, NULL},
    {"__exit__", METHOD(id_close), METH_FASTCALL, NULL},
    {"__copy__", METHOD(id_same), METH_FASTCALL, NULL},
    {"__deepcopy__", METHOD(id_same), METH_FASTCALL, NULL},
    {"__reduce__", id_reduce, METH_NOARGS, NULL},
    {"__class_getitem__", id_subscript, METH_O | METH_CLASS, NULL},
    {0},
};

/* Its base is int, which views_setup fills in. */
PyTypeObject IdType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind.Id",
    .tp_doc = "`Id[T]` is a handle that is an integer of type T, such as a file descriptor.\n\n"
              "With `sb.Owned` it is an int that is freed once: by `with`, by `sb.close`, or with "
              "its\nlast reference. Calls refuse it once it is closed.",
    .tp_basicsize = sizeof(Id),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = id_refuse,
    .tp_traverse = (traverseproc)id_traverse,
    .tp_dealloc = (destructor)id_dealloc,
    .tp_methods = id_methods,
};
