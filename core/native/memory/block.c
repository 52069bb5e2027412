/* Blocks: allocation, accounting, and a release that happens exactly once. */
#include "memory/chunks.h"
#include "memory/keeps.h"

#define TRACEMALLOC_DOMAIN 0x5342

Block *closed_block, *null_block;
uint64_t last_serial, spared_until;
Py_ssize_t duty_count;

static Spares spares, wrapped_spares;
static struct {
    _Alignas(WITHOUT_GIL ? 128 : 8) ATOMIC(Py_ssize_t) bytes;
    ATOMIC(Py_ssize_t) count;
} totals_of[STRIPES];
static PyObject *admit; /* Called with the size of each allocation while a cap is set. */

static ALWAYS_INLINE Block *block_new(uint8_t storage, char *data, Py_ssize_t size) {
    Block *block = storage == WRAPPED ? spares_take(&wrapped_spares, &WrappedBlockType)
                                      : spares_take(&spares, &BlockType);
    if (block == NULL) {
        return NULL;
    }
    /* Two calls, since the compiler turns a longer one into a slow string instruction. */
    memset(&block->in_index, 0, offsetof(Block, serial) - offsetof(Block, in_index));
    memset(&block->serial, 0, sizeof(Block) - offsetof(Block, serial));
    memcpy((void *)&block->storage, &storage, 1);
    ALLOW_LEASES(block);
    block->data = data;
    block->size = block->known = size;
    if (storage == WRAPPED) {
        block->wrapped->home = NULL;
        block->wrapped->root = block->wrapped->buffer.obj = NULL;
    }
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
    block->owns_end = true;
    return block;
}

static inline void add_to_totals(Py_ssize_t bytes, Py_ssize_t count) {
    size_t stripe = thread_stripe();
    totals_of[stripe].bytes += bytes;
    totals_of[stripe].count += count;
}

void block_count(Block *block, Py_ssize_t bytes) {
    block->counted = 1;
    block->stated = bytes;
    add_to_totals(bytes, 1);
}

static inline void uncount(Block *block) {
    if (block->counted) {
        add_to_totals(-block->stated, -1);
    }
    if (block->counted == 2) {
        PyTraceMalloc_Untrack(TRACEMALLOC_DOMAIN, (uintptr_t)block->data);
    }
    block->counted = 0;
}

static bool is_admitted(Py_ssize_t size) {
    PyObject *check;
    {
        LOCK_GRAPH;
        check = Py_XNewRef(admit);
    }
    PyObject *admitted = check ? PyObject_CallFunction(check, "n", size) : Py_NewRef(Py_None);
    Py_XDECREF(check);
    Py_XDECREF(admitted);
    return admitted != NULL;
}

/* Zeroed memory that the user owns. `room`, at least `size`, is how much is really there. */
Block *block_allocate(Py_ssize_t size, Py_ssize_t room, Py_ssize_t alignment) {
    if (UNLIKELY(admit) && !is_admitted(size)) {
        return NULL;
    }
    Block *block = block_zeroed(size, room, alignment);
    if (block) {
        block_count(block, size);
        block->counted +=
            PyTraceMalloc_Track(TRACEMALLOC_DOMAIN, (uintptr_t)block->data, (size_t)size) == 0;
    }
    return block;
}

/* Zeroed memory for the core's own use, which is neither counted nor capped. */
Block *block_scratch_aligned(Py_ssize_t size, Py_ssize_t alignment) {
    return block_zeroed(size, size, alignment);
}

Block *block_wrap(PyObject *exporter) {
    Block *block = block_new(WRAPPED, NULL, 0);
    if (block == NULL || PyObject_GetBuffer(exporter, &block->wrapped->buffer, PyBUF_SIMPLE) < 0) {
        Py_XDECREF(block);
        return NULL;
    }
    block->data = block->wrapped->buffer.buf;
    block->size = block->known = block->wrapped->buffer.len;
    block->readonly = block->wrapped->buffer.readonly != 0;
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
        block->wrapped->buffer.obj = Py_NewRef(exporter);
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
    LOCK_GRAPH;
    Block *block = index_find_object(object, address, known);
    if (block) {
        return (Block *)Py_NewRef(block);
    }
    bool resume_collector = spares.count == 0 && pause_collector();
    block = block_new(OBJECT, address, length == UNKNOWN ? UNKNOWN : length + 1);
    if (resume_collector) {
        PyGC_Enable();
    }
    if (block) {
        block->known = known;
        block->readonly = block->owns_end = true;
        block->owner = Py_NewRef(object);
        if (PyType_IS_GC(Py_TYPE(object))) {
            block_track(block);
        }
    }
    return block;
}

Block *block_shared(PyObject *root) {
    Block *block = block_new(SHARED, NULL, 0);
    if (block) {
        block->owner = Py_XNewRef(root);
    }
    return block;
}

Extras *block_extras(Block *block) {
    LOCK_GRAPH_IF(Py_REFCNT(block) > 1);
    if (block->extras == NULL) {
        Extras *extras = PyMem_Calloc(1, sizeof(Extras));
        block->extras = extras ? extras : (Extras *)PyErr_NoMemory();
    }
    return block->extras;
}

/* Foreign memory has turned out to hold at least this many bytes. */
void block_learn_size(Block *block, Py_ssize_t bytes) {
    if (block->storage != FOREIGN || bytes <= block->known) {
        return;
    }
    LOCK_GRAPH;
    bool listed = index_lists(block);
    index_remove(block);
    block->known = Py_MAX(bytes, block->known);
    block->owns_end = false;
    if (listed) {
        index_add(block);
    }
}

/* Whether structbind allocated the memory in a way that C's `free` can undo. */
bool block_suits_free(const Block *block) {
    return block->storage == ALLOCATED && block->chunk_kind != OVER_ALIGNED_CHUNK;
}

/* Leaves the memory of a pinned block to someone else to free. */
void block_disown(Block *block) {
    LOCK_GRAPH;
    uncount(block);
    index_remove(block);
    block->storage = FOREIGN;
    block->chunk_kind = LARGE_CHUNK;
    block->open_ended = false;
    duty_count -= block->deallocator != NULL;
    Py_CLEAR(block->deallocator);
}

PyObject *call_with_address(PyObject *deallocator, char *data) {
    PyObject *address = PyLong_FromVoidPtr(data);
    PyObject *result = address ? PyObject_CallOneArg(deallocator, address) : NULL;
    Py_XDECREF(address);
    return result;
}

PyObject *(*call_deallocator)(PyObject *deallocator, char *data) = call_with_address;

void run_deallocator(PyObject *deallocator, char *data) {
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

/* Drops all that the block holds. */
void block_let_go(Block *block) {
    Keeps *keeps = block->keeps;
    Extras *extras = block->extras;
    PyObject *owner = block->owner;
    block->keeps = NULL;
    block->extras = NULL;
    block->owner = NULL;
    if (keeps) {
        keeps_free(keeps);
    }
    if (extras) {
        if (extras->watch) {
            extras->watch->block = NULL;
            Py_DECREF(extras->watch);
        }
        duty_count -= extras->disposals != NULL;
        Py_XDECREF(extras->disposals);
        Py_XDECREF(extras->attached);
        PyMem_Free(extras);
    }
    if (owner) {
        drop(owner, false);
    }
    if (block->ties) {
        ties_drop(block, false);
    }
}

static ALWAYS_INLINE void deallocate_block(Block *block) {
    PyObject *deallocator = block->deallocator;
    block->deallocator = NULL;
    duty_count--;
    /* Another thread must not free a struct while C is clearing it. */
    Block *host = block->extras ? block->extras->host : NULL;
    host = host && host->storage != RELEASED && graph_lease(host) ? block_pin(host) : NULL;
    if (block->serial > spared_until) {
        run_deallocator(deallocator, block->data);
    }
    Py_DECREF(deallocator);
    if (host) {
        block_unpin(host);
    }
}

/* Whether a release needs the graph's lock. For a block that nothing pins, no can never turn to
 * yes. */
static inline bool is_linked(const Block *block) {
    uint8_t storage = block->storage;
    bool is_plain = storage == ALLOCATED || (storage == WRAPPED && !block->wrapped->home);
    return !is_plain || block->keeps || block->ties || PEEK(block->children) || block->extras ||
           block->owner || index_lists(block);
}

/* Another thread may have pinned the block, or opened it again, since its last pin went. */
void block_release_unpinned(Block *block) {
    if (block->closed && block->pins == 0 && block->storage != RELEASED) {
        LOCK_GRAPH_IF(is_linked(block));
        if (block->closed && block->pins == 0) {
            block_release(block);
        }
    }
}

static __attribute__((noinline)) void release_disposals(PyObject *disposals) {
    PyObject *disposal;
    for (Py_ssize_t at = 0; PyDict_Next(disposals, &at, NULL, &disposal);) {
        block_release((Block *)disposal);
    }
}

/* Never fails, and does nothing the second time. What the block holds goes last, since a
 * deallocator may use it. */
static ALWAYS_INLINE void release(Block *block) {
    LOCK_GRAPH_IF(is_linked(block));
    uint8_t storage = EXCHANGE(block->storage, RELEASED);
    if (storage == RELEASED) {
        return;
    }
    index_remove(block);
    if (block->keeps) {
        link_remove(&block->keeps->in_review);
    }
    while (block->children) {
        tie_forget(LINKED(block->children, Tie, in_children));
    }
    block->closed = block->freed = true;
    uncount(block);
    PyObject *disposals = block->extras ? block->extras->disposals : NULL;
    if (UNLIKELY(disposals)) {
        release_disposals(disposals);
    }
    if (block->deallocator) {
        deallocate_block(block);
    } else if (storage == ALLOCATED) {
        chunk_give(block->chunk_kind, block->data);
    } else if (storage == WRAPPED) {
        wrapped_leave(block);
    }
    if (block->keeps || block->extras || block->owner) {
        block_let_go(block);
    } else if (block->ties) {
        ties_drop(block, false);
    }
}

void block_release(Block *block) {
    release(block);
}

static int block_traverse(Block *self, visitproc visit, void *arg) {
    Extras *extras = self->extras;
    for (Tie *tie = self->ties; tie; tie = tie->next) {
        Py_VISIT(tie->kind == READ_FROM ? NULL : tie->parent.block);
        Py_VISIT(tie->parent.type);
    }
    if (extras) {
        Py_VISIT(extras->attached);
        Py_VISIT(extras->disposals);
        Py_VISIT(extras->watch);
    }
    if (self->storage == WRAPPED) {
        PyObject *exporter = block_exporter(self);
        Py_VISIT(self->wrapped->home);
        Py_VISIT(self->wrapped->root);
        /* The collector crashes if it clears a memoryview that still has an export. */
        Py_VISIT(exporter && !PyMemoryView_Check(exporter) ? exporter : NULL);
    }
    Py_VISIT(self->owner);
    Py_VISIT(self->deallocator);
    return self->keeps ? keeps_traverse(self->keeps, visit, arg) : 0;
}

/* A block that has a duty is never cleared: collector.c brings it back, and then releases it. */
static int block_clear(Block *self) {
    LOCK_GRAPH;
    if (!block_has_duty(self)) {
        block_let_go(self);
    }
    return 0;
}

static __attribute__((noinline)) void block_free(Block *self) {
    bool tracked = self->tracked;
    if (tracked) {
        PyObject_GC_UnTrack(self);
    }
    release(self);
    if (tracked && PyObject_GC_IsFinalized((PyObject *)self)) {
        PyObject_GC_Del(self);
    } else {
        spares_give(Py_IS_TYPE(self, &BlockType) ? &spares : &wrapped_spares, self);
    }
}

/* Most blocks die with no tie to anything else, and skip the steps of a release. */
static void block_dealloc(Block *self) {
    bool alone =
        !self->tracked && !index_lists(self) && !self->children && !self->ties && !self->extras;
    if (alone && self->storage == ALLOCATED) {
        uncount(self);
        chunk_give(self->chunk_kind, self->data);
        spares_give(&spares, self);
    } else if (alone && self->storage == FOREIGN) {
        spares_give(&spares, self);
    } else {
        block_free(self);
    }
}

#define BLOCK_TYPE(name, size)                                                                     \
    {                                                                                              \
        .ob_base = {PyObject_HEAD_INIT(NULL) 0},                                                   \
        .tp_name = "structbind._native." name,                                                     \
        .tp_basicsize = (size),                                                                    \
        .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,                                       \
        .tp_traverse = (traverseproc)block_traverse,                                               \
        .tp_clear = (inquiry)block_clear,                                                          \
        .tp_finalize = (destructor)block_finalize,                                                 \
        .tp_dealloc = (destructor)block_dealloc,                                                   \
    }

PyTypeObject BlockType = BLOCK_TYPE("Block", sizeof(Block));
PyTypeObject WrappedBlockType = BLOCK_TYPE("WrappedBlock", offsetof(Block, wrapped[1]));

int block_setup(void) {
    closed_block = block_new(RELEASED, NULL, 0);
    null_block = block_foreign(NULL);
    endless_home = block_shared(NULL);
    if (!closed_block || !null_block || !endless_home) {
        return -1;
    }
    closed_block->closed = true;
    MAKE_IMMORTAL(closed_block);
    MAKE_IMMORTAL(null_block);
    return 0;
}

static PyObject *totals(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    Py_ssize_t bytes = 0, count = 0;
    for (size_t i = 0; i < STRIPES; i++) {
        bytes += totals_of[i].bytes;
        count += totals_of[i].count;
    }
    return Py_BuildValue("nn", Py_MAX(bytes, 0), Py_MAX(count, 0));
}

static PyObject *set_admit(PyObject *Py_UNUSED(module), PyObject *check) {
    LOCK_GRAPH;
    Py_XSETREF(admit, check == Py_None ? NULL : Py_NewRef(check));
    Py_RETURN_NONE;
}

PyMethodDef block_functions[] = {
    {"totals", totals, METH_NOARGS, NULL},
    {"set_admit", set_admit, METH_O, NULL},
    {0},
};
