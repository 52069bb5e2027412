/* The buffer protocol. An export pins the block, so it stays valid after its view is closed. */
#include "native.h"

typedef struct {
    Block *block;
    PyObject *format;
    Py_ssize_t dimensions[]; /* The shape, then the strides. */
} Export;

static int raise_refused(View *view, const char *reason) {
    PyErr_Format(PyExc_BufferError, "%S %s", view->codec, reason);
    return -1;
}

/* Fills in a buffer of `count` items, each with the dimensions in the tuple `inner`. */
static int fill_buffer(View *view, Py_buffer *buffer, int flags, char *start, Py_ssize_t count,
                       Py_ssize_t stride, PyObject *description) {
    PyObject *format, *inner;
    Py_ssize_t itemsize;
    if (!PyArg_ParseTuple(description, "SnO!", &format, &itemsize, &PyTuple_Type, &inner)) {
        return -1;
    }
    if ((flags & PyBUF_WRITABLE) && view->block->readonly) {
        return raise_refused(view, "is in read-only memory");
    }
    Py_ssize_t rank = 1 + PyTuple_GET_SIZE(inner);
    Export *export = PyMem_Malloc(sizeof(Export) + 2 * (size_t)rank * sizeof(Py_ssize_t));
    if (export == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    Py_ssize_t *shape = export->dimensions;
    Py_ssize_t *strides = shape + rank;
    Py_ssize_t size = itemsize;
    for (Py_ssize_t i = rank - 1; i > 0; i--) {
        shape[i] = PyLong_AsSsize_t(PyTuple_GET_ITEM(inner, i - 1));
        strides[i] = size;
        size *= shape[i];
    }
    shape[0] = count;
    strides[0] = count > 1 ? stride : size;
    *buffer = (Py_buffer){
        .buf = start ? start : "",
        .len = count * size,
        .itemsize = itemsize,
        .readonly = view->block->readonly,
        .ndim = (int)rank,
        .format = flags & PyBUF_FORMAT ? PyBytes_AS_STRING(format) : NULL,
        .shape = shape,
        .strides = strides,
        .internal = export,
    };
    bool takes_strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES;
    char order = (flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS ? 'F' : 'C';
    bool takes_gaps = takes_strides && (flags & ~PyBUF_FULL) == 0;
    if (!takes_gaps && !PyBuffer_IsContiguous(buffer, order)) {
        PyMem_Free(export);
        return raise_refused(view, "is not contiguous in the order that was asked for");
    }
    buffer->strides = takes_strides ? strides : NULL;
    if (!(flags & PyBUF_ND)) {
        buffer->shape = NULL;
        buffer->ndim = 1;
    }
    export->block = block_pin(view->block);
    export->format = Py_NewRef(format);
    buffer->obj = Py_NewRef(view);
    return 0;
}

/* A struct is exported as its bytes, and a span as its elements. */
static int export_get(View *view, Py_buffer *buffer, int flags) {
    Span *span = is_span(view) && ((Span *)view)->element->size > 0 ? (Span *)view : NULL;
    buffer->obj = NULL;
    PyObject *description = span ? PyObject_CallMethod((PyObject *)span->element, "export", NULL)
                                 : Py_BuildValue("yi()", "B", 1);
    if (description == NULL) {
        return -1;
    }
    Extent extent;
    int status = -1;
    if (span && span->stride != span->element->size) {
        Py_ssize_t count = span_length(span);
        if (count >= 0) {
            status = fill_buffer(view, buffer, flags, span_start(span), count, span->stride,
                                 description);
        }
    } else if (view_known_extent(view, &extent) == 0) {
        Py_ssize_t stride = span ? span->stride : 1;
        status = fill_buffer(view, buffer, flags, extent.start, extent.size / stride, stride,
                             description);
    }
    Py_DECREF(description);
    return status;
}

static void export_release(PyObject *Py_UNUSED(view), Py_buffer *buffer) {
    Export *export = buffer->internal;
    Py_DECREF(export->format);
    block_unpin(export->block);
    PyMem_Free(export);
}

PyBufferProcs export_procs = {(getbufferproc)export_get, export_release};

/* The keeps of the block behind a memoryview of one of our views, which may since be closed. */
static PyObject *exported_keeps(PyObject *Py_UNUSED(module), PyObject *memory) {
    Block *block = block_pin(((Export *)PyMemoryView_GET_BUFFER(memory)->internal)->block);
    PyObject *keeps = Py_XNewRef(keeps_of(block, true));
    block_unpin(block);
    return keeps;
}

PyMethodDef export_functions[] = {
    {"exported_keeps", exported_keeps, METH_O, NULL},
    {0},
};
