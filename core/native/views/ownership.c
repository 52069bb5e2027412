/* The methods of Pointer that change who frees its memory, and when. */
#include "base/system.h"
#include "views/making.h"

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

static Py_ssize_t stated_bytes(const Span *self) {
    return Py_MAX(self->capacity, 0) * self->element->size;
}

/* Tells the block of foreign memory how long its owning pointer is. */
void pointer_note_length(Span *self) {
    Block *block = self->view.block;
    block->unsized = self->capacity == UNKNOWN;
    block->open_ended = block->unsized && is_plain_data(self->element);
    block_learn_size(block, block->unsized ? self->element->size : stated_bytes(self));
}

PyObject *pointer_detach(Span *self, PyObject *Py_UNUSED(ignored)) {
    if (check_owner(self, "detach") < 0) {
        return NULL;
    }
    if (self->view.block->over_aligned) {
        return PyErr_Format(PyExc_ValueError,
                            "cannot detach %S: on Windows, free() does not take memory aligned to "
                            "more than 16 bytes. Keep the pointer alive instead",
                            self->view.codec);
    }
    Block *block = block_pin(self->view.block);
    PyObject *address = PyLong_FromVoidPtr(block->data);
    if (address && keeps_abandon(block) < 0) {
        Py_CLEAR(address);
    }
    if (address) {
        block_disown(block);
    }
    block_unpin(block);
    return address;
}

/* As close, except that foreign memory with no deallocator goes to C's free. */
PyObject *pointer_free(Span *self, PyObject *Py_UNUSED(ignored)) {
    if (check_owner(self, "free") < 0) {
        return NULL;
    }
    if (self->view.block->owner && self->view.block->deallocator == NULL) {
        return PyErr_Format(PyExc_ValueError, "cannot free %S, whose memory belongs to its owner",
                            self->view.codec);
    }
    Block *block = block_pin(self->view.block);
    int status = 0;
    if (block->storage == FOREIGN && block->deallocator == NULL) {
        pointer_note_length(self);
        if ((status = keeps_reclaim(block, 0)) == 0 && block->storage == FOREIGN) {
            block_set_origin(block, NULL, NULL);
            block->storage = ALLOCATED;
        }
    }
    if (status == 0) {
        view_close(&self->view);
    }
    block_unpin(block);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

PyObject *pointer_get_deallocator(Span *self, void *Py_UNUSED(closure)) {
    PyObject *deallocator = self->view.owns ? self->view.block->deallocator : NULL;
    return Py_NewRef(deallocator ? deallocator : Py_None);
}

/* What comes before a pointer gets a deallocator, whichever way it does. */
static ALWAYS_INLINE void prepare_owner(Span *self, PyObject *deallocator) {
    Block *block = self->view.block;
    void *code = is_function(deallocator) ? ((FunctionPointer *)deallocator)->address : NULL;
    if (code) {
        *deallocator_mark(code) = true;
    }
    /* C's own allocator can say how long the memory is, and so which addresses lie in it. */
    bool can_ask = code == (void *)free && self->capacity == UNKNOWN;
    size_t allocated = can_ask ? system_allocated_size(block->data) : 0;
    if (allocated > 0) {
        block_learn_size(block, (Py_ssize_t)allocated);
        block->unsized = block->open_ended = false;
    } else {
        pointer_note_length(self);
    }
}

/* Makes an open pointer the owner of its foreign memory, which is not NULL. */
int pointer_own(Span *self, PyObject *deallocator) {
    Block *block = block_pin(self->view.block);
    Py_ssize_t bytes = stated_bytes(self);
    prepare_owner(self, deallocator);
    int status = keeps_reclaim(block, bytes);
    if (status == 0) {
        block_set_deallocator(block, deallocator, bytes);
        status = block->origin ? keeps_give_to_origin(block) : 0;
    }
    block_unpin(block);
    return status;
}

/* A new owner of `count` elements, or UNKNOWN, at an address that is not NULL. If it fails, the
 * memory is still the caller's to free. */
PyObject *pointer_owned_from_c(Codec *codec, char *address, Py_ssize_t count,
                               PyObject *deallocator) {
    Block *block = codec_element(codec) ? block_foreign(address) : NULL;
    Span *span = block ? span_make(codec->type, codec, block, address, UNKNOWN, true) : NULL;
    if (span == NULL) {
        return NULL;
    }
    if (count != UNKNOWN && span->element->size > 0) {
        if (span_check_room(span, count, PyExc_ValueError) < 0) {
            Py_DECREF(span);
            return NULL;
        }
        span->limit = span->capacity = count;
    }
    prepare_owner(span, deallocator);
    if (has_foreign_slots && keeps_reclaim(block, stated_bytes(span)) < 0) {
        Py_DECREF(span);
        return NULL;
    }
    block->own_keeps = true;
    block_set_deallocator(block, deallocator, stated_bytes(span));
    return (PyObject *)span;
}

int pointer_set_deallocator(Span *self, PyObject *deallocator, void *Py_UNUSED(closure)) {
    if (deallocator == NULL || !PyCallable_Check(deallocator)) {
        PyErr_SetString(PyExc_TypeError, "a deallocator is a callable; detach() removes one");
        return -1;
    }
    /* Look the symbol up now. When the deallocator runs, an error could only be logged, and while
     * Python exits the lookup itself would fail. */
    if ((is_function(deallocator) && function_resolve((FunctionPointer *)deallocator) < 0) ||
        check_owner(self, "set the deallocator of") < 0) {
        return -1;
    }
    if (self->view.block->storage == ALLOCATED) {
        PyErr_Format(PyExc_ValueError, "structbind frees this %S itself; detach() it first",
                     self->view.codec);
        return -1;
    }
    return pointer_own(self, deallocator);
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
