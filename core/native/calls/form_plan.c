/* Reads the plan that Python derives for a form. */
#include "calls/form_short.h"

const FormStep *form_step_of(const Form *self, Py_ssize_t index) {
    const FormStep *step = self->steps;
    while (step->index != index) {
        step++;
    }
    return step;
}

static int read_steps(Form *self, PyObject *steps) {
    for (FormStep *step = self->steps; step < self->end; step++) {
        PyObject *value;
        int kind, is_asked, is_text;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(steps, step - self->steps), "innO!Onpp", &kind,
                              &step->index, &step->source, &PyTuple_Type, &value, &step->detail,
                              &step->used, &is_asked, &is_text)) {
            return -1;
        }
        step->kind = (Source)kind;
        step->parameter = self->signature->parameters[step->index];
        step->value = PyTuple_GET_SIZE(value) ? PyTuple_GET_ITEM(value, 0) : NULL;
        step->is_asked = is_asked;
        step->is_text = is_text;
        self->asks |= is_asked;
    }
    return 0;
}

static int read_places(Form *self, PyObject *places) {
    for (Py_ssize_t i = 0; i < self->place_count; i++) {
        Place *place = &self->places[i];
        Py_ssize_t index;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(places, i), "nO!", &index, &ShapeType,
                              &place->shape)) {
            return -1;
        }
        place->step = index == NO_INDEX ? NULL : form_step_of(self, index);
    }
    return 0;
}

int form_read_plan(Form *self, PyObject *plan) {
    PyObject *steps, *places;
    int shows_arguments;
    if (!PyArg_ParseTuple(plan, "OO!O!O!nnO!O!p", &self->callee, &SignatureType, &self->signature,
                          &PyTuple_Type, &self->names, &PyTuple_Type, &self->defaults,
                          &self->by_position_only, &self->by_position, &PyTuple_Type, &steps,
                          &PyTuple_Type, &places, &shows_arguments)) {
        return -1;
    }
    self->count = PyTuple_GET_SIZE(self->names);
    self->arity = self->by_position == self->count ? self->count : PY_SSIZE_T_MAX;
    self->place_count = PyTuple_GET_SIZE(places);
    self->shows_arguments = shows_arguments;
    size_t step_bytes = (size_t)self->signature->count * sizeof(FormStep);
    PyMem_Free(self->steps);
    self->steps = PyMem_Calloc(1, step_bytes + (size_t)self->place_count * sizeof(Place) + 1);
    if (self->steps == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    self->end = self->steps + self->signature->count;
    self->places = (Place *)(void *)self->end;
    if (read_steps(self, steps) < 0 || read_places(self, places) < 0) {
        return -1;
    }
    return form_find_short_way(self);
}

FormRoute *form_prepare(Form *self) {
    /* A missing deallocator must refuse the call, not leak what C hands over. */
    const Parameter *handed = self->short_way ? self->short_way->handed : NULL;
    PyObject *deallocator = handed ? handed->deallocator : NULL;
    if (deallocator && is_function(deallocator) && function_prepare((Function *)deallocator) < 0) {
        return NULL;
    }
    if (!is_function(self->callee)) {
        return form_call_member;
    }
    Function *function = (Function *)self->callee;
    return function_prepare(function) < 0 ? NULL : form_route_to(self, function);
}
