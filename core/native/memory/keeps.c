/* The keeps of one run of memory: its table, its strays, and their references. */
#include "memory/keeps.h"

Link *all_keeps;
SlotTable foreign_table;
bool has_foreign_slots;

Keeps *keeps_new(void) {
    Keeps *keeps = PyObject_GC_New(Keeps, &KeepsType);
    if (keeps == NULL) {
        return NULL;
    }
    keeps->home = NULL;
    keeps->root = keeps->attached = NULL;
    keeps->start = NULL;
    keeps->size = keeps->debt = 0;
    keeps->table = &keeps->own_table;
    keeps->own_table.places = NULL;
    keeps->own_table.capacity = keeps->own_table.used = 0;
    keeps->own_table.unaligned = keeps->due = keeps->packed = false;
    keeps->has_owners = keeps->has_windows = false;
    keeps->strays = keeps->few_strays;
    keeps->stray_count = 0;
    keeps->stray_capacity = Py_ARRAY_LENGTH(keeps->few_strays);
    keeps->windows = NULL;
    keeps->in_unscanned.previous = NULL;
    link_insert(&all_keeps, &keeps->in_all);
    PyObject_GC_Track(keeps);
    return keeps;
}

int hold_as_block(Hold *hold) {
    if (hold->block == NULL && hold->object) {
        if ((hold->block = block_over_object(hold->object, hold->start)) == NULL) {
            return -1;
        }
        hold->block->pins++;
        hold->size = UNKNOWN;
    }
    /* The block holds the object now, so this frees nothing. */
    Py_CLEAR(hold->object);
    return 0;
}

static void forget_windows(Keeps *keeps) {
    if (keeps->windows) {
        table_free(keeps->windows);
        PyMem_Free(keeps->windows);
        keeps->windows = NULL;
    }
}

/* If an allocation fails the window is left out, and a moved pointer to it has no known length. */
void remember_window(SlotTable *windows, const Keep *keep) {
    if (has_window(keep) && table_reserve(windows, 1)) {
        Keep *place = table_claim(windows, keep->start);
        place->start = keep->start;
        place->size = Py_MAX(place->size, keep->size);
    }
}

/* The size of the longest window that has been stored with this address, or UNKNOWN. `keeps` may be
 * NULL. */
Py_ssize_t keeps_window_at(Keeps *keeps, const Block *block, char *address) {
    if (is_whole(block, address)) {
        return block->size;
    }
    if (keeps == NULL || !keeps->has_windows || keeps->table == &foreign_table) {
        return UNKNOWN;
    }
    if (keeps->windows == NULL && (keeps->windows = PyMem_Calloc(1, sizeof(SlotTable)))) {
        size_t cursor = 0;
        for (Keep *keep; (keep = table_next(keeps->table, &cursor));) {
            remember_window(keeps->windows, keep);
        }
        for (size_t i = 0; i < keeps->stray_count; i++) {
            remember_window(keeps->windows, &keeps->strays[i]);
        }
    }
    Keep *window = table_find(keeps->windows, address);
    bool fits = window && (block->size == UNKNOWN || window->size <= block_rest(block, address));
    return fits ? window->size : UNKNOWN;
}

bool keeps_grow_strays(Keeps *keeps, size_t more) {
    size_t capacity = 2 * keeps->stray_count + more;
    Keep *strays = PyMem_New(Keep, capacity);
    if (strays == NULL) {
        return false;
    }
    memcpy(strays, keeps->strays, keeps->stray_count * sizeof(Keep));
    if (keeps->strays != keeps->few_strays) {
        PyMem_Free(keeps->strays);
    }
    keeps->strays = strays;
    keeps->stray_capacity = capacity;
    return true;
}

/* The bytes that releasing a block may free. They count once in its life, so a large target that
 * is stored again and again does not cause a scan each time. */
static Py_ssize_t bytes_to_gain(Block *block) {
    if (block == NULL || block->charged) {
        return 0;
    }
    block->charged = true;
    PyObject *wrapped = block->storage == WRAPPED ? block->buffer.obj : NULL;
    return wrapped && Py_REFCNT(wrapped) > 1 ? 0 : block->known;
}

/* Makes a keep a stray, and leaves its place vacant. */
void keeps_displace(Keeps *keeps, Keep *keep) {
    keeps->strays[keeps->stray_count++] = *keep;
    keeps_add_debt(keeps, STRAY_WORTH);
    keeps_add_debt(keeps, bytes_to_gain(keep->block));
    keep->start = NULL;
}

/* Enters a keep and takes over its pin. With a NULL `start` it only empties the slot. */
void keeps_put(Keeps *keeps, Keep keep) {
    Keep *place = table_claim(keeps->table, keep.slot);
    if (place->start) {
        keeps_displace(keeps, place);
    }
    keeps_enter(keeps, place, keep);
}

/* A deallocator may store more pointers here, so the strays are taken out before any is released.
 */
void keeps_release_strays(Keeps *keeps) {
    Keep few[Py_ARRAY_LENGTH(keeps->few_strays)];
    Keep *strays = keeps->strays;
    size_t count = keeps->stray_count;
    if (strays == keeps->few_strays) {
        strays = memcpy(few, strays, sizeof(few));
    }
    keeps->strays = keeps->few_strays;
    keeps->stray_capacity = Py_ARRAY_LENGTH(few);
    keeps->stray_count = 0;
    keeps->debt = 0;
    forget_windows(keeps);
    for (size_t i = 0; i < count; i++) {
        keep_release(strays[i]);
    }
    if (strays != few) {
        PyMem_Free(strays);
    }
}

static int keeps_traverse(Keeps *self, visitproc visit, void *arg) {
    size_t cursor = 0;
    for (Keep *keep; (keep = table_next(&self->own_table, &cursor));) {
        Py_VISIT(keep->block);
    }
    for (size_t i = 0; i < self->stray_count; i++) {
        Py_VISIT(self->strays[i].block);
    }
    Py_VISIT(self->root);
    Py_VISIT(self->attached);
    return 0;
}

static void withdraw(Keeps *self) {
    link_remove(&self->in_all);
    link_remove(&self->in_unscanned);
}

static int keeps_clear(Keeps *self) {
    withdraw(self);
    size_t cursor = 0;
    for (Keep *place; (place = table_next(&self->own_table, &cursor));) {
        Keep keep = *place;
        place->start = NULL;
        keep_release(keep);
    }
    keeps_release_strays(self);
    Py_CLEAR(self->attached);
    return 0;
}

static void keeps_dealloc(Keeps *self) {
    PyObject_GC_UnTrack(self);
    withdraw(self);
    /* clang-format off */
    Py_TRASHCAN_BEGIN(self, keeps_dealloc)
    keeps_clear(self);
    table_free(&self->own_table);
    Py_CLEAR(self->root);
    PyObject_GC_Del(self);
    Py_TRASHCAN_END
    /* clang-format on */
}

PyTypeObject KeepsType = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "structbind._native.Keeps",
    .tp_basicsize = sizeof(Keeps),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = (traverseproc)keeps_traverse,
    .tp_clear = (inquiry)keeps_clear,
    .tp_dealloc = (destructor)keeps_dealloc,
};
