/* The buffer protocol. A consumer holds an Export, which pins the block and outlives its view's
 * close. It is an exporter itself, as pickle and numpy go back to it for the same memory. */
#include "base/spares.h"
#include "views/views.h"

typedef struct {
    PyObject_HEAD
    View *view;
    Block *block;
    PyObject *description; /* Holds the format; NULL for bytes. */
    Py_buffer whole;       /* What a consumer gets that can take everything. */
    Py_ssize_t flat[2];    /* The shape and the stride, if there is one dimension. */
} Export;

static Spares spare_exports;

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
    bool is_flat = self->whole.ndim == 1 && self->flat[1] == self->whole.itemsize;
    if (!takes_gaps && !is_flat && !PyBuffer_IsContiguous(&self->whole, order)) {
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

static void export_free(Export *self) {
    if (self->whole.shape != self->flat) {
        PyMem_Free(self->whole.shape);
    }
    Py_XDECREF(self->description);
    Py_DECREF(self->view);
    if (block_is_lent(self->block)) {
        lent_end_export(self->block);
    }
    block_unpin(self->block);
    spares_give(&spare_exports, self);
}

static void export_dealloc(Export *self) {
    PyObject_GC_UnTrack(self);
    if (!self->block->closed) {
        export_free(self);
        return;
    }
    /* This may release the block, which may hold another export, and so on. */
    /* clang-format off */
    Py_TRASHCAN_BEGIN(self, export_dealloc)
    export_free(self);
    Py_TRASHCAN_END
    /* clang-format on */
}

PyTypeObject ExportType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Export",
    .tp_basicsize = sizeof(Export),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)export_traverse,
    .tp_dealloc = (destructor)export_dealloc,
    .tp_as_buffer = &(PyBufferProcs){(getbufferproc)export_lend, NULL},
};

/* Fills in a buffer of `count` items. `description` is NULL for bytes, or else a tuple of an item's
 * format, the size of its innermost part, and its dimensions. */
static int fill_buffer(View *view, Py_buffer *buffer, int flags, char *start, Py_ssize_t count,
                       Py_ssize_t stride, PyObject *description) {
    char *format = description ? PyBytes_AS_STRING(PyTuple_GET_ITEM(description, 0)) : "B";
    Py_ssize_t itemsize = description ? PyLong_AsSsize_t(PyTuple_GET_ITEM(description, 1)) : 1;
    PyObject *inner = description ? PyTuple_GET_ITEM(description, 2) : NULL;
    Py_ssize_t rank = 1 + (inner ? PyTuple_GET_SIZE(inner) : 0);
    Py_ssize_t *shape = NULL;
    if (rank > 1 && (shape = PyMem_New(Py_ssize_t, 2 * rank)) == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    Block *block = block_pin(view->block);
    Export *export = spares_take(&spare_exports, &ExportType);
    if (export && block_is_lent(block) && (start = lent_export(block, start)) == NULL) {
        spares_give(&spare_exports, export);
        export = NULL;
    }
    if (export == NULL) {
        PyMem_Free(shape);
        block_unpin(block);
        return -1;
    }
    shape = shape ? shape : export->flat;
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
        .readonly = block->readonly != 0,
        .ndim = (int)rank,
        .format = format,
        .shape = shape,
        .strides = strides,
    };
    export->view = (View *)Py_NewRef(view);
    export->block = block;
    export->description = Py_XNewRef(description);
    PyObject_GC_Track(export);
    int status = export_lend(export, buffer, flags);
    /* numpy.ndarray(buffer=view) asks like this, releases at once, and holds only the view. */
    if (status == 0 && (flags & ~PyBUF_WRITABLE) == PyBUF_ANY_CONTIGUOUS && view->lent == NULL) {
        view->lent = block_pin(block);
        (void)(block_is_lent(block) && lent_export(block, start));
    }
    Py_DECREF(export);
    return status;
}

/* A struct is exported as its bytes, and a span as its elements. */
static int export_get(View *view, Py_buffer *buffer, int flags) {
    Span *span = is_span(view) && ((Span *)view)->element->size > 0 ? (Span *)view : NULL;
    buffer->obj = NULL;
    PyObject *description = NULL;
    if (span) {
        PyObject *known = span->element->export;
        description = known ? Py_NewRef(known) : call_python(PYTHON_EXPORT, span->element);
        if (description == NULL) {
            return -1;
        }
    }
    HOLD_VIEW(view);
    Extent extent;
    int status = -1;
    /* An array's own size may be more than that of its elements, as with a vector of three. */
    if (span && (span->stride != span->element->size || view->codec->kind != KIND_ARRAY)) {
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
    Py_XDECREF(description);
    return status;
}

/* Never called, since a buffer's `obj` is the Export. But if the slot is empty, numpy.frombuffer
 * releases the buffer at once and holds only the view, so we could not tell when its array is gone.
 */
static void export_release(PyObject *Py_UNUSED(view), Py_buffer *Py_UNUSED(buffer)) {
}

PyBufferProcs export_procs = {(getbufferproc)export_get, export_release};

/* The block behind an export, or behind a view that numpy holds in place of one, pinned; or NULL.
 */
Block *exported_block(PyObject *exporter) {
    if (!is_view(exporter)) {
        return Py_IS_TYPE(exporter, &ExportType) ? block_pin(((Export *)exporter)->block) : NULL;
    }
    View *view = (View *)exporter;
    HOLD_VIEW(view);
    return block_pin(view->lent ? view->lent : view->block);
}
