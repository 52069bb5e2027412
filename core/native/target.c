/* Turning a Python value into an address of the right type, for a field or an argument. */
#include "native.h"

static int raise_mismatch(Codec *codec, PyObject *value, PyObject *label, const char *remedy) {
    PyErr_Format(PyExc_TypeError, "%S takes %S; got %s%s", label, codec,
                 value == Py_None ? "None" : Py_TYPE(value)->tp_name, remedy);
    return -1;
}

static int hold_view(View *view, Target *target) {
    Extent extent;
    if (view_extent(view, &extent) < 0) {
        return -1;
    }
    *target = (Target){extent.start, extent.size, block_pin(view->block), NULL};
    return 0;
}

/* The source of a copy by value. */
int target_of_struct(Codec *codec, PyObject *value, PyObject *label, Target *target) {
    Codec *given = is_view(value) ? ((View *)value)->codec : NULL;
    int accepted = 0;
    if (given && given->kind == STRUCT && given->size == codec->size) {
        accepted = codec_accepts(codec, given);
    }
    if (accepted <= 0) {
        return accepted < 0 ? -1 : raise_mismatch(codec, value, label, "");
    }
    return hold_view((View *)value, target);
}

static int target_of_view(Codec *codec, View *view, PyObject *label, Target *target) {
    Codec *wanted = codec->element;
    Codec *given = is_span(view) ? ((Span *)view)->element : view->codec;
    if (wanted != given && wanted->kind != VOID && given->kind != VOID) {
        int accepted = codec_accepts(wanted, given);
        if (accepted == 0 && view->codec->kind == ARRAY) {
            accepted = codec_accepts(wanted, view->codec);
        }
        /* Arrays in a row are their elements in a row. */
        for (; accepted == 0 && given->kind == ARRAY; given = given->element) {
            accepted = codec_accepts(wanted, given->element);
        }
        if (accepted <= 0) {
            return accepted < 0 ? -1 : raise_mismatch(codec, (PyObject *)view, label, "");
        }
    }
    if (hold_view(view, target) < 0) {
        return -1;
    }
    bool aligned = ((uintptr_t)target->start & (uintptr_t)(wanted->alignment - 1)) == 0;
    if (!aligned && target->size != 0) {
        PyErr_Format(PyExc_ValueError,
                     "%S takes memory aligned to %zd bytes; got address %p. Copy it "
                     "to new memory first",
                     label, wanted->alignment, target->start);
        target_release(target);
        return -1;
    }
    return 0;
}

static int target_of_function(Codec *codec, PyObject *value, PyObject *label, Target *target) {
    if (!PyObject_TypeCheck(value, &FunctionType)) {
        const char *remedy = ". C may call it later, so make a callback with that Function type "
                             "and keep it for as long as C does";
        return raise_mismatch(codec, value, label, PyCallable_Check(value) ? remedy : "");
    }
    Function *function = (Function *)value;
    int accepted = codec->kind == FUNCTION ? codec_accepts(codec, function->codec) : 1;
    if (accepted == 0) {
        PyErr_Format(PyExc_TypeError, "%S takes %S; got %S", label, codec, function->codec);
    }
    if (accepted <= 0 || function_resolve(function) < 0) {
        return -1;
    }
    *target = (Target){function->address, UNKNOWN, NULL, Py_NewRef(value)};
    return 0;
}

static int target_of_text(PyObject *value, PyObject *label, Target *target) {
    /* The str's own UTF-8 lives as long as the str, so C may keep pointing into it. */
    Py_ssize_t size;
    const char *own = PyUnicode_Check(value) ? PyUnicode_AsUTF8AndSize(value, &size) : NULL;
    if (own && memchr(own, 0, (size_t)size) == NULL) {
        *target = (Target){(char *)own, size, NULL, Py_NewRef(value)};
        return 0;
    }
    PyErr_Clear();
    PyObject *bytes = encode_text(value, label);
    if (bytes == NULL) {
        return -1;
    }
    *target = (Target){PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes), NULL, bytes};
    return 0;
}

static int check_terminated(Target *target, PyObject *label) {
    if (target->start == NULL || target->size == UNKNOWN ||
        memchr(target->start, 0, (size_t)target->size)) {
        return 0;
    }
    target_release(target);
    PyErr_Format(PyExc_ValueError, "%S takes text that ends in a NUL; got %zd bytes with none",
                 label, target->size);
    return -1;
}

static int target_of_pointer(Codec *codec, PyObject *value, PyObject *label, Target *target) {
    if (codec_element(codec) == NULL) {
        return -1;
    }
    if (is_view(value)) {
        return target_of_view(codec, (View *)value, label, target);
    }
    if (codec_is_byte(codec->element) && (PyBytes_Check(value) || PyByteArray_Check(value))) {
        Block *block = block_wrap(value);
        if (block == NULL) {
            return -1;
        }
        block->pins++;
        *target = (Target){block->data, block->size, block, NULL};
        return 0;
    }
    if (codec->element->kind == VOID && PyObject_TypeCheck(value, &FunctionType)) {
        return target_of_function(codec, value, label, target);
    }
    PyObject *view = PyObject_CallMethod((PyObject *)codec, "adapt", "OO", value, label);
    int status = view ? target_of_view(codec, (View *)view, label, target) : -1;
    Py_XDECREF(view);
    return status;
}

/* For a pointer, string or function codec. On success the caller releases the target. */
int target_acquire(Codec *codec, PyObject *value, PyObject *label, Target *target) {
    if (value == Py_None) {
        *target = (Target){NULL, UNKNOWN, NULL, NULL};
        return 0;
    }
    if (codec->kind == POINTER) {
        return target_of_pointer(codec, value, label, target);
    }
    if (codec->kind == FUNCTION) {
        return target_of_function(codec, value, label, target);
    }
    if (PyUnicode_Check(value) || PyBytes_Check(value)) {
        return target_of_text(value, label, target);
    }
    if (target_of_pointer(codec, value, label, target) < 0) {
        return -1;
    }
    /* Python keeps a NUL just past the end of every bytearray. */
    return PyByteArray_Check(value) ? 0 : check_terminated(target, label);
}
