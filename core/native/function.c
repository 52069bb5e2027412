/* Function pointers: a signature, an address, and what keeps the code there valid. */
#include "native.h"

Function *function_new(PyTypeObject *type, Codec *codec, void *address) {
    /* Python 3.11 does not pass this flag on to classes made at run time. */
    if (type->tp_call == PyVectorcall_Call) {
        type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    Function *self = (Function *)type->tp_alloc(type, 0);
    if (self) {
        self->vectorcall = function_call;
        self->codec = (Codec *)Py_NewRef(codec);
        self->address = address;
        self->trampoline = -1;
        self->release_gil = true;
    }
    return self;
}

/* Looks up a library's function on first use. */
int function_resolve(Function *self) {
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
    Function *self = function_new(type, codec, address);
    if (self) {
        self->resolver = PyCallable_Check(where) ? Py_NewRef(where) : NULL;
        self->owner = Py_NewRef(owner);
        self->release_gil = release_gil;
    }
    return (PyObject *)self;
}

/* Makes this a callback, and says whether it got an address without libffi. */
static PyObject *function_serve(Function *self, PyObject *callable) {
    Py_XSETREF(self->callable, Py_NewRef(callable));
    return PyBool_FromLong(self->codec->direct && trampoline_claim(self));
}

static PyObject *function_move(Function *self, PyObject *address) {
    return parse_address(address, (char **)&self->address) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *function_address(Function *self, void *Py_UNUSED(closure)) {
    return function_resolve(self) < 0 ? NULL : PyLong_FromVoidPtr(self->address);
}

static int function_bool(Function *self) {
    return self->address || self->resolver;
}

static int function_traverse(Function *self, visitproc visit, void *arg) {
    Py_VISIT(self->codec);
    Py_VISIT(self->resolver);
    Py_VISIT(self->callable);
    Py_VISIT(self->owner);
    Py_VISIT(self->results);
    Py_VISIT(self->dict);
    return 0;
}

static int function_clear(Function *self) {
    trampoline_retire(self);
    Py_CLEAR(self->resolver);
    Py_CLEAR(self->callable);
    Py_CLEAR(self->owner);
    Py_CLEAR(self->results);
    Py_CLEAR(self->dict);
    return 0;
}

static void function_dealloc(Function *self) {
    PyObject_GC_UnTrack(self);
    trampoline_retire(self);
    if (self->weak_references) {
        PyObject_ClearWeakRefs((PyObject *)self);
    }
    function_clear(self);
    Py_XDECREF(self->codec);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef function_methods[] = {
    {"_at", METHOD(function_at), METH_VARARGS | METH_CLASS, NULL},
    {"_serve", METHOD(function_serve), METH_O, NULL},
    {"_move", METHOD(function_move), METH_O, NULL},
    {0},
};

static PyGetSetDef function_properties[] = {
    {"address", (getter)function_address, NULL,
     "The address of the code. The int keeps nothing alive.", NULL},
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

static PyMemberDef function_members[] = {
    {"_codec", T_OBJECT, offsetof(Function, codec), READONLY, NULL},
    {"_release_gil", T_BOOL, offsetof(Function, release_gil), READONLY, NULL},
    {0},
};

static PyNumberMethods function_as_number = {.nb_bool = (inquiry)function_bool};

PyTypeObject FunctionType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Function",
    .tp_basicsize = sizeof(Function),
    .tp_flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(Function, vectorcall),
    .tp_dictoffset = offsetof(Function, dict),
    .tp_weaklistoffset = offsetof(Function, weak_references),
    .tp_call = PyVectorcall_Call,
    .tp_traverse = (traverseproc)function_traverse,
    .tp_clear = (inquiry)function_clear,
    .tp_dealloc = (destructor)function_dealloc,
    .tp_as_number = &function_as_number,
    .tp_methods = function_methods,
    .tp_getset = function_properties,
    .tp_members = function_members,
};
