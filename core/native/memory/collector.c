/* Owners that no reference count ends: those in cyclic garbage, and those left at exit.
 *
 * The collector clears garbage in any order, so it must not clear an owner, its deallocator or
 * anything that it keeps. The owner's finalizer therefore brings all those back, and the owner is
 * released when the collection has ended. If it is still pinned then, a finalizer may have revived
 * what pins it. It gets a *watch*, a new object that only it holds. Once a later collection finds
 * the watch unreachable, the owner is released in spite of its pins. */
#include "base/system.h"
#include "memory/keeps.h"

static PyObject *gc;
static List doomed;
static uint64_t serial_at_fork;

/* If memory runs out, the block and all that it keeps are leaked. */
void block_finalize(Block *block) {
    LOCK_GRAPH;
    if (block_has_duty(block)) {
        list_add(&doomed, Py_NewRef(block));
    }
}

static void watch_finalize(Watch *self) {
    LOCK_GRAPH;
    if (self->block) {
        block_finalize(self->block);
    }
}

static int watch_traverse(PyObject *Py_UNUSED(self), visitproc Py_UNUSED(visit),
                          void *Py_UNUSED(arg)) {
    return 0;
}

static void watch_dealloc(Watch *self) {
    PyObject_GC_UnTrack(self);
    PyObject_GC_Del(self);
}

PyTypeObject WatchType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Watch",
    .tp_basicsize = sizeof(Watch),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = watch_traverse,
    .tp_finalize = (destructor)watch_finalize,
    .tp_dealloc = (destructor)watch_dealloc,
};

/* A block is finalized only once, so without a watch it could not be brought back again. */
static int block_watch(Block *block) {
    Watch *watch = block_extras(block) ? PyObject_GC_New(Watch, &WatchType) : NULL;
    if (watch == NULL) {
        return -1;
    }
    watch->block = block;
    PyObject_GC_Track(watch);
    if (block->extras->watch) {
        block->extras->watch->block = NULL;
    }
    Py_XSETREF(block->extras->watch, watch);
    return 0;
}

static bool may_have_been_revived(const Block *block) {
    return block->pins > 0 && !(block->extras && block->extras->watch);
}

static void release_doomed(void) {
    List blocks = doomed;
    doomed = (List){0};
    release_in_order(&blocks, NULL, may_have_been_revived);
    while (blocks.count > 0) {
        Block *block = blocks.items[--blocks.count];
        if (block_has_duty(block) && block_watch(block) < 0) {
            PyErr_Clear();
        } else {
            Py_DECREF(block);
        }
    }
    PyMem_Free(blocks.items);
}

/* In gc.callbacks. It is written in C because Python code there would swallow a Ctrl-C. */
static PyObject *on_collection(PyObject *Py_UNUSED(self), PyObject *args) {
    const char *phase;
    PyObject *details;
    if (!PyArg_ParseTuple(args, "sO!", &phase, &PyDict_Type, &details)) {
        return NULL;
    }
    PyObject *number = PyDict_GetItemString(details, "generation");
    long generation = number ? PyLong_AsLong(number) : 0;
    LOCK_GRAPH;
    if (strcmp(phase, "start") == 0) {
        keeps_review(generation);
    } else if (doomed.items) {
        release_doomed();
    }
    wrapped_drop_unused(generation == 2 ? PY_SSIZE_T_MAX : 64);
    Py_RETURN_NONE;
}

static PyObject *call_gc(const char *name) {
    PyObject *function = PyObject_GetAttrString(gc, name);
    PyObject *result = function ? PyObject_CallNoArgs(function) : NULL;
    Py_XDECREF(function);
    return result;
}

/* Every block that has a duty, or holds one that has, is known to the collector. */
static void release_at_exit(PyObject *Py_UNUSED(capsule)) {
    PyObject *unfrozen = duty_count > 0 ? call_gc("unfreeze") : NULL;
    PyObject *objects = unfrozen ? call_gc("get_objects") : NULL;
    List owners = {0}, spared = {0};
    LOCK_GRAPH;
    bool listed = objects != NULL;
    for (Py_ssize_t i = 0; listed && i < PyList_GET_SIZE(objects); i++) {
        Block *block = (Block *)PyList_GET_ITEM(objects, i);
        if (is_block(block) && block->pins > block->keepers) {
            listed = list_add(&spared, block);
        } else if (is_block(block) && block_has_duty(block)) {
            listed = list_add(block->serial > spared_until ? &owners : &spared, block);
        }
    }
    PyErr_Clear();
    if (listed) {
        release_in_order(&owners, &spared, NULL);
    }
    PyMem_Free(owners.items);
    PyMem_Free(spared.items);
    Py_XDECREF(unfrozen);
    Py_XDECREF(objects);
}

/* Exit handlers and finalizers may still use owners, so those go later. This leaves a cycle in
 * sys.modules, which Python collects once it has dropped the modules and run their finalizers. */
static PyObject *on_python_exit(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(ignored)) {
    spared_until = serial_at_fork;
    PyObject *module = PyImport_AddModule("structbind._exit");
    PyObject *cycle =
        module ? Py_BuildValue("[N]", PyCapsule_New(&gc, NULL, release_at_exit)) : NULL;
    bool done = cycle && PyList_Append(cycle, cycle) == 0 &&
                PyModule_AddObjectRef(module, "cycle", cycle) == 0;
    Py_XDECREF(cycle);
    return done ? Py_NewRef(Py_None) : NULL;
}

static void note_fork(void) {
    serial_at_fork = last_serial;
}

int collector_setup(void) {
    static PyMethodDef collect = {"structbind_collect", on_collection, METH_VARARGS, NULL};
    static PyMethodDef leave = {"structbind_release", on_python_exit, METH_NOARGS, NULL};
    if (!system_after_fork(note_fork)) {
        PyErr_NoMemory();
        return -1;
    }
    gc = PyImport_ImportModule("gc");
    PyObject *callbacks = gc ? PyObject_GetAttrString(gc, "callbacks") : NULL;
    PyObject *callback = callbacks ? PyCFunction_New(&collect, NULL) : NULL;
    int status = callback ? PyList_Append(callbacks, callback) : -1;
    Py_XDECREF(callbacks);
    Py_XDECREF(callback);
    return status < 0 ? -1 : call_at_exit(PyCFunction_New(&leave, NULL));
}
