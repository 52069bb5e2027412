/* Function pointers as values: a type, an address, and what keeps the code there valid. */
#include "views/views.h"

vectorcallfunc call_function_pointer;
bool deallocator_marks[];

FunctionPointer *function_new(PyTypeObject *type, Codec *codec, void *address) {
    /* Python 3.11 does not pass this flag on to classes made at run time. */
    if (type->tp_call == PyVectorcall_Call) {
        type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    FunctionPointer *self = (FunctionPointer *)type->tp_alloc(type, 0);
    if (self) {
        self->codec = (Codec *)Py_NewRef(codec);
        self->vectorcall = call_function_pointer;
        self->address = address;
        self->release_gil = true;
    }
    return self;
}

/* Looks up a library's function on first use. */
int function_resolve(FunctionPointer *self) {
    if (self->resolver == NULL) {
        return 0;
    }
    PyObject *resolver = Py_NewRef(self->resolver);
    PyObject *address = PyObject_CallNoArgs(resolver);
    Py_DECREF(resolver);
    if (address == NULL) {
        return -1;
    }
    self->address = PyLong_AsVoidPtr(address);
    Py_DECREF(address);
    Py_CLEAR(self->resolver);
    return 0;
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
    return 0;
}

static int function_clear(FunctionPointer *self) {
    Py_CLEAR(self->resolver);
    Py_CLEAR(self->owner);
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
