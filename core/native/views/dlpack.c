/* DLPack's capsules, in both directions. _interop/dlpack.py decides what may pass.
 *
 * A capsule holds a tensor until a consumer renames it. The consumer then owns the tensor, and
 * calls its deleter once, from any thread. */
#include "views/dlpack.h"

enum { CPU = 1, MAJOR_VERSION = 1, IS_READ_ONLY = 1, IS_COPIED = 2 };

typedef struct {
    char *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* Strides count elements, and NULL means C order. */
    uint64_t byte_offset;
} Description;

/* What DLPack had before 1.0, which cannot say that memory is read-only. */
typedef struct Unversioned {
    Description tensor;
    void *context;
    void (*deleter)(struct Unversioned *);
} Unversioned;

typedef struct Versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct Versioned *);
    uint64_t flags;
    Description tensor;
} Versioned;

#define UNVERSIONED "dltensor"
#define VERSIONED "dltensor_versioned"

/* Ours as theirs. */

typedef struct {
    union {
        Unversioned unversioned;
        Versioned versioned;
    };
    PyObject *memory; /* A memoryview, which pins the block. */
    int64_t shape_and_strides[];
} Given;

static void give_up(Given *given) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(given->memory);
        PyGILState_Release(state);
    }
    free(given);
}

static void delete_unversioned(Unversioned *tensor) {
    give_up(tensor->context);
}

static void delete_versioned(Versioned *tensor) {
    give_up(tensor->context);
}

static void delete_unless_consumed(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED) || PyCapsule_IsValid(capsule, UNVERSIONED)) {
        give_up(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
    }
}

/* Python has seen that each of the memoryview's strides is a whole number of elements. */
static PyObject *give_tensor(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *memory;
    unsigned char code;
    int versioned, copied;
    if (!PyArg_ParseTuple(args, "O!bpp", &PyMemoryView_Type, &memory, &code, &versioned, &copied)) {
        return NULL;
    }
    const Py_buffer *buffer = PyMemoryView_GET_BUFFER(memory);
    Given *given = malloc(sizeof(Given) + 2 * (size_t)buffer->ndim * sizeof(int64_t));
    if (given == NULL) {
        return PyErr_NoMemory();
    }
    int64_t *shape = given->shape_and_strides, *strides = shape + buffer->ndim;
    for (int i = 0; i < buffer->ndim; i++) {
        shape[i] = buffer->shape[i];
        strides[i] = buffer->strides[i] / buffer->itemsize;
    }
    Description tensor = {
        buffer->buf, CPU,     0, buffer->ndim, code, (uint8_t)(8 * buffer->itemsize), 1,
        shape,       strides, 0};
    uint64_t flags = (buffer->readonly ? IS_READ_ONLY : 0) | (copied ? IS_COPIED : 0);
    if (versioned) {
        given->versioned = (Versioned){MAJOR_VERSION, 0, given, delete_versioned, flags, tensor};
    } else {
        given->unversioned = (Unversioned){tensor, given, delete_unversioned};
    }
    given->memory = Py_NewRef(memory);
    PyObject *capsule =
        PyCapsule_New(given, versioned ? VERSIONED : UNVERSIONED, delete_unless_consumed);
    if (capsule == NULL) {
        give_up(given);
    }
    return capsule;
}

/* Theirs as ours. */

typedef struct {
    PyObject_HEAD
    Versioned *versioned; /* Exactly one of these two is set. */
    Unversioned *unversioned;
} Tensor;

static Description *description_of(const Tensor *self) {
    return self->versioned ? &self->versioned->tensor : &self->unversioned->tensor;
}

static PyObject *tensor_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O", &capsule)) {
        return NULL;
    }
    bool is_versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!is_versioned && !PyCapsule_IsValid(capsule, UNVERSIONED)) {
        return PyErr_Format(PyExc_TypeError, "__dlpack__ must give an unused capsule; got %R",
                            capsule);
    }
    void *managed = PyCapsule_GetPointer(capsule, is_versioned ? VERSIONED : UNVERSIONED);
    if (is_versioned && ((Versioned *)managed)->major != MAJOR_VERSION) {
        return PyErr_Format(PyExc_BufferError, "structbind reads DLPack %d; got version %u",
                            MAJOR_VERSION, (unsigned)((Versioned *)managed)->major);
    }
    Tensor *self = (Tensor *)type->tp_alloc(type, 0);
    if (self) {
        PyCapsule_SetName(capsule, is_versioned ? "used_" VERSIONED : "used_" UNVERSIONED);
        self->versioned = is_versioned ? managed : NULL;
        self->unversioned = is_versioned ? NULL : managed;
    }
    return (PyObject *)self;
}

/* A deleter may run Python code, which must not see an exception that is on its way. */
static void tensor_dealloc(Tensor *self) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    if (self->versioned && self->versioned->deleter) {
        self->versioned->deleter(self->versioned);
    } else if (self->unversioned && self->unversioned->deleter) {
        self->unversioned->deleter(self->unversioned);
    }
    PyErr_Restore(type, error, traceback);
    Py_TYPE(self)->tp_free(self);
}

/* The tensor's bytes. Python asks for them only once it has seen that they are in one piece. */
static int tensor_get_buffer(Tensor *self, Py_buffer *buffer, int flags) {
    const Description *tensor = description_of(self);
    Py_ssize_t size = tensor->bits / 8 * tensor->lanes;
    for (int i = 0; i < tensor->rank; i++) {
        size *= (Py_ssize_t)tensor->shape[i];
    }
    bool readonly = self->versioned && (self->versioned->flags & IS_READ_ONLY);
    char *start = tensor->data ? tensor->data + tensor->byte_offset : "";
    return PyBuffer_FillInfo(buffer, (PyObject *)self, start, tensor->data ? size : 0, readonly,
                             flags);
}

static PyObject *tuple_of(const int64_t *numbers, int count) {
    PyObject *tuple = numbers ? PyTuple_New(count) : PyTuple_New(0);
    for (int i = 0; tuple && numbers && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (number == NULL || PyTuple_SetItem(tuple, i, number) < 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

static PyObject *tensor_describe(Tensor *self, PyObject *Py_UNUSED(ignored)) {
    const Description *tensor = description_of(self);
    return Py_BuildValue("iiiiNN", tensor->device_type, tensor->code, tensor->bits, tensor->lanes,
                         tuple_of(tensor->shape, tensor->rank),
                         tuple_of(tensor->strides, tensor->rank));
}

static PyMethodDef tensor_methods[] = {
    {"describe", METHOD(tensor_describe), METH_NOARGS, NULL},
    {0},
};

PyTypeObject TensorType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Tensor",
    .tp_basicsize = sizeof(Tensor),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = tensor_new,
    .tp_dealloc = (destructor)tensor_dealloc,
    .tp_as_buffer = &(PyBufferProcs){(getbufferproc)tensor_get_buffer, NULL},
    .tp_methods = tensor_methods,
};

PyMethodDef dlpack_functions[] = {
    {"give_tensor", give_tensor, METH_VARARGS, NULL},
    {0},
};
