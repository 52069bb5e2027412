/* Copying, filling, comparing and searching whole views. */
#include "views/views.h"

static int check_writable(View *view) {
    return view->block->readonly ? raise_readonly((PyObject *)view->codec) : 0;
}

/* All of the source, which may overlap, to the start of the destination. */
static PyObject *copy(PyObject *Py_UNUSED(module), PyObject *args) {
    View *to, *from;
    Extent destination, source;
    if (!PyArg_ParseTuple(args, "O!O!", &ViewType, &to, &ViewType, &from) ||
        view_known_extent(to, &destination) < 0 || view_known_extent(from, &source) < 0 ||
        check_writable(to) < 0) {
        return NULL;
    }
    if (source.size > destination.size) {
        return PyErr_Format(PyExc_ValueError, "%S has room for %zd bytes; got %zd", to->codec,
                            destination.size, source.size);
    }
    Block *target = block_pin(to->block);
    Block *origin = block_pin(from->block);
    int status = keeps_copy(target, destination.start, origin, source.start, source.size);
    block_unpin(origin);
    block_unpin(target);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *fill(PyObject *Py_UNUSED(module), PyObject *args) {
    View *view;
    unsigned char byte;
    Extent extent;
    if (!PyArg_ParseTuple(args, "O!b", &ViewType, &view, &byte) ||
        view_known_extent(view, &extent) < 0 || check_writable(view) < 0) {
        return NULL;
    }
    Block *block = block_pin(view->block);
    int status = keeps_fill(block, extent.start, byte, extent.size);
    block_unpin(block);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

/* -1, 0 or 1, over the bytes that both have. */
static PyObject *compare(PyObject *Py_UNUSED(module), PyObject *args) {
    View *left, *right;
    Extent a, b;
    if (!PyArg_ParseTuple(args, "O!O!", &ViewType, &left, &ViewType, &right) ||
        view_known_extent(left, &a) < 0 || view_known_extent(right, &b) < 0) {
        return NULL;
    }
    size_t size = (size_t)Py_MIN(a.size, b.size);
    int order = size ? memcmp(a.start, b.start, size) : 0;
    if (order == 0) {
        return PyLong_FromLong(0);
    }
    return PyLong_FromLong(order > 0 ? 1 : -1);
}

/* The offset of the first such byte, or -1. */
static PyObject *find(PyObject *Py_UNUSED(module), PyObject *args) {
    View *view;
    unsigned char byte;
    Extent extent;
    if (!PyArg_ParseTuple(args, "O!b", &ViewType, &view, &byte) ||
        view_known_extent(view, &extent) < 0) {
        return NULL;
    }
    char *found = extent.size ? memchr(extent.start, byte, (size_t)extent.size) : NULL;
    return PyLong_FromSsize_t(found ? found - extent.start : -1);
}

/* For realloc. `heir` is a new owner. */
static PyObject *inherit_kept(PyObject *Py_UNUSED(module), PyObject *args) {
    View *heir, *view;
    if (!PyArg_ParseTuple(args, "O!O!", &ViewType, &heir, &ViewType, &view) ||
        view_check_open(heir) < 0) {
        return NULL;
    }
    Block *block = block_pin(heir->block);
    int status = keeps_inherit_attached(block, view->block);
    block_unpin(block);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

PyMethodDef bulk_functions[] = {
    {"inherit_kept", inherit_kept, METH_VARARGS, NULL},
    {"copy", copy, METH_VARARGS, NULL},
    {"fill", fill, METH_VARARGS, NULL},
    {"compare", compare, METH_VARARGS, NULL},
    {"find", find, METH_VARARGS, NULL},
    {0},
};
