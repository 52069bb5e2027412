/* What a form makes of its outputs once C has run. */
#include "calls/form_run.h"

PyObject *raise_false_length(const Parameter *output, int64_t length, Py_ssize_t capacity) {
    if (length < 0 || length > PY_SSIZE_T_MAX) {
        return PyErr_Format(PyExc_ValueError, "C gave %S a length that is negative or too large",
                            output->label);
    }
    return PyErr_Format(PyExc_ValueError,
                        "C says that it filled %zd elements of %S, which has room for %zd",
                        (Py_ssize_t)length, output->label, capacity);
}

/* How many elements C says that it filled, or that it needs; -1 for an exception. */
static Py_ssize_t reported_length(const Run *run, const FormStep *output) {
    const Signature *signature = run->call.signature;
    const Formula *formula = output->parameter->formula;
    int64_t length;
    bool is_valid = true;
    if (output->used == signature->count) {
        length = read_count(signature->result->codec, place_of(signature->result, run->frame));
    } else {
        length = read_count(signature->parameters[output->used]->codec->element,
                            (char *)&run->scratch[output->used].number);
        /* With sb.Length("size / 4"), what C leaves in `size` is in bytes too. */
        if (formula && formula->times && !formula_is_bare_name(formula) &&
            formula->operands[0].source == output->used) {
            is_valid = length >= 0 && !__builtin_mul_overflow(length, formula->times, &length);
            length /= formula->over;
        }
    }
    if (!is_valid || length < 0 || length > PY_SSIZE_T_MAX) {
        raise_false_length(output->parameter, -1, 0);
        return -1;
    }
    return (Py_ssize_t)length;
}

/* Outputs that share a count get the largest that any of them needs. */
int form_note_answers(Run *run) {
    const Form *form = run->form;
    bool needs_room = false;
    for (const FormStep *step = form->steps; step < form->end; step++) {
        if (step->kind == ASKED) {
            run->scratch[step->index].capacity = 0;
        }
        if (!step->is_asked || step->used == NO_INDEX) {
            continue;
        }
        Py_ssize_t length = reported_length(run, step);
        if (length < 0) {
            return -1;
        }
        /* Functions such as snprintf leave the NUL out of their answer. */
        length += step->is_text && length > 0 && length < PY_SSIZE_T_MAX;
        Py_ssize_t count = count_for_length(step->parameter, length);
        if (count < 0) {
            return -1;
        }
        Scratch *answer = &run->scratch[step->parameter->formula->operands[0].source];
        answer->capacity = Py_MAX(answer->capacity, count);
        needs_room |= count > 0;
    }
    return needs_room;
}

PyObject *list_of_numbers(Shape *item, Codec *element, char *data, Py_ssize_t length) {
    PyObject *list = list_to_fill(length);
    for (Py_ssize_t i = 0; list && i < length; i++, data += element->size) {
        PyObject *number = read_value(element, NULL, data);
        if (number && item->kind != AS_IT_IS) {
            number = shape_value(item, number, NULL);
        }
        if (number == NULL) {
            Py_CLEAR(list);
        } else {
            PyList_SET_ITEM(list, i, number);
        }
    }
    return list;
}

/* Gives a value that has yet to be shaped. */
static PyObject *take_span(Run *run, const Place *place, Py_ssize_t length) {
    Codec *codec = place->step->parameter->codec;
    PyObject *made = run->made[place->step->index];
    /* There is none if C needed no room at all, and so was not called again. */
    Span *span = made ? (Span *)Py_NewRef(made) : span_allocate(codec->type, codec, 0, 1);
    if (span == NULL) {
        return NULL;
    }
    span->limit = span->capacity = length;
    PyObject *value = (PyObject *)span;
    if (place->step->kind == ONE_OUT) {
        value = view_check_open(&span->view) < 0
                    ? NULL
                    : read_element(codec->element, span->view.block, span->view.data);
        Py_DECREF(span);
    }
    return value;
}

/* How many of an output's elements are given; -1 for an exception. */
static Py_ssize_t filled_length(const Run *run, const FormStep *step) {
    Py_ssize_t capacity = run->scratch[step->index].capacity;
    Py_ssize_t length = step->used == NO_INDEX ? capacity : reported_length(run, step);
    if (length > capacity) {
        raise_false_length(step->parameter, length, capacity);
        return -1;
    }
    return length;
}

static PyObject *take_output(Run *run, const Place *place, PyObject *receiver) {
    const FormStep *step = place->step;
    Scratch *scratch = &run->scratch[step->index];
    Codec *element = step->parameter->codec->element;
    PyObject *made = run->made[step->index], *value;
    if (step->kind == STRUCT_OUT && given_struct(run, step)) {
        return Py_NewRef(made);
    }
    if (step->kind == NUMBER_OUT) {
        value = read_value(element, NULL, (char *)&scratch->number);
    } else if (step->kind == HANDED_OUT || step->kind == STRUCT_OUT) {
        value = Py_NewRef(made);
    } else {
        Py_ssize_t length = filled_length(run, step);
        if (length < 0) {
            return NULL;
        }
        if (step->kind == COPIED_OUT) {
            PyObject *whole = length == scratch->capacity ? made : NULL;
            return copy_output(place->shape, element, scratch->data, length, whole);
        }
        value = take_span(run, place, length);
    }
    return value ? shape_value(place->shape, value, receiver) : NULL;
}

static PyObject *take_place(Run *run, const Place *place, PyObject *result) {
    PyObject *receiver = run->form->count > 0 ? run->given[0] : NULL;
    return place->step ? take_output(run, place, receiver)
                       : shape_value(place->shape, Py_NewRef(result), receiver);
}

PyObject *form_take_places(Run *run, PyObject *result) {
    const Form *form = run->form;
    if (form->place_count <= 1) {
        return form->place_count ? take_place(run, form->places, result) : Py_NewRef(Py_None);
    }
    PyObject *tuple = PyTuple_New(form->place_count);
    for (Py_ssize_t i = 0; tuple && i < form->place_count; i++) {
        PyObject *value = take_place(run, &form->places[i], result);
        if (value == NULL) {
            Py_CLEAR(tuple);
        } else {
            PyTuple_SET_ITEM(tuple, i, value);
        }
    }
    return tuple;
}
