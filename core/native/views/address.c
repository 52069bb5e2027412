/* Turning a Python value into an address of the right type, for a field or an argument. */
#include "views/counted.h"

static int raise_mismatch(Codec *codec, PyObject *value, PyObject *label, const char *remedy) {
    PyErr_Format(PyExc_TypeError, "%S takes %S; got %s%s", label, codec,
                 value == Py_None ? "None" : Py_TYPE(value)->tp_name, remedy);
    return -1;
}

static int hold_view(View *view, PyObject *label, Hold *target) {
    HOLD_VIEW(view);
    if (view->block->closed) {
        PyErr_Format(ClosedError, "%S: %S is closed, or the owner of its memory is", label,
                     view->codec);
        return -1;
    }
    Extent extent;
    if (view_extent(view, &extent) < 0) {
        return -1;
    }
    *target = (Hold){extent.start, extent.size, block_pin(view->block), NULL};
    return 0;
}

/* Holds a struct that is about to be copied by value. */
int hold_struct(Codec *codec, PyObject *value, PyObject *label, Hold *target) {
    Codec *given = is_view(value) ? ((View *)value)->codec : NULL;
    int accepted = 0;
    if (given && given->kind == KIND_STRUCT && given->size == codec->size) {
        accepted = codec_accepts(codec, given);
    }
    if (accepted == 0 && given && given->kind == KIND_STRUCT) {
        return raise_type_mismatch(label, codec, given);
    }
    if (accepted <= 0) {
        return accepted < 0 ? -1 : raise_mismatch(codec, value, label, "");
    }
    return hold_view((View *)value, label, target);
}

static int hold_pointee(Codec *codec, View *view, PyObject *label, Hold *target) {
    Codec *wanted = codec->element;
    Codec *given = is_span(view) ? ((Span *)view)->element : view->codec;
    if (wanted != given && wanted->kind != KIND_VOID && given->kind != KIND_VOID) {
        int accepted = codec_accepts(wanted, given);
        if (accepted == 0 && view->codec->kind == KIND_ARRAY) {
            accepted = codec_accepts(wanted, view->codec);
        }
        /* A pointer to arrays of T also passes for a pointer to T. */
        for (; accepted == 0 && given->kind == KIND_ARRAY; given = given->element) {
            accepted = codec_accepts(wanted, given->element);
        }
        if (accepted <= 0) {
            return accepted < 0 ? -1 : raise_type_mismatch(label, codec, view->codec);
        }
    }
    if (hold_view(view, label, target) < 0) {
        return -1;
    }
    bool aligned = ((uintptr_t)target->start & (uintptr_t)(wanted->alignment - 1)) == 0;
    if (!aligned && target->size != 0) {
        PyErr_Format(PyExc_ValueError,
                     "%S takes memory aligned to %zd bytes; got address %p. Copy it "
                     "to new memory first",
                     label, wanted->alignment, target->start);
        hold_release(target);
        return -1;
    }
    return 0;
}

static int hold_function(Codec *codec, PyObject *value, PyObject *label, Hold *target) {
    if (!is_function(value)) {
        const char *remedy = ". C may call it later, so make a callback with that Function type "
                             "and keep it for as long as C does";
        return raise_mismatch(codec, value, label, PyCallable_Check(value) ? remedy : "");
    }
    FunctionPointer *function = (FunctionPointer *)value;
    int accepted = codec->kind == KIND_FUNCTION ? codec_accepts(codec, function->codec) : 1;
    if (accepted == 0) {
        return raise_type_mismatch(label, codec, function->codec);
    }
    if (accepted <= 0 || function_resolve(function) < 0) {
        return -1;
    }
    *target = (Hold){function->address, UNKNOWN, NULL, Py_NewRef(value)};
    return 0;
}

static int check_terminated(Hold *target, PyObject *label) {
    if (target->start == NULL || target->size == UNKNOWN ||
        memchr(target->start, 0, (size_t)target->size)) {
        return 0;
    }
    hold_release(target);
    PyErr_Format(PyExc_ValueError, "%S takes text that ends in a NUL; got %zd bytes with none",
                 label, target->size);
    return -1;
}

static int hold_memory(Codec *codec, PyObject *value, PyObject *label, Hold *target) {
    if (codec_element(codec) == NULL) {
        return -1;
    }
    if (is_view(value)) {
        return hold_pointee(codec, (View *)value, label, target);
    }
    if (codec_is_byte(codec->element) && (PyBytes_Check(value) || PyByteArray_Check(value))) {
        Block *block = block_wrap(value);
        if (block == NULL) {
            return -1;
        }
        block->pins++;
        *target = (Hold){block->data, block->size, block, NULL};
        return 0;
    }
    if (codec->element->kind == KIND_VOID && is_function(value)) {
        return hold_function(codec, value, label, target);
    }
    PyObject *view = call_python(PYTHON_ADAPT, codec, value, label);
    int status = view ? hold_pointee(codec, (View *)view, label, target) : -1;
    Py_XDECREF(view);
    return status;
}

/* For a pointer, string or function codec. On success the caller releases the target. */
int hold_address(Codec *codec, PyObject *value, PyObject *label, Hold *target) {
    if (value == Py_None) {
        *target = (Hold){NULL, UNKNOWN, NULL, NULL};
        return 0;
    }
    if (codec->kind == KIND_POINTER) {
        return hold_memory(codec, value, label, target);
    }
    if (codec->kind == KIND_FUNCTION) {
        return hold_function(codec, value, label, target);
    }
    if (codec_is_wide(codec)) {
        return hold_wide_string(codec, value, label, target);
    }
    if (PyUnicode_Check(value) || PyBytes_Check(value)) {
        return hold_terminated_text(value, label, target);
    }
    if (hold_memory(codec, value, label, target) < 0) {
        return -1;
    }
    /* Python keeps a NUL just past the end of every bytearray. */
    return PyByteArray_Check(value) ? 0 : check_terminated(target, label);
}
