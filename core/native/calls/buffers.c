/* Other libraries' buffers as arguments: numpy arrays, memoryviews, array.array and so on.
 *
 * Python decides whether a buffer holds what a pointer points to. The answer depends only on the
 * buffer's type and on its dtype or format, so a parameter remembers the last few that passed. */
#include "calls/calls.h"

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
    static PyObject *dtype;
    PyObject *contents = NULL;
    Py_buffer buffer;
    if (is_numpy) {
        dtype = dtype ? dtype : PyUnicode_InternFromString("dtype");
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
    for (int i = 0; parameter->buffers && same == 0 && i < REMEMBERED_BUFFERS; i++) {
        if (parameter->buffers[i].type != (PyObject *)Py_TYPE(value)) {
            continue;
        }
        PyObject *known = Py_NewRef(parameter->buffers[i].contents);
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
    if (parameter->buffers == NULL) {
        parameter->buffers = PyMem_Calloc(REMEMBERED_BUFFERS, sizeof(KnownBuffer));
    }
    KnownBuffer *known = parameter->buffers;
    if (contents == NULL || known == NULL) {
        Py_XDECREF(contents);
        return;
    }
    KnownBuffer oldest = known[REMEMBERED_BUFFERS - 1];
    memmove(known + 1, known, (REMEMBERED_BUFFERS - 1) * sizeof(KnownBuffer));
    known[0] = (KnownBuffer){Py_NewRef(Py_TYPE(value)), contents};
    Py_XDECREF(oldest.type);
    Py_XDECREF(oldest.contents);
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
