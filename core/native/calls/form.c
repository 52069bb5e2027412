/* A form as a Python function: its parameters, and its binding to an object. */
#include "calls/forms.h"

/* The parameter that a keyword names, from `first` on; or NO_INDEX. */
static Py_ssize_t find_keyword(Form *self, PyObject *name, Py_ssize_t first) {
    for (Py_ssize_t i = first; i < self->count; i++) {
        if (PyTuple_GET_ITEM(self->names, i) == name) {
            return i;
        }
    }
    /* A keyword that was built at run time is not interned. */
    for (Py_ssize_t i = first; i < self->count && PyUnicode_Check(name); i++) {
        if (PyUnicode_Compare(PyTuple_GET_ITEM(self->names, i), name) == 0) {
            return i;
        }
    }
    return NO_INDEX;
}

/* Puts a value for each parameter in `bound`. Gives whether the arguments fit. */
static bool bind(Form *self, PyObject *const *args, Py_ssize_t given, PyObject *names,
                 PyObject **bound) {
    if (given > self->by_position) {
        return false;
    }
    for (Py_ssize_t i = 0; i < self->count; i++) {
        bound[i] = i < given ? args[i] : PyTuple_GET_ITEM(self->defaults, i);
    }
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++) {
        Py_ssize_t index =
            find_keyword(self, PyTuple_GET_ITEM(names, i), Py_MAX(given, self->by_position_only));
        if (index == NO_INDEX) {
            return false;
        }
        bound[index] = args[given + i];
    }
    for (Py_ssize_t i = given; i < self->count; i++) {
        if (bound[i] == self->source) {
            return false;
        }
    }
    return true;
}

__attribute__((noinline)) PyObject *form_bind_and_call(Form *self, PyObject *const *args,
                                                       Py_ssize_t given, PyObject *names) {
    PyObject *few[FEW_ARGUMENTS];
    PyObject **bound = self->count <= FEW_ARGUMENTS ? few : PyMem_New(PyObject *, self->count);
    if (bound == NULL) {
        return PyErr_NoMemory();
    }
    PyObject *result = bind(self, args, given, names, bound)
                           ? self->vectorcall((PyObject *)self, bound, (size_t)self->arity, NULL)
                           : refuse_arguments(self->source, given, names);
    if (bound != few) {
        PyMem_Free(bound);
    }
    return result;
}

static PyObject *call_prepared(PyObject *callable, PyObject *const *args, size_t nargsf,
                               PyObject *names) {
    Form *self = (Form *)callable;
    FENCE(acquire);
    Py_ssize_t given = PyVectorcall_NARGS(nargsf);
    if (UNLIKELY(names || given != self->arity)) {
        return form_bind_and_call(self, args, given, names);
    }
    FormRoute *route = self->route;
    return route(self, args, self->callee);
}

/* `receiver` is the first argument, which tells a method its class if nothing else has. */
static int derive(Form *self, PyObject *receiver) {
    LOCK_OBJECT(self);
    if (self->plan) {
        return 0;
    }
    PyObject *plan = call_python(PYTHON_DERIVE, self->source, receiver);
    int status = plan ? 0 : -1;
    /* Another thread may have derived it meanwhile. */
    if (plan && self->plan == NULL && (status = form_read_plan(self, plan)) == 0) {
        self->plan = Py_NewRef(plan);
    }
    Py_XDECREF(plan);
    return status;
}

static PyObject *form_derive(Form *self, PyObject *receiver) {
    return derive(self, receiver) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *call_first(PyObject *callable, PyObject *const *args, size_t nargsf,
                            PyObject *names) {
    Form *self = (Form *)callable;
    PyObject *receiver = PyVectorcall_NARGS(nargsf) > 0 ? args[0] : Py_None;
    FormRoute *route = derive(self, receiver) < 0 ? NULL : form_prepare(self);
    if (route == NULL) {
        return NULL;
    }
    vectorcallfunc caller = route == form_call_shortly ? form_short_caller(self) : NULL;
    self->route = route;
    POKE(self->vectorcall, caller ? caller : call_prepared);
    return call_prepared(callable, args, nargsf, names);
}

static PyObject *form_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *source;
    Form *self = PyArg_ParseTuple(args, "O", &source) ? (Form *)type->tp_alloc(type, 0) : NULL;
    if (self) {
        self->source = Py_NewRef(source);
        self->vectorcall = call_first;
        SHARE_WIDELY(self);
    }
    return (PyObject *)self;
}

static PyObject *form_get(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type)) {
    return instance == NULL || instance == Py_None ? Py_NewRef(self) : PyMethod_New(self, instance);
}

static PyObject *form_set_name(Form *self, PyObject *args) {
    PyObject *method = PyObject_GetAttrString(self->source, "place");
    PyObject *result = method ? PyObject_Call(method, args, NULL) : NULL;
    Py_XDECREF(method);
    return result;
}

static PyObject *form_reduce(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return PyObject_GetAttrString(self, "__qualname__");
}

static PyObject *form_repr(Form *self) {
    return PyObject_Repr(self->source);
}

/* There is no tp_clear: every cycle through a form also passes through a class or a dict. */
static int form_traverse(Form *self, visitproc visit, void *arg) {
    Py_VISIT(self->source);
    Py_VISIT(self->plan);
    Py_VISIT(self->dict);
    return 0;
}

static void form_dealloc(Form *self) {
    PyObject_GC_UnTrack(self);
    if (self->weak_references) {
        PyObject_ClearWeakRefs((PyObject *)self);
    }
    Py_XDECREF(self->source);
    Py_XDECREF(self->plan);
    Py_XDECREF(self->dict);
    PyMem_Free(self->steps);
    PyMem_Free(self->short_way);
    PyObject_GC_Del(self);
}

static PyMethodDef form_methods[] = {
    {"_derive", METHOD(form_derive), METH_O, NULL},
    {"__set_name__", METHOD(form_set_name), METH_VARARGS, NULL},
    {"__reduce__", form_reduce, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef form_properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {0},
};

PyTypeObject FormType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Form",
    .tp_basicsize = sizeof(Form),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_vectorcall_offset = offsetof(Form, vectorcall),
    .tp_dictoffset = offsetof(Form, dict),
    .tp_weaklistoffset = offsetof(Form, weak_references),
    .tp_new = form_new,
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = form_get,
    .tp_repr = (reprfunc)form_repr,
    .tp_traverse = (traverseproc)form_traverse,
    .tp_dealloc = (destructor)form_dealloc,
    .tp_methods = form_methods,
    .tp_getset = form_properties,
};
