/* Arrays over numeric tensors, and copies of string tensors. This runs for each tensor of each run
 * and for each string, where the same calls from Python cost more than the rest of a small run. */
#include "entry.h"

#include <string.h>

#define MAX_RANK 64 /* numpy's. */

/* Filled in by name from Python's declaration of OrtApi, so no slot number is repeated here. */
static struct {
    OrtStatus *(*KernelContext_GetInput)(void *context, size_t index, void **value);
    OrtStatus *(*KernelContext_GetOutput)(void *context, size_t index, const int64_t *sizes,
                                          size_t rank, void **value);
    OrtStatus *(*GetTensorTypeAndShape)(void *value, void **info);
    OrtStatus *(*GetDimensionsCount)(void *info, size_t *rank);
    OrtStatus *(*GetDimensions)(void *info, int64_t *sizes, size_t rank);
    void (*ReleaseTensorTypeAndShapeInfo)(void *info);
    OrtStatus *(*GetTensorMutableData)(void *value, void **data);
    OrtStatus *(*GetTensorSizeInBytes)(void *value, size_t *size);
    OrtStatus *(*GetTensorElementTypeAndShapeDataReference)(void *value, int *type,
                                                            const int64_t **sizes, size_t *rank);
    OrtStatus *(*GetStringTensorDataLength)(void *value, size_t *size);
    OrtStatus *(*GetStringTensorContent)(void *value, char *text, size_t size, size_t *starts,
                                         size_t count);
    OrtStatus *(*GetResizedStringTensorElementBuffer)(void *value, size_t index, size_t size,
                                                      char **buffer);
} ort;

static PyObject *api;
PyObject *ndarray, *string_dtype;

static void *address_of(PyObject *table, const char *name) {
    PyObject *function = PyObject_GetAttrString(table, name);
    PyObject *address = function ? PyObject_GetAttrString(function, "address") : NULL;
    void *pointer = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    Py_XDECREF(function);
    return pointer;
}

#define BIND(name) (ort.name = address_of(table, #name))

static PyObject *bind(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *table, *array_type, *dtype;
    int lends_shapes;
    if (!(PyArg_ParseTuple(args, "OOOp", &table, &array_type, &dtype, &lends_shapes) &&
          (!lends_shapes || BIND(GetTensorElementTypeAndShapeDataReference)) &&
          BIND(KernelContext_GetInput) && BIND(KernelContext_GetOutput) &&
          BIND(GetTensorTypeAndShape) && BIND(GetDimensionsCount) && BIND(GetDimensions) &&
          BIND(ReleaseTensorTypeAndShapeInfo) && BIND(GetTensorMutableData) &&
          BIND(GetTensorSizeInBytes) && BIND(GetStringTensorDataLength) &&
          BIND(GetStringTensorContent) && BIND(GetResizedStringTensorElementBuffer))) {
        return NULL;
    }
    api = Py_NewRef(table);
    ndarray = Py_NewRef(array_type);
    string_dtype = Py_NewRef(dtype);
    Py_RETURN_NONE;
}

/* Whether there is a status, which is then raised. */
static int failed(OrtStatus *status) {
    if (status) {
        Py_XDECREF(PyObject_CallMethod(api, "raise_status", "N", PyLong_FromVoidPtr(status)));
    }
    return status != NULL;
}

static int missing(void *value) {
    if (value == NULL) {
        PyErr_SetString(PyExc_RuntimeError, "the runtime has no tensor in this place");
    }
    return value == NULL;
}

/* numpy checks that the shape and dtype fit the size that the runtime states. */
static PyObject *array_over(void *value, PyObject *shape, PyObject *dtype, int access) {
    void *data;
    size_t size;
    if (failed(ort.GetTensorMutableData(value, &data)) ||
        failed(ort.GetTensorSizeInBytes(value, &size))) {
        return NULL;
    }
    /* An empty tensor's data is NULL, which a memoryview refuses. */
    PyObject *memory =
        PyMemoryView_FromMemory(data ? data : "", data ? (Py_ssize_t)size : 0, access);
    PyObject *array =
        memory ? PyObject_CallFunctionObjArgs(ndarray, shape, dtype, memory, NULL) : NULL;
    Py_XDECREF(memory);
    return array;
}

static PyObject *tuple_of(const int64_t *sizes, size_t rank) {
    if (rank > MAX_RANK) {
        return PyErr_Format(PyExc_ValueError, "an array has at most %d dimensions; got %zu",
                            MAX_RANK, rank);
    }
    PyObject *shape = PyTuple_New((Py_ssize_t)rank);
    for (size_t i = 0; shape && i < rank; i++) {
        PyObject *size = PyLong_FromLongLong(sizes[i]);
        if (size == NULL || PyTuple_SetItem(shape, (Py_ssize_t)i, size) < 0) {
            Py_CLEAR(shape);
        }
    }
    return shape;
}

static PyObject *shape_of(void *value) {
    size_t rank;
    /* From onnxruntime 1.24 on, the sizes can be read where they are, with no allocation. */
    if (ort.GetTensorElementTypeAndShapeDataReference != NULL) {
        int type;
        const int64_t *lent;
        return failed(ort.GetTensorElementTypeAndShapeDataReference(value, &type, &lent, &rank))
                   ? NULL
                   : tuple_of(lent, rank);
    }
    void *info;
    int64_t sizes[MAX_RANK];
    if (failed(ort.GetTensorTypeAndShape(value, &info))) {
        return NULL;
    }
    int error = failed(ort.GetDimensionsCount(info, &rank)) ||
                failed(ort.GetDimensions(info, sizes, Py_MIN(rank, MAX_RANK)));
    ort.ReleaseTensorTypeAndShapeInfo(info);
    return error ? NULL : tuple_of(sizes, rank);
}

/* The rank of a tuple of valid sizes, or -1 for anything else, with no exception. */
static Py_ssize_t read_shape(PyObject *shape, int64_t *sizes) {
    Py_ssize_t rank = PyTuple_CheckExact(shape) ? PyTuple_Size(shape) : -1;
    if (rank > MAX_RANK) {
        return -1;
    }
    for (Py_ssize_t i = 0; i < rank; i++) {
        PyObject *size = PyTuple_GetItem(shape, i);
        int overflow;
        if (!PyLong_CheckExact(size) ||
            (sizes[i] = PyLong_AsLongLongAndOverflow(size, &overflow)) < 0) {
            return -1;
        }
    }
    return rank;
}

/* Fills `strings`, which has as many elements as the tensor, and gives whether that worked. */
static int decode_strings(void *value, PyObject **strings, size_t count) {
    size_t size;
    if (failed(ort.GetStringTensorDataLength(value, &size))) {
        return 0;
    }
    size_t *starts = PyMem_Malloc((count + 1) * sizeof(size_t) + size);
    if (starts == NULL) {
        PyErr_NoMemory();
        return 0;
    }
    char *text = (char *)(starts + count + 1);
    starts[count] = size;
    int good = !failed(ort.GetStringTensorContent(value, text, size, starts, count));
    for (size_t i = 0; good && i < count; i++) {
        Py_ssize_t length = (Py_ssize_t)(starts[i + 1] - starts[i]);
        PyObject *string = PyUnicode_DecodeUTF8(text + starts[i], length, "surrogateescape");
        good = string != NULL;
        if (good) {
            Py_XDECREF(strings[i]);
            strings[i] = string;
        }
    }
    PyMem_Free(starts);
    return good;
}

/* The buffer of an object array is its PyObject pointers, so numpy's headers are not needed. */
static int fill_with_strings(void *value, PyObject *array) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE) < 0) {
        return 0;
    }
    size_t count = (size_t)view.len / sizeof(PyObject *);
    int good = count == 0 || decode_strings(value, view.buf, count);
    PyBuffer_Release(&view);
    return good;
}

/* An empty string is written too, since a tensor that is used again still has its old text.
 * FillStringTensor would cut each string at its first NUL. */
static int write_string(void *value, size_t index, PyObject *string) {
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(string, &size);
    PyObject *escaped = NULL;
    if (text == NULL) {
        /* Bytes that are not UTF-8 were read as surrogates, and go back as they came. */
        PyErr_Clear();
        escaped = PyUnicode_AsEncodedString(string, "utf-8", "surrogateescape");
        if (escaped == NULL) {
            return 0;
        }
        text = PyBytes_AsString(escaped);
        size = PyBytes_Size(escaped);
    }
    char *buffer;
    int good =
        !failed(ort.GetResizedStringTensorElementBuffer(value, index, (size_t)size, &buffer));
    if (good) {
        memcpy(buffer, text, (size_t)size);
    }
    Py_XDECREF(escaped);
    return good;
}

static int refuse_element(PyObject *output, size_t index, PyObject *element) {
    PyObject *name = PyType_GetName(Py_TYPE(element));
    if (name != NULL) {
        PyErr_Format(PyExc_TypeError, "output %S holds str; element %zu is %U", output, index,
                     name);
        Py_DECREF(name);
    }
    return 0;
}

static int write_strings(void *value, PyObject *output, PyObject *array) {
    Py_buffer view;
    PyObject *copy = NULL;
    if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS) < 0) {
        PyErr_Clear();
        copy = PyObject_CallMethod(array, "copy", NULL);
        if (copy == NULL || PyObject_GetBuffer(copy, &view, PyBUF_C_CONTIGUOUS) < 0) {
            Py_XDECREF(copy);
            return 0;
        }
    }
    PyObject **strings = view.buf;
    int good = 1;
    for (size_t i = 0; good && i < (size_t)view.len / sizeof(PyObject *); i++) {
        PyObject *element = strings[i] ? strings[i] : Py_None;
        good = PyUnicode_Check(element) ? write_string(value, i, element)
                                        : refuse_element(output, i, element);
    }
    PyBuffer_Release(&view);
    Py_XDECREF(copy);
    return good;
}

int is_valid_shape(PyObject *shape) {
    int64_t sizes[MAX_RANK];
    return read_shape(shape, sizes) >= 0;
}

PyObject *tensor_input(PyObject *context, PyObject *index, PyObject *dtype) {
    void *value;
    if (failed(ort.KernelContext_GetInput(PyLong_AsVoidPtr(context), PyLong_AsSize_t(index),
                                          &value)) ||
        missing(value)) {
        return NULL;
    }
    PyObject *shape = shape_of(value), *array = NULL;
    if (shape != NULL && dtype != string_dtype) {
        array = array_over(value, shape, dtype, PyBUF_READ);
    } else if (shape != NULL) {
        array = PyObject_CallFunctionObjArgs(ndarray, shape, dtype, NULL);
        if (array != NULL && !fill_with_strings(value, array)) {
            Py_CLEAR(array);
        }
    }
    Py_XDECREF(shape);
    return array;
}

/* NULL with an exception on failure. */
static void *allocate(PyObject *context, PyObject *index, PyObject *shape) {
    void *value;
    int64_t sizes[MAX_RANK];
    size_t rank = (size_t)read_shape(shape, sizes);
    if (failed(ort.KernelContext_GetOutput(PyLong_AsVoidPtr(context), PyLong_AsSize_t(index), sizes,
                                           rank, &value)) ||
        missing(value)) {
        return NULL;
    }
    return value;
}

PyObject *tensor_output(PyObject *context, PyObject *index, PyObject *dtype, PyObject *shape) {
    void *value = allocate(context, index, shape);
    return value ? array_over(value, shape, dtype, PyBUF_WRITE) : NULL;
}

int tensor_store(PyObject *context, PyObject *index, PyObject *dtype, PyObject *shape,
                 PyObject *array) {
    if (dtype == string_dtype) {
        void *value = allocate(context, index, shape);
        return value != NULL && write_strings(value, index, array);
    }
    PyObject *view = tensor_output(context, index, dtype, shape);
    int good = view != NULL && PyObject_SetItem(view, Py_Ellipsis, array) == 0;
    Py_XDECREF(view);
    return good;
}

static PyObject *input(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *context, *index, *dtype;
    if (!PyArg_ParseTuple(args, "OOO", &context, &index, &dtype)) {
        return NULL;
    }
    return tensor_input(context, index, dtype);
}

static PyObject *store(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *context, *index, *dtype, *shape, *array;
    if (!PyArg_ParseTuple(args, "OOOOO", &context, &index, &dtype, &shape, &array) ||
        !tensor_store(context, index, dtype, shape, array)) {
        return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *read_strings(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *value, *array;
    if (!PyArg_ParseTuple(args, "OO", &value, &array) ||
        !fill_with_strings(PyLong_AsVoidPtr(value), array)) {
        return NULL;
    }
    Py_RETURN_NONE;
}

PyMethodDef tensor_functions[] = {
    {"bind", bind, METH_VARARGS, NULL},
    {"input", input, METH_VARARGS, NULL},
    {"store", store, METH_VARARGS, NULL},
    {"read_strings", read_strings, METH_VARARGS, NULL},
    {0},
};
