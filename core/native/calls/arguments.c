/* A Python value goes into a frame, as an argument or as a callback's result. */
#include "calls/calls.h"

/* A struct, an array or a vector: C uses the whole of one, where it may use no number at all. */
static bool is_aggregate(const Codec *element) {
    return element->kind == KIND_STRUCT || element->kind == KIND_ARRAY;
}

/* C would overrun a buffer that is at its limit. An allocation that was made empty has room for one
 * element, and serves a count of 0. */
static int check_one_aggregate(Parameter *parameter, PyObject *value, const Hold *hold) {
    Codec *element = parameter->codec->element;
    if (element->kind == KIND_VOID && is_view(value) &&
        element_of((View *)value)->kind == KIND_STRUCT) {
        element = element_of((View *)value);
    }
    Py_ssize_t room = hold->start && hold->block ? room_of(hold) : UNKNOWN;
    if (room == UNKNOWN || !is_aggregate(element) || room >= element->size ||
        has_length(parameter) || (hold->block->storage == ALLOCATED && hold->block->size == 0)) {
        return 0;
    }
    return check_length(parameter, hold, element->size / parameter->codec->element->size, NULL);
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

/* The copy is read-only: nobody would see C's writes. */
static int hold_elements(Parameter *parameter, PyObject *values, Hold *hold) {
    Span *copy = copy_of_list(parameter->codec, values, parameter->label);
    if (copy == NULL) {
        return -1;
    }
    Block *block = copy->view.block;
    block->readonly = true;
    *hold = (Hold){block->data, copy->limit * copy->stride, block_pin(block), NULL};
    Py_DECREF(copy);
    return 0;
}

/* Notes in the call that an argument of this type must be looked into. */
static int note_counts(Codec *codec, Call *call) {
    int leads = codec_leads_to_counts(codec);
    call->has_counts |= leads > 0;
    return leads;
}

/* Other threads only compare it, so the one that it replaces may be freed at once. */
static void learn_codec(Parameter *parameter, int which, Codec *codec) {
    if (parameter->accepted[which] != codec) {
        Codec *replaced = EXCHANGE(parameter->accepted[which], (Codec *)Py_NewRef(codec));
        Py_XDECREF(replaced);
    }
}

static void learn_target(Parameter *parameter, Codec *element) {
    LOCK_OBJECT(parameter);
    if (!parameter->knows_target) {
        parameter->misalignment = (uintptr_t)element->alignment - 1;
        parameter->least_bytes = is_aggregate(element) ? element->size : 0;
        parameter->target_holds_pointers = element->holds_pointers;
        parameter->takes_any_view = element->kind == KIND_VOID;
        parameter->takes_bytearray = codec_is_byte(element);
        parameter->takes_bytes = codec_is_byte(element) && !parameter->written;
        parameter->knows_target = true;
    }
}

/* Gives what quick.h needs to pass the next value of the same kind by itself. A type that leads
 * to a counted field is never learnt, since only put_value has it checked. */
static void learn(Parameter *parameter, PyObject *value) {
    Codec *element = parameter->codec->element;
    if (!parameter->knows_target) {
        learn_target(parameter, element);
    }
    if (!is_view(value) || parameter->takes_any_view || !element->has_no_counts ||
        !((View *)value)->codec->has_no_counts) {
        return;
    }
    Codec *given = ((View *)value)->codec;
    if (is_span((View *)value)) {
        learn_codec(parameter, 1, given);
    } else if (!given->open_ended && given->size >= parameter->least_bytes) {
        /* The codec of such a struct tells its size, so the size needs no further check. */
        learn_codec(parameter, 0, given);
    }
}

/* `guarded` is set for memory that was made for this call from a value that C must not change. */
static int hold_memory(Parameter *parameter, PyObject *value, Hold *hold, bool *guarded,
                       Call *call) {
    Codec *element = codec_element(parameter->codec);
    int status;
    if (element == NULL || note_counts(element, call) < 0 ||
        (is_view(value) && note_counts(((View *)value)->codec, call) < 0)) {
        return -1;
    }
    if (value == Py_None || is_view(value) || is_function(value)) {
        status = hold_address(parameter->codec, value, parameter->label, hold);
    } else if (is_list_for(parameter->codec, value)) {
        *guarded = true;
        status = hold_elements(parameter, value, hold);
    } else if (PyObject_CheckBuffer(value) && !PyUnicode_Check(value)) {
        status = hold_buffer(parameter, value, hold);
    } else if (element->is_char && is_str_or_path(value)) {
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
    bool wraps =
        (parameter->kept || parameter->notifies) && PyCallable_Check(value) && !is_function(value);
    PyObject *function =
        wraps ? PyObject_CallOneArg((PyObject *)parameter->codec->type, value) : Py_NewRef(value);
    int status = function ? hold_address(parameter->codec, function, parameter->label, hold) : -1;
    if (status == 0 && function != Py_None) {
        ((Function *)function)->is_wrapper |= wraps && ((Function *)function)->callable;
        learn_codec(parameter, 0, ((FunctionPointer *)function)->codec);
    }
    Py_XDECREF(function);
    return status;
}

static bool holds_pointers(Parameter *parameter, PyObject *value) {
    if (parameter->codec->kind != KIND_POINTER || value == Py_None) {
        return false;
    }
    return parameter->target_holds_pointers ||
           (is_view(value) && element_of((View *)value)->holds_pointers);
}

static int put_address(Parameter *parameter, PyObject *value, char *frame, Call *call) {
    Kind kind = parameter->codec->kind;
    Hold made;
    bool guarded = false;
    int status = kind == KIND_POINTER    ? hold_memory(parameter, value, &made, &guarded, call)
                 : kind == KIND_FUNCTION ? hold_function(parameter, value, &made)
                                         : hold_text(parameter, value, &made);
    if (status < 0) {
        return -1;
    }
    Hold *hold = &loans_add(&call->loans, made, holds_pointers(parameter, value))->hold;
    if (hold->start == NULL && parameter->not_null) {
        PyErr_Format(NullPointerError, "%S cannot be NULL; got %s", parameter->label,
                     value == Py_None ? "None" : "a NULL pointer");
        return -1;
    }
    if (kind == KIND_POINTER) {
        bool is_private = guarded && hold->block;
        guarded |= parameter->written && hold->block && hold->block->readonly == true;
        if (check_one_aggregate(parameter, value, hold) < 0 ||
            (guarded && guard_readonly(call, parameter, hold, is_private) < 0)) {
            return -1;
        }
    }
    scatter(parameter, &hold->start, frame);
    return 0;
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
    int has_counts = parameter->loan == NO_INDEX ? 0 : note_counts(parameter->codec, call);
    if (has_counts < 0 || hold_struct(parameter->codec, value, parameter->label, &source) < 0) {
        return -1;
    }
    put_bytes(parameter, source.start, frame, copy);
    if (parameter->codec->holds_pointers) {
        /* C gets a copy, so it cannot store anything in this struct. */
        if (loan_begin(loans_add(&call->loans, source, false)) < 0) {
            return -1;
        }
    } else {
        hold_release(&source);
    }
    if (!has_counts) {
        learn_codec(parameter, 0, ((View *)value)->codec);
    }
    return 0;
}

/* A vector takes any sequence of its length, as a field does. */
static int put_vector(Parameter *parameter, PyObject *value, char *frame, char *copy) {
    Codec *codec = parameter->codec;
    Block *staged = block_scratch(codec->size);
    int status = staged ? value_store(codec, staged, staged->data, value, parameter->label) : -1;
    if (status == 0) {
        put_bytes(parameter, staged->data, frame, copy);
        learn_codec(parameter, 0, codec);
    }
    Py_XDECREF(staged);
    return status;
}

/* A `char` also takes one character. A handle that is an integer stays open during the call. */
static int encode_number(Parameter *parameter, PyObject *value, Number *number, Call *call) {
    Codec *codec = parameter->codec;
    if (codec->is_char && (PyBytes_Check(value) || PyUnicode_Check(value))) {
        bool is_bytes = PyBytes_Check(value);
        bool is_one = is_bytes ? PyBytes_GET_SIZE(value) == 1
                               : PyUnicode_GET_LENGTH(value) == 1 && PyUnicode_IS_ASCII(value);
        if (!is_one) {
            PyErr_Format(PyExc_TypeError,
                         "%S takes an int, one ASCII character or one byte; got %.40R",
                         parameter->label, value);
            return -1;
        }
        number->word =
            number_read_integer(codec, is_bytes ? PyBytes_AS_STRING(value) : PyUnicode_DATA(value));
        return 0;
    }
    Block *handle = block_of_id(value);
    if (handle && guard_hold(call, (Hold){NULL, UNKNOWN, block_enter(handle), NULL}) < 0) {
        return -1;
    }
    if (handle && handle->closed) {
        PyErr_Format(ClosedError, "%S is the handle %S, which is closed", parameter->label, value);
        return -1;
    }
    return number_encode(codec, value, parameter->label, number);
}

int put_value(Parameter *parameter, PyObject *value, char *frame, char *copy, Call *call) {
    Codec *codec = parameter->codec;
    if (codec->is_number) {
        Number number;
        if (encode_number(parameter, value, &number, call) < 0) {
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
