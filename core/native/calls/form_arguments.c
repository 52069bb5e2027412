/* The arguments that a form makes for C: callbacks, counts and outputs. */
#include "calls/form_run.h"
#include "calls/quick.h"

/* Calling `bytes` gets more zeros than this from the system, which need not write them. */
#define MOST_ZEROS_WRITTEN 65536

/* Gives C an address, which `object` keeps valid if it is not NULL. It takes that reference. */
static void lend_address(Run *run, const Parameter *parameter, char *start, Py_ssize_t size,
                         PyObject *object) {
    loans_add(&run->call.loans, (Hold){start, size, NULL, object}, false);
    scatter(parameter, &start, run->frame);
}

/* Gives C a pointer to a zero on the stack. */
static char *lend_number(Run *run, const FormStep *step) {
    char *number = memset(&run->scratch[step->index].number, 0, sizeof(Number));
    lend_address(run, step->parameter, number, step->parameter->codec->element->size, NULL);
    return number;
}

static PyObject *given_value(const Run *run, const FormStep *step) {
    return step->value ? step->value : run->given[step->source];
}

static int put(Run *run, const FormStep *step, PyObject *value) {
    Parameter *parameter = step->parameter;
    run->args[step->index] = value;
    if (put_quickly(parameter, value, run->frame, &run->call.loans)) {
        return 0;
    }
    return put_value(parameter, value, run->frame, run->frame + parameter->copy_place, &run->call);
}

/* Takes over a new object, which is NULL for an exception. */
static int put_made(Run *run, const FormStep *step, void *value) {
    run->made[step->index] = value;
    return value ? put(run, step, value) : -1;
}

static int put_callable(Run *run, const FormStep *step) {
    PyObject *value = given_value(run, step);
    if (is_function(value) || !PyCallable_Check(value)) {
        return put(run, step, value);
    }
    Function *callback = callback_new(step->parameter->codec, value, step->detail);
    if (callback == NULL) {
        return -1;
    }
    run->args[step->index] = value;
    lend_address(run, step->parameter, callback->pointer.address, UNKNOWN, (PyObject *)callback);
    return 0;
}

/* The callback's own address serves, since its callable never sees the token. */
static int put_token(Run *run, const FormStep *step) {
    const Hold *callback = hold_of(&run->call, run->call.signature->parameters[step->source]);
    lend_address(run, step->parameter, callback->start, UNKNOWN, Py_XNewRef(callback->object));
    return 0;
}

static int put_behind_pointer(Run *run, const FormStep *step, PyObject *count) {
    Parameter *parameter = step->parameter;
    Number number;
    if (number_encode(parameter->codec->element, count, parameter->label, &number) < 0) {
        return -1;
    }
    number_write(parameter->codec->element, lend_number(run, step), &number);
    return 0;
}

static int put_count(Run *run, const FormStep *step, Py_ssize_t count) {
    PyObject *number = PyLong_FromSsize_t(count);
    if (number == NULL || step->parameter->loan == NO_INDEX) {
        return put_made(run, step, number);
    }
    int status = put_behind_pointer(run, step, number);
    Py_DECREF(number);
    return status;
}

Py_ssize_t count_for_length(const Parameter *buffer, Py_ssize_t length) {
    if (formula_is_bare_name(buffer->formula)) {
        return length;
    }
    Py_ssize_t count = formula_derive(buffer->formula, length);
    if (count == UNKNOWN) {
        PyErr_Format(PyExc_ValueError, "%S has %zd elements, which is not %U for any whole number",
                     buffer->label, length, buffer->formula->text);
    }
    return count;
}

/* Whether an argument is text that was lent together with its NUL, which is no part of its length.
 * A CString's hold leaves the NUL out. */
static bool includes_nul(const Codec *codec, PyObject *value) {
    bool may = is_text(codec) ? codec_is_wide(codec) : codec->element->is_char;
    return may && is_str_or_path(value);
}

/* The count that one buffer needs; -1 for an exception. */
static Py_ssize_t count_of_buffer(const Parameter *buffer, const Hold *hold, PyObject *value) {
    if (hold->size == UNKNOWN) {
        PyErr_Format(PyExc_TypeError,
                     "%S came from C and has no known length; state it with sized(n)",
                     buffer->label);
        return -1;
    }
    Py_ssize_t length = hold->size / Py_MAX(buffer->codec->element->size, 1);
    return count_for_length(buffer, length - includes_nul(buffer->codec, value));
}

/* A buffer that is NULL agrees with any count. */
static int put_counted(Run *run, const FormStep *step) {
    Py_ssize_t count = 0;
    const Parameter *previous = NULL;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(step->detail); i++) {
        Py_ssize_t index = PyLong_AsSsize_t(PyTuple_GET_ITEM(step->detail, i));
        const Parameter *buffer = run->call.signature->parameters[index];
        const Hold *hold = hold_of(&run->call, buffer);
        if (hold->start == NULL) {
            continue;
        }
        Py_ssize_t own = count_of_buffer(buffer, hold, run->args[index]);
        if (own < 0) {
            return -1;
        }
        if (previous && own != count) {
            PyErr_Format(PyExc_ValueError,
                         "%S and %S share the count %U, so they must agree; got %zd and %zd",
                         previous->label, buffer->label, step->parameter->name, count, own);
            return -1;
        }
        previous = buffer;
        count = own;
    }
    return put_count(run, step, count);
}

static int put_struct(Run *run, const FormStep *step) {
    Codec *codec = (Codec *)step->detail;
    PyObject *given = given_struct(run, step);
    if (given == NULL) {
        return put_made(run, step, struct_allocate(codec->type, codec, 0));
    }
    /* C would fill a copy of a list, and the form would give the list. */
    if (!is_view(given) || is_span((View *)given)) {
        PyErr_Format(PyExc_TypeError, "%S takes a %S to fill, or None; got %s",
                     step->parameter->label, codec, Py_TYPE(given)->tp_name);
        return -1;
    }
    return put_made(run, step, Py_NewRef(given));
}

PyObject *zeroed_bytes(Py_ssize_t size) {
    if (size > MOST_ZEROS_WRITTEN) {
        return PyObject_CallFunction((PyObject *)&PyBytes_Type, "n", size);
    }
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, size);
    if (bytes) {
        memset(PyBytes_AS_STRING(bytes), 0, (size_t)size);
    }
    return bytes;
}

static int put_elements(Run *run, const FormStep *step) {
    Parameter *parameter = step->parameter;
    Scratch *scratch = &run->scratch[step->index];
    if (step->is_asked && run->asking) {
        run->args[step->index] = Py_None;
        *scratch = (Scratch){.data = "", .capacity = 0};
        lend_address(run, parameter, NULL, UNKNOWN, NULL);
        return 0;
    }
    Py_ssize_t length = length_to_allocate(&run->call, parameter, run->frame);
    if (length < 0) {
        return -1;
    }
    scratch->capacity = length;
    if (step->kind != COPIED_OUT) {
        return put_made(run, step,
                        span_allocate(parameter->codec->type, parameter->codec, length, 1));
    }
    /* length_to_allocate has seen that this does not overflow. */
    Py_ssize_t size = length * parameter->codec->element->size;
    PyObject *bytes = run->made[step->index] = zeroed_bytes(size);
    if (bytes == NULL) {
        return -1;
    }
    scratch->data = PyBytes_AS_STRING(bytes);
    lend_address(run, parameter, scratch->data, size, NULL);
    return 0;
}

int form_take_step(Run *run, const FormStep *step) {
    switch (step->kind) {
    case GIVEN:
        return put(run, step, given_value(run, step));
    case CALLABLE:
        return put_callable(run, step);
    case TOKEN:
        return put_token(run, step);
    case COUNTED:
        return put_counted(run, step);
    case CAPACITY:
        return put_behind_pointer(run, step, run->given[step->source]);
    case ASKED:
        return put_count(run, step, run->asking ? 0 : run->scratch[step->index].capacity);
    case NUMBER_OUT:
    case HANDED_OUT:
        lend_number(run, step);
        return 0;
    case STRUCT_OUT:
        return put_struct(run, step);
    default:
        return put_elements(run, step);
    }
}
