/* A KernelContext's dealings with the runtime. In Python they would be a large part of a small run.
 *
 * Each method takes only the usual spelling of a valid call. It hands any other to the method of
 * the subclass in _run/frames.py that has its name after an underscore, which raises or calls
 * again. */
#include "entry.h"

#include <stdatomic.h>

typedef struct {
    PyObject_HEAD
    PyObject *node;
    PyObject *context; /* Its address. */
    PyObject *inputs;  /* By index, a `Tensor` of _run/frames.py for each that the node has. */
    PyObject *outputs;
    PyObject *loans;  /* A list of (weak reference to an array, "input" or "output", index). */
    PyObject *set;    /* The indices of the outputs that have been allocated. */
    PyObject *staged; /* By index, the outputs that are in Python's memory until the end. */
    atomic_int is_open;
    atomic_int users; /* How many threads are between `enter` and `leave`. */
} Frame;

#define DTYPE(tensor) PyTuple_GetItem(tensor, 0)
#define STORED(tensor) PyTuple_GetItem(tensor, 1)
#define IS_LENT(tensor) (PyTuple_GetItem(tensor, 2) == Py_True)

static PyObject *input_name, *output_name, *dtype_name, *astype_name, *zeros_name;

static PyObject *call_subclass(Frame *self, const char *name, PyObject *const *args,
                               Py_ssize_t count, PyObject *keyword_names) {
    PyObject *method = PyObject_GetAttrString((PyObject *)self, name);
    PyObject *positional = method ? PyTuple_New(count) : NULL;
    PyObject *keywords = positional ? PyDict_New() : NULL;
    int good = keywords != NULL;
    for (Py_ssize_t i = 0; good && i < count; i++) {
        PyTuple_SetItem(positional, i, Py_NewRef(args[i]));
    }
    for (Py_ssize_t i = 0; good && keyword_names && i < PyTuple_Size(keyword_names); i++) {
        good = PyDict_SetItem(keywords, PyTuple_GetItem(keyword_names, i), args[count + i]) == 0;
    }
    PyObject *result = good ? PyObject_Call(method, positional, keywords) : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(positional);
    Py_XDECREF(method);
    return result;
}

/* A tensor, borrowed, whose context lasts until `leave`. NULL if the subclass must decide. */
static PyObject *enter(Frame *self, PyObject *tensors, PyObject *index) {
    self->users++;
    PyObject *tensor =
        self->is_open && PyLong_CheckExact(index) ? PyDict_GetItem(tensors, index) : NULL;
    self->users -= tensor == NULL;
    return tensor;
}

static PyObject *leave(Frame *self, PyObject *result) {
    self->users--;
    return result;
}

/* Ends the context, and waits for any other thread that the operator left inside a method. */
static PyObject *end(Frame *self, PyObject *Py_UNUSED(none)) {
    for (self->is_open = 0; self->users > 0;) {
        PyEval_RestoreThread(PyEval_SaveThread());
    }
    Py_RETURN_NONE;
}

/* Notes the loan of an array, which may be NULL, and passes its reference on. */
static PyObject *lend(Frame *self, PyObject *array, PyObject *side, PyObject *index) {
    PyObject *reference = array ? PyWeakref_NewRef(array, NULL) : NULL;
    PyObject *loan = reference ? PyTuple_Pack(3, reference, side, index) : NULL;
    if (loan == NULL || PyList_Append(self->loans, loan) < 0) {
        Py_CLEAR(array);
    }
    Py_XDECREF(loan);
    Py_XDECREF(reference);
    return array;
}

/* An array that Python owns. It takes over the reference to `array`, which may be NULL. */
static PyObject *owned(PyObject *array, PyObject *dtype) {
    if (array == NULL || dtype == string_dtype) {
        return array;
    }
    PyObject *copy = PyObject_CallMethodObjArgs(array, astype_name, dtype, NULL);
    Py_DECREF(array);
    return copy;
}

static PyObject *input(Frame *self, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    PyObject *tensor = count == 1 && !names ? enter(self, self->inputs, args[0]) : NULL;
    if (tensor == NULL) {
        return call_subclass(self, "_input", args, count, names);
    }
    PyObject *array = tensor_array(tensor_input(self->context, args[0]), STORED(tensor), READ);
    return leave(self, IS_LENT(tensor) ? lend(self, array, input_name, args[0])
                                       : owned(array, DTYPE(tensor)));
}

static int is_unstaged(Frame *self, PyObject *index) {
    return PyLong_CheckExact(index) && !PyDict_Contains(self->staged, index);
}

static PyObject *output(Frame *self, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    int has_zeros = count == 2 && names && PyTuple_Size(names) == 1 &&
                    PyTuple_GetItem(names, 0) == zeros_name && PyBool_Check(args[2]);
    int is_usual = (has_zeros || (count == 2 && !names)) && is_valid_shape(args[1]) &&
                   is_unstaged(self, args[0]);
    PyObject *tensor = is_usual ? enter(self, self->outputs, args[0]) : NULL;
    if (tensor == NULL) {
        return call_subclass(self, "_output", args, count, names);
    }
    /* An output that has been asked for or set before keeps what it holds. */
    PyObject *index = args[0], *shape = args[1], *array;
    int is_new = !PySet_Contains(self->set, index), good;
    if (is_new && !IS_LENT(tensor)) {
        array = PyObject_CallFunctionObjArgs(new_blank, DTYPE(tensor), shape, NULL);
    } else {
        Access access = is_new && !(has_zeros && args[2] == Py_False) ? CLEAR : WRITE;
        array = tensor_array(tensor_output(self->context, index, shape), STORED(tensor), access);
        array =
            IS_LENT(tensor) ? lend(self, array, output_name, index) : owned(array, DTYPE(tensor));
    }
    good = array && (IS_LENT(tensor) ? PySet_Add(self->set, index)
                                     : PyDict_SetItem(self->staged, index, array)) == 0;
    if (!good) {
        Py_CLEAR(array);
    }
    return leave(self, array);
}

static int is_array_of(PyObject *value, PyObject *dtype) {
    PyObject *own =
        (PyObject *)Py_TYPE(value) == ndarray ? PyObject_GetAttr(value, dtype_name) : NULL;
    int is_same = own && PyObject_RichCompareBool(own, dtype, Py_EQ) == 1;
    Py_XDECREF(own);
    return is_same;
}

static int store(Frame *self, PyObject *index, PyObject *tensor, PyObject *array) {
    return tensor_store(self->context, index, STORED(tensor), array) &&
           PySet_Add(self->set, index) == 0;
}

static PyObject *set_output(Frame *self, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    int is_usual = count == 2 && !names && is_unstaged(self, args[0]);
    PyObject *tensor = is_usual ? enter(self, self->outputs, args[0]) : NULL;
    if (tensor && is_array_of(args[1], DTYPE(tensor))) {
        return leave(self, store(self, args[0], tensor, args[1]) ? Py_NewRef(Py_None) : NULL);
    }
    self->users -= tensor != NULL;
    return call_subclass(self, "_set_output", args, count, names);
}

static PyObject *finish(Frame *self, PyObject *Py_UNUSED(none)) {
    PyObject *index, *array;
    if (!self->is_open) {
        return call_subclass(self, "_check_open", NULL, 0, NULL);
    }
    Py_DECREF(end(self, NULL));
    for (Py_ssize_t place = 0; PyDict_Next(self->staged, &place, &index, &array);) {
        PyObject *tensor = PyDict_GetItem(self->outputs, index);
        if (!is_array_of(array, DTYPE(tensor))) {
            return PyErr_Format(PyExc_TypeError, "the dtype of output %S was changed", index);
        }
        if (!store(self, index, tensor, array)) {
            return NULL;
        }
    }
    int good = PyDict_Size(self->outputs) == PySet_Size(self->set);
    for (Py_ssize_t i = 0; good && i < PyList_Size(self->loans); i++) {
        array = PyObject_CallNoArgs(PyTuple_GetItem(PyList_GetItem(self->loans, i), 0));
        good = array == Py_None;
        Py_XDECREF(array);
    }
    return good ? Py_NewRef(Py_None) : call_subclass(self, "_finish", NULL, 0, NULL);
}

static PyObject *frame_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *node, *context;
    int has_arguments = PyArg_UnpackTuple(args, "Frame", 2, 2, &node, &context);
    Frame *self = has_arguments ? (Frame *)PyType_GenericAlloc(type, 0) : NULL;
    if (self == NULL) {
        return NULL;
    }
    self->node = Py_NewRef(node);
    self->context = Py_NewRef(context);
    atomic_init(&self->is_open, 1);
    if (!(self->inputs = Py_XNewRef(PyTuple_GetItem(node, 0))) ||
        !(self->outputs = Py_XNewRef(PyTuple_GetItem(node, 1))) || !(self->loans = PyList_New(0)) ||
        !(self->set = PySet_New(NULL)) || !(self->staged = PyDict_New())) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

/* Nothing that a frame holds can lead back to it, so it takes no part in garbage collection. */
static void frame_dealloc(Frame *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    PyObject *members[] = {self->node,  self->context, self->inputs, self->outputs,
                           self->loans, self->set,     self->staged};
    for (size_t i = 0; i < sizeof(members) / sizeof(members[0]); i++) {
        Py_XDECREF(members[i]);
    }
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

#define METHOD(name) {#name, (PyCFunction)(void (*)(void))name, METH_FASTCALL | METH_KEYWORDS, NULL}

static PyMethodDef methods[] = {
    METHOD(input),
    METHOD(output),
    METHOD(set_output),
    {"end", (PyCFunction)end, METH_NOARGS, NULL},
    {"finish", (PyCFunction)finish, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"_node", T_OBJECT, offsetof(Frame, node), READONLY, NULL},
    {"_is_open", T_INT, offsetof(Frame, is_open), READONLY, NULL},
    {"_loans", T_OBJECT, offsetof(Frame, loans), READONLY, NULL},
    {"_set", T_OBJECT, offsetof(Frame, set), READONLY, NULL},
    {"_staged", T_OBJECT, offsetof(Frame, staged), READONLY, NULL},
    {0},
};

int frame_setup(PyObject *module) {
    PyType_Slot slots[] = {
        {Py_tp_new, (void *)frame_new},
        {Py_tp_dealloc, (void *)frame_dealloc},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {0},
    };
    PyType_Spec spec = {
        .name = "structbind_onnxruntime._entry.Frame",
        .basicsize = sizeof(Frame),
        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
        .slots = slots,
    };
    int has_names =
        INTERN(input) && INTERN(output) && INTERN(dtype) && INTERN(astype) && INTERN(zeros);
    PyObject *type = has_names ? PyType_FromSpec(&spec) : NULL;
    int result = type ? PyModule_AddObjectRef(module, "Frame", type) : -1;
    Py_XDECREF(type);
    return result;
}
