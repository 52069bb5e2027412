/* Pointers: the ways to get one, and its window. Ownership is in ownership.c. */
#include "views/making.h"

#define MAX_ALIGNMENT ((Py_ssize_t)1 << 28)

/* Borrowed from the class, with its element resolved. */
static Codec *pointer_codec(PyTypeObject *type) {
    Codec *codec = codec_of_class(type, KIND_POINTER);
    return codec && codec_element(codec) ? codec : NULL;
}

static Py_ssize_t elements_in(Codec *codec, Py_ssize_t bytes) {
    Py_ssize_t size = codec->element->size;
    if (bytes == UNKNOWN || size == 0) {
        return UNKNOWN;
    }
    /* A division takes as long as the rest of reading a pointer field. */
    return bytes == size ? 1 : bytes / size;
}

/* A view of a block. `bytes` may be UNKNOWN. */
PyObject *pointer_into(Codec *codec, Block *block, char *address, Py_ssize_t bytes) {
    if (codec_element(codec) == NULL) {
        return NULL;
    }
    return (PyObject *)span_new(codec->type, codec, block, address, elements_in(codec, bytes));
}

/* Takes over a new block, which may be NULL, and gives its owner. */
static ALWAYS_INLINE PyObject *pointer_over(PyTypeObject *type, Codec *codec, Block *block,
                                            Py_ssize_t count) {
    return block ? (PyObject *)span_make(type, codec, block, block->data, count, true) : NULL;
}

PyObject *pointer_from_c(Codec *codec, char *address) {
    if (address == NULL) {
        return pointer_into(codec, null_block, NULL, UNKNOWN);
    }
    return codec_element(codec) ? pointer_over(codec->type, codec, block_foreign(address), UNKNOWN)
                                : NULL;
}

/* `source` is a count or values, or NULL for one element. */
static PyObject *pointer_allocate(PyTypeObject *type, Codec *codec, PyObject *source,
                                  Py_ssize_t alignment) {
    if (source && (!PyIndex_Check(source) || PySequence_Check(source))) {
        return (PyObject *)span_from_values(type, codec, source, alignment);
    }
    Py_ssize_t count = source ? PyNumber_AsSsize_t(source, PyExc_OverflowError) : 1;
    if (count == -1 && PyErr_Occurred()) {
        return NULL;
    }
    return (PyObject *)span_allocate(type, codec, count, alignment);
}

static PyObject *pointer_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"n", "align", NULL};
    PyObject *source = NULL, *align = Py_None;
    Codec *codec = pointer_codec(type);
    if (!codec ||
        !PyArg_ParseTupleAndKeywords(args, keywords, "|OO:Pointer", names, &source, &align)) {
        return NULL;
    }
    Py_ssize_t alignment = align == Py_None ? 1 : PyNumber_AsSsize_t(align, NULL);
    if (alignment == -1 && PyErr_Occurred()) {
        return NULL;
    }
    if (alignment < 1 || alignment > MAX_ALIGNMENT || (alignment & (alignment - 1))) {
        return PyErr_Format(PyExc_ValueError, "align takes a power of two up to %zd; got %zd",
                            MAX_ALIGNMENT, alignment);
    }
    return pointer_allocate(type, codec, source, alignment);
}

/* Calling a pointer class, with no tuple or dict in between. */
PyObject *pointer_construct(PyObject *callable, PyObject *const *args, size_t nargsf,
                            PyObject *names) {
    PyTypeObject *type = (PyTypeObject *)callable;
    Py_ssize_t count = PyVectorcall_NARGS(nargsf);
    if (type->tp_new != pointer_new || type->tp_init != PyBaseObject_Type.tp_init || names ||
        count > 1 || Py_TYPE(type)->tp_call != PyType_Type.tp_call) {
        return construct_as_python_does(callable, args, count, names);
    }
    Codec *codec = pointer_codec(type);
    return codec ? pointer_allocate(type, codec, count ? args[0] : NULL, 1) : NULL;
}

/* Memory that is cast to a type must be scanned where that type has its pointers. */
static void note_cast(Block *block, const Codec *element, const char *start) {
    bool unaligned = (uintptr_t)start % sizeof(char *) != 0;
    block_note_pointers(block, element->holds_pointers,
                        element->packed_pointers || (element->holds_pointers && unaligned));
}

/* `owner`, which may be NULL, is what the exporter depends on. */
static PyObject *pointer_over_buffer(PyTypeObject *type, PyObject *exporter, PyObject *owner) {
    Codec *codec = pointer_codec(type);
    Block *block = codec ? block_wrap(exporter) : NULL;
    if (block == NULL) {
        return NULL;
    }
    if (owner) {
        block_track(block);
        block->owner = Py_NewRef(owner);
    }
    /* bytes and bytearray, the only exporters whose blocks are not tracked, never lead back to our
     * own memory. */
    if (block->tracked && block_find_root(block) < 0) {
        Py_DECREF(block);
        return NULL;
    }
    note_cast(block, codec->element, block->data);
    return pointer_over(type, codec, block, elements_in(codec, block->size));
}

static PyObject *pointer_wrap_buffer(PyTypeObject *type, PyObject *args) {
    PyObject *exporter, *owner;
    if (!PyArg_ParseTuple(args, "OO", &exporter, &owner)) {
        return NULL;
    }
    return pointer_over_buffer(type, exporter, owner == exporter ? NULL : owner);
}

static PyObject *pointer_wrap(PyTypeObject *type, PyObject *source) {
    if (PyByteArray_CheckExact(source) || PyBytes_CheckExact(source)) {
        return pointer_over_buffer(type, source, NULL);
    }
    if (!is_view(source)) {
        return call_python(PYTHON_WRAP_OTHER, type, source);
    }
    Codec *codec = pointer_codec(type);
    Hold hold;
    if (codec == NULL || view_hold((View *)source, false, &hold) < 0) {
        return NULL;
    }
    note_cast(hold.block, codec->element, hold.start);
    Span *span = span_new(type, codec, hold.block, hold.start, elements_in(codec, hold.size));
    hold_release(&hold);
    return (PyObject *)span;
}

/* Whether a view is only a link in a chain such as `p = from_address(address, owner=p)`, with no
 * state of its own that its life could matter for. */
static bool is_mere_link(const View *view, const Block *block) {
    PyTypeObject *type = Py_TYPE(view);
    bool has_state = type->tp_basicsize != sizeof(Span) || type->tp_dictoffset ||
                     type->tp_finalize || view->weak_references;
    return !has_state && block->storage == FOREIGN && block->owner && block->ties &&
           block->ties->kind == KEEPS && block->deallocator == NULL;
}

/* The whole of foreign memory, with no length yet. `parent` is the block of an owner of ours. */
static Span *span_of_owner(PyTypeObject *type, Codec *codec, char *address, PyObject *owner,
                           Block *parent) {
    Hold held = {address, UNKNOWN, parent ? block_pin(parent) : NULL, Py_NewRef(owner)};
    Block *block = block_foreign(address);
    if (block && owner != Py_None) {
        block_track(block);
        block->owner = Py_NewRef(owner);
    }
    if (block && parent && block_tie(block, (Parent){parent, NULL, NULL}, KEEPS) < 0) {
        Py_CLEAR(block);
    }
    hold_release(&held);
    return (Span *)pointer_over(type, codec, block, UNKNOWN);
}

/* An owner of ours is pinned, not just kept. */
static Span *foreign_span(PyTypeObject *type, Codec *codec, char *address, PyObject *owner) {
    if (address == NULL) {
        return span_new(type, codec, null_block, NULL, UNKNOWN);
    }
    if (!is_view(owner)) {
        return span_of_owner(type, codec, address, owner, NULL);
    }
    View *view = (View *)owner;
    HOLD_VIEW(view);
    if (view_check_open(view) < 0) {
        return NULL;
    }
    Block *parent = view->block;
    if (parent->size != UNKNOWN && block_offset(parent, address) <= (size_t)parent->size) {
        note_cast(parent, codec->element, address);
        return span_new(type, codec, parent, address, UNKNOWN);
    }
    LOCK_GRAPH;
    return is_mere_link(view, parent)
               ? span_of_owner(type, codec, address, parent->owner, parent->ties->parent.block)
               : span_of_owner(type, codec, address, owner, parent);
}

static PyObject *pointer_from_address(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"address", "count", "owner", "deallocator", NULL};
    char *address;
    PyObject *count = Py_None, *owner = Py_None, *deallocator = Py_None;
    Codec *codec = pointer_codec(type);
    if (!codec ||
        !PyArg_ParseTupleAndKeywords(args, keywords, "O&|OOO:from_address", names, parse_address,
                                     &address, &count, &owner, &deallocator)) {
        return NULL;
    }
    Py_ssize_t length = count == Py_None ? 0 : PyNumber_AsSsize_t(count, PyExc_OverflowError);
    if (length < 0) {
        return PyErr_Occurred()
                   ? NULL
                   : PyErr_Format(PyExc_ValueError, "count takes 0 or more; got %zd", length);
    }
    Span *span = foreign_span(type, codec, address, owner);
    /* NULL has no elements, whatever the count says, and a handle has no length. */
    if (span && count != Py_None && (address || length == 0) &&
        codec->element->kind != KIND_OPAQUE) {
        if (span_check_room(span, length, PyExc_ValueError) < 0) {
            Py_CLEAR(span);
        } else {
            span->limit = span->capacity = length;
        }
    }
    if (span && span->view.owns && span->view.block->owner) {
        pointer_note_length(span, span->view.block);
    }
    if (span && address && deallocator != Py_None &&
        pointer_set_deallocator(span, deallocator, NULL) < 0) {
        Py_CLEAR(span);
    }
    return (PyObject *)span;
}

static PyObject *pointer_get_bound(Span *self, void *offset) {
    HOLD_VIEW(self);
    if (view_check_open(&self->view) < 0) {
        return NULL;
    }
    Py_ssize_t value = *(Py_ssize_t *)((char *)self + (size_t)offset);
    if (value == UNKNOWN && self->view.data) {
        span_length(self);
        return NULL;
    }
    return PyLong_FromSsize_t(Py_MAX(value, 0));
}

/* Capacity can only shrink, so a window never leaves the memory that it started in. */
static int pointer_set_bound(Span *self, PyObject *value, void *offset) {
    HOLD_VIEW(self);
    if (value == NULL) {
        PyErr_SetString(PyExc_AttributeError, "position, limit and capacity cannot be deleted");
        return -1;
    }
    Py_ssize_t wanted = PyNumber_AsSsize_t(value, NULL);
    if ((wanted == -1 && PyErr_Occurred()) || span_length(self) < 0) {
        return -1;
    }
    Py_ssize_t *bound = (Py_ssize_t *)((char *)self + (size_t)offset);
    bool is_position = bound == &self->position;
    bool is_limit = bound == &self->limit;
    Py_ssize_t low = is_position ? 0 : is_limit ? self->position : self->limit;
    Py_ssize_t high = is_position ? self->limit : self->capacity;
    if (wanted < low || wanted > high) {
        PyErr_Format(PyExc_ValueError,
                     "the %s of %S can be %zd to %zd, as 0 <= position <= limit "
                     "<= capacity; got %zd",
                     is_position ? "position"
                     : is_limit  ? "limit"
                                 : "capacity",
                     self->view.codec, low, high, wanted);
        return -1;
    }
    *bound = wanted;
    if (self->mark > self->position) {
        self->mark = -1;
    }
    return 0;
}

static PyObject *pointer_address(Span *self, void *Py_UNUSED(closure)) {
    HOLD_VIEW(self);
    return view_check_open(&self->view) < 0 ? NULL : PyLong_FromVoidPtr(span_start(self));
}

static PyObject *pointer_is_null(Span *self, void *Py_UNUSED(closure)) {
    HOLD_VIEW(self);
    return PyBool_FromLong(self->view.data == NULL || self->view.block->closed);
}

static int pointer_bool(Span *self) {
    HOLD_VIEW(self);
    return self->view.data && !self->view.block->closed && self->limit != self->position;
}

/* A closed pointer equals only itself, since its address may be reused. */
static PyObject *pointer_compare(Span *self, PyObject *other, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !PyObject_TypeCheck(other, &PointerType)) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    Span *that = (Span *)other;
    bool open = !view_is_closed(&self->view) && !view_is_closed(&that->view);
    bool equal = self == that || (open && span_start(self) == span_start(that));
    return PyBool_FromLong(equal == (operation == Py_EQ));
}

/* A pointer keeps its first hash, so that a dict still finds it after it has moved or been closed.
 */
static Py_hash_t pointer_hash(Span *self) {
    HOLD_VIEW(self);
    if (self->hash == -1) {
        uintptr_t address = (uintptr_t)span_start(self);
        self->hash = (Py_hash_t)((address ^ (address >> 4)) & PY_SSIZE_T_MAX);
    }
    return self->hash;
}

static PyMethodDef pointer_methods[] = {
    {"wrap", METHOD(pointer_wrap), METH_O | METH_CLASS,
     "wrap($type, obj, /)\n--\n\n"
     "View a buffer, a struct or another pointer's window as this type, without copying.\n\n"
     "The result keeps `obj` alive and never writes to it by itself. This is also the cast."},
    {"_wrap_buffer", METHOD(pointer_wrap_buffer), METH_VARARGS | METH_CLASS, NULL},
    {"from_address", METHOD(pointer_from_address), METH_VARARGS | METH_KEYWORDS | METH_CLASS,
     "from_address($type, address, count=None, owner=None, deallocator=None)\n--\n\n"
     "View foreign memory. Nothing can check `address` or `count`.\n\n"
     "`owner` is kept alive with the memory. With a `deallocator` the pointer owns the memory,\n"
     "and calls it once with the address."},
    {"close", METHOD(pointer_close), METH_NOARGS,
     "close($self, /)\n--\n\n"
     "End this view, and if it owns the memory, every view of it. Never fails.\n\n"
     "The memory is released once no export, pointer field or running call holds it."},
    {"set_null", METHOD(pointer_set_null), METH_NOARGS,
     "set_null($self, /)\n--\n\n"
     "Make this pointer NULL. Its memory lives for as long as other views of it do."},
    {"detach", METHOD(pointer_detach), METH_NOARGS,
     "detach($self, /)\n--\n\n"
     "Give up ownership without freeing, and return the address, which the caller must now "
     "free.\n\n"
     "What structbind allocated is freed with C's `free` or with `sb.memory.free`."},
    {"retain_reference", METHOD(pointer_retain), METH_NOARGS,
     "retain_reference($self, /)\n--\n\n"
     "Add one to the memory's reference count, and return this pointer."},
    {"release_reference", METHOD(pointer_release), METH_NOARGS,
     "release_reference($self, /)\n--\n\n"
     "Take one from the reference count. At 0, close the memory for every view and return True.\n\n"
     "If nothing was retained, this is `close`."},
    {"_free", METHOD(pointer_free), METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef pointer_properties[] = {
    {"position", (getter)pointer_get_bound, (setter)pointer_set_bound,
     "The first element of the window.", (void *)offsetof(Span, position)},
    {"limit", (getter)pointer_get_bound, (setter)pointer_set_bound,
     "The element just past the window.", (void *)offsetof(Span, limit)},
    {"capacity", (getter)pointer_get_bound, (setter)pointer_set_bound,
     "The number of elements. It can shrink, never grow.", (void *)offsetof(Span, capacity)},
    {"address", (getter)pointer_address, NULL,
     "The address of the window. The int keeps nothing alive.", NULL},
    {"is_null", (getter)pointer_is_null, NULL, "Whether this is NULL, or closed.", NULL},
    {"deallocator", (getter)pointer_get_deallocator, (setter)pointer_set_deallocator,
     "What frees this foreign memory, or None. Setting it makes the pointer the owner.", NULL},
    {"reference_count", (getter)pointer_reference_count, NULL,
     "Retains less releases, shared by all views of the memory.", NULL},
    {0},
};

static PyMemberDef pointer_members[] = {
    {"_mark", T_PYSSIZET, offsetof(Span, mark), 0, NULL},
    {0},
};

static PyNumberMethods pointer_as_number = {.nb_bool = (inquiry)pointer_bool};

PyTypeObject PointerType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Pointer",
    .tp_base = &SpanType,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = pointer_new,
    .tp_richcompare = (richcmpfunc)pointer_compare,
    .tp_hash = (hashfunc)pointer_hash,
    .tp_as_number = &pointer_as_number,
    .tp_methods = pointer_methods,
    .tp_getset = pointer_properties,
    .tp_members = pointer_members,
};
