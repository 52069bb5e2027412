/* A Python value goes into a frame, as an argument or as a callback's result. */
#include "calls/calls.h"
#include "views/counted.h"

Py_ssize_t room_of(const Hold *hold) {
    return hold->size == UNKNOWN && hold->block ? block_rest(hold->block, hold->start) : hold->size;
}

/* C uses at least one struct, so it would overrun a buffer that is at its limit. An allocation that
 * was made empty has room for one, and serves a count of 0. */
static int check_one_struct(Parameter *parameter, const Hold *hold) {
    Codec *element = parameter->codec->element;
    Py_ssize_t room = hold->start && hold->block ? room_of(hold) : UNKNOWN;
    if (room == UNKNOWN || element->kind != KIND_STRUCT || room >= element->size ||
        has_length(parameter) || (hold->block->storage == ALLOCATED && hold->block->size == 0)) {
        return 0;
    }
    return check_length(NULL, parameter, hold, 1);
}

bool is_str_or_path(PyObject *value) {
    static PyObject *fspath;
    if (fspath == NULL && (fspath = PyUnicode_InternFromString("__fspath__")) == NULL) {
        PyErr_Clear();
        return false;
    }
    return PyUnicode_Check(value) || _PyType_Lookup(Py_TYPE(value), fspath);
}

/* For `char *` and `const char *`, given bytes, a str or a path. */
static int hold_chars(Parameter *parameter, PyObject *value, Hold *hold) {
    bool is_path = !PyUnicode_Check(value) && !PyBytes_Check(value);
    PyObject *text = is_path ? system_encode_path(value) : Py_NewRef(value);
    if (text == NULL) {
        return -1;
    }
    int status = has_length(parameter) ? hold_counted_text(text, hold)
                                       : hold_terminated_text(text, parameter->label, hold);
    Py_DECREF(text);
    return status;
}

/* For `const wchar_t *`, given a str or a path. */
static int hold_wide_chars(Parameter *parameter, PyObject *value, Hold *hold) {
    Codec *codec = parameter->codec;
    PyObject *text = NULL;
    if (PyUnicode_Check(value)) {
        text = Py_NewRef(value);
    } else if (!PyUnicode_FSDecoder(value, &text)) {
        return -1;
    }
    if (has_length(parameter)) {
        Py_SETREF(text, (PyObject *)copy_of_text(codec, text));
        codec = text ? ((View *)text)->codec : NULL;
    }
    int status = text ? hold_address(codec, text, parameter->label, hold) : -1;
    Py_XDECREF(text);
    return status;
}

static int hold_text(Parameter *parameter, PyObject *value, Hold *hold) {
    Codec *codec = parameter->codec;
    if (!codec_is_wide(codec) && (PyBytes_Check(value) || is_str_or_path(value))) {
        return hold_chars(parameter, value, hold);
    }
    if (is_str_or_path(value)) {
        return hold_wide_chars(parameter, value, hold);
    }
    /* With a stated length, memory need not end in a NUL, so it passes as a pointer does. */
    if (has_length(parameter) && (codec = codec_of_class(codec->type, KIND_POINTER)) == NULL) {
        return -1;
    }
    return hold_address(codec, value, parameter->label, hold);
}

/* An item of a list of strings, in a form that an element takes. A `char *` gets a copy, since C
 * may write to it. */
static PyObject *as_string_element(Parameter *parameter, PyObject *item) {
    Codec *element = parameter->codec->element;
    PyObject *text = NULL;
    if (PyUnicode_Check(item)) {
        text = is_text(element) ? Py_NewRef(item) : encode_text(item, parameter->label);
    } else if (is_text(element) && codec_is_wide(element)) {
        return PyUnicode_FSDecoder(item, &text) ? text : NULL;
    } else {
        text = system_encode_path(item);
    }
    if (text && !is_text(element)) {
        Py_SETREF(text, PyByteArray_FromObject(text));
    }
    return text;
}

/* A private tuple of the items, which Python code cannot change while they are converted. */
static PyObject *items_of(Parameter *parameter, PyObject *values) {
    PyObject *items = PySequence_List(values);
    for (Py_ssize_t i = 0; parameter->takes_strs && items && i < PyList_GET_SIZE(items); i++) {
        if (is_str_or_path(PyList_GET_ITEM(items, i))) {
            PyObject *text = as_string_element(parameter, PyList_GET_ITEM(items, i));
            if (text == NULL || PyList_SetItem(items, i, text) < 0) {
                Py_CLEAR(items);
            }
        }
    }
    PyObject *tuple = items ? PyList_AsTuple(items) : NULL;
    Py_XDECREF(items);
    return tuple;
}

/* The elements are converted into new memory, which is read-only: nobody would see C's writes. One
 * more follows them, so that a list of pointers ends in NULL even if its None was forgotten. */
static int hold_elements(Parameter *parameter, PyObject *values, Hold *hold) {
    Codec *codec = parameter->codec;
    PyObject *items = items_of(parameter, values);
    if (items == NULL) {
        return -1;
    }
    Py_ssize_t count = PyTuple_GET_SIZE(items);
    Span *span = span_allocate(codec->type, codec, count + codec->element->holds_pointers, 1);
    Block *block = span ? span->view.block : NULL;
    int status = span ? value_store_all(codec->element, block, items, parameter->label) : -1;
    if (status == 0) {
        block->readonly = true;
        *hold = (Hold){block->data, count * codec->element->size, block_pin(block), NULL};
    }
    Py_XDECREF(span);
    Py_DECREF(items);
    return status;
}

/* Gives what quick.h needs to pass the next value of the same kind by itself. */
static void learn(Parameter *parameter, PyObject *value) {
    Codec *element = parameter->codec->element;
    parameter->misalignment = (uintptr_t)element->alignment - 1;
    parameter->least_bytes = element->kind == KIND_STRUCT ? element->size : 0;
    parameter->takes_any_view = element->kind == KIND_VOID;
    parameter->takes_bytearray = codec_is_byte(element);
    parameter->takes_bytes = codec_is_byte(element) && !parameter->written;
    parameter->target_holds_pointers = element->holds_pointers;
    if (!is_view(value) || parameter->takes_any_view) {
        return;
    }
    Codec *given = ((View *)value)->codec;
    if (is_span((View *)value)) {
        Py_XSETREF(parameter->accepted[1], (Codec *)Py_NewRef(given));
    } else if (!given->open_ended && given->size >= parameter->least_bytes) {
        /* The codec of such a struct tells its size, so the size needs no further check. */
        Py_XSETREF(parameter->accepted[0], (Codec *)Py_NewRef(given));
    }
}

/* `guarded` is set for memory that was made for this call from a value that C must not change. */
static int hold_memory(Parameter *parameter, PyObject *value, Hold *hold, bool *guarded) {
    Codec *element = codec_element(parameter->codec);
    int status;
    if (element == NULL) {
        return -1;
    }
    bool has_elements = element->kind != KIND_VOID && element->kind != KIND_OPAQUE;
    if (value == Py_None || is_view(value) || is_function(value)) {
        status = hold_address(parameter->codec, value, parameter->label, hold);
    } else if (has_elements && (PyList_Check(value) || PyTuple_Check(value))) {
        *guarded = true;
        status = hold_elements(parameter, value, hold);
    } else if (PyObject_CheckBuffer(value) && !PyUnicode_Check(value)) {
        status = hold_buffer(parameter, value, hold);
    } else if (parameter->takes_str && is_str_or_path(value)) {
        *guarded = true;
        status = hold_chars(parameter, value, hold);
        if (status == 0) {
            hold->size++; /* C sees memory here, not text, and the NUL is part of it. */
        }
    } else {
        status = hold_address(parameter->codec, value, parameter->label, hold);
    }
    if (status == 0) {
        learn(parameter, value);
    }
    return status;
}

/* A plain callable is made a callback only where a contract keeps that alive. */
static int hold_function(Parameter *parameter, PyObject *value, Hold *hold) {
    bool wraps = parameter->kept && PyCallable_Check(value) && !is_function(value);
    PyObject *function =
        wraps ? PyObject_CallOneArg((PyObject *)parameter->codec->type, value) : Py_NewRef(value);
    int status = function ? hold_address(parameter->codec, function, parameter->label, hold) : -1;
    if (status == 0 && function != Py_None) {
        Py_XSETREF(parameter->accepted[0],
                   (Codec *)Py_NewRef(((FunctionPointer *)function)->codec));
    }
    Py_XDECREF(function);
    return status;
}

static bool holds_pointers(Parameter *parameter, PyObject *value) {
    if (parameter->codec->kind != KIND_POINTER || value == Py_None) {
        return false;
    }
    View *view = is_view(value) ? (View *)value : NULL;
    Codec *given = view && is_span(view) ? ((Span *)view)->element : view ? view->codec : NULL;
    return parameter->target_holds_pointers || (given && given->holds_pointers);
}

static int put_address(Parameter *parameter, PyObject *value, char *frame, Call *call) {
    Kind kind = parameter->codec->kind;
    Hold made;
    bool guarded = false;
    int status = kind == KIND_POINTER    ? hold_memory(parameter, value, &made, &guarded)
                 : kind == KIND_FUNCTION ? hold_function(parameter, value, &made)
                                         : hold_text(parameter, value, &made);
    if (status < 0) {
        return -1;
    }
    const Hold *hold = loans_add(call->loans, made, holds_pointers(parameter, value));
    scatter(parameter, &hold->start, frame);
    if (kind != KIND_POINTER) {
        return 0;
    }
    guarded |= parameter->written && hold->block && hold->block->readonly;
    if (check_one_struct(parameter, hold) < 0) {
        return -1;
    }
    return guarded ? guard_readonly(call, parameter, hold) : 0;
}

static void put_bytes(Parameter *parameter, const void *bytes, char *frame, char *copy) {
    if (parameter->by_address) {
        memmove(copy, bytes, (size_t)parameter->codec->size);
        scatter(parameter, &copy, frame);
    } else {
        scatter(parameter, bytes, frame);
    }
}

static int put_struct(Parameter *parameter, PyObject *value, char *frame, char *copy, Call *call) {
    Hold source;
    if (hold_struct(parameter->codec, value, parameter->label, &source) < 0) {
        return -1;
    }
    put_bytes(parameter, source.start, frame, copy);
    if (parameter->codec->holds_pointers) {
        /* C gets a copy, so it cannot store anything in this struct. */
        loans_add(call->loans, source, false);
    } else {
        hold_release(&source);
    }
    Py_XSETREF(parameter->accepted[0], (Codec *)Py_NewRef(((View *)value)->codec));
    return 0;
}

/* A vector takes any sequence of its length, as a field does. */
static int put_vector(Parameter *parameter, PyObject *value, char *frame, char *copy) {
    Codec *codec = parameter->codec;
    Block *staged = block_scratch(codec->size);
    int status = staged ? value_store(codec, staged, staged->data, value, parameter->label) : -1;
    if (status == 0) {
        put_bytes(parameter, staged->data, frame, copy);
        Py_XSETREF(parameter->accepted[0], (Codec *)Py_NewRef(codec));
    }
    Py_XDECREF(staged);
    return status;
}

int put_value(Parameter *parameter, PyObject *value, char *frame, char *copy, Call *call) {
    Codec *codec = parameter->codec;
    if (codec->is_number) {
        Number number;
        if (number_encode(codec, value, parameter->label, &number) < 0) {
            return -1;
        }
        put_bytes(parameter, &number, frame, copy);
        return 0;
    }
    if (codec->kind == KIND_STRUCT) {
        return put_struct(parameter, value, frame, copy, call);
    }
    if (codec->kind == KIND_ARRAY) {
        return put_vector(parameter, value, frame, copy);
    }
    return put_address(parameter, value, frame, call);
}
