/* Copying, filling, comparing and searching whole views. */
#include "views/views.h"

static int hold_writable(View *view, Hold *hold) {
    if (view_hold(view, true, hold) < 0) {
        return -1;
    }
    return hold->block->readonly ? raise_readonly((PyObject *)view->codec) : 0;
}

/* All of the source, which may overlap, to the start of the destination. */
static PyObject *copy(PyObject *Py_UNUSED(module), PyObject *args) {
    View *to, *from;
    Hold target = {0}, source = {0};
    bool done = PyArg_ParseTuple(args, "O!O!", &ViewType, &to, &ViewType, &from) &&
                hold_writable(to, &target) == 0 && view_hold(from, true, &source) == 0;
    if (done && source.size > target.size) {
        PyErr_Format(PyExc_ValueError, "%S has room for %zd bytes; got %zd", to->codec, target.size,
                     source.size);
        done = false;
    }
    done = done &&
           keeps_copy(target.block, target.start, source.block, source.start, source.size) == 0;
    hold_release(&source);
    hold_release(&target);
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *fill(PyObject *Py_UNUSED(module), PyObject *args) {
    View *view;
    unsigned char byte;
    Hold hold = {0};
    bool done = PyArg_ParseTuple(args, "O!b", &ViewType, &view, &byte) &&
                hold_writable(view, &hold) == 0 &&
                keeps_fill(hold.block, hold.start, byte, hold.size) == 0;
    hold_release(&hold);
    return done ? Py_NewRef(Py_None) : NULL;
}

/* -1, 0 or 1, over the bytes that both have. */
static PyObject *compare(PyObject *Py_UNUSED(module), PyObject *args) {
    View *left, *right;
    Hold a = {0}, b = {0};
    bool held = PyArg_ParseTuple(args, "O!O!", &ViewType, &left, &ViewType, &right) &&
                view_hold(left, true, &a) == 0 && view_hold(right, true, &b) == 0;
    size_t size = (size_t)Py_MIN(a.size, b.size);
    int order = size ? memcmp(a.start, b.start, size) : 0;
    hold_release(&a);
    hold_release(&b);
    return held ? PyLong_FromLong((order > 0) - (order < 0)) : NULL;
}

/* The offset of the first such byte, or -1. */
static PyObject *find(PyObject *Py_UNUSED(module), PyObject *args) {
    View *view;
    unsigned char byte;
    Hold hold;
    if (!PyArg_ParseTuple(args, "O!b", &ViewType, &view, &byte) ||
        view_hold(view, true, &hold) < 0) {
        return NULL;
    }
    char *found = hold.size ? memchr(hold.start, byte, (size_t)hold.size) : NULL;
    hold_release(&hold);
    return PyLong_FromSsize_t(found ? found - hold.start : -1);
}

/* For realloc. `heir` is a new owner. */
static PyObject *inherit_kept(PyObject *Py_UNUSED(module), PyObject *args) {
    View *heir, *view;
    Hold target = {0}, old = {0};
    bool done = PyArg_ParseTuple(args, "O!O!", &ViewType, &heir, &ViewType, &view) &&
                view_hold(heir, false, &target) == 0 && view_hold(view, false, &old) == 0 &&
                keeps_bequeath(old.block, &target, false) == 0;
    hold_release(&old);
    hold_release(&target);
    return done ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef bulk_functions[] = {
    {"inherit_kept", inherit_kept, METH_VARARGS, NULL},
    {"copy", copy, METH_VARARGS, NULL},
    {"fill", fill, METH_VARARGS, NULL},
    {"compare", compare, METH_VARARGS, NULL},
    {"find", find, METH_VARARGS, NULL},
    {0},
};
