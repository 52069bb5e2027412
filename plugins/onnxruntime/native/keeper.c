/* Keeps the operators of one SessionOptions alive, and still lets a cycle through them be freed.
 *
 * The usual model object forms this cycle: model -> session -> options -> operator -> model. A
 * SessionOptions has no attributes and takes no part in garbage collection, so the step from it to
 * the operator must go through a global table, which would keep the whole cycle for ever.
 *
 * So the operators are in a *keeper*. Each session refers to it in the ordinary way. The plugin's
 * tables and the runtime's kernels refer to it through an *anchor*, which the collector cannot look
 * into. While something outside could still use the options, the anchor's reference counts as one
 * from outside, and the keeper lives. Once every holder of the options leads to the keeper anyway,
 * the keeper reports that reference as its own, and the collector judges the cycle like any other.
 */
#include "entry.h"

#define ANCHOR "structbind_onnxruntime.anchor"

PyTypeObject *keeper_type, *options_type;

static int keeper_traverse(PyObject *self, visitproc visit, void *arg) {
    Keeper *keeper = (Keeper *)self;
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(keeper->contents);
    if (keeper->options && holders_lead_to(keeper)) {
        Py_VISIT(self);
    }
    return 0;
}

static int keeper_clear(PyObject *self) {
    Py_CLEAR(((Keeper *)self)->contents);
    return 0;
}

static void keeper_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    keeper_clear(self);
    PyObject_GC_Del(self);
    Py_DECREF(keeper_type);
}

static void anchor_dealloc(PyObject *anchor) {
    Keeper *keeper = PyCapsule_GetPointer(anchor, ANCHOR);
    keeper->options = NULL;
    Py_DECREF(keeper);
}

PyObject *anchored_contents(PyObject *anchor) {
    return ((Keeper *)PyCapsule_GetPointer(anchor, ANCHOR))->contents;
}

static PyObject *new_anchor(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *options;
    if (!PyArg_ParseTuple(args, "OO!", &options, &PyType_Type, &options_type)) {
        return NULL;
    }
    Keeper *keeper = (Keeper *)PyType_GenericAlloc(keeper_type, 0);
    if (keeper == NULL) {
        return NULL;
    }
    keeper->contents = PyDict_New();
    PyObject *anchor = keeper->contents ? PyCapsule_New(keeper, ANCHOR, anchor_dealloc) : NULL;
    if (anchor == NULL) {
        Py_DECREF(keeper);
        return NULL;
    }
    keeper->options = options;
    return anchor;
}

static PyObject *keeper_of(PyObject *Py_UNUSED(module), PyObject *anchor) {
    return Py_XNewRef((PyObject *)PyCapsule_GetPointer(anchor, ANCHOR));
}

static PyMemberDef members[] = {
    {"contents", T_OBJECT, offsetof(Keeper, contents), READONLY, NULL},
    {"options_address", T_PYSSIZET, offsetof(Keeper, options), 0, NULL},
    {0},
};

PyMethodDef keeper_functions[] = {
    {"new_anchor", new_anchor, METH_VARARGS, NULL},
    {"forget_searches", forget_searches, METH_VARARGS, NULL},
    {"keeper_of", keeper_of, METH_O, NULL},
    {0},
};

int keeper_setup(void) {
    PyType_Slot slots[] = {
        {Py_tp_traverse, (void *)keeper_traverse},
        {Py_tp_members, members},
        {Py_tp_clear, (void *)keeper_clear},
        {Py_tp_dealloc, (void *)keeper_dealloc},
        {0},
    };
    PyType_Spec spec = {
        .name = "structbind_onnxruntime._entry.Keeper",
        .basicsize = sizeof(Keeper),
        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
        .slots = slots,
    };
    keeper_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return keeper_type ? 0 : -1;
}
