/* What C hands over through its parameters: outputs that have a contract, and structs to dispose
 * of. The result's handover is made ready here too. */
#include "calls/calls.h"

#define EACH_HANDOVER(each, call)                                                                  \
    for (Handover *each = (call)->steps->handovers;                                                \
         each < (call)->steps->handovers + (call)->signature->handover_count; each++)

static bool fills_struct(const Handover *self) {
    return self->value == self->output;
}

/* The block of an output; NULL if it is the handover's own scratch. */
static Block *block_of(const Call *call, const Handover *self) {
    return hold_of(call, self->output)->block;
}

static char *slot_at(const Handover *self, Py_ssize_t index) {
    return self->slots + index * self->output->codec->element->size;
}

void handovers_start(Call *call) {
    Signature *signature = call->signature;
    for (Py_ssize_t i = 0; i <= signature->count; i++) {
        Parameter *parameter = i < signature->count ? signature->parameters[i] : signature->result;
        Handover *self = parameter ? handover_of(call, parameter) : NULL;
        if (self) {
            self->value = parameter->target ? parameter->target : parameter;
            self->output = i < signature->count ? parameter : NULL;
            self->index = i;
            self->free = self->retain = NULL;
            self->parent.block = self->made = NULL;
            self->slots = NULL;
            self->previous = NULL;
        }
    }
}

static int find_slots(Call *call, Handover *self, char *frame) {
    Hold *hold = hold_of(call, self->output);
    bool is_left_out = call->args[self->index] == NULL && !has_length(self->output);
    /* A status must be tested even if the caller does not want it. */
    if (hold->start == NULL && (self->value->fails || is_left_out) && self->count == 1) {
        memset(&self->scratch, 0, sizeof(self->scratch));
        hold->start = (char *)&self->scratch;
        hold->size = self->value->codec->size;
        scatter(self->output, &hold->start, frame);
    }
    self->slots = hold->start;
    self->count = hold->start ? self->count : 0;
    if (hold->start && (hold->block ? hold->block->readonly : hold->object != NULL)) {
        return raise_readonly(self->output->label);
    }
    if (fills_struct(self) && hold->start && hold->block->storage == WRAPPED) {
        PyErr_Format(PyExc_TypeError,
                     "%S is disposed of before its memory goes, which a wrapped object does not "
                     "tell; pass a struct that structbind allocated",
                     self->output->label);
        return -1;
    }
    bool ends_with_us =
        hold->block == NULL || hold->block->storage == ALLOCATED || hold->block->deallocator;
    if (self->value->is_id && self->value->deallocator && !ends_with_us) {
        PyErr_Format(PyExc_TypeError,
                     "%S gets a handle that the memory then owns; pass memory that structbind "
                     "allocated, such as sb.Pointer[T]()",
                     self->output->label);
        return -1;
    }
    return 0;
}

static int note_previous(Call *call, Handover *self) {
    Block *block = block_of(call, self);
    if (block == NULL || fills_struct(self) ||
        !(self->value->is_id || is_address(self->value->codec))) {
        return 0;
    }
    self->one = (Hold){0};
    self->previous =
        self->count <= 1 ? &self->one : PyMem_Calloc((size_t)self->count, sizeof(Hold));
    if (self->previous == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    for (Py_ssize_t i = 0; i < self->count; i++) {
        if (self->value->is_id) {
            memcpy(&self->previous[i].start, slot_at(self, i), (size_t)self->value->codec->size);
        } else if (keeps_load(block, slot_at(self, i), &self->previous[i]) < 0) {
            return -1;
        }
    }
    return 0;
}

int handovers_prepare(Call *call, char *frame) {
    EACH_HANDOVER(self, call) {
        Parameter *value = self->value;
        if ((self->output &&
             (find_slots(call, self, frame) < 0 || note_previous(call, self) < 0)) ||
            (value->deallocator &&
             !(self->free = helper_bind(call, value->deallocator, value->codec, FOR_OBJECT))) ||
            (value->retain &&
             !(self->retain = helper_bind(call, value->retain, value->codec, FOR_OBJECT))) ||
            (value->parent_type && find_argument(call, value->parent_type, &self->parent) < 0)) {
            return -1;
        }
    }
    return 0;
}

int handovers_dispose(Call *call) {
    EACH_HANDOVER(self, call) {
        for (Py_ssize_t i = 0; fills_struct(self) && i < self->count; i++) {
            LOCK_GRAPH;
            Block *disposal = block_disposal(block_of(call, self), slot_at(self, i));
            if (disposal && block_end(disposal) < 0) {
                return -1;
            }
        }
    }
    return 0;
}

/* The last step before C runs. A function such as getline frees or resizes what it finds in its
 * output, so C finds NULL in place of memory that structbind will free itself. An integer handle
 * starts as all ones, since 0 may be a real one. */
void handovers_begin(Call *call) {
    EACH_HANDOVER(self, call) {
        for (Py_ssize_t i = 0; self->output && self->free && i < self->count; i++) {
            if (self->value->is_id) {
                memset(slot_at(self, i), 0xFF, (size_t)self->value->codec->size);
            } else if (self->previous && is_ours(&self->previous[i])) {
                memset(slot_at(self, i), 0, sizeof(void *));
            }
        }
    }
}

/* Whether C stored anything in a slot. */
static bool is_filled(const Handover *self, Py_ssize_t index) {
    const char *slot = slot_at(self, index);
    const Hold *previous = self->previous ? &self->previous[index] : NULL;
    if (self->value->is_id) {
        return !self->free ||
               memcmp(slot, &(uint64_t){UINT64_MAX}, (size_t)self->value->codec->size) != 0;
    }
    char *address = is_address(self->value->codec) ? READ(char *, slot) : NULL;
    if (previous == NULL || self->free == NULL || address != previous->start) {
        return address != NULL;
    }
    /* The address is the same as before. It is new all the same if C found NULL there, or if what
     * it stood for has been freed. */
    return address && (is_ours(previous) || (previous->block && previous->block->freed));
}

static void restore(const Handover *self, Py_ssize_t index) {
    if (self->previous && self->free) {
        memcpy(slot_at(self, index), &self->previous[index].start,
               (size_t)self->value->codec->size);
    }
}

static PyObject *take_slot(Call *call, Handover *self, Codec *codec, char *slot) {
    Parameter *value = self->value;
    if (value->is_id) {
        return take_id(value, slot, call, self);
    }
    if (!is_address(codec)) {
        return number_decode(codec, slot);
    }
    bool has_any = has_length(value) || value->length_function;
    return take_address(value, codec, READ(char *, slot),
                        has_any ? length_after(call, value) : UNKNOWN, call, self);
}

/* The slot becomes the owner of what C stored there. */
static int store(Call *call, Handover *self, char *slot) {
    LOCK_GRAPH;
    Block *block = block_of(call, self);
    Codec *codec = self->value->codec;
    /* Text that is not copied now must still know what it is borrowed from. */
    if (is_text(codec) && self->free == NULL &&
        (codec = codec_of_class(codec->type, KIND_POINTER)) == NULL) {
        return -1;
    }
    PyObject *value = take_slot(call, self, codec, slot);
    View *view = value && codec->kind == KIND_POINTER ? (View *)value : NULL;
    int status = value ? 0 : -1;
    /* Nobody can read an output that was closed meanwhile, so its target is just freed. */
    bool is_wanted = value && !block->closed;
    if (is_wanted && self->value->is_id) {
        PyObject *key = id_key(slot);
        PyObject *attached = key ? attached_to(hold_of(call, self->output)) : NULL;
        status = attached ? PyDict_SetItem(attached, key, value) : -1;
        Py_XDECREF(key);
    } else if (is_wanted && view && view->block->storage == FOREIGN &&
               view->block->data == view->data &&
               (view->owns || view->block->borrowed || view->block->readonly)) {
        Span *span = (Span *)view;
        if (view->block->deallocator == NULL) {
            view->block->stated = Py_MAX(span->limit, 0) * span->stride;
        }
        status = keeps_own(block, slot, view->block, false);
    } else if (is_wanted) {
        status = value_store(codec, block, slot, value, self->output->label);
    }
    if (self->free && (status < 0 || block->closed)) {
        memset(slot, self->value->is_id ? 0xFF : 0, (size_t)codec->size);
    }
    Py_XDECREF(value);
    return status;
}

static int add_disposal(Call *call, Handover *self, char *slot) {
    LOCK_GRAPH;
    Block *block = block_of(call, self);
    /* The end of memory that C owns is not ours to see. */
    if (!block_is_ours(block)) {
        return 0;
    }
    if (code_of(self->free)) {
        mark_deallocator(code_of(self->free));
    }
    Py_ssize_t size = self->output->codec->element->size;
    Block *disposal = block_add_disposal(block, slot, size, self->free);
    if (disposal == NULL) {
        return -1;
    }
    int status = helper_tie(self->free, block_pin(disposal));
    if (status == 0) {
        status = adopt_disposed(call, self->output, block, disposal);
    }
    if (status < 0) {
        disposal->closed = true;
    }
    block_unpin(disposal);
    return status;
}

static PyObject *no_handle(void) {
    PyObject *number = PyLong_FromLong(-1);
    PyObject *id = id_new(number, NULL);
    Py_XDECREF(number);
    return id;
}

Parent new_owner_at(const Call *call, Py_ssize_t index) {
    const Signature *signature = call->signature;
    const Handover *self = handover_of(
        call, index == signature->count ? signature->result : signature->parameters[index]);
    if (self->made == NULL) {
        return (Parent){0};
    }
    Codec *type = self->value->is_id ? NULL : self->value->codec->element;
    return (Parent){self->made, self->made->data, (PyObject *)type};
}

void outputs_take(Call *call, Round round) {
    EACH_HANDOVER(self, call) {
        if (round_of(self->value) != round) {
            continue;
        }
        helper_take_outputs(call, self->free);
        helper_take_outputs(call, self->retain);
        for (Py_ssize_t i = 0; self->output && i < self->count; i++) {
            char *slot = slot_at(self, i);
            int status = 0;
            if (fills_struct(self)) {
                status = add_disposal(call, self, slot);
            } else if (block_of(call, self) == NULL) {
                PyObject *value = self->value->is_id && !is_filled(self, i)
                                      ? no_handle()
                                      : take_slot(call, self, self->value->codec, slot);
                status = value ? 0 : -1;
                if (call->steps->outputs) {
                    call->steps->outputs[self->index] = Py_XNewRef(value);
                }
                Py_XDECREF(value);
            } else if (is_filled(self, i)) {
                status = store(call, self, slot);
            } else {
                restore(self, i);
            }
            if (status < 0) {
                call_fail(call);
            }
        }
    }
}

/* The last output goes first, since it may have been made from an earlier one. */
void outputs_discard(Call *call) {
    for (Py_ssize_t at = call->signature->handover_count; at-- > 0;) {
        Handover *self = &call->steps->handovers[at];
        helper_take_outputs(call, self->free);
        for (Py_ssize_t i = 0; self->output && !fills_struct(self) && i < self->count; i++) {
            if (is_filled(self, i)) {
                discard(self->value, slot_at(self, i), call, self);
            }
            restore(self, i);
        }
    }
}

/* An owner may need an output that came after it. */
void handovers_link(Call *call) {
    EACH_HANDOVER(self, call) {
        helper_take_outputs(call, self->made ? self->free : NULL);
        if (self->made && helper_tie(self->free, self->made) < 0) {
            call_fail(call);
        }
    }
}

void handovers_end(Call *call) {
    for (Py_ssize_t at = call->signature->handover_count; at-- > 0;) {
        Handover *self = &call->steps->handovers[at];
        for (Py_ssize_t i = 0; self->previous && i < self->count; i++) {
            hold_release(&self->previous[i]);
        }
        if (self->previous && self->previous != &self->one) {
            PyMem_Free(self->previous);
        }
        if (self->made) {
            block_unpin(self->made);
        }
        Py_XDECREF(self->free);
        Py_XDECREF(self->retain);
        if (self->parent.block) {
            block_unpin(self->parent.block);
        }
    }
}
