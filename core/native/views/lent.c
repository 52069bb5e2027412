/* Memory that C lends to a callback, and that is closed when the callback returns.
 *
 * An export cannot be taken back, so it gets a copy. While a writable copy is exported, the
 * memory's views are moved there too, so that they and the export show each other's writes. What
 * changed goes back to C's memory when the last export goes, or when the callback returns. */
#include "views/views.h"

typedef struct Lent {
    struct Lent *next;
    Block *block; /* Pinned as by a keeper, so that the callback may give it to a consuming call. */
    char *original;
    Py_ssize_t size, exports;
    Block *copy;     /* The copy, and after it the bytes as they were copied. */
    PyObject *views; /* A list of those that may have to move; NULL if the memory is constant. */
} Lent;

static Lent *lent_of(const Block *block) {
    return block->extras ? block->extras->lent : NULL;
}

int lent_begin(Span *pointer, Lent **all) {
    LOCK_GRAPH;
    Block *block = pointer->view.block;
    PyObject *views = block->readonly ? NULL : list_to_fill(1);
    if (views) {
        PyList_SET_ITEM(views, 0, Py_NewRef((PyObject *)pointer));
    }
    Lent *lent =
        (views || block->readonly) && block_extras(block) ? PyMem_Malloc(sizeof(Lent)) : NULL;
    if (lent == NULL) {
        Py_XDECREF(views);
        PyErr_NoMemory();
        return -1;
    }
    *lent = (Lent){*all, block, pointer->view.data, pointer->capacity * pointer->stride, 0,
                   NULL, views};
    *all = block->extras->lent = lent;
    block_pin(block)->keepers++;
    return 0;
}

View *lent_add_view(View *view) {
    LOCK_GRAPH;
    Lent *lent = lent_of(view->block);
    PyObject *views = lent ? lent->views : NULL;
    /* A loop over the elements drops each view as it goes. */
    for (Py_ssize_t i = views ? PyList_GET_SIZE(views) : 0, last = i; i > 0 && last - i < 3; i--) {
        View *earlier = (View *)PyList_GET_ITEM(views, i - 1);
        if (Py_REFCNT(earlier) == 1 && !Py_TYPE(earlier)->tp_finalize &&
            !earlier->weak_references) {
            PyList_SetItem(views, i - 1, Py_NewRef(view));
            return view;
        }
    }
    if (views && PyList_Append(views, (PyObject *)view) < 0) {
        Py_CLEAR(view);
    }
    return view;
}

static void move_views(Lent *lent, const char *from, char *to) {
    for (Py_ssize_t i = 0; lent->views && i < PyList_GET_SIZE(lent->views); i++) {
        View *view = (View *)PyList_GET_ITEM(lent->views, i);
        if ((size_t)(view->data - from) <= (size_t)lent->size) {
            view->data = to + (view->data - from);
        }
    }
}

static void write_back(Lent *lent) {
    const char *now = lent->copy->data, *before = now + lent->size;
    size_t size = lent->views ? (size_t)lent->size : 0;
    if (memcmp(now, before, size) == 0) {
        return;
    }
    if (memcmp(lent->original, before, size) == 0) {
        memcpy(lent->original, now, size);
        return;
    }
    for (size_t i = 0; i < size; i++) {
        if (now[i] != before[i]) {
            lent->original[i] = now[i];
        }
    }
}

/* Gives the address that an export of `start` is to have, or NULL. It runs no Python code. */
char *lent_export(Block *block, char *start) {
    LOCK_GRAPH;
    Lent *lent = lent_of(block);
    if (lent == NULL) {
        PyErr_SetString(ClosedError, "the callback that was lent this memory has returned");
        return NULL;
    }
    if (lent->copy == NULL) {
        bool collecting = pause_collector();
        lent->copy = block_scratch_aligned(lent->views ? 2 * lent->size : lent->size, 64);
        if (collecting) {
            PyGC_Enable();
        }
        if (lent->copy == NULL) {
            return NULL;
        }
    }
    char *copy = lent->copy->data;
    if (lent->exports++ == 0) {
        memcpy(copy, lent->original, (size_t)lent->size);
        memcpy(copy + lent->size, copy, lent->views ? (size_t)lent->size : 0);
        move_views(lent, lent->original, copy);
    }
    return (size_t)(start - lent->original) <= (size_t)lent->size ? copy + (start - lent->original)
                                                                  : start;
}

void lent_end_export(Block *block) {
    LOCK_GRAPH;
    Lent *lent = lent_of(block);
    if (lent && --lent->exports == 0) {
        write_back(lent);
        move_views(lent, lent->copy->data, lent->original);
    }
}

/* A callback that gave the memory a deallocator has taken it over, so it is not closed. */
static void end_loan(Lent *lent) {
    Block *block = lent->block;
    if (lent->exports > 0) {
        write_back(lent);
        move_views(lent, lent->copy->data, lent->original);
    }
    if (block->storage == RELEASED) {
        Py_XDECREF(lent->copy);
        return;
    }
    block->extras->lent = NULL;
    block->owner = (PyObject *)lent->copy;
    if (block->deallocator == NULL) {
        block->freed = true;
        block_close(block);
    }
}

void lent_end(Lent *all) {
    LOCK_GRAPH;
    for (Lent *lent; (lent = all);) {
        all = lent->next;
        end_loan(lent);
        lent->block->keepers--;
        block_unpin(lent->block);
        Py_XDECREF(lent->views);
        PyMem_Free(lent);
    }
}
