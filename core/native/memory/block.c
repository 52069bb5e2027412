/* Blocks: allocation, accounting, and a release that happens exactly once. */
#include "memory/chunks.h"
#include "memory/index.h"

#define TRACEMALLOC_DOMAIN 0x5342

Block *closed_block, *null_block;
void (*block_leave_keeps)(Block *block);

static Spares spares;
static Py_ssize_t total_bytes, total_count;
static PyObject *admit; /* Called with the size of each allocation while a cap is set. */

static ALWAYS_INLINE Block *block_new(Storage storage, char *data, Py_ssize_t size) {
    Block *block = spares_take(&spares, &BlockType);
    if (block == NULL) {
        return NULL;
    }
    /* Two calls, since the compiler turns a longer one into a slow string instruction. */
    memset(&block->in_index, 0, offsetof(Block, slack) - offsetof(Block, in_index));
    memset(&block->slack, 0, offsetof(Block, buffer) - offsetof(Block, slack));
    block->storage = storage;
    block->data = data;
    block->size = block->known = size;
    return block;
}

static ALWAYS_INLINE Block *block_zeroed(Py_ssize_t size, Py_ssize_t room, Py_ssize_t alignment) {
    ChunkKind kind = chunk_kind((size_t)room, (size_t)alignment);
    char *data = chunk_take(kind, (size_t)room, (size_t)alignment);
    if (data == NULL) {
        return (Block *)PyErr_Format(PyExc_MemoryError, "cannot allocate %zd bytes", size);
    }
    Block *block = block_new(ALLOCATED, data, size);
    if (block == NULL) {
        chunk_give(kind, data);
        return NULL;
    }
    block->chunk_kind = kind;
    block->over_aligned = kind == OVER_ALIGNED_CHUNK;
    block->owns_end = true;
    return block;
}

static void count(Block *block, Py_ssize_t bytes) {
    block->counted = true;
    block->counted_bytes = bytes;
    total_bytes += bytes;
    total_count++;
}

static inline void uncount(Block *block) {
    if (block->counted) {
        total_bytes -= block->counted_bytes;
        total_count--;
        block->counted = false;
    }
    if (block->traced) {
        PyTraceMalloc_Untrack(TRACEMALLOC_DOMAIN, (uintptr_t)block->data);
        block->traced = false;
    }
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
        count(block, size);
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
    block->size = block->known = block->buffer.len;
    block->readonly = block->buffer.readonly;
    /* These two end in a NUL of their own, and refer to no other object. */
    if (PyBytes_CheckExact(exporter) || PyByteArray_CheckExact(exporter)) {
        block->owns_end = true;
    } else {
        block_track(block);
    }
    return block;
}

/* As block_wrap, for an exporter that has no bf_releasebuffer and whose extent is known. */
Block *block_over_buffer(PyObject *exporter, char *data, Py_ssize_t size, bool readonly) {
    Block *block = block_new(WRAPPED, data, size);
    if (block) {
        block->buffer.obj = Py_NewRef(exporter);
        block->readonly = readonly;
        /* An exporter that the collector cannot see into closes no cycle that it could find. */
        if (PyType_IS_GC(Py_TYPE(exporter))) {
            block_track(block);
        }
    }
    return block;
}

Block *block_foreign(char *data) {
    Block *block = block_new(FOREIGN, data, UNKNOWN);
    if (block) {
        block->known = 0;
        block->owns_end = true;
        block->origin = NULL;
        block->watch = NULL;
    }
    return block;
}

/* A read-only block that keeps `object` alive: over all the text of a str or bytes, or else over
 * `address` alone. It runs no Python code, so it may be called in the middle of a scan. */
Block *block_over_object(PyObject *object, char *address) {
    Py_ssize_t length = UNKNOWN;
    if (PyBytes_Check(object)) {
        address = PyBytes_AS_STRING(object);
        length = PyBytes_GET_SIZE(object);
    } else if (PyUnicode_Check(object) &&
               (address = (char *)PyUnicode_AsUTF8AndSize(object, &length)) == NULL) {
        return NULL;
    }
    Py_ssize_t known = Py_MAX(length, 0);
    Block *block = index_find_object(object, address, known);
    if (block) {
        return (Block *)Py_NewRef(block);
    }
    bool resume_collector = spares.count == 0 && PyGC_Disable();
    block = block_new(OBJECT, address, length == UNKNOWN ? UNKNOWN : length + 1);
    if (resume_collector) {
        PyGC_Enable();
    }
    if (block) {
        block->known = known;
        block->owns_end = block->readonly = true;
        block->owner = Py_NewRef(object);
        if (PyType_IS_GC(Py_TYPE(object))) {
            block_track(block);
        }
    }
    return block;
}

/* With `pin`, closing the parent does not release it before this block. */
void block_set_parent(Block *block, Block *parent, bool pin) {
    block->parent = pin ? block_pin(parent) : (Block *)Py_NewRef(parent);
    block->pins_parent = pin;
    block_track(block);
}

static inline void drop_parent(Block *block) {
    Block *parent = block->parent;
    block->parent = NULL;
    if (parent && block->pins_parent) {
        block_unpin(parent);
    } else {
        Py_XDECREF(parent);
    }
}

/* Remembers the slot that a foreign block's address was read from, for as long as both blocks last.
 * A NULL `origin` forgets it. */
void block_set_origin(Block *block, Block *origin, char *slot) {
    if (block->origin) {
        link_remove(&block->in_readers);
    }
    block->origin = origin;
    block->slot = slot;
    if (origin) {
        link_insert(&origin->readers, &block->in_readers);
    }
}

/* Foreign memory has turned out to hold at least this many bytes. */
void block_learn_size(Block *block, Py_ssize_t bytes) {
    if (block->storage != FOREIGN || bytes <= block->known) {
        return;
    }
    bool listed = index_lists(block);
    if (listed) {
        index_remove(block);
    }
    block->known = bytes;
    block->owns_end = false;
    if (listed) {
        index_add(block);
    }
}

/* Makes a pinned foreign block the owner of `bytes` bytes, or changes its deallocator. */
void block_set_deallocator(Block *block, PyObject *deallocator, Py_ssize_t bytes) {
    PyObject *replaced = block->deallocator;
    block->deallocator = Py_NewRef(deallocator);
    block_track(block);
    if (!block->counted) {
        count(block, bytes);
    }
    if (block->kept) {
        index_note_kept(block);
    } else if (!index_lists(block)) {
        index_add_owner(block);
    }
    /* What has a deallocator is an allocation of its own, and lies in no other. */
    if (block->parent_is_guess) {
        drop_parent(block);
    }
    Py_XDECREF(replaced);
}

void block_drop_watch(Block *block) {
    if (block->watch) {
        block->watch->block = NULL;
        Py_CLEAR(block->watch);
    }
}

/* Leaves the memory of a pinned block to someone else to free. */
void block_disown(Block *block) {
    uncount(block);
    if (block->storage == ALLOCATED) {
        block->storage = FOREIGN;
        block->chunk_kind = LARGE_CHUNK;
        block->origin = NULL;
        block->watch = NULL;
    }
    if (index_lists(block)) {
        index_remove(block);
    }
    block->unsized = block->open_ended = false;
    Py_CLEAR(block->deallocator);
    block_drop_watch(block);
}

void block_surrender(Block *block) {
    block->closed = block->freed = true;
    block_disown(block);
}

PyObject *call_with_address(PyObject *deallocator, char *data) {
    PyObject *address = PyLong_FromVoidPtr(data);
    PyObject *result = address ? PyObject_CallOneArg(deallocator, address) : NULL;
    Py_XDECREF(address);
    return result;
}

PyObject *(*call_deallocator)(PyObject *deallocator, char *data) = call_with_address;

/* An exception that is being raised meanwhile is left as it is. */
static void run_deallocator(PyObject *deallocator, char *data) {
    PyObject *type = NULL, *error = NULL, *traceback = NULL;
    if (PyErr_Occurred()) {
        PyErr_Fetch(&type, &error, &traceback);
    }
    PyObject *result = call_deallocator(deallocator, data);
    if (result == NULL) {
        PyErr_WriteUnraisable(deallocator);
    }
    Py_XDECREF(result);
    if (type) {
        PyErr_Restore(type, error, traceback);
    }
}

/* After this, nothing can find the block from an address or from another block. */
static ALWAYS_INLINE void withdraw(Block *block) {
    if (index_lists(block)) {
        index_remove(block);
    }
    while (block->readers) {
        block_set_origin(LINKED(block->readers, Block, in_readers), NULL, NULL);
    }
    if (block->storage == FOREIGN && block->origin) {
        block_set_origin(block, NULL, NULL);
    }
    block->closed = block->freed = true;
}

/* All of a release but for dropping the parent. */
static ALWAYS_INLINE void release_alone(Block *block) {
    Storage storage = block->storage;
    withdraw(block);
    block->storage = RELEASED;
    uncount(block);
    if (storage == ALLOCATED) {
        chunk_give(block->chunk_kind, block->data);
    } else if (storage == WRAPPED) {
        PyBuffer_Release(&block->buffer);
    } else if (storage == FOREIGN) {
        if (block->deallocator) {
            run_deallocator(block->deallocator, block->data);
        }
        Py_CLEAR(block->deallocator);
        block_drop_watch(block);
    }
    Py_CLEAR(block->owner);
    /* The targets go last, since the deallocator may follow the pointers to them. */
    if (block->keeps) {
        block_leave_keeps(block);
    }
}

/* A chain of closed parents, each pinned only by the one before, is released in a loop. */
static __attribute__((noinline)) void release_parents(Block *block) {
    while (block->parent && block->pins_parent && block->parent->closed &&
           block->parent->pins == 1 && block->parent->storage != RELEASED) {
        Block *parent = block->parent;
        release_alone(parent);
        block->parent = parent->parent;
        block->pins_parent = parent->pins_parent;
        parent->parent = NULL;
        block_unpin(parent);
    }
    drop_parent(block);
}

/* Never fails, and does nothing the second time. */
void block_release(Block *block) {
    if (block->storage == RELEASED) {
        return;
    }
    release_alone(block);
    if (block->parent) {
        release_parents(block);
    }
}

/* There is no tp_clear: every cycle through a block also passes through its keeps or an instance.
 */
static int block_traverse(Block *self, visitproc visit, void *arg) {
    Py_VISIT(self->keeps);
    Py_VISIT(self->parent);
    Py_VISIT(self->owner);
    Watch *watch = self->storage == FOREIGN ? self->watch : NULL;
    Py_VISIT(watch);
    /* If no watch protects a deallocator that has yet to run, hide it: better a leak than to run it
     * after the collector has cleared it. */
    if (!self->finalized || watch) {
        Py_VISIT(self->deallocator);
    }
    /* The collector crashes if it clears a memoryview that still has an export. */
    if (self->storage == WRAPPED && self->buffer.obj && !PyMemoryView_Check(self->buffer.obj)) {
        Py_VISIT(self->buffer.obj);
    }
    return 0;
}

static __attribute__((noinline)) void block_free(Block *self) {
    block_release(self);
    if (self->finalized) {
        PyObject_GC_Del(self);
    } else {
        spares_give(&spares, self);
    }
}

static void block_dealloc(Block *self);

/* A chain of blocks is freed without deep recursion. Keeps guard their own depth. */
static __attribute__((noinline)) void free_tracked(Block *self) {
    PyObject_GC_UnTrack(self);
    if (self->storage != WRAPPED && self->owner == NULL && self->parent == NULL) {
        block_free(self);
        return;
    }
    withdraw(self);
    /* clang-format off */
    Py_TRASHCAN_BEGIN(self, block_dealloc)
    block_free(self);
    Py_TRASHCAN_END
    /* clang-format on */
}

/* Most blocks die with no tie to anything else, and skip the steps of a release. */
static void block_dealloc(Block *self) {
    if (self->tracked) {
        free_tracked(self);
    } else if (index_lists(self) || self->readers || self->traced) {
        block_free(self);
    } else if (self->storage == ALLOCATED) {
        uncount(self);
        chunk_give(self->chunk_kind, self->data);
        spares_give(&spares, self);
    } else if (self->storage == FOREIGN && self->origin == NULL) {
        spares_give(&spares, self);
    } else {
        block_free(self);
    }
}

PyTypeObject BlockType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Block",
    .tp_basicsize = sizeof(Block),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)block_traverse,
    .tp_dealloc = (destructor)block_dealloc,
};

int block_setup(void) {
    closed_block = block_new(RELEASED, NULL, 0);
    null_block = block_foreign(NULL);
    if (!closed_block || !null_block) {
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
