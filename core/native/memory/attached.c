/* What C keeps: pins, in a dict that lives as long as the memory that C keeps them in. */
#include "memory/keeps.h"

/* A longer chain of borrowed objects is not followed to its owner. */
#define MOST_LENDERS 64

static PyObject *attached_for_good;

PyObject *pin_new(Hold *hold, bool keeper, PyObject *type) {
    LOCK_GRAPH;
    Pin *pin = hold_for_keeping(hold) < 0 ? NULL : PyObject_GC_New(Pin, &PinType);
    if (pin == NULL) {
        hold_release(hold);
        return NULL;
    }
    if (hold->block) {
        hold->block->keepers += keeper;
    }
    if (hold->block && block_has_address(hold->block)) {
        block_learn_size(hold->block, hold->start - hold->block->data + hold->size);
        index_note_kept(hold->block);
    }
    pin->hold = *hold;
    pin->keeper = keeper;
    pin->attached = pin->key = pin->weak_references = NULL;
    pin->type = Py_XNewRef(type);
    PyObject_GC_Track(pin);
    return (PyObject *)pin;
}

static int pin_traverse(Pin *self, visitproc visit, void *arg) {
    Py_VISIT(self->hold.block);
    Py_VISIT(self->type);
    return 0;
}

static void pin_let_go(Pin *self) {
    Block *block = self->hold.block;
    self->hold.block = NULL;
    if (block) {
        block->keepers -= self->keeper;
        block_unpin(block);
    }
}

static void pin_dealloc(Pin *self) {
    LOCK_GRAPH;
    PyObject_GC_UnTrack(self);
    if (self->weak_references) {
        PyObject_ClearWeakRefs((PyObject *)self);
    }
    pin_let_go(self);
    Py_XDECREF(self->key);
    Py_XDECREF(self->type);
    PyObject_GC_Del(self);
}

PyTypeObject PinType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Pin",
    .tp_basicsize = sizeof(Pin),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)pin_traverse,
    .tp_dealloc = (destructor)pin_dealloc,
    .tp_weaklistoffset = offsetof(Pin, weak_references),
};

/* The block that a borrowed one belongs to, or NULL. One that C moved has that as its last parent.
 */
static const Parent *lender_of(const Block *block) {
    const Parent *lender = NULL;
    for (const Tie *tie = block->borrowed ? block->ties : NULL; tie; tie = tie->next) {
        lender = tie->kind == CHILD_OF ? &tie->parent : lender;
    }
    return lender;
}

/* The block whose release ends the object at `address`, or NULL if we will not see that end. A bare
 * pointer may stand for an object that we own, and a borrowed one ends with its lender. */
static Block *owner_of(Block *block, const char *address) {
    for (int step = 0; step < MOST_LENDERS && is_endless(block); step++) {
        Block *owner =
            block_has_address(block) && address ? block_owning(address, NULL, NULL) : NULL;
        const Parent *lender = lender_of(block);
        if (owner || lender == NULL) {
            block = owner ? owner : block;
            break;
        }
        block = lender->block;
        address = lender->address;
    }
    bool is_retained = block->extras && block->extras->is_retained;
    return (block->storage == ALLOCATED || block->deallocator) && !is_retained ? block : NULL;
}

PyObject *attached_to(const Hold *holder) {
    LOCK_GRAPH;
    /* This comes first, since making it can run the collector and so any Python code. */
    PyObject *made = PyDict_New();
    Block *block = holder ? holder->block : NULL;
    if (made && block && block->storage == WRAPPED && (block = home_of(block, false)) == NULL) {
        Py_CLEAR(made);
    }
    bool is_owner = block && (block = owner_of(block, holder->start));
    if (made == NULL || (is_owner && block_extras(block) == NULL)) {
        Py_XDECREF(made);
        return NULL;
    }
    PyObject **place = is_owner ? &block->extras->attached : &attached_for_good;
    if (is_owner) {
        block_track(block);
    }
    *place = *place ? *place : Py_NewRef(made);
    Py_DECREF(made);
    return *place;
}

/* Keeps `target` alive as attached_to says. The caller still releases its own hold. */
int keeps_attach(const Hold *holder, const Hold *target, PyObject *type) {
    LOCK_GRAPH;
    if (target->block ? holder && holder->block == target->block : target->object == NULL) {
        return 0;
    }
    Hold hold = hold_copy(target);
    Pin *pin = (Pin *)pin_new(&hold, true, type);
    /* By what keeps the memory alive, so passing one object again and again holds it once. */
    PyObject *exporter = pin ? block_exporter(hold.block) : NULL;
    bool is_link = pin && hold.block->storage == WRAPPED && exporter == NULL;
    void *same = is_link    ? (void *)hold.block->wrapped->home
                 : exporter ? (void *)exporter
                            : hold.block;
    PyObject *id = pin ? PyLong_FromVoidPtr(same) : NULL;
    PyObject *attached = id ? Py_XNewRef(attached_to(holder)) : NULL;
    /* An owner must not pin itself, as when a part of it keeps it. */
    bool is_own = attached && hold.block->extras && hold.block->extras->attached == attached;
    bool done = is_own || (attached && PyDict_SetDefault(attached, id, (PyObject *)pin));
    Py_XDECREF(attached);
    Py_XDECREF(id);
    Py_XDECREF(pin);
    return done ? 0 : -1;
}

int keeps_promise(const Hold *holder, const Hold *target, PyObject *promises) {
    Hold hold = hold_copy(target);
    Pin *pin = (Pin *)pin_new(&hold, true, NULL);
    const void *both[] = {promises, hold.block};
    PyObject *key = pin ? pin->key = PyBytes_FromStringAndSize((char *)both, sizeof(both)) : NULL;
    PyObject *weak = key ? PyWeakref_NewRef((PyObject *)pin, NULL) : NULL;
    PyObject *attached = weak ? attached_to(holder) : NULL;
    const Pin *earlier = attached ? (Pin *)PyDict_GetItem(attached, key) : NULL;
    bool done = earlier && earlier->hold.block;
    if (attached && !done) {
        ALLOW_LEASES(attached);
        pin->attached = attached;
        done = PyList_Append(promises, weak) == 0 &&
               PyDict_SetItem(attached, key, (PyObject *)pin) == 0;
    }
    Py_XDECREF(weak);
    Py_XDECREF(pin);
    return done ? 0 : -1;
}

void keeps_fulfil(PyObject *promises) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(promises); i++) {
        Pin *pin = (Pin *)PyObject_CallNoArgs(PyList_GET_ITEM(promises, i));
        if (pin && Py_IS_TYPE(pin, &PinType)) {
            /* The dict has no reference left while it is letting go of its other values. */
            PyObject *attached = pin->attached;
            if (attached && TRY_INCREF(attached)) {
                PyDict_DelItem(attached, pin->key);
                Py_DECREF(attached);
            }
            PyErr_Clear();
            pin_let_go(pin);
        }
        PyErr_Clear();
        Py_XDECREF(pin);
    }
}

/* A second reference to C's object needs all that the first does, now and later. */
int keeps_share(Block *twin, Block *block) {
    LOCK_GRAPH;
    PyObject *attached = attached_to(&(Hold){block->data, 0, block, NULL});
    if (attached == NULL || block_extras(twin) == NULL) {
        return -1;
    }
    twin->extras->is_retained = attached == attached_for_good;
    if (!twin->extras->is_retained) {
        Py_XSETREF(twin->extras->attached, Py_NewRef(attached));
    }
    return block_copy_ties(twin, block);
}

static int add_target(PyObject *block, void *targets) {
    return list_add(targets, block) ? 0 : -1;
}

/* Where both dicts have a key, both values stay, since C has each of them. */
static int merge(PyObject *theirs, PyObject *own) {
    PyObject *key, *value;
    int status = 0;
    for (Py_ssize_t at = 0; status == 0 && theirs != own && PyDict_Next(own, &at, &key, &value);) {
        if (Py_IS_TYPE(value, &PinType)) {
            ((Pin *)value)->attached = NULL;
        }
        key = PyDict_GetItem(theirs, key) ? PyLong_FromVoidPtr(value) : Py_NewRef(key);
        status = key ? PyDict_SetItem(theirs, key, value) : -1;
        Py_XDECREF(key);
    }
    return status;
}

/* C's object is going to outlive its pinned block, as a part of `heir`. So `heir`, or if that is
 * NULL the process, takes over what the object needs. */
int keeps_bequeath(Block *block, const Hold *heir, bool with_targets) {
    LOCK_GRAPH;
    List needed = {0};
    int status =
        with_targets && block->keeps ? keeps_traverse(block->keeps, add_target, &needed) : 0;
    for (Tie *tie = block->ties; tie && status == 0; tie = tie->next) {
        if (tie->kind <= KEEPS &&
            !(heir && heir->block && block_descends_from(heir->block, tie->parent.block))) {
            status = add_target((PyObject *)tie->parent.block, &needed);
        }
    }
    if (status < 0) {
        PyErr_NoMemory();
    }
    for (size_t i = 0; i < needed.count; i++) {
        block_pin(needed.items[i]);
    }
    for (size_t i = 0; i < needed.count; i++) {
        Block *target = needed.items[i];
        status = status < 0 ? -1 : keeps_attach(heir, &(Hold){target->data, 0, target, NULL}, NULL);
        block_unpin(target);
    }
    PyMem_Free(needed.items);
    if (status == 0 && block->extras && block->extras->attached) {
        PyObject *own = Py_NewRef(block->extras->attached);
        PyObject *theirs = attached_to(heir);
        status = theirs ? merge(theirs, own) : -1;
        Py_DECREF(own);
    }
    return status;
}
