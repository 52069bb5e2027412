/* A value comes from C, as a result, an output or a callback's argument, and gets its lifetime. */
#include "base/system.h"
#include "calls/quick.h"
#include "memory/index.h"
#include "views/making.h"

/* Gives a new pointer, which may be NULL, the length that its declaration states. */
static int set_length(Span *pointer, Py_ssize_t length) {
    if (pointer->element->size == 0 || (pointer->view.data == NULL && length > 0)) {
        return 0;
    }
    if (span_check_room(pointer, length, PyExc_ValueError) < 0) {
        return -1;
    }
    pointer->limit = pointer->capacity = length;
    return 0;
}

/* Text of exactly `length` characters, read through a pointer so that its room is checked. */
static PyObject *take_counted_text(Codec *codec, Hold *hold, Py_ssize_t length) {
    Codec *pointer_codec = codec_of_class(codec->type, KIND_POINTER);
    Span *pointer = pointer_codec ? (Span *)value_of_hold(pointer_codec, hold) : NULL;
    PyObject *text = NULL;
    if (pointer && set_length(pointer, length) == 0 &&
        (length == 0 || is_ours(hold) || check_mapped(hold->start, (PyObject *)codec) == 0)) {
        text = decode_characters(codec, hold->start, length);
    }
    Py_XDECREF(pointer);
    return text;
}

/* The argument of ours that an address certainly lies in, or NULL. One just past an argument may
 * be a new allocation. */
static ALWAYS_INLINE const Hold *argument_around(const Call *call, const char *address) {
    for (Py_ssize_t i = 0; call && i < call->loans.count; i++) {
        const Hold *hold = &call->loans.items[i].hold;
        const Block *block = hold->block;
        bool inside = block
                          ? !block->freed && block_covers(block, address)
                          : (uintptr_t)(address - hold->start) <= (uintptr_t)Py_MAX(hold->size, 0);
        if (inside && is_ours(hold)) {
            return hold;
        }
    }
    return NULL;
}

static bool has_deallocator(const Block *owner, void *free_it) {
    void *code = code_of(free_it);
    return code ? code == code_of(owner->deallocator) : free_it == owner->deallocator;
}

/* Whether the caller must free an address that sb.Owned describes. It need not if that is an
 * argument's own memory, unless it is one more reference to the argument, which is then `twin`. */
static ALWAYS_INLINE bool is_handed_over(const Call *call, Codec *codec, char *address,
                                         PyObject *free_it, bool retained, Block **twin) {
    const Hold *around = is_allocation(address) ? argument_around(call, address) : NULL;
    Block *block = around ? around->block : NULL;
    LOCK_GRAPH_IF(block);
    bool same = block && block->data == address && codec->kind == KIND_POINTER &&
                has_deallocator(block, free_it);
    bool counts = same && (retained || (code_of(free_it) != (void *)free && codec_element(codec) &&
                                        !is_plain_data(codec->element)));
    *twin = counts ? block : NULL;
    return is_allocation(address) && (around == NULL || counts || retained);
}

/* Makes a new owner depend on all that its contracts name. */
static int tie_owner(Call *call, Block *owner, Block *twin, Handover *handover) {
    if ((twin && keeps_share(owner, twin) < 0) || (call->guards && keep_copies(call, owner) < 0)) {
        return -1;
    }
    if (handover == NULL) {
        return 0;
    }
    if (handover->made == NULL) {
        handover->made = block_pin(owner);
    }
    if (handover->retain && twin == NULL) {
        if (block_extras(owner) == NULL) {
            return -1;
        }
        owner->extras->is_retained = true;
    }
    if (handover->parent.block && block_tie(owner, handover->parent, CHILD_OF) < 0) {
        return -1;
    }
    if (helper_tie(handover->free, owner) < 0) {
        return -1;
    }
    return call->signature->has_kept ? keep_for_owner(call, handover->index, owner) : 0;
}

static ALWAYS_INLINE int borrow(Call *call, const Parameter *value, Block *child, PyObject *type) {
    child->borrowed = true;
    Parent parent = {0};
    if (UNLIKELY(value->names_new_owner) &&
        (parent = new_owner_at(call, value->borrowed_from)).block) {
        return block_borrow(child, type, parent.block, parent.address, parent.type);
    }
    if (value->borrowed_from == FOR_GOOD || value->borrowed_from == call->signature->count) {
        return 0;
    }
    parent = argument_as_parent(call, value->borrowed_from);
    const Field *member = value->borrowed_member;
    if (LIKELY(parent.block && member == NULL)) {
        return block_borrow(child, type, parent.block, parent.address, parent.type);
    }
    Hold target = {0};
    if (member && parent.block && !parent.block->freed) {
        if (keeps_load(parent.block, parent.address + member->offset, &target) < 0) {
            return -1;
        }
        if (target.block) {
            parent = (Parent){target.block, target.start, (PyObject *)member->codec->element};
        }
    }
    const Parameter *lender = call->signature->parameters[value->borrowed_from];
    const Hold *hold = lender->loan == NO_INDEX ? NULL : hold_of(call, lender);
    Block *text =
        hold && !parent.block && hold->object ? block_over_object(hold->object, hold->start) : NULL;
    parent.block = text ? text : parent.block;
    int status = parent.block ? block_borrow(child, type, parent.block, parent.address, parent.type)
                 : PyErr_Occurred() ? -1
                                    : 0;
    Py_XDECREF(text);
    hold_release(&target);
    return status;
}

/* A pointer with no contract keeps alive the owners that the call was given, except `but`. If it
 * lies in memory that C has lent to a callback, it ends with that. */
static ALWAYS_INLINE int lead(Call *call, Block *pointer, const Block *but) {
    /* An integer handle is held by a guard. A call that structbind makes itself has no `args`. */
    bool was_given_any = call->args && (call->loans.count > 0 || call->guards);
    for (Py_ssize_t i = 0; was_given_any && i < call->signature->count; i++) {
        const Parameter *parameter = call->signature->parameters[i];
        const Block *block = parameter->loan == NO_INDEX ? block_of_id(call->args[i])
                                                         : hold_of(call, parameter)->block;
        if (block && block != but && block_is_source(block) && !block->freed &&
            block_lead_from(pointer, argument_as_parent(call, i)) < 0) {
            return -1;
        }
        const Hold *hold = block && block_is_lent(block) ? hold_of(call, parameter) : NULL;
        if (hold && (uintptr_t)(pointer->data - hold->start) <= (uintptr_t)Py_MAX(hold->size, 0) &&
            block_tie(pointer, argument_as_parent(call, i), CHILD_OF) < 0) {
            return -1;
        }
    }
    return call->guards ? keep_copies(call, pointer) : 0;
}

static ALWAYS_INLINE PyObject *take_owner(Parameter *value, Codec *codec, char *address,
                                          Py_ssize_t length, Call *call, Handover *handover,
                                          Block *twin) {
    LOCK_GRAPH;
    PyObject *free_it = handover ? handover->free : value->deallocator;
    PyObject *owner = pointer_owned_from_c(codec, address, length, free_it);
    if (owner == NULL) {
        run_deallocator(free_it, address);
        return NULL;
    }
    Block *block = ((View *)owner)->block;
    block->readonly = value->constant ? CONST_IN_C : 0;
    note_deallocator(free_it);
    if ((twin || handover || call->guards) && tie_owner(call, block, twin, handover) < 0) {
        block_close(block);
        Py_CLEAR(owner);
    }
    return owner;
}

PyObject *take_address(Parameter *value, Codec *codec, char *address, Py_ssize_t length, Call *call,
                       Handover *handover) {
    PyObject *free_it = handover ? handover->free : value->deallocator;
    PyObject *retain = handover ? handover->retain : NULL;
    Block *twin;
    /* On a callback's parameter only Const and Length apply, and then `call` is the enclosing one.
     */
    bool owned = free_it && is_handed_over(call, codec, address, free_it, retain != NULL, &twin);
    if (owned && retain && take_reference(retain, address) < 0) {
        return NULL;
    }
    if (owned && codec->kind == KIND_POINTER) {
        LOCK_GRAPH;
        /* C may lend us an object that we own already, though this call was not given it. */
        twin = retain && !twin ? block_owning(address, has_deallocator, free_it) : twin;
        Hold first = {.block = twin ? block_pin(twin) : NULL};
        PyObject *owner = take_owner(value, codec, address, length, call, handover, twin);
        hold_release(&first);
        return owner;
    }
    bool borrows = value->borrowed_from != NO_INDEX && codec->kind == KIND_POINTER && address;
    Hold hold = owned ? (Hold){address, UNKNOWN, NULL, NULL}
                      : loans_find(call ? &call->loans : NULL, address);
    if (borrows && hold.block && hold.block->storage == FOREIGN) {
        block_unpin(hold.block);
        hold.block = NULL;
    }
    PyObject *result = is_text(codec) && address && length != UNKNOWN
                           ? take_counted_text(codec, &hold, length)
                           : value_of_hold(codec, &hold);
    hold_release(&hold);
    if (owned) {
        run_deallocator(free_it, address);
    }
    if (result == NULL || codec->kind != KIND_POINTER) {
        return result;
    }
    View *pointer = (View *)result;
    int status = length == UNKNOWN ? 0 : set_length((Span *)pointer, length);
    if (status == 0 && pointer->owns && call) {
        pointer->owns = !borrows;
        status = borrows ? borrow(call, value, pointer->block, (PyObject *)codec->element)
                         : lead(call, pointer->block, NULL);
    }
    if (status < 0) {
        Py_CLEAR(result);
    }
    return value->constant ? pointer_as_const(result) : result;
}

/* Whether an address may lie in an argument, or in other memory that structbind knows. */
static ALWAYS_INLINE bool may_be_known(const Call *call, const char *address, bool is_owned) {
    for (Py_ssize_t i = 0; i < call->loans.count; i++) {
        const Hold *hold = &call->loans.items[i].hold;
        if ((uintptr_t)(address - hold->start) <= (uintptr_t)Py_MAX(hold->size, 0) ||
            (hold->block && block_touches(hold->block, address))) {
            return true;
        }
    }
    if (is_owned || !index_may_list(address)) {
        return false;
    }
    LOCK_GRAPH;
    return index_find(address, false);
}

static ALWAYS_INLINE View *new_object(Codec *codec, char *address, bool owns) {
    Block *block = block_foreign(address);
    return block ? view_make(codec->type, codec, block, address, owns) : NULL;
}

static PyObject *take_owned_object(Codec *codec, char *address, PyObject *free_it) {
    View *object = new_object(codec, address, true);
    if (UNLIKELY(object == NULL || block_own(object->block, free_it, 0) < 0)) {
        Py_XDECREF(object);
        run_deallocator(free_it, address);
        return NULL;
    }
    note_deallocator(free_it);
    return (PyObject *)object;
}

static PyObject *take_borrowed_object(Parameter *value, Codec *codec, char *address, Call *call) {
    View *object = new_object(codec, address, false);
    if (object && borrow(call, value, object->block, (PyObject *)value->codec->element) < 0) {
        Py_CLEAR(object);
    }
    return (PyObject *)object;
}

PyObject *take_object(Parameter *value, Codec *object, char *address, Call *call) {
    PyObject *free_it = value->deallocator;
    if (object && is_allocation(address) && !may_be_known(call, address, free_it != NULL)) {
        /* What C's `free` owns has a size to ask for. */
        if (free_it && code_of(free_it) != (void *)free) {
            return take_owned_object(object, address, free_it);
        }
        if (value->borrowed_from != NO_INDEX) {
            return take_borrowed_object(value, object, address, call);
        }
    }
    return take_address(value, value->codec, address, UNKNOWN, call, NULL);
}

PyObject *take_id(Parameter *value, const char *place, Call *call, Handover *handover) {
    uint64_t word = number_read_integer(value->codec, place);
    char *data = (char *)(uintptr_t)word;
    PyObject *free_it = handover ? handover->free : value->deallocator;
    bool is_handle = !(value->codec->is_signed && (int64_t)word < 0);
    if (is_handle && handover && handover->retain && take_reference(handover->retain, data) < 0) {
        return NULL;
    }
    Block *block = is_handle ? block_foreign(data) : NULL;
    if (block) {
        block->size = 0;
    }
    if (is_handle && (block == NULL || (free_it && block_own(block, free_it, 0) < 0))) {
        Py_XDECREF(block);
        if (free_it) {
            run_deallocator(free_it, data);
        }
        return NULL;
    }
    int status = 0;
    if (block && free_it) {
        note_deallocator(free_it);
        status = tie_owner(call, block, NULL, handover);
    } else if (block && value->borrowed_from != NO_INDEX) {
        status = borrow(call, value, block, NULL);
    }
    if (status < 0) {
        Py_DECREF(block);
        return NULL;
    }
    PyObject *number = number_decode(value->codec, place);
    PyObject *id = id_new(number, block);
    Py_XDECREF(number);
    return id;
}

void discard(Parameter *value, const char *place, Call *call, Handover *handover) {
    PyObject *free_it = handover ? handover->free : value->deallocator;
    if (free_it == NULL || value->retain) {
        return;
    }
    Block *twin;
    /* A status that is a handle has just said that it is none. */
    if (value->is_id) {
        uint64_t word = number_read_integer(value->codec, place);
        if (!(value->fails && is_failure_of(value, place)) &&
            !(value->codec->is_signed && (int64_t)word < 0)) {
            run_deallocator(free_it, (char *)(uintptr_t)word);
        }
    } else if (is_handed_over(call, value->codec, READ(char *, place), free_it, false, &twin)) {
        run_deallocator(free_it, READ(char *, place));
    }
}

typedef struct {
    Call *call;
    Parameter *value;
    Block *block;
    Block *leads; /* Stands for the call's owners; made when it is first needed. */
    char *start;
    const char *before;
} Adoption;

static int adopt_slot(Adoption *self, Codec *codec, char *slot) {
    char *address = READ(char *, slot);
    bool borrows = self->value->borrowed_from != NO_INDEX;
    bool unchanged = self->before && address == READ(char *, self->before + (slot - self->start));
    if (!is_allocation(address) || (unchanged && !borrows && !keeps_is_stale(self->block, slot))) {
        return 0;
    }
    Hold known;
    if (keeps_load(self->block, slot, &known) < 0) {
        return -1;
    }
    bool is_known = known.block && !known.block->freed;
    hold_release(&known);
    if (is_known) {
        return 0;
    }
    if (borrows) {
        Block *part = block_foreign(address);
        bool done = part &&
                    borrow(self->call, self->value, part, (PyObject *)codec->element) == 0 &&
                    keeps_own(self->block, slot, part, false) == 0;
        Py_XDECREF(part);
        return done ? 0 : -1;
    }
    if (self->leads == NULL && ((self->leads = block_foreign(NULL)) == NULL ||
                                lead(self->call, self->leads, self->block) < 0)) {
        return -1;
    }
    bool holds_any = self->leads->ties || self->leads->deallocator;
    return holds_any ? keeps_own(self->block, slot, self->leads, true) : 0;
}

static int adopt_each(Adoption *self, Codec *codec, char *data, Py_ssize_t count) {
    int status = 0;
    for (; codec->holds_pointers && status == 0 && count > 0; count--, data += codec->size) {
        if (codec->kind == KIND_POINTER || codec->kind == KIND_STRING) {
            status = adopt_slot(self, codec, data);
        } else if (codec->kind == KIND_ARRAY) {
            status = adopt_each(self, codec->element, data, codec->length);
        }
        for (Py_ssize_t i = 0; codec->fields && status == 0 && i < PyTuple_GET_SIZE(codec->fields);
             i++) {
            Field *field = (Field *)PyTuple_GET_ITEM(codec->fields, i);
            status = adopt_each(self, field->codec, data + field->offset, 1);
        }
    }
    return status;
}

int adopt_pointers(Call *call, Parameter *value, Codec *element, Block *block, char *start,
                   Py_ssize_t size, const char *before) {
    if (before == NULL) {
        Loan copy = {{start, size, block, NULL}, NULL, true};
        loan_settle(call ? &call->loans : &(Loans){0, NULL}, &copy, size);
    }
    if (call == NULL || (call->loans.count == 0 && value->borrowed_from == NO_INDEX)) {
        return 0;
    }
    Adoption adoption = {call, value, block, NULL, start, before};
    int status = adopt_each(&adoption, element, start, size / element->size);
    Py_XDECREF(adoption.leads);
    return status;
}

int adopt_disposed(Call *call, Parameter *value, Block *block, Block *disposal) {
    Codec *element = value->codec->element;
    Adoption adoption = {call, value, block, disposal, disposal->data, NULL};
    if (element->holds_pointers && lead(call, disposal, block) < 0) {
        return -1;
    }
    return adopt_each(&adoption, element, disposal->data, 1);
}

static View *allocate_value(Codec *codec) {
    if (codec->kind == KIND_STRUCT) {
        return struct_allocate(codec->type, codec, 0);
    }
    return (View *)span_allocate(codec->type, codec, codec->length, codec->alignment);
}

PyObject *take_value(Parameter *parameter, char *frame, Py_ssize_t length, Call *call) {
    Codec *codec = parameter->codec;
    char *address = NULL;
    if (parameter->by_address || is_address(codec)) {
        address = READ(char *, place_of(parameter, frame));
    }
    if (is_address(codec)) {
        return take_address(parameter, codec, address, length, call, NULL);
    }
    if (codec->is_number) {
        Number number = {.bytes = {0}};
        if (!parameter->by_address) {
            gather(parameter, &number, frame);
        }
        return number_decode(codec, parameter->by_address ? address : (char *)&number);
    }
    View *copy = allocate_value(codec);
    if (copy == NULL) {
        return NULL;
    }
    if (parameter->by_address) {
        memcpy(copy->data, address, (size_t)codec->size);
    } else {
        gather(parameter, copy->data, frame);
    }
    if (codec->holds_pointers &&
        adopt_pointers(call, parameter, codec, copy->block, copy->data, codec->size, NULL) < 0) {
        Py_CLEAR(copy);
    }
    return (PyObject *)copy;
}
