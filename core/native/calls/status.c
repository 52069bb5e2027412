/* sb.Fails: testing a status, and the exception for one that says that the call has failed. */
#include "calls/calls.h"

/* Texts that every failure needs. They are made once, and never change. */
enum { FUNCTION, STATUS, MESSAGE, FAILED, FAILED_WITH, COLON, NOTHING };
static const char *const spellings[] = {"function",      "status", "message", " failed",
                                        " failed with ", ": ",     ""};
static PyObject *texts[NOTHING + 1];

int status_setup(void) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(texts); i++) {
        if ((texts[i] = PyUnicode_InternFromString(spellings[i])) == NULL) {
            return -1;
        }
    }
    return 0;
}

static PyObject *fails_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *values, *message, *raises;
    int is_range, outside;
    if (!PyArg_ParseTuple(args, "O!ppOO", &PyTuple_Type, &values, &is_range, &outside, &message,
                          &raises)) {
        return NULL;
    }
    Fails *self = (Fails *)type->tp_alloc(type, PyTuple_GET_SIZE(values));
    for (Py_ssize_t i = 0; self && i < Py_SIZE(self); i++) {
        self->values[i] = PyLong_AsUnsignedLongLongMask(PyTuple_GET_ITEM(values, i));
    }
    if (self) {
        self->count = is_range ? 0 : Py_SIZE(self);
        self->outside = outside;
        self->message = message == Py_None ? NULL : Py_NewRef(message);
        self->raises = Py_NewRef(raises);
    }
    return (PyObject *)self;
}

static int fails_traverse(Fails *self, visitproc visit, void *arg) {
    Py_VISIT(self->message);
    Py_VISIT(self->raises);
    return 0;
}

static void fails_dealloc(Fails *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->message);
    Py_XDECREF(self->raises);
    PyObject_GC_Del(self);
}

PyTypeObject FailsType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Fails",
    .tp_basicsize = sizeof(Fails),
    .tp_itemsize = sizeof(uint64_t),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = fails_new,
    .tp_traverse = (traverseproc)fails_traverse,
    .tp_dealloc = (destructor)fails_dealloc,
};

/* What a message function gave, as a str or None. */
static PyObject *as_text(PyObject *given) {
    if (given == Py_None || PyUnicode_Check(given)) {
        return Py_NewRef(given);
    }
    if (PyBytes_Check(given)) {
        return decode_text(PyBytes_AS_STRING(given), PyBytes_GET_SIZE(given));
    }
    View *view = is_view(given) && is_span((View *)given) ? (View *)given : NULL;
    Extent extent;
    if (view == NULL || !codec_is_byte(element_of(view))) {
        return PyObject_Str(given);
    }
    HOLD_VIEW(view);
    return view_extent(view, &extent) < 0 ? NULL
           : extent.start                 ? decode_text(extent.start, extent.size)
                                          : Py_NewRef(Py_None);
}

/* Whether a message function takes just a status that is an integer, or nothing. */
static bool needs_only_status(PyObject *message, const Codec *status) {
    const Signature *signature = is_function(message) ? signature_of((Function *)message) : NULL;
    if (signature == NULL || signature->count == 0) {
        return signature != NULL;
    }
    return signature->count == 1 && status->is_number && signature->parameters[0]->codec->is_number;
}

/* As in C, a status such as 0x80004005 passes to an integer of the same width and either sign. */
static PyObject *status_for(PyObject *helper, const Codec *status, const char *place,
                            PyObject *number) {
    Function *function = (Function *)function_of_helper(helper);
    const Signature *signature = is_function((PyObject *)function) ? signature_of(function) : NULL;
    Py_ssize_t subject = signature && signature->count ? subject_of(helper) : NO_INDEX;
    Codec *wanted = subject == NO_INDEX ? NULL : signature->parameters[subject]->codec;
    bool is_alike = wanted && wanted->is_integer && wanted->size == status->size;
    return is_alike ? number_decode(wanted, place) : Py_NewRef(number);
}

static PyObject *message_for(Call *call, const Parameter *value, const char *place,
                             PyObject *number) {
    Codec *codec = value->codec;
    bool is_pointer = is_address(codec);
    char *address = is_pointer ? READ(char *, place) : NULL;
    PyObject *named = value->fails->message;
    /* Some libraries give the message itself as the status. */
    if (named == NULL) {
        return is_text(codec) && is_allocation(address) ? decode_string(codec, address, UNKNOWN)
                                                        : Py_NewRef(Py_None);
    }
    if (needs_only_status(named, codec) && ((Function *)named)->loader == NULL) {
        PyObject *status = status_for(named, codec, place, number);
        ErrorNumbers saved = current_thread()->errors;
        PyObject *given = status ? call_in_order((Function *)named, &status) : NULL;
        current_thread()->errors = saved;
        Py_XDECREF(status);
        PyObject *text = given ? as_text(given) : NULL;
        Py_XDECREF(given);
        return text;
    }
    PyObject *helper =
        helper_bind(call, named, is_pointer && !is_allocation(address) ? NULL : codec, FOR_STATUS);
    if (helper == NULL) {
        return NULL;
    }
    if (helper_needs_consumed(call, helper)) {
        Py_DECREF(helper);
        Py_RETURN_NONE;
    }
    helper_take_outputs(call, helper);
    PyObject *status = is_pointer ? value_of_hold(codec, &(Hold){address, UNKNOWN, NULL, NULL})
                                  : status_for(helper, codec, place, number);
    PyObject *given = NULL;
    if (status && code_of(helper)) {
        given = helper_call(helper, status);
    } else if (status) {
        PyObject *arguments = arguments_of(call);
        ErrorNumbers saved = current_thread()->errors;
        given = arguments ? call_with_first(helper, status, arguments) : NULL;
        current_thread()->errors = saved;
        Py_XDECREF(arguments);
    }
    PyObject *text = given ? as_text(given) : NULL;
    /* The status is about to be freed. */
    if (status && is_view(status) && value->deallocator) {
        view_close((View *)status);
    }
    Py_XDECREF(given);
    Py_XDECREF(status);
    Py_DECREF(helper);
    return text;
}

static PyObject *name_of(const Call *call) {
    PyObject *member = call->function->pointer.member;
    return member ? member : call->signature->name;
}

/* A status as an exception's text shows it. That is None for an address other than NULL and -1. */
static PyObject *spell_status(const Parameter *value, PyObject *number) {
    if (is_address(value->codec)) {
        Py_ssize_t address = PyLong_AsSsize_t(number);
        return address == 0 || address == -1 ? PyUnicode_FromString(address ? "-1" : "NULL")
                                             : Py_NewRef(Py_None);
    }
    if (PyLong_CheckExact(number) || PyBool_Check(number)) {
        return PyObject_Str(number);
    }
    /* A combination of flags may have no name. */
    PyObject *member = PyObject_GetAttrString(number, "_name_");
    PyObject *plain = member ? PyNumber_Long(number) : NULL;
    PyObject *text = plain == NULL       ? NULL
                     : member == Py_None ? PyObject_Str(plain)
                                         : PyUnicode_FromFormat("%S (%S)", member, plain);
    Py_XDECREF(member);
    Py_XDECREF(plain);
    return text;
}

static char *append(char *end, PyObject *ascii) {
    size_t length = (size_t)PyUnicode_GET_LENGTH(ascii);
    return (char *)memcpy(end, PyUnicode_DATA(ascii), length) + length;
}

/* What `describe` gives for a small int and texts in ASCII, in a third of the time. */
static PyObject *describe_plainly(PyObject *name, Py_ssize_t status, PyObject *message) {
    char digits[24], *first = digits + sizeof(digits);
    size_t rest = (size_t)Py_ABS(status);
    do {
        *--first = (char)('0' + rest % 10);
    } while ((rest /= 10) > 0);
    if (status < 0) {
        *--first = '-';
    }
    Py_ssize_t digit_count = digits + sizeof(digits) - first;
    Py_ssize_t length =
        PyUnicode_GET_LENGTH(name) + PyUnicode_GET_LENGTH(texts[FAILED_WITH]) + digit_count;
    if (message) {
        length += PyUnicode_GET_LENGTH(texts[COLON]) + PyUnicode_GET_LENGTH(message);
    }
    PyObject *text = PyUnicode_New(length, 127);
    if (text) {
        char *end = append(append(PyUnicode_DATA(text), name), texts[FAILED_WITH]);
        memcpy(end, first, (size_t)digit_count);
        if (message) {
            append(append(end + digit_count, texts[COLON]), message);
        }
    }
    return text;
}

/* "NAME failed with STATUS: MESSAGE", less the parts that there are not. */
static PyObject *describe(Call *call, const Parameter *value, PyObject *number, PyObject *message) {
    bool has_message = message != Py_None && PyUnicode_GET_LENGTH(message) > 0;
    Py_ssize_t small;
    if (value->codec->is_integer && as_small_int(number, &small) &&
        PyUnicode_IS_ASCII(name_of(call)) && (!has_message || PyUnicode_IS_ASCII(message))) {
        return describe_plainly(name_of(call), small, has_message ? message : NULL);
    }
    PyObject *status = spell_status(value, number);
    if (status == NULL) {
        return NULL;
    }
    bool has_status = status != Py_None;
    PyObject *parts =
        PyTuple_Pack(has_message ? 5 : 3, name_of(call), texts[has_status ? FAILED_WITH : FAILED],
                     has_status ? status : texts[NOTHING], texts[COLON], message);
    PyObject *text = parts ? PyUnicode_Join(texts[NOTHING], parts) : NULL;
    Py_XDECREF(parts);
    Py_DECREF(status);
    return text;
}

/* `raises` is a class, or its `for_status` method if it has one of its own. */
static PyObject *new_error(PyObject *raises, PyObject *number, PyObject *text) {
    PyObject *kind = PyType_Check(raises) ? Py_NewRef(raises) : PyObject_CallOneArg(raises, number);
    PyObject *error = kind ? PyObject_CallOneArg(kind, text) : NULL;
    if (error && !PyExceptionInstance_Check(error)) {
        Py_SETREF(error,
                  PyErr_Format(PyExc_TypeError, "%R made %R, which is no exception", kind, error));
    }
    Py_XDECREF(kind);
    return error;
}

/* The call has no exception yet, and gets one. */
static void raise_failure(Call *call, const Parameter *value, const char *place) {
    PyObject *number = is_address(value->codec) ? PyLong_FromSsize_t(READ(Py_ssize_t, place))
                                                : number_decode(value->codec, place);
    PyObject *message = number ? message_for(call, value, place, number) : NULL;
    PyObject *text = message ? describe(call, value, number, message) : NULL;
    PyObject *error = text ? new_error(value->fails->raises, number, text) : NULL;
    if (error && PyObject_SetAttr(error, texts[FUNCTION], name_of(call)) == 0 &&
        PyObject_SetAttr(error, texts[STATUS], number) == 0 &&
        PyObject_SetAttr(error, texts[MESSAGE], message) == 0) {
        PyObject *handled = PyErr_GetHandledException();
        if (handled == error) {
            Py_DECREF(handled);
        } else if (handled) {
            PyException_SetContext(error, handled);
        }
        call->error = Py_NewRef(error);
    } else {
        call_fail(call);
    }
    Py_XDECREF(number);
    Py_XDECREF(message);
    Py_XDECREF(text);
    Py_XDECREF(error);
}

/* An output comes first, since it usually says more than the result does. */
bool check_status(Call *call, char *frame) {
    const Parameter *value = NULL;
    const char *place = NULL;
    for (Py_ssize_t at = 0; call->steps && at < call->signature->handover_count; at++) {
        const Handover *each = &call->steps->handovers[at];
        for (Py_ssize_t i = 0; !value && each->output && each->value->fails && i < each->count;
             i++) {
            place = each->slots + i * each->value->codec->size;
            value = is_failure_of(each->value, place) ? each->value : NULL;
        }
    }
    if (value == NULL && call->signature->can_fail) {
        place = place_of(call->signature->result, frame);
        value = is_failure_of(call->signature->result, place) ? call->signature->result : NULL;
    }
    /* A callback's exception is the likely cause, and stands. */
    if (value && call->error == NULL) {
        raise_failure(call, value, place);
    }
    return value != NULL;
}
