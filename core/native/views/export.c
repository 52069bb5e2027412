/* The buffer protocol. A consumer holds an Export, which pins the block and outlives its view's
 * close. It is an exporter itself, as pickle and numpy go back to it for the same memory. */
#include "views/views.h"

typedef struct {
    PyObject_VAR_HEAD
    View *view;
    Block *block;
    PyObject *format;
    Py_buffer whole;         /* What a consumer gets that can take everything. */
    Py_ssize_t dimensions[]; /* The shape, then the strides. */
} Export;

static int raise_refused(Export *self, const char *reason) {
    PyErr_Format(PyExc_BufferError, "%S %s", self->view->codec, reason);
    return -1;
}

static int export_lend(Export *self, Py_buffer *buffer, int flags) {
    bool takes_strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES;
    char order = (flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS ? 'F' : 'C';
    bool takes_gaps = takes_strides && (flags & ~PyBUF_FULL) == 0;
    buffer->obj = NULL;
    if ((flags & PyBUF_WRITABLE) && self->whole.readonly) {
        return raise_refused(self, "is in read-only memory");
    }
    if (!takes_gaps && !PyBuffer_IsContiguous(&self->whole, order)) {
        return raise_refused(self, "is not contiguous in the order that was asked for");
    }
    *buffer = self->whole;
    buffer->format = flags & PyBUF_FORMAT ? buffer->format : NULL;
    buffer->strides = takes_strides ? buffer->strides : NULL;
    if (!(flags & PyBUF_ND)) {
        buffer->shape = NULL;
        buffer->ndim = 1;
    }
    buffer->obj = Py_NewRef(self);
    return 0;
}

static int export_traverse(Export *self, visitproc visit, void *arg) {
    Py_VISIT(self->view);
    Py_VISIT(self->block);
    return 0;
}

static void export_dealloc(Export *self) {
    PyObject_GC_UnTrack(self);
    /* clang-format off */
    Py_TRASHCAN_BEGIN(self, export_dealloc)
    Py_DECREF(self->format);
    Py_DECREF(self->view);
    block_unpin(self->block);
    PyObject_GC_Del(self);
    Py_TRASHCAN_END
    /* clang-format on */
}

PyTypeObject ExportType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Export",
    .tp_basicsize = sizeof(Export),
    .tp_itemsize = 2 * sizeof(Py_ssize_t),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)export_traverse,
    .tp_dealloc = (destructor)export_dealloc,
    .tp_as_buffer = &(PyBufferProcs){(getbufferproc)export_lend, NULL},
};

/* Fills in a buffer of `count` items, each with the dimensions in the tuple `inner`. */
static int fill_buffer(View *view, Py_buffer *buffer, int flags, char *start, Py_ssize_t count,
                       Py_ssize_t stride, PyObject *description) {
    PyObject *format, *inner;
    Py_ssize_t itemsize;
    if (!PyArg_ParseTuple(description, "SnO!", &format, &itemsize, &PyTuple_Type, &inner)) {
        return -1;
    }
    Py_ssize_t rank = 1 + PyTuple_GET_SIZE(inner);
    Block *block = block_pin(view->block);
    Export *export = PyObject_GC_NewVar(Export, &ExportType, rank);
    if (export == NULL) {
        block_unpin(block);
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
    export->whole = (Py_buffer){
        .buf = start ? start : "",
        .len = count * size,
        .itemsize = itemsize,
        .readonly = block->readonly,
        .ndim = (int)rank,
        .format = PyBytes_AS_STRING(format),
        .shape = shape,
        .strides = strides,
    };
    export->view = (View *)Py_NewRef(view);
    export->block = block;
    export->format = Py_NewRef(format);
    PyObject_GC_Track(export);
    int status = export_lend(export, buffer, flags);
    /* numpy.ndarray(buffer=view) asks like this, releases at once, and holds only the view. */
    if (status == 0 && (flags & ~PyBUF_WRITABLE) == PyBUF_ANY_CONTIGUOUS && view->lent == NULL) {
        view->lent = block_pin(block);
    }
    Py_DECREF(export);
    return status;
}

/* A struct is exported as its bytes, and a span as its elements. */
static int export_get(View *view, Py_buffer *buffer, int flags) {
    Span *span = is_span(view) && ((Span *)view)->element->size > 0 ? (Span *)view : NULL;
    buffer->obj = NULL;
    PyObject *description =
        span ? call_python(PYTHON_EXPORT, span->element) : Py_BuildValue("yi()", "B", 1);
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

/* Never called. Having one tells numpy.frombuffer to hold on to the buffer, not just the view. */
static void export_release(PyObject *Py_UNUSED(view), Py_buffer *Py_UNUSED(buffer)) {
}

PyBufferProcs export_procs = {(getbufferproc)export_get, export_release};

/* The block behind an export, or behind a view that numpy holds in place of one. */
static PyObject *exported_block(PyObject *Py_UNUSED(module), PyObject *exporter) {
    if (!is_view(exporter)) {
        return Py_NewRef(((Export *)exporter)->block);
    }
    View *view = (View *)exporter;
    return Py_NewRef(view->lent ? view->lent : view->block);
}

PyMethodDef export_functions[] = {
    {"exported_block", exported_block, METH_O, NULL},
    {0},
};
