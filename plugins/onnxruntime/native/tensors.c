/* Arrays over numeric inputs and outputs. This runs for each tensor of each run, where
 * the same calls from Python took longer than all the rest of a small run. */
#include "entry.h"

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
} ort;

static PyObject *api, *ndarray;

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
    PyObject *table, *array_type;
    if (!(PyArg_ParseTuple(args, "OO", &table, &array_type) && BIND(KernelContext_GetInput) &&
          BIND(KernelContext_GetOutput) && BIND(GetTensorTypeAndShape) &&
          BIND(GetDimensionsCount) && BIND(GetDimensions) && BIND(ReleaseTensorTypeAndShapeInfo) &&
          BIND(GetTensorMutableData) && BIND(GetTensorSizeInBytes))) {
        return NULL;
    }
    api = Py_NewRef(table);
    ndarray = Py_NewRef(array_type);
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

static PyObject *shape_of(void *value) {
    void *info;
    size_t rank;
    int64_t sizes[MAX_RANK];
    if (failed(ort.GetTensorTypeAndShape(value, &info))) {
        return NULL;
    }
    int error = failed(ort.GetDimensionsCount(info, &rank)) ||
                failed(ort.GetDimensions(info, sizes, Py_MIN(rank, MAX_RANK)));
    ort.ReleaseTensorTypeAndShapeInfo(info);
    if (error) {
        return NULL;
    }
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

/* Both functions start with a context's address and an index, which the caller has checked. */
static int read_place(PyObject *const *args, void **context, size_t *index) {
    *context = PyLong_AsVoidPtr(args[0]);
    *index = (size_t)PyNumber_AsSsize_t(args[1], NULL);
    return !PyErr_Occurred();
}

static PyObject *input(PyObject *Py_UNUSED(module), PyObject *const *args,
                       Py_ssize_t Py_UNUSED(count)) {
    void *context, *value;
    size_t index;
    if (!read_place(args, &context, &index) ||
        failed(ort.KernelContext_GetInput(context, index, &value)) || missing(value)) {
        return NULL;
    }
    PyObject *shape = shape_of(value);
    PyObject *array = shape ? array_over(value, shape, args[2], PyBUF_READ) : NULL;
    Py_XDECREF(shape);
    return array;
}

static PyObject *output(PyObject *Py_UNUSED(module), PyObject *const *args,
                        Py_ssize_t Py_UNUSED(count)) {
    void *context, *value;
    size_t index;
    int64_t sizes[MAX_RANK];
    Py_ssize_t rank = read_shape(args[3], sizes);
    if (rank < 0) {
        Py_RETURN_NONE;
    }
    if (!read_place(args, &context, &index) ||
        failed(ort.KernelContext_GetOutput(context, index, sizes, (size_t)rank, &value)) ||
        missing(value)) {
        return NULL;
    }
    return array_over(value, args[3], args[2], PyBUF_WRITE);
}

PyMethodDef tensor_functions[] = {
    {"bind", bind, METH_VARARGS, NULL},
    {"input", (PyCFunction)(void (*)(void))input, METH_FASTCALL, NULL},
    {"output", (PyCFunction)(void (*)(void))output, METH_FASTCALL, NULL},
    {0},
};
