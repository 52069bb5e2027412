/* The usual cases of a KernelContext. In Python they would be a large part of a small run.
 *
 * Each method deals only with a valid call for a plain tensor. It hands every other call, and so
 * every mistake, to the method of the subclass in _frames.py that has its name after an underscore.
 */
#include "entry.h"

#include <stddef.h>
#include <structmember.h>

typedef struct {
    PyObject_HEAD
    PyObject *node;
    PyObject *context; /* Its address, or 0 once the call has returned. */
    PyObject *inputs;  /* The node's `plain_inputs`: a dict from index to dtype. */
    PyObject *outputs; /* Its `plain_outputs`. */
    PyObject *loans;   /* A list of (weak reference to an array, "input" or "output", index). */
    PyObject *set;     /* The indices of the outputs that have been allocated. */
    PyObject *staged;  /* None until the subclass stages an output. */
} Frame;

static PyObject *plain_inputs_name, *plain_outputs_name, *wanted_name, *input_name, *output_name;
static PyObject *dtype_name, *shape_name, *setflags_name;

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

/* The dtype of a plain tensor, borrowed. NULL, with no exception, if the subclass must decide. */
static PyObject *plain_dtype(Frame *self, PyObject *dtypes, PyObject *index) {
    int is_usual = PyLong_CheckExact(index) && PyObject_IsTrue(self->context);
    return is_usual ? PyDict_GetItem(dtypes, index) : NULL;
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

static PyObject *read_only(PyObject *array) {
    PyObject *none =
        array ? PyObject_CallMethodObjArgs(array, setflags_name, Py_False, NULL) : NULL;
    if (none == NULL) {
        Py_CLEAR(array);
    }
    Py_XDECREF(none);
    return array;
}

static PyObject *input(Frame *self, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    PyObject *dtype = count == 1 && !names ? plain_dtype(self, self->inputs, args[0]) : NULL;
    if (dtype == NULL) {
        return call_subclass(self, "_input", args, count, names);
    }
    PyObject *array = tensor_input(self->context, args[0], dtype);
    return dtype == string_dtype ? read_only(array) : lend(self, array, input_name, args[0]);
}

static PyObject *output(Frame *self, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    PyObject *dtype = count == 2 && !names ? plain_dtype(self, self->outputs, args[0]) : NULL;
    if (dtype == NULL || dtype == string_dtype || !is_valid_shape(args[1])) {
        return call_subclass(self, "_output", args, count, names);
    }
    PyObject *array = tensor_output(self->context, args[0], dtype, args[1]);
    if (array != NULL && PySet_Add(self->set, args[0]) < 0) {
        Py_CLEAR(array);
    }
    return lend(self, array, output_name, args[0]);
}

static int is_array_of(PyObject *value, PyObject *dtype) {
    PyObject *own =
        (PyObject *)Py_TYPE(value) == ndarray ? PyObject_GetAttr(value, dtype_name) : NULL;
    Py_XDECREF(own); /* The array still has it. */
    return own == dtype;
}

static PyObject *set_output(Frame *self, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    PyObject *dtype = count == 2 && !names ? plain_dtype(self, self->outputs, args[0]) : NULL;
    if (dtype == NULL || self->staged != Py_None || !is_array_of(args[1], dtype)) {
        return call_subclass(self, "_set_output", args, count, names);
    }
    PyObject *shape = PyObject_GetAttr(args[1], shape_name);
    int good = shape != NULL && tensor_store(self->context, args[0], dtype, shape, args[1]) &&
               PySet_Add(self->set, args[0]) == 0;
    Py_XDECREF(shape);
    return good ? Py_NewRef(Py_None) : NULL;
}

static int is_complete(Frame *self) {
    PyObject *wanted = PyObject_GetAttr(self->node, wanted_name);
    int complete = self->staged == Py_None && PySet_Size(wanted) == PySet_Size(self->set);
    Py_DECREF(wanted);
    for (Py_ssize_t i = 0; complete && i < PyList_Size(self->loans); i++) {
        PyObject *array = PyObject_CallNoArgs(PyTuple_GetItem(PyList_GetItem(self->loans, i), 0));
        complete = array == Py_None;
        Py_XDECREF(array);
    }
    return complete;
}

static PyObject *finish(Frame *self, PyObject *Py_UNUSED(none)) {
    if (!is_complete(self)) {
        return PyErr_Occurred() ? NULL : call_subclass(self, "_finish", NULL, 0, NULL);
    }
    Py_DECREF(self->context);
    self->context = PyLong_FromLong(0);
    Py_RETURN_NONE;
}

static PyObject *frame_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *node, *context;
    if (!PyArg_UnpackTuple(args, "Frame", 2, 2, &node, &context)) {
        return NULL;
    }
    Frame *self = (Frame *)PyType_GenericAlloc(type, 0);
    if (self == NULL) {
        return NULL;
    }
    self->node = Py_NewRef(node);
    self->context = Py_NewRef(context);
    self->staged = Py_NewRef(Py_None);
    if (!(self->inputs = PyObject_GetAttr(node, plain_inputs_name)) ||
        !(self->outputs = PyObject_GetAttr(node, plain_outputs_name)) ||
        !(self->loans = PyList_New(0)) || !(self->set = PySet_New(NULL))) {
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
    {"finish", (PyCFunction)finish, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"_node", T_OBJECT, offsetof(Frame, node), READONLY, NULL},
    {"_context", T_OBJECT, offsetof(Frame, context), 0, NULL},
    {"_loans", T_OBJECT, offsetof(Frame, loans), READONLY, NULL},
    {"_set", T_OBJECT, offsetof(Frame, set), READONLY, NULL},
    {"_staged", T_OBJECT, offsetof(Frame, staged), 0, NULL},
    {0},
};

#define INTERN(name) (name##_name = PyUnicode_InternFromString(#name))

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
    int has_names = INTERN(plain_inputs) && INTERN(plain_outputs) && INTERN(wanted) &&
                    INTERN(input) && INTERN(output) && INTERN(dtype) && INTERN(shape) &&
                    INTERN(setflags);
    PyObject *type = has_names ? PyType_FromSpec(&spec) : NULL;
    int result = type ? PyModule_AddObjectRef(module, "Frame", type) : -1;
    Py_XDECREF(type);
    return result;
}
