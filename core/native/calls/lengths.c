/* The lengths that a signature states: checked before C runs, and read after it. */
#include "calls/calls.h"

static Count stated_length(const Parameter *parameter, const Captured *captured) {
    if (parameter->formula) {
        return formula_evaluate(parameter->formula, captured);
    }
    return (Count){parameter->length == UNKNOWN ? COUNT_ABSENT : COUNT_NUMBER, parameter->length};
}

/* A negative count from C usually reports an error, and so gives no length. */
Py_ssize_t declared_length(const Parameter *parameter, const Captured *captured) {
    Count count = stated_length(parameter, captured);
    return count.kind == COUNT_NUMBER ? count.value : UNKNOWN;
}

static PyObject *describe_shortage(const Parameter *parameter, const Hold *hold, Count count) {
    const Codec *element = parameter->codec->element;
    Py_ssize_t room = room_of(hold);
    if (count.kind == COUNT_ALL_ONES) {
        return PyUnicode_FromString(
            "takes a length of -1, or of all ones, only for text that C reads and that has a NUL");
    }
    if (count.kind == COUNT_INVALID || count.value == PY_SSIZE_T_MAX || room == UNKNOWN) {
        return PyUnicode_FromString("takes a length of 0 or more that memory can hold");
    }
    const char *remedy = room ? "" : ". If it is a buffer at its limit, rewind it";
    return codec_is_byte(element)
               ? PyUnicode_FromFormat("takes at least %zd bytes; got a window of %zd bytes%s",
                                      count.value, room, remedy)
               : PyUnicode_FromFormat("takes at least %zd of %S; got a window of %zd bytes%s",
                                      count.value, element, room, remedy);
}

static int check_count(const Parameter *parameter, const Hold *hold, Count count,
                       const Captured *captured) {
    if (hold_has_count(hold, parameter->codec, count, parameter->written)) {
        return 0;
    }
    PyObject *shortage = describe_shortage(parameter, hold, count);
    if (shortage && captured && parameter->formula) {
        PyObject *reason = formula_explain(parameter->formula, captured);
        Py_SETREF(shortage, reason ? PyUnicode_FromFormat("%U (%U)", shortage, reason) : NULL);
        Py_XDECREF(reason);
    }
    if (shortage) {
        PyErr_Format(PyExc_ValueError, "%S %U", parameter->label, shortage);
        Py_DECREF(shortage);
    }
    return -1;
}

int check_length(const Parameter *parameter, const Hold *hold, Py_ssize_t length,
                 const Captured *captured) {
    return check_count(parameter, hold, (Count){COUNT_NUMBER, length}, captured);
}

/* A count that is behind a pointer is about to be read, so it has to be there. */
static int check_operands(const Signature *signature, const Parameter *parameter,
                          const Call *call) {
    const Formula *formula = parameter->formula;
    for (int i = 0; formula && i < formula->operand_count; i++) {
        const Parameter *source = signature->parameters[formula->operands[i].source];
        if (formula->operands[i].reach == BEHIND_POINTER &&
            check_length(source, hold_of(call, source), 1, NULL) < 0) {
            return -1;
        }
    }
    return 0;
}

/* Checks one argument's length, and gives it. */
static int length_before(Call *call, const Parameter *parameter, char *frame, Py_ssize_t *length) {
    if (check_operands(call->signature, parameter, call) < 0) {
        return -1;
    }
    Captured captured;
    capture_length(parameter, frame, &captured);
    Count count = stated_length(parameter, &captured);
    if (count.kind == COUNT_ABSENT && parameter->handover != NO_INDEX) {
        count = (Count){COUNT_NUMBER, 1};
    }
    *length = count.value;
    return check_count(parameter, hold_of(call, parameter), count, &captured);
}

Py_ssize_t length_to_allocate(Call *call, const Parameter *output, char *frame) {
    if (!has_length(output)) {
        return 1;
    }
    if (check_operands(call->signature, output, call) < 0) {
        return -1;
    }
    Captured captured;
    capture_length(output, frame, &captured);
    Count count = stated_length(output, &captured);
    if (count.kind == COUNT_ABSENT) {
        PyErr_Format(NullPointerError, "%S has the length %U, which is behind a NULL pointer",
                     output->label, output->formula->text);
        return -1;
    }
    /* Memory of unknown size passes for any length but a senseless one. */
    Hold any = {(char *)&any, UNKNOWN, NULL, NULL};
    return check_count(output, &any, count, &captured) < 0 ? -1 : count.value;
}

/* A view knows its type, which a `void *` parameter does not, and which may extend the declared
 * one. */
static int check_counted_fields(Call *call, char *frame) {
    Signature *signature = call->signature;
    PyObject *const *args = call->args;
    for (Py_ssize_t i = 0; i < signature->count; i++) {
        Parameter *parameter = signature->parameters[i];
        Kind kind = parameter->codec->kind;
        if (parameter->loan == NO_INDEX || (kind != KIND_POINTER && kind != KIND_STRUCT)) {
            continue;
        }
        Codec *declared = kind == KIND_POINTER ? parameter->codec->element : parameter->codec;
        Codec *given = args[i] && is_view(args[i]) ? element_of((View *)args[i]) : declared;
        Codec *element = given->kind == KIND_VOID ? declared : given;
        int status = codec_leads_to_counts(element);
        if (status > 0 && (status = check_operands(signature, parameter, call)) == 0) {
            Captured captured;
            capture_length(parameter, frame, &captured);
            Py_ssize_t most = declared_length(parameter, &captured);
            status = check_counts_in(
                hold_of(call, parameter), element, element->size == declared->size ? most : UNKNOWN,
                parameter->deallocator || parameter->borrowed_from != NO_INDEX);
        }
        if (status < 0) {
            return -1;
        }
    }
    return 0;
}

int check_lengths(Call *call, char *frame) {
    Signature *signature = call->signature;
    if ((call->has_counts && check_counted_fields(call, frame) < 0) ||
        (signature->result && check_operands(signature, signature->result, call) < 0)) {
        return -1;
    }
    for (Py_ssize_t i = 0;
         (signature->has_lengths || signature->handover_count) && i < signature->count; i++) {
        Parameter *parameter = signature->parameters[i];
        Handover *handover = handover_of(call, parameter);
        Py_ssize_t length = 0;
        if (((has_length(parameter) || handover) &&
             length_before(call, parameter, frame, &length) < 0) ||
            (parameter->target && check_operands(signature, parameter->target, call) < 0)) {
            return -1;
        }
        if (handover) {
            handover->count = length;
        }
    }
    return 0;
}

/* The length of a result or of an output's target, or UNKNOWN. An exception becomes the call's. */
Py_ssize_t length_after(Call *call, const Parameter *value) {
    if (value->length_function == NULL) {
        Captured captured;
        capture_length(value, call->steps ? call->steps->arguments : NULL, &captured);
        return declared_length(value, &captured);
    }
    PyObject *arguments = arguments_of(call);
    ErrorNumbers saved = current_thread()->errors;
    PyObject *answer = arguments ? PyObject_Call(value->length_function, arguments, NULL) : NULL;
    current_thread()->errors = saved;
    Py_ssize_t length = answer ? PyNumber_AsSsize_t(answer, PyExc_OverflowError) : UNKNOWN;
    Py_XDECREF(answer);
    Py_XDECREF(arguments);
    if (PyErr_Occurred()) {
        call_fail(call);
    }
    return Py_MAX(length, UNKNOWN);
}
