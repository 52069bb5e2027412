/* Our part in garbage collection: sweeps at a full collection, and deallocators in cycles.
 *
 * A deallocator must run before the collector clears the objects that it uses. If its block is not
 * pinned, it runs as the block's finalizer. If other garbage pins the block, that garbage's own
 * finalizers may still use the memory. The block then gets a *watch*: a new object that holds the
 * deallocator, and so keeps this collection from clearing it. Usually the pins now go, and the
 * block with them. But if the deallocator itself leads to those pins, the next collection finds the
 * watch unreachable too. By then every finalizer has had its turn, so the block is released in
 * spite of its pins. */
#include "memory/keeps.h"

static PyObject *doomed; /* A list of the blocks whose watch was found unreachable. */

static void watch_block(Block *block) {
    Watch *watch = PyObject_GC_New(Watch, &WatchType);
    if (watch == NULL) {
        PyErr_Clear();
        return;
    }
    watch->block = block;
    watch->deallocator = Py_NewRef(block->deallocator);
    PyObject_GC_Track(watch);
    block->watch = watch;
}

static void block_finalize(Block *self) {
    self->finalized = true;
    if (self->deallocator && self->pins == 0) {
        block_release(self);
    } else if (self->deallocator) {
        watch_block(self);
    }
}

static void watch_finalize(Watch *self) {
    if (self->block && PyList_Append(doomed, (PyObject *)self->block) < 0) {
        PyErr_Clear();
        block_drop_watch(self->block);
    }
}

static int watch_traverse(Watch *self, visitproc visit, void *arg) {
    Py_VISIT(self->deallocator);
    return 0;
}

static void watch_dealloc(Watch *self) {
    PyObject_GC_UnTrack(self);
    Py_DECREF(self->deallocator);
    PyObject_GC_Del(self);
}

PyTypeObject WatchType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Watch",
    .tp_basicsize = sizeof(Watch),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)watch_traverse,
    .tp_finalize = (destructor)watch_finalize,
    .tp_dealloc = (destructor)watch_dealloc,
};

/* A walk from block to block, through their keeps, pins and parents. */
typedef struct {
    PyObject *seen;    /* A set of ids. */
    PyObject *waiting; /* A list. An object is there twice: to be entered, then to be left. */
} Walk;

static int visit_holder(PyObject *object, Walk *walk) {
    bool holds_blocks = Py_IS_TYPE(object, &BlockType) || Py_IS_TYPE(object, &KeepsType) ||
                        Py_IS_TYPE(object, &PinType) || PyDict_CheckExact(object);
    return holds_blocks ? PyList_Append(walk->waiting, object) : 0;
}

/* Appends what `first` leads to, and then `first`, to `order`. None in `waiting` marks that all
 * that the object below it leads to has been walked. */
static int walk_from(Walk *walk, PyObject *first, PyObject *order) {
    int status = PyList_Append(walk->waiting, first);
    Py_ssize_t count;
    while (status == 0 && (count = PyList_GET_SIZE(walk->waiting)) > 0) {
        PyObject *object = PyList_GET_ITEM(walk->waiting, count - 1);
        if (object == Py_None) {
            status = PyList_Append(order, PyList_GET_ITEM(walk->waiting, count - 2));
            status = status < 0 ? -1 : PyList_SetSlice(walk->waiting, count - 2, count, NULL);
            continue;
        }
        PyObject *id = PyLong_FromVoidPtr(object);
        int seen = id ? PySet_Contains(walk->seen, id) : -1;
        if (seen != 0) {
            status = seen < 0 ? -1 : PyList_SetSlice(walk->waiting, count - 1, count, NULL);
        } else if (PySet_Add(walk->seen, id) < 0 || PyList_Append(walk->waiting, Py_None) < 0) {
            status = -1;
        } else {
            status = Py_TYPE(object)->tp_traverse(object, (visitproc)visit_holder, walk);
        }
        Py_XDECREF(id);
    }
    return status;
}

/* A deallocator may follow the pointers in its memory, so a block goes before its targets. */
static int release_doomed(void) {
    PyObject *blocks = PySet_New(doomed);
    PyObject *order = PyList_New(0);
    Walk walk = {PySet_New(NULL), PyList_New(0)};
    int status = blocks && order && walk.seen && walk.waiting ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyList_GET_SIZE(doomed); i++) {
        status = walk_from(&walk, PyList_GET_ITEM(doomed, i), order);
    }
    if (status == 0) {
        status = PyList_SetSlice(doomed, 0, PyList_GET_SIZE(doomed), NULL);
    }
    for (Py_ssize_t i = status == 0 ? PyList_GET_SIZE(order) : 0; i-- > 0;) {
        PyObject *object = PyList_GET_ITEM(order, i);
        if (Py_IS_TYPE(object, &BlockType) && ((Block *)object)->deallocator &&
            PySet_Contains(blocks, object) == 1) {
            block_release((Block *)object);
        }
    }
    Py_XDECREF(blocks);
    Py_XDECREF(order);
    Py_XDECREF(walk.seen);
    Py_XDECREF(walk.waiting);
    return status;
}

/* Whether a sweep could find anything to release, by a test that costs less than the sweep. */
static bool may_have_strays(const Keeps *keeps) {
    if (keeps->stray_count > 0 || keeps->root) {
        return true;
    }
    const Block *home = keeps->home;
    size_t cursor = 0;
    Keep *keep;
    while (home && home->storage == ALLOCATED && home->size != UNKNOWN && !home->freed &&
           (keep = table_next(keeps->table, &cursor))) {
        if (READ(char *, keep->slot) != keep->start) {
            return true;
        }
    }
    return false;
}

static int sweep_all(void) {
    PyObject *chosen = PyList_New(0);
    if (chosen == NULL) {
        return -1;
    }
    int status = 0;
    for (Link *link = all_keeps; link && status == 0; link = link->next) {
        Keeps *keeps = LINKED(link, Keeps, in_all);
        status = may_have_strays(keeps) ? PyList_Append(chosen, (PyObject *)keeps) : 0;
    }
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(chosen); i++) {
        Keeps *keeps = (Keeps *)PyList_GET_ITEM(chosen, i);
        /* A running call may be sorting any memory that a stored pointer leads to. */
        bool is_target = keeps->home == NULL || keeps->home->kept;
        if (!is_target || !is_anything_lent()) {
            keeps_sweep(keeps, NULL, true);
        }
    }
    Py_DECREF(chosen);
    return status;
}

/* In gc.callbacks. It is written in C because Python code there would swallow a Ctrl-C. */
static PyObject *on_collection(PyObject *Py_UNUSED(self), PyObject *args) {
    const char *phase;
    PyObject *details;
    if (!PyArg_ParseTuple(args, "sO!", &phase, &PyDict_Type, &details)) {
        return NULL;
    }
    PyObject *generation = PyDict_GetItemString(details, "generation");
    bool full = generation && PyLong_AsLong(generation) == 2;
    bool starting = strcmp(phase, "start") == 0;
    int status = 0;
    if (starting && full) {
        status = sweep_all();
    } else if (!starting && PyList_GET_SIZE(doomed) > 0) {
        status = release_doomed();
    }
    if (status < 0) {
        /* Out of memory. What was left undone is tried again at the next collection. */
        PyErr_Clear();
    }
    if (full || !starting) {
        wrapped_drop_unused(!full);
    }
    Py_RETURN_NONE;
}

int collector_setup(void) {
    static PyMethodDef definition = {"structbind_collect", on_collection, METH_VARARGS, NULL};
    BlockType.tp_finalize = (destructor)block_finalize;
    doomed = PyList_New(0);
    PyObject *gc = doomed ? PyImport_ImportModule("gc") : NULL;
    PyObject *callbacks = gc ? PyObject_GetAttrString(gc, "callbacks") : NULL;
    PyObject *callback = callbacks ? PyCFunction_New(&definition, NULL) : NULL;
    int status = callback ? PyList_Append(callbacks, callback) : -1;
    Py_XDECREF(gc);
    Py_XDECREF(callbacks);
    Py_XDECREF(callback);
    return status;
}
