/* Spans: the indexing and slicing that pointers, arrays and columns share. */
#include "views/access.h"
#include "views/making.h"

/* A span of the codec's elements, which the caller has resolved. `count` may be UNKNOWN. */
Span *span_new(PyTypeObject *type, Codec *codec, Block *block, char *data, Py_ssize_t count) {
    Py_INCREF(block);
    return (Span *)lent_note((View *)span_make(type, codec, block, data, count, false));
}

Span *span_allocate(PyTypeObject *type, Codec *codec, Py_ssize_t count, Py_ssize_t alignment) {
    Codec *element = codec->element;
    Py_ssize_t size;
    if (element->kind == KIND_OPAQUE) {
        return (Span *)PyErr_Format(LayoutError, "%S is opaque, so it has no size to allocate",
                                    element);
    }
    if (count < 0) {
        return (Span *)PyErr_Format(PyExc_ValueError, "%S takes a count of 0 or more; got %zd",
                                    codec, count);
    }
    if (__builtin_mul_overflow(count, element->size, &size)) {
        return (Span *)PyErr_Format(PyExc_OverflowError,
                                    "%zd elements of %zd bytes are more than "
                                    "an address space holds",
                                    count, element->size);
    }
    /* C may read one element even if the count is 0, so there is always room for one. */
    Py_ssize_t room = Py_MAX(size, element->size);
    if (codec->kind == KIND_ARRAY && count == codec->length) {
        room = size = codec->size;
    }
    Block *block = block_allocate(size, room, Py_MAX(alignment, element->alignment));
    if (block == NULL) {
        return NULL;
    }
    block_note_pointers(block, element->holds_pointers, element->packed_pointers);
    if (!element->is_number && value_initialise(element, block, block->data, count) < 0) {
        Py_DECREF(block);
        return NULL;
    }
    return span_make(type, codec, block, block->data, count, true);
}

Span *span_from_values(PyTypeObject *type, Codec *codec, PyObject *values, Py_ssize_t alignment) {
    Py_ssize_t most = codec->kind == KIND_ARRAY ? codec->length : UNKNOWN;
    PyObject *snapshot = value_snapshot(codec->element, values, most, (PyObject *)codec);
    if (snapshot == NULL) {
        return NULL;
    }
    Span *span = span_allocate(type, codec, snapshot_count(snapshot), alignment);
    if (span) {
        Block *block = block_pin(span->view.block);
        if (value_store_all(codec->element, block, snapshot, (PyObject *)codec) < 0) {
            Py_CLEAR(span);
        }
        block_unpin(block);
    }
    Py_DECREF(snapshot);
    return span;
}

static int raise_no_length(Span *self, PyObject *error) {
    if (self->view.data == NULL) {
        PyErr_Format(NullPointerError, "%S is NULL", self->view.codec);
    } else if (self->element->kind == KIND_OPAQUE) {
        PyErr_Format(PyExc_TypeError, "%S is a handle, with nothing to read", self->view.codec);
    } else {
        PyErr_Format(error, "%S came from C and has no known length; state it with sized(n)",
                     self->view.codec);
    }
    return -1;
}

/* The window's length, or -1 with an exception if it is closed or has none. */
Py_ssize_t span_length(Span *self) {
    if (view_check_open(&self->view) < 0) {
        return -1;
    }
    return self->limit == UNKNOWN ? raise_no_length(self, PyExc_TypeError)
                                  : self->limit - self->position;
}

/* Checks a length that is stated for a pointer from C. If that pointer aims into a block whose size
 * we know, the elements must fit in the block. */
int span_check_room(Span *self, Py_ssize_t count, PyObject *error) {
    Py_ssize_t rest = block_rest(self->view.block, self->view.data);
    uintptr_t room = rest == UNKNOWN ? Py_MIN(UINTPTR_MAX - (uintptr_t)self->view.data,
                                              (uintptr_t)PY_SSIZE_T_MAX)
                                     : (uintptr_t)rest;
    if (self->stride > 0 && (uintptr_t)count > room / (uintptr_t)self->stride) {
        PyErr_Format(error, "%S points into memory with room for %zu elements; got %zd",
                     self->view.codec, (size_t)(room / (uintptr_t)self->stride), count);
        return -1;
    }
    return 0;
}

static char *locate_slowly(Span *self, Py_ssize_t index) {
    if (view_check_open(&self->view) < 0) {
        return NULL;
    }
    if (self->limit == UNKNOWN || self->view.data == NULL) {
        if (index == 0 && self->view.data && self->element->is_object) {
            return self->view.data;
        }
        if (index != 0 || self->view.data == NULL || self->element->kind == KIND_OPAQUE) {
            raise_no_length(self, PyExc_IndexError);
            return NULL;
        }
        bool ours = self->view.block->size != UNKNOWN;
        int status = ours ? span_check_room(self, 1, PyExc_IndexError)
                          : check_mapped(self->view.data, (PyObject *)self->view.codec);
        return status < 0 ? NULL : self->view.data;
    }
    Py_ssize_t length = self->limit - self->position;
    if (index < 0 && index >= -length) {
        return self->view.data + (self->limit + index) * self->stride;
    }
    PyErr_Format(PyExc_IndexError, "index %zd is outside %S of length %zd", index, self->view.codec,
                 length);
    return NULL;
}

static ALWAYS_INLINE char *locate(Span *self, Py_ssize_t index) {
    if (index >= 0 && index < self->limit - self->position && !self->view.block->closed) {
        return self->view.data + (self->position + index) * self->stride;
    }
    /* p[0] on a pointer from C, whose page is known to be there. */
    if (index == 0 && self->limit == UNKNOWN && self->view.block->size == UNKNOWN &&
        !self->view.block->closed && self->element->kind != KIND_OPAQUE &&
        was_mapped(self->view.data)) {
        return self->view.data;
    }
    return locate_slowly(self, index);
}

static ALWAYS_INLINE char *locate_key(Span *self, PyObject *key) {
    Py_ssize_t index;
    if (!as_small_int(key, &index)) {
        if (!PyIndex_Check(key)) {
            raise_wrong_type((PyObject *)self->view.codec, "an int or a slice as its index", key);
            return NULL;
        }
        index = PyNumber_AsSsize_t(key, PyExc_IndexError);
        if (index == -1 && PyErr_Occurred()) {
            return NULL;
        }
    }
    return locate(self, index);
}

static PyObject *span_item(Span *self, Py_ssize_t index) {
    HOLD_VIEW(self);
    char *data = locate(self, index);
    return data ? read_element(self->element, self->view.block, data) : NULL;
}

/* Another span over the same block, `skip` elements into the window. */
static Span *span_part(Span *self, Py_ssize_t skip, Py_ssize_t count, Py_ssize_t step) {
    Py_ssize_t stride = count > 1 ? self->stride * step : self->stride;
    char *start = skip ? span_start(self) + skip * self->stride : span_start(self);
    PyTypeObject *type = Py_TYPE(self);
    Codec *codec = self->view.codec;
    Block *block = block_pin(self->view.block);
    /* A slice of an array has another length than the array's type says, and a slice with a step
     * cannot be passed to C. Both become arrays of no fixed length. */
    PyObject *other = NULL;
    if (step != 1 || codec->kind == KIND_ARRAY) {
        other = call_python(PYTHON_ARRAY, self->element, Py_None);
        codec = (Codec *)other;
        type = codec ? codec->type : NULL;
    }
    Span *part = codec ? span_new(type, codec, block, start, count) : NULL;
    if (part) {
        part->stride = stride;
    }
    Py_XDECREF(other);
    block_unpin(block);
    return part;
}

static Span *span_slice(Span *self, PyObject *slice) {
    Py_ssize_t start, stop, step, length;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0 || (length = span_length(self)) < 0) {
        return NULL;
    }
    Py_ssize_t count = PySlice_AdjustIndices(length, &start, &stop, step);
    /* An empty slice that is reversed or has gaps could start outside the block, so it starts at
     * the window instead. */
    bool adrift = count == 0 && (step < 0 || self->stride != self->element->size);
    return span_part(self, adrift ? 0 : start, count, step);
}

static PyObject *span_subscript(Span *self, PyObject *key) {
    HOLD_VIEW(self);
    if (PySlice_Check(key)) {
        return (PyObject *)span_slice(self, key);
    }
    char *data = locate_key(self, key);
    return data ? read_element(self->element, self->view.block, data) : NULL;
}

static int assign_all(Span *part, PyObject *values, PyObject *label) {
    Block *block = block_pin(part->view.block);
    Py_ssize_t size = part->element->size;
    Py_ssize_t count = part->limit;
    Block *staged = value_stage(part->element, values, count, label);
    int status = staged ? 0 : -1;
    if (staged && part->stride == size) {
        status = keeps_copy(block, part->view.data, staged, staged->data, count * size);
    } else {
        for (Py_ssize_t i = 0; status == 0 && i < count; i++) {
            status = keeps_copy(block, part->view.data + i * part->stride, staged,
                                staged->data + i * size, size);
        }
    }
    Py_XDECREF(staged);
    block_unpin(block);
    return status;
}

static int span_assign(Span *self, PyObject *key, PyObject *value) {
    HOLD_VIEW(self);
    PyObject *label = (PyObject *)self->view.codec;
    if (value == NULL) {
        PyErr_Format(PyExc_TypeError, "elements of %S cannot be deleted", label);
        return -1;
    }
    if (!PySlice_Check(key)) {
        char *data = locate_key(self, key);
        return data ? write_value(self->element, self->view.block, data, value, label) : -1;
    }
    Span *part = span_slice(self, key);
    if (part == NULL) {
        return -1;
    }
    int status =
        part->view.block->readonly ? raise_readonly(label) : assign_all(part, value, label);
    Py_DECREF(part);
    return status;
}

static PyObject *span_sized(Span *self, PyObject *argument) {
    HOLD_VIEW(self);
    Py_ssize_t count = PyNumber_AsSsize_t(argument, PyExc_OverflowError);
    if ((count == -1 && PyErr_Occurred()) || view_check_open(&self->view) < 0) {
        return NULL;
    }
    if (count < 0) {
        return PyErr_Format(PyExc_ValueError, "sized takes a count of 0 or more; got %zd", count);
    }
    if ((self->view.data == NULL && count > 0) || self->element->kind == KIND_OPAQUE) {
        raise_no_length(self, PyExc_TypeError);
        return NULL;
    }
    if (self->limit != UNKNOWN && count > self->limit - self->position) {
        return PyErr_Format(PyExc_ValueError, "%S is known to hold %zd elements; got %zd",
                            self->view.codec, self->limit - self->position, count);
    }
    if (self->limit == UNKNOWN && span_check_room(self, count, PyExc_ValueError) < 0) {
        return NULL;
    }
    return (PyObject *)span_part(self, 0, count, 1);
}

static PyObject *span_read_text(Span *self, PyObject *Py_UNUSED(ignored)) {
    HOLD_VIEW(self);
    Extent extent;
    if (!codec_is_byte(self->element)) {
        return PyErr_Format(PyExc_TypeError, "read_text needs elements of one byte; got %S",
                            self->view.codec);
    }
    if (view_extent(&self->view, &extent) < 0) {
        return NULL;
    }
    if (extent.start == NULL) {
        raise_no_length(self, PyExc_TypeError);
        return NULL;
    }
    Py_ssize_t limit =
        extent.size == UNKNOWN ? block_rest(self->view.block, extent.start) : extent.size;
    if (limit == UNKNOWN && check_mapped(extent.start, (PyObject *)self->view.codec) < 0) {
        return NULL;
    }
    Block *block = block_pin(self->view.block);
    PyObject *text = decode_text(extent.start, limit);
    block_unpin(block);
    return text;
}

static PyMethodDef span_methods[] = {
    {"__class_getitem__", codec_class_getitem, METH_O | METH_CLASS, NULL},
    {"sized", METHOD(span_sized), METH_O,
     "sized($self, count, /)\n--\n\n"
     "A view of the first `count` elements, which keeps the memory alive.\n\n"
     "For memory from C this states the length, and is taken on trust."},
    {"read_text", METHOD(span_read_text), METH_NOARGS,
     "read_text($self, /)\n--\n\n"
     "A copy of the UTF-8 text up to the first NUL or the end of the window."},
    {0},
};

static Py_ssize_t span_len(Span *self) {
    LOCK_OBJECT(self);
    return span_length(self);
}

static PySequenceMethods span_as_sequence = {
    .sq_length = (lenfunc)span_len,
    .sq_item = (ssizeargfunc)span_item,
};

static PyMappingMethods span_as_mapping = {
    .mp_length = (lenfunc)span_len,
    .mp_subscript = (binaryfunc)span_subscript,
    .mp_ass_subscript = (objobjargproc)span_assign,
};

PyTypeObject SpanType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Span",
    .tp_base = &ViewType,
    .tp_basicsize = sizeof(Span),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_as_sequence = &span_as_sequence,
    .tp_as_mapping = &span_as_mapping,
    .tp_iter = span_iterate,
    .tp_setattro = view_set_other,
    .tp_methods = span_methods,
};

/* The bytes from a view's element 0 to its capacity, or UNKNOWN. */
static Py_ssize_t whole_size(View *view) {
    Span *span = (Span *)view;
    if (!is_span(view)) {
        return view->codec->open_ended ? block_rest(view->block, view->data) : view->codec->size;
    }
    if (span->capacity == UNKNOWN) {
        return view->data ? UNKNOWN : 0;
    }
    return span->capacity * span->element->size;
}

/* A span at a byte offset into a view. The Python layer worked out that it fits, but another
 * thread may have moved the window since. */
static PyObject *span_at(PyObject *Py_UNUSED(module), PyObject *args) {
    Codec *codec;
    View *view;
    Py_ssize_t offset, count, stride;
    if (!PyArg_ParseTuple(args, "O!O!nnn", &CodecType, &codec, &ViewType, &view, &offset, &count,
                          &stride) ||
        codec_element(codec) == NULL) {
        return NULL;
    }
    HOLD_VIEW(view);
    if (view_check_open(view) < 0) {
        return NULL;
    }
    Py_ssize_t size = whole_size(view);
    Py_ssize_t end = offset + (count > 0 ? (count - 1) * stride + codec->element->size : 0);
    if (offset < 0 || (size != UNKNOWN && end > size)) {
        return PyErr_Format(PyExc_IndexError, "the window of %S changed while it was being used",
                            view->codec);
    }
    char *start = view->data ? view->data + offset : NULL;
    Span *span = span_new(codec->type, codec, view->block, start, count);
    if (span) {
        span->stride = stride;
    }
    return (PyObject *)span;
}

static PyObject *allocate_array(PyObject *Py_UNUSED(module), PyObject *args) {
    Codec *codec;
    PyObject *values;
    if (!PyArg_ParseTuple(args, "O!O", &CodecType, &codec, &values)) {
        return NULL;
    }
    return (PyObject *)span_from_values(codec->type, codec, values, codec->alignment);
}

PyMethodDef span_functions[] = {
    {"span_at", span_at, METH_VARARGS, NULL},
    {"allocate_array", allocate_array, METH_VARARGS, NULL},
    {0},
};
