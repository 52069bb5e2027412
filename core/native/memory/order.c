/* Releases blocks that are still pinned, each before anything that it keeps.
 *
 * The order comes from Gabow's search for strongly connected components, without recursion. Within
 * a component, whose blocks all keep each other, the newest goes first. */
#include "memory/keeps.h"

#define FINISHED UNKNOWN

typedef struct {
    SlotTable seen; /* By object: as `size`, its place in `path`, or FINISHED. */
    List work;      /* Objects to enter. A NULL says to leave the object below it. */
    List path;      /* The objects whose components are not known yet. */
    List borders;   /* The places in `path` where a component may begin. */
    List order;     /* The marked blocks, each after all that it keeps. */
    void *owner;    /* Of the block that is being entered. Another thread may be changing it. */
} Search;

static uint64_t serial_of(void *const *object) {
    return is_block(*object) ? ((Block *)*object)->serial : 0;
}

static int compare_serials(const void *left, const void *right) {
    return (serial_of(left) > serial_of(right)) - (serial_of(left) < serial_of(right));
}

void sort_oldest_first(void **blocks, size_t count) {
    if (count > 1) {
        qsort(blocks, count, sizeof(void *), compare_serials);
    }
}

static int add_holder(PyObject *object, Search *search) {
    bool is_ours =
        object != search->owner && (PyDict_CheckExact(object) || PyTuple_CheckExact(object));
    bool holds_blocks = is_block(object) || Py_IS_TYPE(object, &PinType) || is_ours;
    return !holds_blocks || list_add(&search->work, object) ? 0 : -1;
}

static bool leave(Search *search, void *object) {
    size_t border = (size_t)search->borders.items[search->borders.count - 1];
    if ((size_t)table_find(&search->seen, object)->size != border) {
        return true;
    }
    search->borders.count--;
    sort_oldest_first(search->path.items + border, search->path.count - border);
    for (size_t i = border; i < search->path.count; i++) {
        void *member = search->path.items[i];
        table_find(&search->seen, member)->size = FINISHED;
        if (is_block(member) && ((Block *)member)->marked && !list_add(&search->order, member)) {
            return false;
        }
    }
    search->path.count = border;
    return true;
}

static bool search_from(Search *search, void *first) {
    bool done = list_add(&search->work, first);
    while (done && search->work.count > 0) {
        PyObject *object = search->work.items[--search->work.count];
        const Keep *seen = object ? table_find(&search->seen, (char *)object) : NULL;
        size_t place = search->path.count;
        if (object == NULL) {
            done = leave(search, search->work.items[--search->work.count]);
        } else if (seen) {
            while (seen->size != FINISHED &&
                   (size_t)search->borders.items[search->borders.count - 1] > (size_t)seen->size) {
                search->borders.count--;
            }
        } else if ((done = table_reserve(&search->seen, 1))) {
            *table_claim(&search->seen, (char *)object) =
                (Keep){(char *)object, (char *)object, (Py_ssize_t)place, NULL, 0};
            search->owner = is_block(object) ? ((Block *)object)->owner : NULL;
            done = list_add(&search->path, object) && list_add(&search->borders, (void *)place) &&
                   list_add(&search->work, object) && list_add(&search->work, NULL) &&
                   Py_TYPE(object)->tp_traverse(object, (visitproc)add_holder, search) == 0;
        }
    }
    return done;
}

static void search_free(Search *search) {
    table_free(&search->seen);
    PyMem_Free(search->work.items);
    PyMem_Free(search->path.items);
    PyMem_Free(search->borders.items);
    PyMem_Free(search->order.items);
}

/* The caller holds the blocks. Those in `spared` are left alone, and so are those that `must_wait`
 * when their turn comes, and all that either kind keeps. Both may be NULL. If memory runs out while
 * the order is worked out, the newest goes first, which is right for children. */
void release_in_order(List *blocks, const List *spared, bool (*must_wait)(const Block *)) {
    Search search = {0}, staying = {0};
    bool is_ordered = true, is_safe = true;
    sort_oldest_first(blocks->items, blocks->count);
    mark_all(blocks, true);
    for (size_t i = 0; is_ordered && i < blocks->count; i++) {
        is_ordered = search_from(&search, blocks->items[i]);
    }
    mark_all(blocks, false);
    for (size_t i = 0; is_safe && spared && i < spared->count; i++) {
        is_safe = search_from(&staying, spared->items[i]);
    }
    const List *order = is_ordered ? &search.order : blocks;
    for (size_t i = order->count; is_safe && i-- > 0;) {
        Block *block = order->items[i];
        if (must_wait && must_wait(block)) {
            is_safe = search_from(&staying, block);
        } else if (table_find(&staying.seen, (char *)block) == NULL) {
            block_release(block);
        }
    }
    search_free(&search);
    search_free(&staying);
}
