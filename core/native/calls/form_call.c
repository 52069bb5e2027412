/* Carries out a form: makes C's arguments, goes on as any call does, and shapes what comes back. */
#include "calls/form_run.h"
#include "calls/routine.h"

/* Gives C's result. The steps are not in the order of the parameters, so every loan has its place
 * before any is made. */
static PyObject *run_once(Run *run, Function *function, Loan *loans) {
    Signature *signature = run->form->signature;
    Call *call = &run->call;
    call_begin(call, function, signature, run->args, loans);
    for (Py_ssize_t i = 0; i < signature->loan_count; i++) {
        loans[i] = (Loan){0};
    }
    for (Py_ssize_t i = 0; i < signature->count; i++) {
        run->args[i] = run->made[i] = NULL;
    }
    int status = 0;
    for (const FormStep *step = run->form->steps; status == 0 && step < run->form->end; step++) {
        call->loans.count = step->parameter->loan;
        status = form_take_step(run, step);
    }
    call->loans.count = signature->loan_count;
    if (status < 0) {
        return call_refuse(call);
    }
    if (signature->is_plain && function->loader == NULL) {
        return run_plain_call(call, function, signature, loans, signature->count, run->frame,
                              WITH_LOANS);
    }
    return call_in_steps(call, run->frame, run->made);
}

static void drop_made(Run *run) {
    for (Py_ssize_t i = run->form->signature->count; i-- > 0;) {
        Py_XDECREF(run->made[i]);
    }
}

static PyObject *run_form(Run *run, Function *function, Loan *loans) {
    run->asking = run->form->asks;
    PyObject *result = run_once(run, function, loans);
    int needs_room = result && run->asking ? form_note_answers(run) : 0;
    if (needs_room != 0) {
        Py_CLEAR(result);
    }
    if (needs_room > 0) {
        drop_made(run);
        run->asking = false;
        result = run_once(run, function, loans);
    }
    PyObject *shaped = result ? form_take_places(run, result) : NULL;
    Py_XDECREF(result);
    drop_made(run);
    return shaped;
}

/* For a call whose frame or lists do not fit the arrays on the stack. */
static PyObject *run_large_form(Run *run, Function *function) {
    size_t count = (size_t)run->form->signature->count;
    Loan *loans;
    void *room = call_make_room(run->form->signature, &run->frame, &loans);
    if (room == NULL) {
        return NULL;
    }
    PyObject *result;
    if ((run->scratch = PyMem_Malloc(count * (sizeof(Scratch) + 2 * sizeof(PyObject *))))) {
        run->args = (PyObject **)(void *)(run->scratch + count);
        run->made = run->args + count;
        result = run_form(run, function, loans);
    } else {
        result = PyErr_NoMemory();
    }
    PyMem_Free(run->scratch);
    PyMem_Free(room);
    return result;
}

PyObject *form_call_in_steps(Form *self, PyObject *const *given, PyObject *callee) {
    _Alignas(16) char frame[STACK_FRAME_BYTES];
    _Alignas(16) Scratch scratch[USUAL_LOANS];
    Loan loans[USUAL_LOANS];
    PyObject *args[USUAL_LOANS], *made[USUAL_LOANS];
    Run run;
    run.form = self;
    run.given = given;
    if (!self->signature->fits_stack || self->signature->count > USUAL_LOANS) {
        return run_large_form(&run, (Function *)callee);
    }
    run.args = args;
    run.made = made;
    run.scratch = scratch;
    run.frame = frame;
    return run_form(&run, (Function *)callee, loans);
}

/* Follows the names in `path` from an object, through any pointer on the way. */
static PyObject *find_member(PyObject *object, PyObject *path) {
    PyObject *found = Py_NewRef(object);
    for (Py_ssize_t i = 1; found && i < PyTuple_GET_SIZE(path); i++) {
        if (i > 1 && is_view(found) && is_span((View *)found)) {
            Py_SETREF(found, PySequence_GetItem(found, 0));
        }
        if (found) {
            Py_SETREF(found, PyObject_GetAttr(found, PyTuple_GET_ITEM(path, i)));
        }
    }
    return found;
}

PyObject *form_call_member(Form *self, PyObject *const *given, PyObject *path) {
    PyObject *member = is_view(given[0]) ? find_member(given[0], path) : Py_NewRef(Py_None);
    if (member == NULL) {
        return NULL;
    }
    /* The steps are for the member that the form's own class declares. */
    Codec *declared = (Codec *)PyTuple_GET_ITEM(path, 0);
    int suits =
        is_function(member) ? codec_accepts(declared, ((FunctionPointer *)member)->codec) : 0;
    PyObject *result = NULL;
    if (suits == 0) {
        PyErr_Format(PyExc_TypeError, "%R takes its table as self; got %s", self,
                     Py_TYPE(given[0])->tp_name);
    } else if (suits > 0 && function_prepare((Function *)member) == 0) {
        result = form_route_to(self, (Function *)member)(self, given, member);
    }
    Py_DECREF(member);
    return result;
}
