/* Gives a block its keeps.
 *
 * The targets of pointers in a wrapped object must live as long as that object, not just as long as
 * one block over it. So its blocks share one set of keeps. A bytearray takes no weak reference, so
 * those keeps hold the object, and are dropped once nothing else holds it. */
#include "memory/keeps.h"

/* Looking at one object's reference count is worth this many bytes of a new one. */
#define BYTES_FOR_A_LOOK 4096

static PyObject *shared;    /* A wrapped object's id -> its keeps. */
static PyObject *find_root; /* Gives the object, or the block of ours, behind an exporter. */
static Py_ssize_t looks_paid_for;

static bool is_unused(const Keeps *keeps) {
    bool empty = keeps->own_table.used == 0 && keeps->stray_count == 0;
    return Py_REFCNT(keeps) == 1 && (empty || Py_REFCNT(keeps->root) == 1);
}

/* Never raises: keeps that could not be dropped are tried again later. */
static void drop_if_unused(Keeps *keeps) {
    if (!is_unused(keeps)) {
        return;
    }
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyObject *id = PyLong_FromVoidPtr(keeps->root);
    if (id) {
        PyDict_DelItem(shared, id);
        Py_DECREF(id);
    }
    PyErr_Restore(type, error, traceback);
}

void wrapped_drop_unused(bool if_cheap) {
    if (PyDict_GET_SIZE(shared) == 0 || (if_cheap && PyDict_GET_SIZE(shared) > 64)) {
        return;
    }
    looks_paid_for = 0;
    /* Not PyDict_Keys, which can crash free-threaded Python 3.14 when memory runs out. */
    PyObject *ids = PySequence_List(shared);
    if (ids == NULL) {
        PyErr_Clear();
        return;
    }
    /* Newest first: a linked list that was built by prepending then goes in one pass. */
    for (Py_ssize_t i = PyList_GET_SIZE(ids) - 1; i >= 0; i--) {
        PyObject *keeps = PyDict_GetItem(shared, PyList_GET_ITEM(ids, i));
        if (keeps) {
            drop_if_unused((Keeps *)keeps);
        }
    }
    Py_DECREF(ids);
}

static void leave_keeps(Block *block) {
    Keeps *keeps = block->keeps;
    bool is_shared = keeps->root != NULL;
    block->keeps = NULL;
    keeps->home = NULL;
    Py_DECREF(keeps);
    if (is_shared) {
        drop_if_unused(keeps);
    }
}

/* The memory that the keeps belong to, as a pinned block; NULL if it is gone or out of reach. A
 * bytearray may have moved since it was last seen, and an mmap may be closed. If the object gives
 * no buffer in one piece, `through`, a block over part of it or NULL, stands in, and `whole` is
 * false. */
Block *keeps_memory(Keeps *keeps, Block *through, bool *whole) {
    if (keeps->root == NULL) {
        Block *home = keeps->home;
        *whole = home && home->size == keeps->size;
        return home && !home->freed ? block_pin(home) : NULL;
    }
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    Block *memory = block_wrap(keeps->root);
    *whole = memory != NULL;
    if (memory) {
        memory->pins++;
    } else if (through && !PyErr_ExceptionMatches(PyExc_MemoryError)) {
        memory = block_pin(through);
    }
    PyErr_Restore(type, error, traceback);
    if (memory) {
        keeps->start = memory->data;
        keeps->size = memory->size;
    }
    return memory;
}

/* A new reference, or NULL: an exception, or without `create` that the object has no keeps. */
static Keeps *shared_keeps(PyObject *root, Py_ssize_t size, bool create) {
    PyObject *id = PyLong_FromVoidPtr(root);
    PyObject *keeps = id ? Py_XNewRef(PyDict_GetItem(shared, id)) : NULL;
    if (id && keeps == NULL && create) {
        looks_paid_for += 2 + size / BYTES_FOR_A_LOOK;
        if (looks_paid_for >= PyDict_GET_SIZE(shared)) {
            wrapped_drop_unused(false);
        }
        Keeps *made = keeps_new();
        if (made) {
            made->root = Py_NewRef(root);
            /* Python code has run, which may have made these keeps too. */
            keeps = Py_XNewRef(PyDict_SetDefault(shared, id, (PyObject *)made));
            Py_DECREF(made);
        }
    }
    Py_XDECREF(id);
    return (Keeps *)keeps;
}

static PyObject *root_of(const Block *wrapped) {
    PyObject *exporter = wrapped->buffer.obj;
    bool plain = PyByteArray_CheckExact(exporter) || PyBytes_CheckExact(exporter);
    return plain ? Py_NewRef(exporter) : PyObject_CallOneArg(find_root, exporter);
}

/* Gives a wrapped block either a parent or, if there are any, the keeps of its object. */
static int attach_wrapped(Block *block, bool create) {
    PyObject *root = root_of(block);
    if (root == NULL) {
        return -1;
    }
    if (Py_IS_TYPE(root, &BlockType)) {
        if (block->parent == NULL) {
            block_set_parent(block, (Block *)root, true);
        }
        Py_DECREF(root);
        return 0;
    }
    Keeps *keeps = shared_keeps(root, block->size, create);
    Py_DECREF(root);
    if (keeps == NULL) {
        return PyErr_Occurred() ? -1 : 0;
    }
    bool whole;
    Block *memory = keeps_memory(keeps, block, &whole);
    if (memory == NULL) {
        Py_DECREF(keeps);
        PyErr_NoMemory();
        return -1;
    }
    block_unpin(memory);
    block_track(block);
    Py_XSETREF(block->keeps, keeps);
    return 0;
}

static int attach_own(Block *block) {
    Keeps *keeps = keeps_new();
    if (keeps == NULL) {
        return -1;
    }
    /* Allocating may have run the collector, and so Python code that stored a pointer here. */
    if (block->keeps) {
        Py_DECREF(keeps);
        return 0;
    }
    keeps->home = block;
    keeps->start = block->data;
    keeps->size = block->storage == ALLOCATED ? Py_MAX(block->size, 0) : block->counted_bytes;
    if (is_endless(block)) {
        has_foreign_slots = true;
        keeps->table = &foreign_table;
        keeps->size = 0;
    }
    block->keeps = keeps;
    block_track(block);
    return 0;
}

Block *find_home(Block *block, bool create) {
    while (block->storage == WRAPPED && block->keeps == NULL) {
        if (block->parent == NULL && attach_wrapped(block, create) < 0) {
            return NULL;
        }
        if (block->parent == NULL) {
            return block;
        }
        block = block->parent;
    }
    if (create && block->storage == RELEASED) {
        PyErr_SetString(ClosedError, "the memory has been released");
        return NULL;
    }
    return create && block->keeps == NULL && attach_own(block) < 0 ? NULL : block;
}

/* A loop such as `p = wrap(memoryview(p))` would make a chain in which each block holds the one
 * before. So a new block that wraps such a link holds that link's first wrap instead. */
int block_shorten_chain(Block *wrapped) {
    PyObject *root = root_of(wrapped);
    if (root == NULL) {
        return -1;
    }
    Block *link = Py_IS_TYPE(root, &BlockType) ? (Block *)root : NULL;
    if (link && link->storage == WRAPPED && link->parent) {
        block_set_parent(wrapped, link->buffer.obj ? link : link->parent, true);
        PyBuffer_Release(&wrapped->buffer);
        Py_CLEAR(wrapped->owner);
    } else if (link) {
        block_set_parent(wrapped, link, true);
    }
    Py_DECREF(root);
    return 0;
}

static PyObject *set_root_finder(PyObject *Py_UNUSED(module), PyObject *finder) {
    Py_XSETREF(find_root, Py_NewRef(finder));
    Py_RETURN_NONE;
}

PyMethodDef wrapped_functions[] = {
    {"set_root_finder", set_root_finder, METH_O, NULL},
    {0},
};

int wrapped_setup(void) {
    block_leave_keeps = leave_keeps;
    shared = PyDict_New();
    return shared ? 0 : -1;
}
