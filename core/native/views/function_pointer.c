/* Function pointers as values: a type, an address, and what keeps the code there valid. */
#include "views/views.h"

vectorcallfunc call_function_pointer;
ATOMIC(bool) deallocator_marks[];

FunctionPointer *function_new(PyTypeObject *type, Codec *codec, void *address) {
    /* Python 3.11 does not pass this flag on to classes made at run time. */
    if (PY_VERSION_HEX < 0x030C0000 && type->tp_call == PyVectorcall_Call) {
        type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    FunctionPointer *self = (FunctionPointer *)type->tp_alloc(type, 0);
    if (self) {
        self->codec = (Codec *)Py_NewRef(codec);
        self->vectorcall = call_function_pointer;
        self->address = address;
        self->release_gil = !codec->keeps_gil;
    }
    return self;
}

/* Looks up a library's function on first use. */
int function_resolve(FunctionPointer *self) {
    if (PEEK(self->resolver) == NULL) {
        return 0;
    }
    LOCK_OBJECT(self);
    PyObject *resolver = Py_XNewRef(self->resolver);
    if (resolver == NULL) {
        return 0;
    }
    PyObject *address = PyObject_CallNoArgs(resolver);
    Py_DECREF(resolver);
    if (address == NULL) {
        return -1;
    }
    self->address = PyLong_AsVoidPtr(address);
    Py_DECREF(address);
    resolver = self->resolver;
    POKE(self->resolver, NULL);
    Py_XDECREF(resolver);
    return 0;
}

/* Takes a function that was read from a table, and gives one that can find its other members. */
PyObject *function_of_table(PyObject *function, PyObject *table, PyObject *name) {
    FunctionPointer *read = (FunctionPointer *)function;
    bool is_new = Py_REFCNT(read) == 1;
    FunctionPointer *member =
        is_new ? read : function_new(Py_TYPE(read), read->codec, read->address);
    if (member == NULL) {
        Py_DECREF(function);
        return NULL;
    }
    if (!is_new) {
        member->release_gil = read->release_gil;
        member->owner = function;
    }
    member->table = Py_NewRef(table);
    member->member = Py_NewRef(name);
    return (PyObject *)member;
}

/* `where` is an address, or a callable that gives one. */
static PyObject *function_at(PyTypeObject *type, PyObject *args) {
    Codec *codec;
    PyObject *where, *owner;
    int release_gil;
    char *address = NULL;
    if (!PyArg_ParseTuple(args, "O!OOp", &CodecType, &codec, &where, &owner, &release_gil) ||
        (!PyCallable_Check(where) && !parse_address(where, &address))) {
        return NULL;
    }
    FunctionPointer *self = function_new(type, codec, address);
    if (self) {
        self->resolver = PyCallable_Check(where) ? Py_NewRef(where) : NULL;
        self->owner = Py_NewRef(owner);
        self->release_gil = release_gil;
    }
    if (self && self->resolver) {
        SHARE_WIDELY(self);
    }
    return (PyObject *)self;
}

static PyObject *function_address(FunctionPointer *self, void *Py_UNUSED(closure)) {
    return function_resolve(self) < 0 ? NULL : PyLong_FromVoidPtr(self->address);
}

static int function_bool(FunctionPointer *self) {
    return self->address || self->resolver;
}

static int function_traverse(FunctionPointer *self, visitproc visit, void *arg) {
    Py_VISIT(self->codec);
    Py_VISIT(self->resolver);
    Py_VISIT(self->owner);
    Py_VISIT(self->table);
    return 0;
}

static int function_clear(FunctionPointer *self) {
    Py_CLEAR(self->resolver);
    Py_CLEAR(self->owner);
    Py_CLEAR(self->table);
    Py_CLEAR(self->member);
    return 0;
}

static void function_dealloc(FunctionPointer *self) {
    PyObject_GC_UnTrack(self);
    function_clear(self);
    Py_XDECREF(self->codec);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef function_methods[] = {
    {"_at", METHOD(function_at), METH_VARARGS | METH_CLASS, NULL},
    {0},
};

static PyGetSetDef function_properties[] = {
    {"address", (getter)function_address, NULL,
     "The address of the code. The int keeps nothing alive.", NULL},
    {0},
};

static PyMemberDef function_members[] = {
    {"_releases_gil", T_BOOL, offsetof(FunctionPointer, release_gil), READONLY, NULL},
    {"_table", T_OBJECT, offsetof(FunctionPointer, table), READONLY, NULL},
    {"_codec", T_OBJECT, offsetof(FunctionPointer, codec), READONLY, NULL},
    {0},
};

static PyNumberMethods function_as_number = {.nb_bool = (inquiry)function_bool};

PyTypeObject FunctionPointerType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.FunctionPointer",
    .tp_basicsize = sizeof(FunctionPointer),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)function_traverse,
    .tp_clear = (inquiry)function_clear,
    .tp_dealloc = (destructor)function_dealloc,
    .tp_as_number = &function_as_number,
    .tp_methods = function_methods,
    .tp_getset = function_properties,
    .tp_members = function_members,
};

static int helper_traverse(Helper *self, visitproc visit, void *arg) {
    Py_VISIT(self->function);
    for (Py_ssize_t i = 0; i < Py_SIZE(self); i++) {
        Py_VISIT(self->items[i].argument.block);
        Py_VISIT(self->items[i].argument.type);
    }
    return 0;
}

static void helper_dealloc(Helper *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->function);
    for (Py_ssize_t i = 0; i < Py_SIZE(self); i++) {
        Py_XDECREF(self->items[i].argument.block);
        Py_XDECREF(self->items[i].argument.type);
    }
    PyObject_GC_Del(self);
}

PyTypeObject HelperType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Helper",
    .tp_basicsize = sizeof(Helper),
    .tp_itemsize = sizeof(struct Bound),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)helper_traverse,
    .tp_dealloc = (destructor)helper_dealloc,
};
