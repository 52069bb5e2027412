/* Arrays over numeric tensors, and copies of string tensors. This runs for each tensor of each run
 * and for each string, where the same calls from Python cost more than the rest of a small run. */
#include "entry.h"

#include <string.h>

#define MAX_RANK 64 /* numpy's. */

/* Filled in by name from Python's declaration of OrtApi, so no slot number is repeated here. */
static struct {
    const char *(*GetErrorMessage)(OrtStatus *status);
    void (*ReleaseStatus)(OrtStatus *status);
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

static PyObject *error_type, *shape_name;
PyObject *ndarray, *new_blank, *string_dtype;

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
    PyObject *table;
    int lends_shapes;
    if (!(PyArg_ParseTuple(args, "OOOOOp", &table, &error_type, &ndarray, &new_blank, &string_dtype,
                           &lends_shapes) &&
          INTERN(shape) && BIND(GetErrorMessage) && BIND(ReleaseStatus) &&
          (!lends_shapes || BIND(GetTensorElementTypeAndShapeDataReference)) &&
          BIND(KernelContext_GetInput) && BIND(KernelContext_GetOutput) &&
          BIND(GetTensorTypeAndShape) && BIND(GetDimensionsCount) && BIND(GetDimensions) &&
          BIND(ReleaseTensorTypeAndShapeInfo) && BIND(GetTensorMutableData) &&
          BIND(GetTensorSizeInBytes) && BIND(GetStringTensorDataLength) &&
          BIND(GetStringTensorContent) && BIND(GetResizedStringTensorElementBuffer))) {
        return NULL;
    }
    Py_INCREF(args); /* They are kept for good. */
    Py_RETURN_NONE;
}

/* Whether there is a status, which is then raised. */
static int failed(OrtStatus *status) {
    if (status) {
        PyErr_Format(error_type, "%s", ort.GetErrorMessage(status));
        ort.ReleaseStatus(status);
    }
    return status != NULL;
}

static void *present(OrtStatus *status, void *value) {
    if (failed(status)) {
        return NULL;
    }
    return value ? value : PyErr_Format(PyExc_RuntimeError, "the runtime has no tensor here");
}

/* numpy checks that the shape and dtype fit the size that the runtime states. */
static PyObject *array_over(void *value, PyObject *shape, PyObject *dtype, Access access) {
    void *data;
    size_t size;
    if (failed(ort.GetTensorMutableData(value, &data)) ||
        failed(ort.GetTensorSizeInBytes(value, &size))) {
        return NULL;
    }
    if (access == CLEAR && data) {
        memset(data, 0, size);
    }
    /* An empty tensor's data is NULL, which a memoryview refuses. */
    PyObject *memory = PyMemoryView_FromMemory(data ? data : "", data ? (Py_ssize_t)size : 0,
                                               access == READ ? PyBUF_READ : PyBUF_WRITE);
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

PyObject *tensor_array(void *value, PyObject *dtype, Access access) {
    PyObject *shape = value ? shape_of(value) : NULL, *array = NULL;
    if (shape != NULL && dtype != string_dtype) {
        array = array_over(value, shape, dtype, access);
    } else if (shape != NULL) {
        array = PyObject_CallFunctionObjArgs(ndarray, shape, dtype, NULL);
        if (array != NULL && !fill_with_strings(value, array)) {
            Py_CLEAR(array);
        }
    }
    Py_XDECREF(shape);
    return array;
}

void *tensor_input(PyObject *context, PyObject *index) {
    void *value = NULL;
    OrtStatus *status =
        ort.KernelContext_GetInput(PyLong_AsVoidPtr(context), PyLong_AsSize_t(index), &value);
    return present(status, value);
}

void *tensor_output(PyObject *context, PyObject *index, PyObject *shape) {
    void *value = NULL;
    int64_t sizes[MAX_RANK];
    size_t rank = (size_t)read_shape(shape, sizes);
    OrtStatus *status = ort.KernelContext_GetOutput(PyLong_AsVoidPtr(context),
                                                    PyLong_AsSize_t(index), sizes, rank, &value);
    return present(status, value);
}

int tensor_store(PyObject *context, PyObject *index, PyObject *dtype, PyObject *array) {
    PyObject *shape = PyObject_GetAttr(array, shape_name), *view = NULL;
    void *value = shape ? tensor_output(context, index, shape) : NULL;
    int good =
        value && (dtype == string_dtype ? write_strings(value, index, array)
                                        : (view = array_over(value, shape, dtype, WRITE)) &&
                                              PyObject_SetItem(view, Py_Ellipsis, array) == 0);
    Py_XDECREF(view);
    Py_XDECREF(shape);
    return good;
}

static PyObject *view(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *value, *dtype;
    int has_arguments = PyArg_ParseTuple(args, "OO", &value, &dtype);
    return has_arguments ? tensor_array(PyLong_AsVoidPtr(value), dtype, READ) : NULL;
}

PyMethodDef tensor_functions[] = {
    {"bind", bind, METH_VARARGS, NULL},
    {"view", view, METH_VARARGS, NULL},
    {0},
};
