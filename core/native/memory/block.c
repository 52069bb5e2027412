/* Blocks: allocation, accounting, and a release that happens exactly once. */
#include "base/spares.h"
#include "base/system.h"
#include "memory/memory.h"

#define TRACEMALLOC_DOMAIN 0x5342

Block *closed_block, *null_block;

static Spares spares;
static Py_ssize_t total_bytes, total_count;
static PyObject *admit; /* Called with the size of each allocation while a cap is set. */

static Block *block_new(Storage storage, char *data, Py_ssize_t size) {
    Block *block = spares_take(&spares, &BlockType);
    if (block == NULL) {
        return NULL;
    }
    block->closed = block->readonly = block->traced = block->finalized = false;
    block->storage = storage;
    block->data = data;
    block->size = size;
    block->counted = -1;
    block->slack = block->pins = block->calls = block->references = 0;
    block->keeps = block->parked = block->owner = block->deallocator = NULL;
    PyObject_GC_Track(block);
    return block;
}

static Block *block_zeroed(Py_ssize_t size, Py_ssize_t room, Py_ssize_t alignment) {
    char *data = system_allocate((size_t)room, (size_t)alignment);
    if (data == NULL) {
        return (Block *)PyErr_Format(PyExc_MemoryError, "cannot allocate %zd bytes", size);
    }
    Block *block = block_new(ALLOCATED, data, size);
    if (block == NULL) {
        free(data);
    }
    return block;
}

/* Zeroed memory that the user owns. `room`, at least `size`, is how much is really there. */
Block *block_allocate(Py_ssize_t size, Py_ssize_t room, Py_ssize_t alignment) {
    if (admit) {
        PyObject *check = Py_NewRef(admit);
        PyObject *admitted = PyObject_CallFunction(check, "n", size);
        Py_DECREF(check);
        if (admitted == NULL) {
            return NULL;
        }
        Py_DECREF(admitted);
    }
    Block *block = block_zeroed(size, room, alignment);
    if (block) {
        block_count(block, size);
        block->traced =
            PyTraceMalloc_Track(TRACEMALLOC_DOMAIN, (uintptr_t)block->data, (size_t)size) == 0;
    }
    return block;
}

/* Zeroed memory for the core's own use, which is neither counted nor capped. */
Block *block_scratch(Py_ssize_t size) {
    return block_zeroed(size, size, 1);
}

Block *block_wrap(PyObject *exporter) {
    Block *block = block_new(RELEASED, NULL, 0);
    if (block == NULL) {
        return NULL;
    }
    if (PyObject_GetBuffer(exporter, &block->buffer, PyBUF_SIMPLE) < 0) {
        Py_DECREF(block);
        return NULL;
    }
    block->storage = WRAPPED;
    block->data = block->buffer.buf;
    block->size = block->buffer.len;
    block->readonly = block->buffer.readonly;
    return block;
}

Block *block_foreign(char *data) {
    return block_new(FOREIGN, data, UNKNOWN);
}

void block_count(Block *block, Py_ssize_t bytes) {
    block->counted = bytes;
    total_bytes += bytes;
    total_count++;
}

void block_uncount(Block *block) {
    if (block->counted >= 0) {
        total_bytes -= block->counted;
        total_count--;
        block->counted = -1;
    }
    if (block->traced) {
        PyTraceMalloc_Untrack(TRACEMALLOC_DOMAIN, (uintptr_t)block->data);
        block->traced = false;
    }
}

PyObject *call_with_address(PyObject *deallocator, char *data) {
    PyObject *address = PyLong_FromVoidPtr(data);
    PyObject *result = address ? PyObject_CallOneArg(deallocator, address) : NULL;
    Py_XDECREF(address);
    return result;
}

PyObject *(*call_deallocator)(PyObject *deallocator, char *data) = call_with_address;

static void run_deallocator(PyObject *deallocator, char *data) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyObject *result = call_deallocator(deallocator, data);
    if (result == NULL) {
        PyErr_WriteUnraisable(deallocator);
    }
    Py_XDECREF(result);
    PyErr_Restore(type, error, traceback);
}

/* Never fails, and does nothing the second time. */
void block_release(Block *block) {
    Storage storage = block->storage;
    if (storage == RELEASED) {
        return;
    }
    block->storage = RELEASED;
    block->closed = true;
    block_uncount(block);
    if (storage == ALLOCATED) {
        free(block->data);
    } else if (storage == WRAPPED) {
        PyBuffer_Release(&block->buffer);
    } else if (block->deallocator) {
        run_deallocator(block->deallocator, block->data);
    }
    Py_CLEAR(block->deallocator);
    Py_CLEAR(block->owner);
    Py_CLEAR(block->keeps);
}

/* The memory now outlives the block, so what it points to must too. */
int block_detach(Block *block) {
    if (block->keeps && PyDict_Update(foreign_keeps, block->keeps) < 0) {
        return -1;
    }
    block_uncount(block);
    block->storage = FOREIGN;
    Py_CLEAR(block->deallocator);
    Py_CLEAR(block->keeps);
    return 0;
}

/* There is no tp_clear: every cycle through a block also passes through a dict or an instance. */
static int block_traverse(Block *self, visitproc visit, void *arg) {
    Py_VISIT(self->keeps);
    Py_VISIT(self->owner);
    /* A deallocator that has yet to run is hidden, so that the collector leaves it whole. */
    if (!self->finalized) {
        Py_VISIT(self->deallocator);
    }
    /* The collector crashes if it clears a memoryview that still has an export. */
    if (self->storage == WRAPPED && self->buffer.obj && !PyMemoryView_Check(self->buffer.obj)) {
        Py_VISIT(self->buffer.obj);
    }
    return 0;
}

/* Runs a deallocator while the rest of its garbage cycle is still intact. */
static void block_finalize(Block *self) {
    self->finalized = true;
    if (self->deallocator && self->pins == 0) {
        block_release(self);
    }
}

static void block_free(Block *self) {
    block_release(self);
    if (self->finalized) {
        PyObject_GC_Del(self);
    } else {
        spares_give(&spares, self);
    }
}

static void block_dealloc(Block *self) {
    PyObject_GC_UnTrack(self);
    /* Only a block that holds another exporter can start a chain; a dict guards its own depth. */
    if (self->storage != WRAPPED || PyByteArray_CheckExact(self->buffer.obj)) {
        block_free(self);
        return;
    }
    /* clang-format off */
    Py_TRASHCAN_BEGIN(self, block_dealloc)
    block_free(self);
    Py_TRASHCAN_END
    /* clang-format on */
}

PyTypeObject BlockType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Block",
    .tp_basicsize = sizeof(Block),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)block_traverse,
    .tp_finalize = (destructor)block_finalize,
    .tp_dealloc = (destructor)block_dealloc,
};

int block_setup(void) {
    closed_block = block_new(RELEASED, NULL, 0);
    null_block = block_foreign(NULL);
    foreign_keeps = PyDict_New();
    if (!closed_block || !null_block || !foreign_keeps) {
        return -1;
    }
    closed_block->closed = true;
    return 0;
}

static PyObject *totals(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    return Py_BuildValue("nn", total_bytes, total_count);
}

static PyObject *set_admit(PyObject *Py_UNUSED(module), PyObject *check) {
    Py_XSETREF(admit, check == Py_None ? NULL : Py_NewRef(check));
    Py_RETURN_NONE;
}

PyMethodDef block_functions[] = {
    {"totals", totals, METH_NOARGS, NULL},
    {"set_admit", set_admit, METH_O, NULL},
    {0},
};
