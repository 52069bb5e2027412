/* What a form's annotation makes of a value from C: bytes, a str, a list, or an object. */
#include "calls/forms.h"

/* The bytes before a NUL, or the characters if they are wide. `limit` is in bytes, or UNKNOWN. */
static PyObject *copy_up_to_nul(Shape *shape, const Codec *element, const char *start,
                                Py_ssize_t limit) {
    if (element->size > 1) {
        return PyUnicode_FromWideChar((const wchar_t *)(const void *)start,
                                      wide_text_length(start, limit));
    }
    if (shape->kind == AS_STR) {
        return decode_text(start, limit);
    }
    size_t size = limit == UNKNOWN ? strlen(start) : strnlen(start, (size_t)limit);
    return PyBytes_FromStringAndSize(start, (Py_ssize_t)size);
}

static PyObject *copy_bytes_or_str(Shape *shape, Span *span) {
    HOLD_VIEW(span);
    Extent extent;
    if (view_extent(&span->view, &extent) < 0) {
        return NULL;
    }
    bool has_length = extent.size != UNKNOWN;
    if (shape->kind == AS_BYTES && !has_length) {
        return PyErr_Format(PyExc_ValueError, "C gave %S a length that is negative", shape->label);
    }
    Block *block = block_pin(span->view.block);
    Py_ssize_t limit = has_length ? extent.size : block_rest(block, extent.start);
    PyObject *copy = NULL;
    if (block->size != UNKNOWN || limit == 0 || check_mapped(extent.start, shape->label) == 0) {
        const char *start = extent.start ? extent.start : "";
        copy = shape->kind == AS_BYTES ? PyBytes_FromStringAndSize(start, limit)
                                       : copy_up_to_nul(shape, span->element, start, limit);
    }
    block_unpin(block);
    return copy;
}

/* The class that an AS_OBJECT shape names, for a value of the type `element`. Borrowed. */
static Codec *class_of(Shape *shape, Codec *element, PyObject *receiver) {
    if (shape->detail != Py_None) {
        return (Codec *)shape->detail;
    }
    PyTypeObject *type = PyType_Check(receiver) ? (PyTypeObject *)receiver : Py_TYPE(receiver);
    Kind kind = PyType_IsSubtype(type, &StructType) ? KIND_STRUCT : KIND_OPAQUE;
    Codec *codec = codec_of_class(type, kind);
    if (codec == NULL || element->kind == KIND_VOID) {
        return codec;
    }
    int extends = codec_accepts(element, codec);
    if (extends == 0 || (extends > 0 && codec->size != element->size)) {
        PyErr_Format(LayoutError, "%S is %S, which cannot be given as %S", shape->label, element,
                     codec);
        return NULL;
    }
    return extends < 0 ? NULL : codec;
}

/* Whether a struct in a list can have memory of its own: not if it is disposed of where it is. */
static bool can_be_copied(const View *element) {
    const Block *block = element->block;
    LOCK_GRAPH_IF(block->extras);
    return !(block_has_duty(block) && block->storage == ALLOCATED);
}

static PyObject *copy_struct(Shape *shape, View *element, PyObject *receiver) {
    HOLD_VIEW(element);
    Codec *codec =
        shape->kind == AS_OBJECT ? class_of(shape, element->codec, receiver) : element->codec;
    if (codec == NULL) {
        return NULL;
    }
    if (!can_be_copied(element)) {
        return (PyObject *)view_new(codec->type, codec, element->block, element->data);
    }
    Block *from = block_pin(element->block);
    View *copy = struct_allocate(codec->type, codec, 0);
    if (copy && keeps_copy(copy->block, copy->data, from, element->data, codec->size) < 0) {
        Py_CLEAR(copy);
    }
    block_unpin(from);
    return (PyObject *)copy;
}

static PyObject *copy_item(Shape *shape, Span *span, Py_ssize_t index, PyObject *receiver) {
    if (view_check_open(&span->view) < 0) {
        return NULL;
    }
    Codec *element = span->element;
    PyObject *value =
        read_element(element, span->view.block, span_start(span) + index * span->stride);
    if (value == NULL || (element->is_number && shape->kind == AS_IT_IS)) {
        return value;
    }
    if (element->kind != KIND_STRUCT) {
        return shape_value(shape, value, receiver);
    }
    Py_SETREF(value, copy_struct(shape, (View *)value, receiver));
    return value;
}

static PyObject *copy_list(Shape *shape, Span *span, PyObject *receiver) {
    if (span->limit == UNKNOWN) {
        return PyErr_Format(PyExc_ValueError, "C gave %S a length that is negative", shape->label);
    }
    Py_ssize_t count = span_length(span);
    PyObject *list = count < 0 ? NULL : list_to_fill(count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        PyObject *value = copy_item((Shape *)shape->detail, span, i, receiver);
        if (value == NULL) {
            Py_CLEAR(list);
        } else {
            PyList_SET_ITEM(list, i, value);
        }
    }
    return list;
}

/* Raises unless a pointer aims at a whole struct of this type. */
static int check_struct_at(Shape *shape, const Codec *codec, Span *span) {
    Py_ssize_t room = span->limit == UNKNOWN ? block_rest(span->view.block, span->view.data)
                                             : span->limit * span->stride;
    if (room != UNKNOWN && room < codec->size) {
        PyErr_Format(PyExc_ValueError, "%S has %zd bytes, and a %S needs %zd", shape->label, room,
                     codec, codec->size);
        return -1;
    }
    return span->view.block->size == UNKNOWN ? check_mapped(span->view.data, shape->label) : 0;
}

static PyObject *as_object(Shape *shape, View *view, PyObject *receiver) {
    Codec *codec = class_of(shape, element_of(view), receiver);
    if (codec == NULL || (codec->kind == KIND_STRUCT && is_span(view) &&
                          check_struct_at(shape, codec, (Span *)view) < 0)) {
        return NULL;
    }
    return codec == view->codec ? Py_NewRef(view) : object_of_pointer(codec, view);
}

/* The same memory under another pointer type, which takes the first one's place as the owner. */
static PyObject *as_pointer(Codec *codec, Span *span) {
    Block *block = span->view.block;
    Py_ssize_t bytes = span->limit == UNKNOWN ? UNKNOWN : span->limit * span->stride;
    View *pointer = (View *)pointer_into(codec, block, span->view.data, bytes);
    if (pointer && span->view.data) {
        pointer->owns = span->view.owns;
        block_note_pointers(block, codec->element->holds_pointers, codec->element->packed_pointers);
    }
    return (PyObject *)pointer;
}

static bool is_null(PyObject *value) {
    if (is_view(value)) {
        return ((View *)value)->data == NULL;
    }
    return value == Py_None || (is_function(value) && ((FunctionPointer *)value)->address == NULL);
}

/* C often gives NULL for no elements at all. */
static bool is_empty(const Shape *shape, PyObject *value) {
    return shape->kind != AS_OBJECT && is_view(value) && is_span((View *)value) &&
           ((Span *)value)->limit == 0;
}

/* As in a field, a value that an enum does not list stays a plain int. */
static PyObject *cast_number(PyObject *type, PyObject *number) {
    PyObject *cast = PyObject_CallOneArg(type, number);
    if (cast == NULL && PyErr_ExceptionMatches(PyExc_ValueError)) {
        PyErr_Clear();
        return Py_NewRef(number);
    }
    return cast;
}

static PyObject *convert(Shape *shape, PyObject *value, PyObject *receiver) {
    switch (shape->kind) {
    case AS_IT_IS:
        return Py_NewRef(value);
    case AS_OBJECT:
        return as_object(shape, (View *)value, receiver);
    case AS_POINTER:
        return as_pointer((Codec *)shape->detail, (Span *)value);
    case AS_CAST:
        return cast_number(shape->detail, value);
    case AS_LIST:
        return copy_list(shape, (Span *)value, receiver);
    default:
        /* A str from C was decoded in such a way that encoding it gives back its very bytes. */
        return is_view(value) ? copy_bytes_or_str(shape, (Span *)value)
                              : PyUnicode_AsEncodedString(value, "utf-8", "surrogateescape");
    }
}

PyObject *shape_value(Shape *shape, PyObject *value, PyObject *receiver) {
    if (shape->kind == AS_IT_IS && (PyLong_Check(value) || PyFloat_CheckExact(value))) {
        return value;
    }
    PyObject *result;
    if (is_null(value) && shape->takes_null) {
        result = Py_NewRef(Py_None);
    } else if (is_null(value) && !is_empty(shape, value)) {
        result = PyErr_Format(NullPointerError, "%S is NULL, and its annotation has no `| None`",
                              shape->label);
    } else {
        result = convert(shape, value, receiver);
    }
    Py_DECREF(value);
    return result;
}

static PyObject *shape_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    int kind, takes_null;
    PyObject *detail, *label;
    Shape *self = PyArg_ParseTuple(args, "ipOU", &kind, &takes_null, &detail, &label)
                      ? (Shape *)type->tp_alloc(type, 0)
                      : NULL;
    if (self) {
        self->kind = kind;
        self->takes_null = takes_null;
        self->detail = Py_NewRef(detail);
        self->label = Py_NewRef(label);
    }
    return (PyObject *)self;
}

static int shape_traverse(Shape *self, visitproc visit, void *arg) {
    Py_VISIT(self->detail);
    return 0;
}

static void shape_dealloc(Shape *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->detail);
    Py_XDECREF(self->label);
    PyObject_GC_Del(self);
}

PyTypeObject ShapeType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Shape",
    .tp_basicsize = sizeof(Shape),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = shape_new,
    .tp_traverse = (traverseproc)shape_traverse,
    .tp_dealloc = (destructor)shape_dealloc,
};
