/* What the pointers stored in a block keep alive: a dict from each slot's address to a Keep.
 *
 * C can change a slot behind our back, so a keep counts only while the slot still points into its
 * target. Dropping a keep can run Python code, so that is always the last step of an operation.
 * Finding a wrapped block's keeps can too, so that is the first; between them the collector is off.
 */
#include "memory/memory.h"

/* For memory whose end of life is unknown. These keeps last until their slot is overwritten. */
PyObject *foreign_keeps;

/* Gives the keeps of a wrapped object, which all blocks over that object share. */
static PyObject *find_wrapped_keeps;

/* Takes over the target's references, also when it fails. */
PyObject *keep_new(Hold *target) {
    Keep *keep = PyObject_GC_New(Keep, &KeepType);
    if (keep == NULL) {
        hold_release(target);
        return NULL;
    }
    keep->target = *target;
    keep->strayed = target->start;
    PyObject_GC_Track(keep);
    return (PyObject *)keep;
}

static int keep_traverse(Keep *self, visitproc visit, void *arg) {
    Py_VISIT(self->target.block);
    Py_VISIT(self->target.object);
    return 0;
}

static void keep_dealloc(Keep *self) {
    PyObject_GC_UnTrack(self);
    hold_release(&self->target);
    PyObject_GC_Del(self);
}

PyTypeObject KeepType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Keep",
    .tp_basicsize = sizeof(Keep),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)keep_traverse,
    .tp_dealloc = (destructor)keep_dealloc,
};

static PyObject *known_keeps(const Block *block) {
    bool endless = block->storage == FOREIGN && block->deallocator == NULL;
    return block->keeps || !endless ? block->keeps : foreign_keeps;
}

static bool has_keeps(const Block *block) {
    return known_keeps(block) && PyDict_GET_SIZE(known_keeps(block)) > 0;
}

/* Borrowed from the pinned block. NULL with no exception means that there are none. */
PyObject *keeps_of(Block *block, bool create) {
    PyObject *keeps = known_keeps(block);
    if (keeps) {
        return keeps;
    }
    if (block->storage == WRAPPED) {
        keeps = PyObject_CallFunction(find_wrapped_keeps, "Oi", block->buffer.obj, (int)create);
    } else {
        keeps = create ? PyDict_New() : NULL;
    }
    if (keeps == Py_None || block->keeps) {
        Py_XDECREF(keeps);
    } else {
        block->keeps = keeps;
    }
    return block->keeps;
}

/* A new hold on what the keep holds, for a keep that was found in `holder`. */
static Hold held_target(const Keep *keep, Block *holder) {
    Hold target = keep->target;
    if (target.block == NULL && target.object == NULL) {
        target.block = holder;
    }
    if (target.block) {
        block_pin(target.block);
    }
    Py_XINCREF(target.object);
    return target;
}

/* Memory must not pin itself: closing would wait for the collector, which cannot see into the
 * keeps of a wrapped object at all. */
static PyObject *keep_for(Block *holder, Hold *target) {
    Block *block = target->block;
    bool inside = block && block_contains(holder, target->start);
    bool wrapped_again = inside && block->storage == WRAPPED && target->size > 0 &&
                         target->size <= block_rest(holder, target->start);
    if (wrapped_again || (inside && block == holder)) {
        target->block = NULL;
        target->object = NULL;
        block_unpin(block);
    }
    return keep_new(target);
}

static bool keep_covers(const Keep *keep, const Block *holder, const char *address) {
    const Hold *target = &keep->target;
    if (target->block == NULL && target->object == NULL) {
        return block_contains(holder, address);
    }
    uintptr_t reach = target->size == UNKNOWN ? 0 : (uintptr_t)target->size;
    return (uintptr_t)address - (uintptr_t)target->start <= reach ||
           (target->block && block_contains(target->block, address));
}

static Keep *dict_get(PyObject *dict, void *address) {
    PyObject *key = PyLong_FromVoidPtr(address);
    PyObject *keep = key ? PyDict_GetItemWithError(dict, key) : NULL;
    Py_XDECREF(key);
    return (Keep *)keep;
}

static int dict_set(PyObject *dict, void *address, Keep *keep) {
    PyObject *key = PyLong_FromVoidPtr(address);
    int status = key ? PyDict_SetItem(dict, key, (PyObject *)keep) : -1;
    Py_XDECREF(key);
    return status;
}

static void resume_collector(bool was_on) {
    if (was_on) {
        PyGC_Enable();
    }
}

/* Follows pointers that C or numpy moved to other slots of the block, as sorting does. A target
 * that is in no slot stays held, since C may have moved its pointer to another block. */
static int follow_moved_pointers(Block *block) {
    bool collecting = PyGC_Disable();
    PyObject *by_target = PyDict_New();
    PyObject *before = by_target ? PyDict_Copy(block->keeps) : NULL;
    int status = before ? 0 : -1;
    Py_ssize_t step = sizeof(void *);
    Py_ssize_t cursor = 0;
    PyObject *key, *value;
    while (status == 0 && PyDict_Next(before, &cursor, &key, &value)) {
        Keep *keep = (Keep *)value;
        char *slot = PyLong_AsVoidPtr(key);
        if ((size_t)(slot - block->data) % sizeof(void *) != 0) {
            step = 1;
        }
        if (!keep_covers(keep, block, READ(char *, slot))) {
            keep->strayed = READ(char *, slot);
        }
        status = dict_set(by_target, keep->target.start, keep);
    }
    for (Py_ssize_t i = 0; status == 0 && i <= block->size - (Py_ssize_t)sizeof(void *);
         i += step) {
        char *slot = block->data + i;
        char *address = READ(char *, slot);
        Keep *moved = address ? dict_get(by_target, address) : NULL;
        Keep *own = moved ? dict_get(block->keeps, slot) : NULL;
        if (moved && !(own && keep_covers(own, block, address))) {
            Hold target = held_target(moved, block);
            PyObject *copy = keep_for(block, &target);
            status = copy ? dict_set(block->keeps, slot, (Keep *)copy) : -1;
            Py_XDECREF(copy);
        }
        status = PyErr_Occurred() ? -1 : status;
    }
    resume_collector(collecting);
    Py_XDECREF(by_target);
    Py_XDECREF(before);
    return status;
}

/* During a call, a pointer that is in no slot may only be on its way to another. */
static bool was_moved(const Keep *keep, const Block *block, const char *slot) {
    return block->storage == ALLOCATED && block->calls == 0 &&
           !keep_covers(keep, block, READ(char *, slot)) && READ(char *, slot) != keep->strayed;
}

/* A new dict of the keeps whose slots start in a range. */
static PyObject *select_range(PyObject *keeps, char *start, Py_ssize_t size) {
    PyObject *found = PyDict_New();
    int status = found ? 0 : -1;
    if (size < PyDict_GET_SIZE(keeps)) {
        for (Py_ssize_t i = 0; status == 0 && i < size; i++) {
            Keep *keep = dict_get(keeps, start + i);
            status = keep ? dict_set(found, start + i, keep) : -(PyErr_Occurred() != NULL);
        }
    } else {
        Py_ssize_t cursor = 0;
        PyObject *key, *keep;
        while (status == 0 && PyDict_Next(keeps, &cursor, &key, &keep)) {
            if ((uintptr_t)PyLong_AsVoidPtr(key) - (uintptr_t)start < (uintptr_t)size) {
                status = PyDict_SetItem(found, key, keep);
            }
        }
    }
    if (status < 0) {
        Py_CLEAR(found);
    }
    return found;
}

/* The part of a block's keeps that is in a range, brought up to date. NULL with no exception means
 * that there are none. */
static PyObject *keeps_in(Block *block, PyObject *keeps, char *start, Py_ssize_t size) {
    if (keeps == NULL || PyDict_GET_SIZE(keeps) == 0 || size <= 0) {
        return NULL;
    }
    PyObject *found = select_range(keeps, start, size);
    Py_ssize_t cursor = 0;
    PyObject *key, *keep;
    while (found && PyDict_Next(found, &cursor, &key, &keep)) {
        if (keeps == block->keeps && was_moved((Keep *)keep, block, PyLong_AsVoidPtr(key))) {
            Py_DECREF(found);
            return follow_moved_pointers(block) < 0 ? NULL : select_range(keeps, start, size);
        }
    }
    return found;
}

static void remove_all(PyObject *keeps, PyObject *unwanted) {
    Py_ssize_t cursor = 0;
    PyObject *key, *keep;
    while (unwanted && PyDict_Next(unwanted, &cursor, &key, &keep)) {
        if (PyDict_GetItem(keeps, key) == keep) {
            PyDict_DelItem(keeps, key);
        }
    }
}

/* A change to a pinned block, during which no Python code runs to see bytes and keeps disagree. */
typedef struct {
    Block *block;
    PyObject *keeps; /* These three are owned, or NULL. */
    PyObject *added;
    PyObject *dropped;
    bool collecting;
} Edit;

static int edit_begin(Edit *edit, Block *block, bool adds) {
    PyObject *keeps = Py_XNewRef(keeps_of(block, adds));
    *edit = (Edit){block, keeps, NULL, NULL, keeps && PyGC_Disable()};
    return PyErr_Occurred() || (adds && (edit->added = PyDict_New()) == NULL) ? -1 : 0;
}

/* Takes over the target's references. */
static int edit_add(Edit *edit, char *slot, Hold *target) {
    PyObject *keep = keep_for(edit->block, target);
    int status = keep ? dict_set(edit->added, slot, (Keep *)keep) : -1;
    Py_XDECREF(keep);
    return status;
}

/* A running call may already have read the old pointers, so their targets wait for it. */
static int park(Block *block, PyObject *dropped) {
    if (block->calls == 0 || dropped == NULL || PyDict_GET_SIZE(dropped) == 0) {
        return 0;
    }
    if (block->parked == NULL && (block->parked = PyList_New(0)) == NULL) {
        return -1;
    }
    return PyList_Append(block->parked, dropped);
}

/* Swaps the keeps of a range, which the caller then writes, for those that were added. */
static int edit_commit(Edit *edit, char *start, Py_ssize_t size) {
    edit->dropped = keeps_in(edit->block, edit->keeps, start, size);
    if (PyErr_Occurred()) {
        return -1;
    }
    if (edit->block->closed) {
        PyErr_SetString(ClosedError, "the memory was closed while it was being written");
        return -1;
    }
    if (park(edit->block, edit->dropped) < 0) {
        return -1;
    }
    if (edit->added && PyDict_Update(edit->keeps, edit->added) < 0) {
        return -1;
    }
    remove_all(edit->keeps, edit->dropped);
    return 0;
}

static int edit_end(Edit *edit, int status) {
    resume_collector(edit->collecting);
    Py_XDECREF(edit->keeps);
    Py_XDECREF(edit->added);
    Py_XDECREF(edit->dropped);
    return status;
}

/* Points a slot of a pinned block at a target, whose references it takes over. */
int keeps_store(Block *block, char *slot, Hold *target) {
    char *address = target->start;
    Edit edit;
    int status = edit_begin(&edit, block, address != NULL);
    bool handed_over = status == 0 && address;
    if (handed_over) {
        status = edit_add(&edit, slot, target);
    }
    if (status == 0 && (status = edit_commit(&edit, slot, sizeof(address))) == 0) {
        memcpy(slot, &address, sizeof(address));
    }
    edit_end(&edit, status);
    if (!handed_over) {
        hold_release(target);
    }
    return status;
}

/* Reads a slot of a pinned block as a target, which the caller releases. */
int keeps_load(Block *block, char *slot, Hold *target) {
    PyObject *keeps = READ(char *, slot) ? Py_XNewRef(keeps_of(block, false)) : NULL;
    Keep *keep = keeps ? dict_get(keeps, slot) : NULL;
    if (keep && keeps == block->keeps && was_moved(keep, block, slot)) {
        keep = follow_moved_pointers(block) < 0 ? NULL : dict_get(keeps, slot);
    }
    char *address = READ(char *, slot);
    *target = (Hold){address, UNKNOWN, NULL, NULL};
    if (keep && keep_covers(keep, block, address)) {
        *target = held_target(keep, block);
        if (target->start != address) {
            target->start = address;
            target->size = UNKNOWN;
        }
    } else if (address && block_contains(block, address)) {
        /* A wrapped buffer may be a part of something larger, which goes on where it ends. */
        bool at_seam = block->storage == WRAPPED && block_rest(block, address) == 0;
        target->block = at_seam ? NULL : block_pin(block);
    }
    Py_XDECREF(keeps);
    if (PyErr_Occurred()) {
        hold_release(target);
        return -1;
    }
    return 0;
}

/* memmove between pinned blocks, after which the copied pointers keep their targets too. */
int keeps_copy(Block *to, char *destination, Block *from, char *source, Py_ssize_t size) {
    if (size == 0) {
        return 0;
    }
    if (keeps_of(from, false) == NULL && PyErr_Occurred()) {
        return -1;
    }
    bool adds = has_keeps(from);
    Edit edit;
    int status = edit_begin(&edit, to, adds);
    if (status == 0 && !adds && has_keeps(from)) {
        /* Another thread stored the source's first pointer meanwhile. */
        edit_end(&edit, status);
        return keeps_copy(to, destination, from, source, size);
    }
    Py_ssize_t reach = size - (Py_ssize_t)sizeof(void *) + 1;
    PyObject *found = status == 0 ? keeps_in(from, known_keeps(from), source, reach) : NULL;
    Py_ssize_t cursor = 0;
    PyObject *key, *keep;
    while (status == 0 && found && PyDict_Next(found, &cursor, &key, &keep)) {
        char *slot = PyLong_AsVoidPtr(key);
        Hold target = held_target((Keep *)keep, from);
        status = edit_add(&edit, destination + (slot - source), &target);
    }
    Py_XDECREF(found);
    if (status == 0 && (status = edit_commit(&edit, destination, size)) == 0) {
        memmove(destination, source, (size_t)size);
    }
    return edit_end(&edit, status);
}

/* memset in a pinned block, which lets go of what the overwritten pointers kept. */
int keeps_fill(Block *block, char *destination, int byte, Py_ssize_t size) {
    if (size == 0) {
        return 0;
    }
    Edit edit;
    int status = edit_begin(&edit, block, false);
    if (status == 0 && (status = edit_commit(&edit, destination, size)) == 0) {
        memset(destination, byte, (size_t)size);
    }
    return edit_end(&edit, status);
}

/* Foreign memory gets an owner, so the keeps in its first `size` bytes can end with it. */
int keeps_reclaim(Block *block, Py_ssize_t size) {
    if (block->keeps || PyDict_GET_SIZE(foreign_keeps) == 0) {
        return 0;
    }
    bool collecting = PyGC_Disable();
    block->keeps = select_range(foreign_keeps, block->data, Py_MAX(size, block->size));
    remove_all(foreign_keeps, block->keeps);
    resume_collector(collecting);
    return block->keeps ? 0 : -1;
}

static PyObject *set_wrapped_keeps_finder(PyObject *Py_UNUSED(module), PyObject *finder) {
    Py_XSETREF(find_wrapped_keeps, Py_NewRef(finder));
    Py_RETURN_NONE;
}

PyMethodDef keeps_functions[] = {
    {"set_wrapped_keeps_finder", set_wrapped_keeps_finder, METH_O, NULL},
    {0},
};
