/* The methods of Pointer that change who frees its memory, and when. */
#include "views/views.h"

PyObject *pointer_close(Span *self, PyObject *Py_UNUSED(ignored)) {
    view_close(&self->view);
    Py_RETURN_NONE;
}

PyObject *pointer_set_null(Span *self, PyObject *Py_UNUSED(ignored)) {
    self->view.data = NULL;
    self->position = 0;
    self->limit = self->capacity = self->mark = UNKNOWN;
    view_replace_block(&self->view, null_block);
    Py_RETURN_NONE;
}

static int check_owner(Span *self, const char *action) {
    if (view_check_open(&self->view) < 0) {
        return -1;
    }
    if (self->view.data == NULL) {
        PyErr_Format(NullPointerError, "cannot %s %S, which is NULL", action, self->view.codec);
        return -1;
    }
    if (!self->view.owns || self->view.block->storage == WRAPPED) {
        PyErr_Format(PyExc_ValueError,
                     "cannot %s %S, which is a view of memory that another object "
                     "owns. If C gave you a reference of your own, use from_address",
                     action, self->view.codec);
        return -1;
    }
    return 0;
}

static Py_ssize_t known_bytes(const Span *self) {
    return (self->capacity == UNKNOWN ? 1 : self->capacity) * self->element->size;
}

PyObject *pointer_detach(Span *self, PyObject *Py_UNUSED(ignored)) {
    if (check_owner(self, "detach") < 0) {
        return NULL;
    }
    Block *block = block_pin(self->view.block);
    PyObject *address = block_detach(block) < 0 ? NULL : PyLong_FromVoidPtr(block->data);
    block_unpin(block);
    return address;
}

/* As close, except that foreign memory with no deallocator goes to C's free. */
PyObject *pointer_free(Span *self, PyObject *Py_UNUSED(ignored)) {
    if (check_owner(self, "free") < 0) {
        return NULL;
    }
    Block *block = self->view.block;
    if (block->owner && block->owner != Py_None && block->deallocator == NULL) {
        return PyErr_Format(PyExc_ValueError, "cannot free %S, whose memory belongs to its owner",
                            self->view.codec);
    }
    if (block->storage == FOREIGN && block->deallocator == NULL) {
        if (keeps_reclaim(block, known_bytes(self)) < 0) {
            return NULL;
        }
        block->storage = ALLOCATED;
    }
    view_close(&self->view);
    Py_RETURN_NONE;
}

PyObject *pointer_get_deallocator(Span *self, void *Py_UNUSED(closure)) {
    PyObject *deallocator = self->view.owns ? self->view.block->deallocator : NULL;
    return Py_NewRef(deallocator ? deallocator : Py_None);
}

int pointer_set_deallocator(Span *self, PyObject *deallocator, void *Py_UNUSED(closure)) {
    if (deallocator == NULL || !PyCallable_Check(deallocator)) {
        PyErr_SetString(PyExc_TypeError, "a deallocator is a callable; detach() removes one");
        return -1;
    }
    /* By the time it runs, a missing symbol could only be logged, and at exit not looked up. */
    bool bound = is_function(deallocator);
    if ((bound && function_resolve((FunctionPointer *)deallocator) < 0) ||
        check_owner(self, "set the deallocator of") < 0) {
        return -1;
    }
    Block *block = self->view.block;
    if (block->storage == ALLOCATED) {
        PyErr_Format(PyExc_ValueError, "structbind frees this %S itself; detach() it first",
                     self->view.codec);
        return -1;
    }
    if (keeps_reclaim(block, known_bytes(self)) < 0) {
        return -1;
    }
    if (block->counted < 0) {
        block_count(block, Py_MAX(self->capacity, 0) * self->element->size);
    }
    Py_XSETREF(block->deallocator, Py_NewRef(deallocator));
    return 0;
}

PyObject *pointer_reference_count(Span *self, void *Py_UNUSED(closure)) {
    return PyLong_FromSsize_t(self->view.block->closed ? 0 : self->view.block->references);
}

PyObject *pointer_retain(Span *self, PyObject *Py_UNUSED(ignored)) {
    if (view_check_open(&self->view) < 0) {
        return NULL;
    }
    if (self->view.block != null_block) {
        self->view.block->references++;
    }
    return Py_NewRef(self);
}

PyObject *pointer_release(Span *self, PyObject *Py_UNUSED(ignored)) {
    Block *block = self->view.block;
    if (block->closed || block == null_block) {
        Py_RETURN_FALSE;
    }
    if (block->references > 1) {
        block->references--;
        Py_RETURN_FALSE;
    }
    /* Whoever gives back the last reference that was taken ends the memory, even through a view. */
    self->view.owns |= block->references == 1;
    block->references = 0;
    view_close(&self->view);
    Py_RETURN_TRUE;
}
