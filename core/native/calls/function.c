/* Function pointers that can be called, and callbacks. */
#include "calls/calls.h"

/* A bound C function takes the address as its pointer type; anything else takes an int. */
static PyObject *deallocator_argument(PyObject *deallocator, char *data) {
    if (PyObject_TypeCheck(deallocator, &FunctionType)) {
        PyObject *parameters = ((FunctionPointer *)deallocator)->codec->fields;
        if (PyTuple_GET_SIZE(parameters) > 0) {
            Codec *first = ((Field *)PyTuple_GET_ITEM(parameters, 0))->codec;
            if (first->kind == KIND_POINTER) {
                return pointer_from_c(first, data);
            }
        }
    }
    return PyLong_FromVoidPtr(data);
}

PyObject *deallocate(PyObject *deallocator, char *data) {
    PyObject *argument = deallocator_argument(deallocator, data);
    PyObject *result = argument ? PyObject_CallOneArg(deallocator, argument) : NULL;
    Py_XDECREF(argument);
    return result;
}

static PyObject *function_first_call(Function *self, PyObject *args, PyObject *keywords) {
    /* Python 3.11 does not pass this flag on to classes made at run time. */
    if (Py_TYPE(self)->tp_call == (ternaryfunc)function_first_call) {
        Py_TYPE(self)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    if (self->vectorcall == NULL) {
        self->vectorcall = function_call;
    }
    return PyVectorcall_Call((PyObject *)self, args, keywords);
}

/* Makes this a callback, and says whether it got an address without libffi. */
static PyObject *function_serve(Function *self, PyObject *callable) {
    Py_XSETREF(self->callable, Py_NewRef(callable));
    return PyBool_FromLong(self->pointer.codec->direct && trampoline_claim(self));
}

static PyObject *function_move(Function *self, PyObject *address) {
    return parse_address(address, (char **)&self->pointer.address) ? Py_NewRef(Py_None) : NULL;
}

static int function_traverse(Function *self, visitproc visit, void *arg) {
    Py_VISIT(self->callable);
    Py_VISIT(self->results);
    Py_VISIT(self->dict);
    return FunctionPointerType.tp_traverse((PyObject *)self, visit, arg);
}

static int function_clear(Function *self) {
    trampoline_retire(self);
    Py_CLEAR(self->callable);
    Py_CLEAR(self->results);
    Py_CLEAR(self->dict);
    return FunctionPointerType.tp_clear((PyObject *)self);
}

static void function_dealloc(Function *self) {
    PyObject_GC_UnTrack(self);
    trampoline_retire(self);
    if (self->weak_references) {
        PyObject_ClearWeakRefs((PyObject *)self);
    }
    function_clear(self);
    FunctionPointerType.tp_dealloc((PyObject *)self);
}

static PyMethodDef function_methods[] = {
    {"_serve", METHOD(function_serve), METH_O, NULL},
    {"_move", METHOD(function_move), METH_O, NULL},
    {0},
};

static PyGetSetDef function_properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

PyTypeObject FunctionType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Function",
    .tp_basicsize = sizeof(Function),
    .tp_flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(Function, vectorcall),
    .tp_dictoffset = offsetof(Function, dict),
    .tp_weaklistoffset = offsetof(Function, weak_references),
    .tp_base = &FunctionPointerType,
    .tp_call = (ternaryfunc)function_first_call,
    .tp_traverse = (traverseproc)function_traverse,
    .tp_clear = (inquiry)function_clear,
    .tp_dealloc = (destructor)function_dealloc,
    .tp_methods = function_methods,
    .tp_getset = function_properties,
};
