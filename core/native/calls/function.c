/* Function pointers that can be called, and callbacks. */
#include "calls/calls.h"

/* Makes this a callback, and gives it an address. */
static PyObject *function_serve(Function *self, PyObject *args) {
    PyObject *callable, *on_error;
    if (!PyArg_ParseTuple(args, "OO", &callable, &on_error)) {
        return NULL;
    }
    self->callable = Py_NewRef(callable);
    self->on_error = on_error == Py_None ? NULL : Py_NewRef(on_error);
    return entry_claim(self) < 0 ? NULL : Py_NewRef(Py_None);
}

/* No program sees it, so it need not be of the codec's own class, which is slower to free. */
Function *callback_new(Codec *codec, PyObject *callable, PyObject *shapes) {
    Function *self = (Function *)function_new(&FunctionType, codec, NULL);
    if (self) {
        self->callable = Py_NewRef(callable);
        self->shapes = Py_XNewRef(shapes);
        self->is_wrapper = true;
    }
    if (self && entry_claim(self) < 0) {
        Py_CLEAR(self);
    }
    return self;
}

/* Makes each call ask `loader` for the code of `symbol`. */
static PyObject *function_load_with(Function *self, PyObject *args) {
    PyObject *loader, *symbol;
    if (!PyArg_ParseTuple(args, "O!U", &FunctionType, &loader, &symbol)) {
        return NULL;
    }
    Py_XSETREF(self->loader, Py_NewRef(loader));
    Py_XSETREF(self->symbol, Py_NewRef(symbol));
    Py_RETURN_NONE;
}

static int function_traverse(Function *self, visitproc visit, void *arg) {
    Py_VISIT(self->callable);
    Py_VISIT(self->on_error);
    Py_VISIT(self->results);
    Py_VISIT(self->shapes);
    Py_VISIT(self->promises);
    Py_VISIT(self->lent_results);
    Py_VISIT(self->loader);
    Py_VISIT(self->dict);
    return FunctionPointerType.tp_traverse((PyObject *)self, visit, arg);
}

static int function_clear(Function *self) {
    entry_retire(self);
    Py_CLEAR(self->callable);
    Py_CLEAR(self->on_error);
    Py_CLEAR(self->results);
    Py_CLEAR(self->shapes);
    Py_CLEAR(self->promises);
    Py_CLEAR(self->lent_results);
    Py_CLEAR(self->loader);
    Py_CLEAR(self->symbol);
    Py_CLEAR(self->dict);
    return FunctionPointerType.tp_clear((PyObject *)self);
}

static void function_dealloc(Function *self) {
    PyObject_GC_UnTrack(self);
    entry_retire(self);
    if (self->weak_references) {
        PyObject_ClearWeakRefs((PyObject *)self);
    }
    function_clear(self);
    FunctionPointerType.tp_dealloc((PyObject *)self);
}

static PyMethodDef function_methods[] = {
    {"_load_with", METHOD(function_load_with), METH_VARARGS, NULL},
    {"_serve", METHOD(function_serve), METH_VARARGS, NULL},
    {0},
};

static PyObject *function_is_callback(Function *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(self->callable != NULL);
}

static PyObject *function_loader(Function *self, void *Py_UNUSED(closure)) {
    return self->loader ? PyTuple_Pack(2, self->loader, self->symbol) : Py_NewRef(Py_None);
}

static PyGetSetDef function_properties[] = {
    {"_loader", (getter)function_loader, NULL, NULL, NULL},
    {"_is_callback", (getter)function_is_callback, NULL, NULL, NULL},
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

PyTypeObject FunctionType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Function",
    .tp_basicsize = sizeof(Function),
    .tp_flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(FunctionPointer, vectorcall),
    .tp_dictoffset = offsetof(Function, dict),
    .tp_weaklistoffset = offsetof(Function, weak_references),
    .tp_base = &FunctionPointerType,
    .tp_call = PyVectorcall_Call,
    .tp_traverse = (traverseproc)function_traverse,
    .tp_clear = (inquiry)function_clear,
    .tp_dealloc = (destructor)function_dealloc,
    .tp_methods = function_methods,
    .tp_getset = function_properties,
};
