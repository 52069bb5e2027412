/* Finds the block that has a block's keeps.
 *
 * The targets of pointers in a wrapped object must live as long as that object, not just as long as
 * one block over it. So its blocks share one home. A bytearray takes no weak reference, so the home
 * holds the object, and is dropped once nothing else does. */
#include "memory/keeps.h"

/* Looking at one object's reference count is worth this many bytes of a new one. */
#define BYTES_FOR_A_LOOK 4096

Block *(*block_of_exporter)(PyObject *exporter);

ATOMIC(bool) has_shared;

static PyObject *homes; /* A wrapped object's id -> its home. */
static PyObject *base_name, *interface_name, *ctypes_base_name;

/* Never raises: a home that could not be dropped is tried again later. */
static void drop_if_unused(Block *home) {
    if (Py_REFCNT(home) > 1 || (home->keeps && Py_REFCNT(home->owner) > 1)) {
        return;
    }
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyObject *id = PyLong_FromVoidPtr(home->owner);
    if (id) {
        PyDict_DelItem(homes, id);
        Py_DECREF(id);
    }
    PyErr_Restore(type, error, traceback);
}

/* Looks at all the homes once that many `looks` have been paid for. */
void wrapped_drop_unused(Py_ssize_t looks) {
    LOCK_GRAPH;
    static Py_ssize_t paid;
    paid += Py_MIN(looks, PyDict_GET_SIZE(homes));
    if (paid < PyDict_GET_SIZE(homes) || PyDict_GET_SIZE(homes) == 0) {
        return;
    }
    paid = 0;
    /* Not PyDict_Keys, which can crash free-threaded Python 3.14 when memory runs out. */
    PyObject *ids = PySequence_List(homes);
    if (ids == NULL) {
        PyErr_Clear();
        return;
    }
    /* Newest first: a linked list that was built by prepending then goes in one pass. */
    for (Py_ssize_t i = PyList_GET_SIZE(ids) - 1; i >= 0; i--) {
        PyObject *home = PyDict_GetItem(homes, PyList_GET_ITEM(ids, i));
        if (home) {
            drop_if_unused((Block *)home);
        }
    }
    Py_DECREF(ids);
}

/* The step of a release that gives a wrapped object back. */
void wrapped_leave(Block *block) {
    Block *home = block->wrapped->home;
    PyBuffer_Release(&block->wrapped->buffer);
    Py_CLEAR(block->wrapped->root);
    Py_CLEAR(block->owner);
    if (home) {
        bool is_shared = home->storage == SHARED && home != endless_home;
        block_unpin(home);
        if (is_shared) {
            drop_if_unused(home);
        }
    }
}

/* What a memoryview, a numpy array or a ctypes object is a view of; or else None. */
static PyObject *base_of(PyObject *exporter) {
    PyTypeObject *type = Py_TYPE(exporter);
    if (PyMemoryView_Check(exporter)) {
        PyObject *base = PyMemoryView_GET_BASE(exporter);
        return Py_NewRef(base ? base : Py_None);
    }
    if (_PyType_Lookup(type, ctypes_base_name)) {
        return PyObject_GetAttr(exporter, ctypes_base_name);
    }
    bool is_array = _PyType_Lookup(type, interface_name) ||
                    (type->tp_dictoffset && PyObject_HasAttr(exporter, interface_name));
    PyObject *base = is_array ? PyObject_GetAttr(exporter, base_name) : Py_NewRef(Py_None);
    if (base == NULL && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear();
        Py_RETURN_NONE;
    }
    return base;
}

/* Finds whose memory a wrapped block shows. If that is a block of ours, it holds that one directly:
 * the collector cannot follow a cycle through a memoryview or a numpy array, and a loop such as
 * `p = wrap(memoryview(p))` would make a chain. */
int block_find_root(Block *block) {
    LOCK_OBJECT(block);
    if (block->wrapped->home || block->wrapped->root) {
        return 0;
    }
    PyObject *root = Py_NewRef(block_exporter(block)), *base = NULL;
    Block *ours;
    while ((ours = block_of_exporter(root)) == NULL && (base = base_of(root)) != Py_None) {
        Py_SETREF(root, base);
        if (root == NULL) {
            return -1;
        }
    }
    Py_XDECREF(base == Py_None ? base : NULL);
    if (block->wrapped->home || block->wrapped->root) {
        Py_DECREF(root);
    } else if (ours == NULL || ours->freed || block_is_lent(ours)) {
        /* An export of memory that C lends to a callback shows a copy, and must be kept. */
        block->wrapped->root = root;
    } else {
        bool is_link = ours->storage == WRAPPED && block_exporter(ours) == NULL;
        block->wrapped->home = block_pin(is_link ? ours->wrapped->home : ours);
        block_track(block);
        Py_DECREF(root);
        PyBuffer_Release(&block->wrapped->buffer);
        Py_CLEAR(block->owner);
    }
    hold_release(&(Hold){.block = ours});
    return 0;
}

/* Gives a wrapped block the home of its object, if that has one or `create` says to make it. */
static int join_home(Block *block, bool create) {
    PyObject *root = block->wrapped->root;
    if (!create && PyDict_GET_SIZE(homes) == 0) {
        return 0;
    }
    PyObject *id = PyLong_FromVoidPtr(root);
    if (WITHOUT_GIL && id && !create && PyDict_Contains(homes, id) == 0) {
        Py_DECREF(id);
        return 0;
    }
    LOCK_GRAPH;
    if (id && create && PyDict_GetItem(homes, id) == NULL) {
        wrapped_drop_unused(2 + block->size / BYTES_FOR_A_LOOK);
        has_shared = true;
        PyObject *made = (PyObject *)block_shared(root);
        if (made == NULL || PyDict_SetDefault(homes, id, made) == NULL) {
            Py_CLEAR(id);
        }
        Py_XDECREF(made);
    }
    Block *home = id ? (Block *)PyDict_GetItem(homes, id) : NULL;
    if (home && block->wrapped->home == NULL) {
        block->wrapped->home = block_pin(home);
        home->stated = Py_MAX(home->stated, block->size);
        block_track(block);
    }
    Py_XDECREF(id);
    return id ? 0 : -1;
}

Block *find_home(Block *block, bool create) {
    while (block->storage == WRAPPED) {
        if (block_find_root(block) < 0 || (!block->wrapped->home && join_home(block, create) < 0)) {
            return NULL;
        }
        if (block->wrapped->home == NULL) {
            return block;
        }
        block = block->wrapped->home;
    }
    if (create && block->storage == RELEASED) {
        PyErr_SetString(ClosedError, "the memory has been released");
        return NULL;
    }
    block = is_endless(block) ? endless_home : block;
    return create && block->keeps == NULL && keeps_create(block) < 0 ? NULL : block;
}

int wrapped_setup(void) {
    homes = PyDict_New();
    base_name = PyUnicode_InternFromString("base");
    interface_name = PyUnicode_InternFromString("__array_interface__");
    ctypes_base_name = PyUnicode_InternFromString("_b_base_");
    return homes && base_name && interface_name && ctypes_base_name ? 0 : -1;
}
