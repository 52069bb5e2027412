/* Views: a typed address in a block. Making, closing and freeing them. */
#include "views/making.h"

Spares spare_structs, spare_spans;

View *view_new(PyTypeObject *type, Codec *codec, Block *block, char *data) {
    /* Take the reference first: allocating the view can run a finalizer that drops the block. */
    Py_INCREF(block);
    return lent_note(view_make(type, codec, block, data, false));
}

void view_replace_block(View *view, Block *block) {
    view->owns = false;
    Py_SETREF(view->block, (Block *)Py_NewRef(block));
}

void view_close(View *view) {
    Block *block;
    bool owns;
    {
        LOCK_OBJECT(view);
        block = (Block *)Py_NewRef(view->block);
        /* An owner that C has made a part of another object is only a view from then on. */
        owns = view->owns && !block->borrowed;
        view_replace_block(view, closed_block);
    }
    if (owns) {
        block_close(block);
    }
    Py_DECREF(block);
}

bool view_is_closed(View *view) {
    LOCK_OBJECT(view);
    return view->block->closed;
}

int view_extent(View *view, Extent *extent) {
    if (view_check_open(view) < 0) {
        return -1;
    }
    if (!is_span(view)) {
        Py_ssize_t rest = view->codec->open_ended ? block_rest(view->block, view->data) : 0;
        bool is_opaque = view->codec->kind == KIND_OPAQUE;
        *extent = (Extent){view->data, is_opaque ? UNKNOWN : Py_MAX(view->codec->size, rest)};
        return 0;
    }
    Span *span = (Span *)view;
    Py_ssize_t count = span->limit - span->position;
    if (span->stride != span->element->size && count > 1) {
        PyErr_SetString(PyExc_TypeError, "a column has gaps between its elements; copy it first");
        return -1;
    }
    *extent =
        (Extent){span_start(span), span->limit == UNKNOWN ? UNKNOWN : count * span->element->size};
    if (view->codec->kind == KIND_ARRAY && count == view->codec->length) {
        /* A vector of three is stored as four. */
        extent->size = Py_MAX(extent->size, view->codec->size);
    }
    return 0;
}

int view_known_extent(View *view, Extent *extent) {
    if (view->codec->kind == KIND_OPAQUE) {
        PyErr_Format(PyExc_TypeError, "%S is opaque, with no bytes to read", view->codec);
        return -1;
    }
    return is_span(view) && span_length((Span *)view) < 0 ? -1 : view_extent(view, extent);
}

int view_hold(View *view, bool needs_length, Hold *hold) {
    HOLD_VIEW(view);
    Extent extent;
    if ((needs_length ? view_known_extent : view_extent)(view, &extent) < 0) {
        return -1;
    }
    *hold = (Hold){extent.start, extent.size, block_pin(view->block), NULL};
    return 0;
}

/* Sets an attribute that is no field. An unknown public name is probably a misspelt field, so it is
 * refused even if a mixin gave the class a __dict__. */
int view_set_other(PyObject *self, PyObject *name, PyObject *value) {
    PyObject *known = _PyType_Lookup(Py_TYPE(self), name);
    bool private = PyUnicode_GetLength(name) > 0 && PyUnicode_ReadChar(name, 0) == '_';
    if (known || (private && Py_TYPE(self)->tp_dictoffset)) {
        return PyObject_GenericSetAttr(self, name, value);
    }
    PyObject *message = call_python(PYTHON_NO_FIELD, ((View *)self)->codec, name);
    if (message) {
        PyErr_SetObject(PyExc_AttributeError, message);
        Py_DECREF(message);
    }
    return -1;
}

/* A span borrows its element from its codec, so this serves spans too. */
static int view_traverse(View *self, visitproc visit, void *arg) {
    Py_VISIT(self->block);
    Py_VISIT(CODEC_REFERENCE(self));
    Py_VISIT(self->lent);
    return 0;
}

static ALWAYS_INLINE void view_let_go(View *self) {
    PyObject_GC_UnTrack(self);
    if (self->weak_references) {
        PyObject_ClearWeakRefs((PyObject *)self);
    }
    if (self->lent) {
        block_unpin(self->lent);
    }
    Py_DECREF(self->block);
    Py_DECREF(CODEC_REFERENCE(self));
}

static void view_dealloc(View *self) {
    view_let_go(self);
    Py_TYPE(self)->tp_free(self);
}

/* The destructor of Python classes that add no slots and no __dict__. For a subclass that adds
 * some, Python's own destructor runs first and then calls this. */
void plain_view_dealloc(View *self) {
    PyTypeObject *type = Py_TYPE(self);
    bool reusable = type->tp_dealloc == (destructor)plain_view_dealloc && !type->tp_finalize;
    if (type->tp_finalize && PyObject_CallFinalizerFromDealloc((PyObject *)self) < 0) {
        return;
    }
    type = Py_TYPE(self);
    Spares *spares = is_span(self) ? &spare_spans : &spare_structs;
    view_let_go(self);
    if (reusable) {
        spares_give(spares, self);
    } else {
        type->tp_free(self);
    }
    Py_DECREF(type);
}

static PyObject *view_enter(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return Py_NewRef(self);
}

static PyObject *view_exit(View *self, PyObject *const *Py_UNUSED(args),
                           Py_ssize_t Py_UNUSED(count)) {
    view_close(self);
    Py_RETURN_NONE;
}

static PyMethodDef view_methods[] = {
    {"__enter__", view_enter, METH_NOARGS, NULL},
    {"__exit__", METHOD(view_exit), METH_FASTCALL, NULL},
    {0},
};

PyTypeObject ViewType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.View",
    .tp_basicsize = sizeof(View),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_weaklistoffset = offsetof(View, weak_references),
    .tp_traverse = (traverseproc)view_traverse,
    .tp_dealloc = (destructor)view_dealloc,
    .tp_as_buffer = &export_procs,
    .tp_methods = view_methods,
};

/* Gives a Python class the quick ways to be called and freed, which classes do not inherit. */
static PyObject *accelerate(PyObject *Py_UNUSED(module), PyObject *argument) {
    PyTypeObject *type = (PyTypeObject *)argument;
    bool is_struct = PyType_IsSubtype(type, &StructType);
    if (is_struct && PyType_IsSubtype(type, &SpanType)) {
        return PyErr_Format(LayoutError, "%s cannot be both a struct and a pointer or an array",
                            type->tp_name);
    }
    size_t plain_size = PyType_IsSubtype(type, &SpanType) ? sizeof(Span) : sizeof(View);
    bool extra_storage = (size_t)type->tp_basicsize != plain_size || type->tp_dictoffset ||
                         PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT);
    /* Without the GIL, only Python's own destructor drops the class without a shared write. */
    if (!extra_storage && !WITHOUT_GIL) {
        type->tp_dealloc = (destructor)plain_view_dealloc;
    }
    bool is_pointer = PyType_IsSubtype(type, &PointerType);
    if ((is_struct || is_pointer) && Py_TYPE(type)->tp_call == PyType_Type.tp_call) {
        if (!PyType_HasFeature(Py_TYPE(type), Py_TPFLAGS_HAVE_VECTORCALL)) {
            Py_TYPE(type)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
        }
        type->tp_vectorcall = is_struct ? struct_construct : pointer_construct;
    }
    Py_RETURN_NONE;
}

/* The argument is checked because it may come from a method that the user's subclass overrides. */
static View *as_view(PyObject *object) {
    if (is_view(object)) {
        return (View *)object;
    }
    return (View *)PyErr_Format(PyExc_TypeError, "expected a struct, an array or a pointer; got %s",
                                Py_TYPE(object)->tp_name);
}

static PyObject *close_view(PyObject *Py_UNUSED(module), PyObject *object) {
    View *view = as_view(object);
    if (view == NULL) {
        return NULL;
    }
    view_close(view);
    Py_RETURN_NONE;
}

static PyObject *is_closed(PyObject *Py_UNUSED(module), PyObject *object) {
    View *view = as_view(object);
    return view ? PyBool_FromLong(view_is_closed(view)) : NULL;
}

static PyObject *codec_of_view(PyObject *Py_UNUSED(module), PyObject *object) {
    View *view = as_view(object);
    return view ? Py_NewRef(view->codec) : NULL;
}

static PyObject *extent_of(PyObject *Py_UNUSED(module), PyObject *object) {
    View *view = as_view(object);
    Hold hold;
    if (view == NULL || view_hold(view, false, &hold) < 0) {
        return NULL;
    }
    hold_release(&hold);
    return Py_BuildValue("Nn", PyLong_FromVoidPtr(hold.start), hold.size);
}

/* An object that keeps a view's memory valid for as long as it lives. */
static PyObject *pin(PyObject *Py_UNUSED(module), PyObject *args) {
    View *view;
    Hold hold;
    if (!PyArg_ParseTuple(args, "O!", &ViewType, &view) || view_hold(view, false, &hold) < 0) {
        return NULL;
    }
    return pin_new(&hold, false, NULL);
}

PyMethodDef view_functions[] = {
    {"pin", pin, METH_VARARGS, NULL},
    {"accelerate", accelerate, METH_O, NULL},
    {"close", close_view, METH_O, NULL},
    {"is_closed", is_closed, METH_O, NULL},
    {"codec_of_view", codec_of_view, METH_O, NULL},
    {"extent", extent_of, METH_O, NULL},
    {0},
};
