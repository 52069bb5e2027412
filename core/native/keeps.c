/* What the pointers stored in a block keep alive: a dict from each slot's address to a Keep.
 *
 * C can change a slot behind our back, so a keep counts only while the slot still points into its
 * target. Dropping a keep can run Python code, so that is always the last step of an operation. */
#include "access.h"

/* For memory whose end of life is unknown. These keeps last until their slot is overwritten. */
PyObject *foreign_keeps;

/* Gives the keeps of a wrapped object, which all blocks over that object share. */
static PyObject *find_wrapped_keeps;

/* Takes over the target's references, also when it fails. */
PyObject *keep_new(Target *target) {
    Keep *keep = PyObject_GC_New(Keep, &KeepType);
    if (keep == NULL) {
        target_release(target);
        return NULL;
    }
    keep->target = *target;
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
    target_release(&self->target);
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

/* Borrowed from the pinned block. NULL with no exception means that there are none. */
PyObject *keeps_of(Block *block, bool create) {
    if (block->keeps) {
        return block->keeps;
    }
    if (block->storage == FOREIGN && block->deallocator == NULL) {
        return foreign_keeps;
    }
    PyObject *keeps;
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
static Target held_target(const Keep *keep, Block *holder) {
    Target target = keep->target;
    if (target.block == NULL && target.object == NULL) {
        target.block = holder;
    }
    if (target.block) {
        block_pin(target.block);
    }
    Py_XINCREF(target.object);
    return target;
}

/* A block must not pin itself, or closing it would wait for the collector. */
static PyObject *keep_for(Block *holder, Target *target) {
    if (target->block == holder && holder->size != UNKNOWN) {
        target_release(target);
        target->block = NULL;
        target->object = NULL;
    }
    return keep_new(target);
}

static bool keep_covers(const Keep *keep, const Block *holder, const char *address) {
    const Target *target = &keep->target;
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

/* Follows pointers that C or numpy moved to other slots of the block, as sorting does. */
static int follow_moved_pointers(Block *block) {
    PyObject *by_target = PyDict_New();
    PyObject *before = by_target ? PyDict_Copy(block->keeps) : NULL;
    int status = before ? 0 : -1;
    Py_ssize_t step = sizeof(void *);
    Py_ssize_t cursor = 0;
    PyObject *key, *keep;
    while (status == 0 && PyDict_Next(before, &cursor, &key, &keep)) {
        char *slot = PyLong_AsVoidPtr(key);
        if ((uintptr_t)slot % sizeof(void *) != 0) {
            step = 1;
        }
        status = dict_set(by_target, ((Keep *)keep)->target.start, (Keep *)keep);
        if (status == 0 && !keep_covers((Keep *)keep, block, READ(char *, slot))) {
            status = PyDict_DelItem(block->keeps, key);
        }
    }
    for (Py_ssize_t i = 0; status == 0 && i <= block->size - (Py_ssize_t)sizeof(void *);
         i += step) {
        Keep *moved = dict_get(by_target, READ(char *, block->data + i));
        if (moved && dict_get(block->keeps, block->data + i) == NULL) {
            status = dict_set(block->keeps, block->data + i, moved);
        }
        status = PyErr_Occurred() ? -1 : status;
    }
    Py_XDECREF(by_target);
    Py_XDECREF(before);
    return status;
}

/* During a call, a pointer that is in no slot may only be on its way to another. */
static bool was_moved(const Keep *keep, const Block *block, const char *slot) {
    return block->storage == ALLOCATED && block->calls == 0 &&
           !keep_covers(keep, block, READ(char *, slot));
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

/* The keeps in a range, brought up to date. NULL with no exception means that there are none. */
static PyObject *keeps_in(Block *block, char *start, Py_ssize_t size) {
    PyObject *keeps = keeps_of(block, false);
    if (keeps == NULL || PyDict_GET_SIZE(keeps) == 0 || size <= 0) {
        return NULL;
    }
    Py_INCREF(keeps);
    PyObject *found = select_range(keeps, start, size);
    Py_ssize_t cursor = 0;
    PyObject *key, *keep;
    while (found && PyDict_Next(found, &cursor, &key, &keep)) {
        if (was_moved((Keep *)keep, block, PyLong_AsVoidPtr(key))) {
            int status = follow_moved_pointers(block);
            Py_SETREF(found, status < 0 ? NULL : select_range(keeps, start, size));
            break;
        }
    }
    Py_DECREF(keeps);
    return found;
}

/* Writes the bytes, or `size` times the byte `fill` if there is no source, and swaps the keeps of
 * the range for `added`. */
static int commit(Block *block, char *destination, const void *source, int fill, Py_ssize_t size,
                  PyObject *added) {
    PyObject *dropped = keeps_in(block, destination, size);
    PyObject *keeps = PyErr_Occurred() ? NULL : keeps_of(block, added != NULL);
    int status = PyErr_Occurred() ? -1 : 0;
    if (status == 0 && block->closed) {
        PyErr_SetString(ClosedError, "the memory was closed while it was being written");
        status = -1;
    }
    if (status == 0 && added) {
        status = PyDict_Update(keeps, added);
    }
    if (status == 0) {
        if (source) {
            memmove(destination, source, (size_t)size);
        } else {
            memset(destination, fill, (size_t)size);
        }
        Py_ssize_t cursor = 0;
        PyObject *key, *keep;
        while (keeps && dropped && PyDict_Next(dropped, &cursor, &key, &keep)) {
            if (PyDict_GetItem(keeps, key) == keep) {
                PyDict_DelItem(keeps, key);
            }
        }
    }
    Py_XDECREF(dropped);
    return status;
}

/* Points a slot of a pinned block at a target, whose references it takes over. */
int keeps_store(Block *block, char *slot, Target *target) {
    char *address = target->start;
    PyObject *added = NULL;
    if (address == NULL) {
        target_release(target);
    } else {
        added = Py_BuildValue("{NN}", PyLong_FromVoidPtr(slot), keep_for(block, target));
        if (added == NULL) {
            return -1;
        }
    }
    int status = commit(block, slot, &address, 0, sizeof(address), added);
    Py_XDECREF(added);
    return status;
}

/* Reads a slot of a pinned block as a target, which the caller releases. */
int keeps_load(Block *block, char *slot, Target *target) {
    PyObject *found = READ(char *, slot) ? keeps_in(block, slot, 1) : NULL;
    Keep *keep = found ? dict_get(found, slot) : NULL;
    char *address = READ(char *, slot);
    *target = (Target){address, UNKNOWN, NULL, NULL};
    if (keep && keep_covers(keep, block, address)) {
        *target = held_target(keep, block);
        if (target->start != address) {
            target->start = address;
            target->size = UNKNOWN;
        }
    } else if (address && block_contains(block, address)) {
        target->block = block_pin(block);
    }
    Py_XDECREF(found);
    if (PyErr_Occurred()) {
        target_release(target);
        return -1;
    }
    return 0;
}

/* memmove between pinned blocks, after which the copied pointers keep their targets too. */
int keeps_copy(Block *to, char *destination, Block *from, char *source, Py_ssize_t size) {
    if (size == 0) {
        return 0;
    }
    PyObject *found = keeps_in(from, source, size - (Py_ssize_t)sizeof(void *) + 1);
    PyObject *added = found && PyDict_GET_SIZE(found) ? PyDict_New() : NULL;
    int status = PyErr_Occurred() ? -1 : 0;
    Py_ssize_t cursor = 0;
    PyObject *key, *keep;
    while (status == 0 && added && PyDict_Next(found, &cursor, &key, &keep)) {
        Target target = held_target((Keep *)keep, from);
        PyObject *copy = keep_for(to, &target);
        char *slot = destination + ((char *)PyLong_AsVoidPtr(key) - source);
        status = copy ? dict_set(added, slot, (Keep *)copy) : -1;
        Py_XDECREF(copy);
    }
    if (status == 0) {
        status = commit(to, destination, source, 0, size, added);
    }
    Py_XDECREF(found);
    Py_XDECREF(added);
    return status;
}

/* memset in a pinned block, which lets go of what the overwritten pointers kept. */
int keeps_fill(Block *block, char *destination, int byte, Py_ssize_t size) {
    return size ? commit(block, destination, NULL, byte, size, NULL) : 0;
}

static PyObject *set_wrapped_keeps_finder(PyObject *Py_UNUSED(module), PyObject *finder) {
    Py_XSETREF(find_wrapped_keeps, Py_NewRef(finder));
    Py_RETURN_NONE;
}

static PyObject *pin(PyObject *Py_UNUSED(module), PyObject *args) {
    View *view;
    Extent extent;
    if (!PyArg_ParseTuple(args, "O!", &ViewType, &view) || view_extent(view, &extent) < 0) {
        return NULL;
    }
    return keep_new(&(Target){extent.start, extent.size, block_pin(view->block), NULL});
}

PyMethodDef keeps_functions[] = {
    {"set_wrapped_keeps_finder", set_wrapped_keeps_finder, METH_O, NULL},
    {"pin", pin, METH_VARARGS, NULL},
    {0},
};
