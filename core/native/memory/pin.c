/* A hold as a Python object, which ends when the object does. */
#include "memory/index.h"

typedef struct {
    PyObject_HEAD
    Hold hold;
} Pin;

PyObject *pin_new(Hold *hold) {
    Pin *pin = PyObject_GC_New(Pin, &PinType);
    if (pin == NULL) {
        hold_release(hold);
        return NULL;
    }
    if (hold->block) {
        index_note_kept(hold->block);
    }
    pin->hold = *hold;
    PyObject_GC_Track(pin);
    return (PyObject *)pin;
}

static int pin_traverse(Pin *self, visitproc visit, void *arg) {
    Py_VISIT(self->hold.block);
    Py_VISIT(self->hold.object);
    return 0;
}

static void pin_dealloc(Pin *self) {
    PyObject_GC_UnTrack(self);
    hold_release(&self->hold);
    PyObject_GC_Del(self);
}

PyTypeObject PinType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Pin",
    .tp_basicsize = sizeof(Pin),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)pin_traverse,
    .tp_dealloc = (destructor)pin_dealloc,
};
