/* Other libraries' buffers as arguments: numpy arrays, memoryviews, array.array and so on.
 *
 * Python decides whether a buffer holds what a pointer points to. The answer depends only on the
 * buffer's type and on its dtype or format, so a parameter remembers the last few that passed.
 * Without the GIL it remembers the first few, since threads read them with no lock. */
#include "calls/calls.h"

/* The start of a numpy array, as numpy 1 and 2 promise it to compiled extensions. */
typedef struct {
    PyObject_HEAD
    char *data;
    int rank;
    Py_ssize_t *shape, *strides;
    PyObject *base, *dtype;
    int flags;
} NumpyArray;

enum { NUMPY_C_CONTIGUOUS = 1, NUMPY_WRITEABLE = 0x400, NUMPY_WARN_ON_WRITE = INT_MIN };

static Py_ssize_t items_of(const NumpyArray *array) {
    Py_ssize_t count = 1;
    for (int i = 0; i < array->rank; i++) {
        count *= array->shape[i];
    }
    return count;
}

/* Asking numpy for a buffer costs more than the rest of a call. So once an array has passed, and
 * its fields agree with its buffer, the next of that dtype is read directly. */
static void remember_array(Parameter *parameter, PyObject *value, const Hold *hold) {
    NumpyArray *array = (NumpyArray *)value;
    if (strcmp(Py_TYPE(value)->tp_name, "numpy.ndarray") != 0 ||
        PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_HEAPTYPE) || array->data != hold->start ||
        hold->size == 0 || !parameter->codec->element->has_no_counts ||
        (WITHOUT_GIL && parameter->array_type)) {
        return;
    }
    LOCK_OBJECT(parameter);
    if (WITHOUT_GIL && parameter->array_type) {
        return;
    }
    parameter->array_itemsize = hold->size / items_of(array);
    Py_XSETREF(parameter->array_dtype, Py_NewRef(array->dtype));
    parameter->array_type = Py_TYPE(value);
}

static Block *wrap_array(Parameter *parameter, NumpyArray *array) {
    if (array->dtype != parameter->array_dtype || !(array->flags & NUMPY_C_CONTIGUOUS)) {
        return NULL;
    }
    bool writable = (array->flags & (NUMPY_WRITEABLE | NUMPY_WARN_ON_WRITE)) == NUMPY_WRITEABLE;
    Py_ssize_t size = items_of(array) * parameter->array_itemsize;
    return block_over_buffer((PyObject *)array, array->data, size, !writable);
}

bool lend_buffer(Parameter *parameter, PyObject *value, char *frame, Loans *loans) {
    Block *block;
    bool is_root = true;
    if (Py_TYPE(value) == parameter->array_type) {
        block = wrap_array(parameter, (NumpyArray *)value);
        PyObject *base = ((NumpyArray *)value)->base;
        is_root = base == NULL || (Py_IS_TYPE(base, Py_TYPE(value)) && !((NumpyArray *)base)->base);
    } else if (PyByteArray_CheckExact(value) && parameter->takes_bytearray) {
        block = block_wrap(value);
    } else {
        return false;
    }
    if (block == NULL) {
        PyErr_Clear();
        return false;
    }
    if (block->size < parameter->least_bytes ||
        ((uintptr_t)block->data & parameter->misalignment) ||
        (block->readonly && parameter->written)) {
        Py_DECREF(block);
        return false;
    }
    block->is_root = is_root;
    block->pins++;
    memcpy(place_of(parameter, frame), &block->data, sizeof(char *));
    loans_add(loans, (Hold){block->data, block->size, block, NULL},
              parameter->target_holds_pointers);
    return true;
}

static bool is_numpy_array(PyTypeObject *type) {
    for (; type; type = type->tp_base) {
        if (strcmp(type->tp_name, "numpy.ndarray") == 0) {
            return true;
        }
    }
    return false;
}

/* A new reference to the dtype or the format, or NULL with no exception if there is none. */
static PyObject *contents_of(PyObject *value, bool is_numpy) {
    static ATOMIC(PyObject *) dtype;
    PyObject *contents = NULL;
    Py_buffer buffer;
    if (is_numpy) {
        if (dtype == NULL) {
            dtype = PyUnicode_InternFromString("dtype");
        }
        contents = dtype ? PyObject_GetAttr(value, dtype) : NULL;
    } else if (PyObject_GetBuffer(value, &buffer, PyBUF_FULL_RO) == 0) {
        contents = PyBytes_FromString(buffer.format ? buffer.format : "B");
        PyBuffer_Release(&buffer);
    }
    if (contents == NULL) {
        PyErr_Clear();
    }
    return contents;
}

static bool is_known(Parameter *parameter, PyObject *value) {
    PyObject *contents = NULL;
    int same = 0;
    KnownBuffer *buffers = parameter->buffers;
    for (int i = 0; buffers && same == 0 && i < REMEMBERED_BUFFERS; i++) {
        if (buffers[i].type != (PyObject *)Py_TYPE(value)) {
            continue;
        }
        PyObject *known = Py_NewRef(buffers[i].contents);
        contents = contents ? contents : contents_of(value, !PyBytes_CheckExact(known));
        same = contents ? PyObject_RichCompareBool(contents, known, Py_EQ) : -1;
        Py_DECREF(known);
    }
    Py_XDECREF(contents);
    if (same < 0) {
        PyErr_Clear();
    }
    return same > 0;
}

static void remember(Parameter *parameter, PyObject *value) {
    PyObject *contents = contents_of(value, is_numpy_array(Py_TYPE(value)));
    LOCK_OBJECT(parameter);
    KnownBuffer *known = parameter->buffers ? parameter->buffers
                                            : PyMem_Calloc(REMEMBERED_BUFFERS, sizeof(KnownBuffer));
    parameter->buffers = known;
    int at = 0;
    while (known && at < REMEMBERED_BUFFERS && known[at].type) {
        at++;
    }
    if (contents == NULL || known == NULL || (WITHOUT_GIL && at == REMEMBERED_BUFFERS)) {
        Py_XDECREF(contents);
        return;
    }
    PyObject *oldest[] = {NULL, NULL};
    if (at == REMEMBERED_BUFFERS) {
        oldest[0] = known->type;
        oldest[1] = known->contents;
        memmove(known, known + 1, (size_t)--at * sizeof(KnownBuffer));
    }
    known[at].contents = contents;
    known[at].type = Py_NewRef(Py_TYPE(value));
    Py_XDECREF(oldest[0]);
    Py_XDECREF(oldest[1]);
}

/* False for a buffer with gaps or a misaligned one, which the full check then explains. */
static bool hold_known(Parameter *parameter, PyObject *value, Hold *hold) {
    Block *block = block_wrap(value);
    if (block == NULL) {
        PyErr_Clear();
        return false;
    }
    Py_ssize_t step = parameter->codec->element->size;
    bool whole = step == 1 || (step > 0 && block->size % step == 0);
    bool suits = whole && ((uintptr_t)block->data & parameter->misalignment) == 0;
    if (suits) {
        *hold = (Hold){block->data, block->size, block_pin(block), NULL};
    }
    Py_DECREF(block);
    return suits;
}

int hold_buffer(Parameter *parameter, PyObject *value, Hold *hold) {
    /* hold_address takes these two by itself. */
    bool is_bytes = PyBytes_Check(value) || PyByteArray_Check(value);
    bool known = !is_bytes && is_known(parameter, value);
    if (known && hold_known(parameter, value, hold)) {
        remember_array(parameter, value, hold);
        return 0;
    }
    if (hold_address(parameter->codec, value, parameter->label, hold) < 0) {
        return -1;
    }
    /* A ctypes pointer has a buffer too, but stands for the memory that it points to. */
    bool stands_for_its_buffer = hold->block && hold->block->storage == WRAPPED;
    if (!is_bytes && !known && stands_for_its_buffer) {
        remember(parameter, value);
    }
    return 0;
}
