/* The methods of Pointer that change who frees its memory, and when. */
#include "base/system.h"
#include "views/making.h"

PyObject *pointer_close(Span *self, PyObject *Py_UNUSED(ignored)) {
    view_close(&self->view);
    Py_RETURN_NONE;
}

PyObject *pointer_set_null(Span *self, PyObject *Py_UNUSED(ignored)) {
    LOCK_OBJECT(self);
    self->view.data = NULL;
    self->position = 0;
    self->limit = self->capacity = self->mark = UNKNOWN;
    view_replace_block(&self->view, null_block);
    Py_RETURN_NONE;
}

/* Gives an owner's block, pinned. */
static Block *pin_owned(Span *self, const char *action) {
    HOLD_VIEW(self);
    if (view_check_open(&self->view) < 0) {
        return NULL;
    }
    if (self->view.data == NULL) {
        return (Block *)PyErr_Format(NullPointerError, "cannot %s %S, which is NULL", action,
                                     self->view.codec);
    }
    if (!self->view.owns || self->view.block->storage == WRAPPED || self->view.block->borrowed) {
        return (Block *)PyErr_Format(
            PyExc_ValueError,
            "cannot %s %S, which is a view of memory that another object "
            "owns. If C gave you a reference of your own, use from_address",
            action, self->view.codec);
    }
    return block_pin(self->view.block);
}

static Py_ssize_t stated_bytes(const Span *self) {
    return Py_MAX(self->capacity, 0) * self->element->size;
}

/* Tells the block of foreign memory how long its owning pointer is. */
void pointer_note_length(Span *self, Block *block) {
    bool unsized = self->capacity == UNKNOWN;
    block->open_ended = unsized && is_plain_data(self->element);
    block->stated = block->counted ? block->stated : stated_bytes(self);
    block_learn_size(block, unsized ? self->element->size : stated_bytes(self));
}

PyObject *pointer_detach(Span *self, PyObject *Py_UNUSED(ignored)) {
    Block *block = pin_owned(self, "detach");
    if (block == NULL) {
        return NULL;
    }
    LOCK_GRAPH;
    PyObject *address =
        block->storage == ALLOCATED && !block_suits_free(block)
            ? PyErr_Format(PyExc_ValueError,
                           "cannot detach %S: on Windows, free() does not take memory aligned to "
                           "more than 16 bytes. Keep the pointer alive instead",
                           self->view.codec)
            : PyLong_FromVoidPtr(block->data);
    if (address && block_abandon(block) < 0) {
        Py_CLEAR(address);
    }
    block_unpin(block);
    return address;
}

/* Makes sure that releasing the block frees its memory. */
static int prepare_free(Span *self, Block *block) {
    LOCK_GRAPH;
    if (block->deallocator == NULL && block->owner) {
        PyErr_Format(PyExc_ValueError, "cannot free %S, whose memory belongs to its owner",
                     self->view.codec);
        return -1;
    }
    if (block->deallocator == NULL && block->storage == FOREIGN) {
        pointer_note_length(self, block);
        if (block_reclaim(block) < 0) {
            return -1;
        }
        block->storage = ALLOCATED;
    }
    return 0;
}

/* As close, except that foreign memory with no deallocator goes to C's free. */
PyObject *pointer_free(Span *self, PyObject *Py_UNUSED(ignored)) {
    Block *block = pin_owned(self, "free");
    int status = block ? prepare_free(self, block) : -1;
    if (status == 0) {
        view_close(&self->view);
    }
    hold_release(&(Hold){.block = block});
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

PyObject *pointer_get_deallocator(Span *self, void *Py_UNUSED(closure)) {
    HOLD_VIEW(self);
    Block *block = self->view.owns ? self->view.block : null_block;
    LOCK_GRAPH;
    return Py_NewRef(block->deallocator ? function_of_helper(block->deallocator) : Py_None);
}

/* What comes before a pointer gets a deallocator, whichever way it does. */
static ALWAYS_INLINE void prepare_owner(Span *self, Block *block, PyObject *deallocator) {
    void *code = code_of(deallocator);
    if (code) {
        mark_deallocator(code);
    }
    /* C's own allocator can say how long the memory is, and so which addresses lie in it. */
    bool can_ask = code == (void *)free && self->capacity == UNKNOWN;
    size_t allocated = can_ask ? system_allocated_size(block->data) : 0;
    if (allocated > 0) {
        block_learn_size(block, (Py_ssize_t)allocated);
        block->open_ended = false;
    } else {
        pointer_note_length(self, block);
    }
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
    prepare_owner(span, block, deallocator);
    if (block_own(block, deallocator, stated_bytes(span)) < 0) {
        Py_CLEAR(span);
    }
    return (PyObject *)span;
}

/* Takes a value, which may be NULL. If it is a pointer into C's memory, stores through it are then
 * refused. Memory that has other views gets a child that stands for it. */
PyObject *pointer_as_const(PyObject *value) {
    View *view = value && is_view(value) ? (View *)value : NULL;
    Block *block = view ? view->block : NULL;
    if (block == NULL || block->storage != FOREIGN || block->owner || block->readonly ||
        block->closed || block == null_block) {
        return value;
    }
    if (Py_REFCNT(block) > 1) {
        Block *child = block_foreign(view->data);
        if (child == NULL ||
            block_tie(child, (Parent){view->block, view->data, NULL}, CHILD_OF) < 0) {
            Py_XDECREF(child);
            Py_DECREF(value);
            return NULL;
        }
        view_replace_block(view, child);
        Py_DECREF(child);
    }
    view->block->readonly = CONST_IN_C;
    return value;
}

int pointer_set_deallocator(Span *self, PyObject *deallocator, void *Py_UNUSED(closure)) {
    if (deallocator == NULL || !PyCallable_Check(deallocator)) {
        PyErr_SetString(PyExc_TypeError, "a deallocator is a callable; detach() removes one");
        return -1;
    }
    /* Look the symbol up now. When the deallocator runs, an error could only be logged, and while
     * Python exits the lookup itself would fail. */
    if (is_function(deallocator) && function_resolve((FunctionPointer *)deallocator) < 0) {
        return -1;
    }
    Block *block = pin_owned(self, "set the deallocator of");
    if (block == NULL) {
        return -1;
    }
    LOCK_GRAPH;
    int status = -1;
    if (block->storage == ALLOCATED) {
        PyErr_Format(PyExc_ValueError, "structbind frees this %S itself; detach() it first",
                     self->view.codec);
    } else {
        prepare_owner(self, block, deallocator);
        status = block_own(block, deallocator, stated_bytes(self));
    }
    block_unpin(block);
    return status;
}

/* Adds to the user's count of references, and gives what it was; or -1 for an exception, or 0 for
 * memory that has no count. It never goes below 0. */
static Py_ssize_t add_references(Block *block, Py_ssize_t change) {
    LOCK_GRAPH;
    if (block->closed || block == null_block || (change <= 0 && block->extras == NULL)) {
        return 0;
    }
    Extras *extras = block_extras(block);
    if (extras == NULL) {
        return -1;
    }
    Py_ssize_t was = extras->references;
    extras->references = Py_MAX(was + change, 0);
    return was;
}

PyObject *pointer_reference_count(Span *self, void *Py_UNUSED(closure)) {
    HOLD_VIEW(self);
    return PyLong_FromSsize_t(add_references(self->view.block, 0));
}

PyObject *pointer_retain(Span *self, PyObject *Py_UNUSED(ignored)) {
    HOLD_VIEW(self);
    bool done = view_check_open(&self->view) == 0 && add_references(self->view.block, 1) >= 0;
    return done ? Py_NewRef(self) : NULL;
}

PyObject *pointer_release(Span *self, PyObject *Py_UNUSED(ignored)) {
    {
        HOLD_VIEW(self);
        Block *block = self->view.block;
        Py_ssize_t references;
        if (block->closed || block == null_block || (references = add_references(block, -1)) > 1) {
            Py_RETURN_FALSE;
        }
        /* Whoever gives back the last reference that was taken ends the memory, even through a
         * view. */
        self->view.owns |= references == 1;
    }
    view_close(&self->view);
    Py_RETURN_TRUE;
}
