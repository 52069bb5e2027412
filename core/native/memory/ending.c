/* How a block ends together with its children: by being closed, or by a call that consumes it. */
#include "memory/keeps.h"

bool list_add(List *list, void *item) {
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 12;
        void **items = PyMem_Realloc(list->items, capacity * sizeof(void *));
        if (items == NULL) {
            return false;
        }
        *list = (List){items, list->count, capacity};
    }
    list->items[list->count++] = item;
    return true;
}

/* Adds the marked block's children that are not marked yet, and pins and marks them. */
static bool add_children(List *family, const Block *block, bool closed_too) {
    for (Link *link = block->children; link; link = link->next) {
        const Tie *tie = LINKED(link, Tie, in_children);
        Block *child = tie->child;
        /* A freed child is still listed while its deallocator runs, and may have no reference. */
        if (tie->kind != CHILD_OF || child->marked || child->freed ||
            (child->closed && !closed_too) || !graph_lease(child)) {
            continue;
        }
        if (!list_add(family, child)) {
            return false;
        }
        block_pin(child)->marked = true;
    }
    return true;
}

void mark_all(const List *blocks, bool marked) {
    for (size_t i = 0; i < blocks->count; i++) {
        Block *block = blocks->items[i];
        block->marked = marked && block->storage != RELEASED;
    }
}

/* Lists a block's children, then theirs, and so on. */
static bool list_descendants(List *family, Block *block, bool closed_too) {
    block->marked = true;
    bool done = add_children(family, block, closed_too);
    for (size_t i = 0; done && i < family->count; i++) {
        done = add_children(family, family->items[i], closed_too);
    }
    block->marked = false;
    mark_all(family, false);
    return done;
}

/* A block has got a new parent. Its children must count as newer than that, since of owners that
 * keep each other the newest goes first. */
void block_renumber(Block *block) {
    List family = {0};
    list_descendants(&family, block, true);
    sort_oldest_first(family.items, family.count);
    block->serial = ++last_serial;
    for (size_t i = 0; i < family.count; i++) {
        ((Block *)family.items[i])->serial = ++last_serial;
    }
    for (size_t i = 0; i < family.count; i++) {
        block_unpin(family.items[i]);
    }
    PyMem_Free(family.items);
}

static size_t count_pins_on_marked(const Block *block) {
    size_t count = 0, cursor = 0;
    for (const Tie *tie = block->ties; tie; tie = tie->next) {
        count += tie->kind != LED_FROM && tie->kind != READ_FROM && tie->parent.block->marked;
    }
    for (Keep *keep; block->keeps && (keep = table_next(&block->keeps->table, &cursor));) {
        count += keep->block && keep->size >= UNKNOWN && keep->block->marked;
    }
    /* A dict or a pin that something else shares would outlive the block. */
    PyObject *attached = block->extras ? block->extras->attached : NULL, *value;
    bool is_own = attached && Py_REFCNT(attached) == 1;
    for (Py_ssize_t at = 0; is_own && PyDict_Next(attached, &at, NULL, &value);) {
        const Block *kept = Py_IS_TYPE(value, &PinType) ? ((Pin *)value)->hold.block : NULL;
        count += kept && kept->marked && Py_REFCNT(value) == 1;
    }
    return count;
}

/* Whether nothing pins these blocks but each other, as when a parent keeps its own child. */
static bool pin_only_each_other(const List *family) {
    size_t pins = 0, own = 0;
    mark_all(family, true);
    for (size_t i = 0; i < family->count; i++) {
        const Block *block = family->items[i];
        pins += block->marked ? block->pins : 0;
        own += count_pins_on_marked(block);
    }
    mark_all(family, false);
    return pins > 0 && pins == own;
}

/* Closes a block and its children, and unpins them newest first. Each is released once nothing pins
 * it. If memory runs out, some children stay open, and their parent's release waits for them. */
void block_close(Block *block) {
    List family = {0};
    block_pin(block)->closed = true;
    if (PEEK(block->children) == NULL) {
        block_unpin(block);
        return;
    }
    LOCK_GRAPH;
    list_descendants(&family, block, false);
    if (family.count == 0 || !list_add(&family, block)) {
        block_unpin(block);
    }
    if (family.count == 0) {
        return;
    }
    for (size_t i = 0; i < family.count; i++) {
        ((Block *)Py_NewRef(family.items[i]))->closed = true;
    }
    sort_oldest_first(family.items, family.count);
    for (size_t i = family.count; i-- > 0;) {
        block_unpin(family.items[i]);
    }
    if (pin_only_each_other(&family)) {
        release_in_order(&family, NULL, NULL);
    }
    for (size_t i = 0; i < family.count; i++) {
        Py_DECREF(family.items[i]);
    }
    PyMem_Free(family.items);
}

/* Whether an export or a running call has pinned the block, beside the caller's own pin. */
static bool is_in_use(Block *block) {
    block->is_wanted = true;
    return block->pins > block->keepers + 1;
}

/* Whether C is freeing one of its children at this moment, on this thread or another. */
static bool is_losing_a_child(const Block *block) {
    for (Link *link = block->children; link; link = link->next) {
        const Tie *tie = LINKED(link, Tie, in_children);
        if (tie->kind == CHILD_OF && (tie->child->freed || Py_REFCNT(tie->child) == 0)) {
            return true;
        }
    }
    return false;
}

static int raise_in_use(PyObject *label, const char *what) {
    PyErr_Format(PyExc_BufferError,
                 "C would free %S while an export or a running call is using %s; end that first, "
                 "or use close(), which waits",
                 label, what);
    return -1;
}

int taken_check(Taken *self, Block *block, Fate fate, PyObject *label) {
    self->block = block_pin(block);
    if (is_in_use(block)) {
        return raise_in_use(label, "it");
    }
    if (fate == MOVED || block->children == NULL) {
        return 0;
    }
    if (!list_descendants(&self->children, block, true)) {
        PyErr_NoMemory();
        return -1;
    }
    bool is_busy = is_losing_a_child(block);
    for (size_t i = 0; i < self->children.count; i++) {
        Block *child = self->children.items[i];
        is_busy |= is_in_use(child) || is_losing_a_child(child);
        if (fate == FREED_UNLESS_FAILED && (block_has_duty(child) || child->closed)) {
            PyErr_Format(PyExc_BufferError,
                         "C may free %S, and objects that were made from it are still open; "
                         "close them first",
                         label);
            return -1;
        }
    }
    return is_busy ? raise_in_use(label, "something that was made from it") : 0;
}

/* Just before C runs, all that is taken is closed. If any child is an owner, the children are
 * released, and cannot wait for the fields and keepers that hold them. */
void taken_begin(Taken *first) {
    for (Taken *each = first; each; each = each->next) {
        each->block->closed = each->block->freed = true;
        for (size_t i = 0; i < each->children.count; i++) {
            ((Block *)each->children.items[i])->closed = true;
        }
    }
    for (Taken *each = first; each; each = each->next) {
        bool has_owner = false;
        for (size_t i = 0; i < each->children.count; i++) {
            has_owner |= block_has_duty(each->children.items[i]);
        }
        if (has_owner) {
            release_in_order(&each->children, NULL, NULL);
        }
    }
}

/* A block that is still marked as freed is released, without its deallocator. One that the caller
 * has opened again gets its children back. */
void taken_end(Taken *self, bool has_begun) {
    bool is_freed = has_begun && self->block->freed;
    if (is_freed && self->block->storage != RELEASED) {
        block_disown(self->block);
        block_release(self->block);
    }
    for (size_t i = 0; i < self->children.count; i++) {
        Block *child = self->children.items[i];
        if (is_freed) {
            block_release(child);
        } else if (has_begun) {
            child->closed = child->freed;
        }
        child->is_wanted = false;
        block_unpin(child);
    }
    PyMem_Free(self->children.items);
    self->block->is_wanted = false;
    block_unpin(self->block);
}

int block_end(Block *block) {
    LOCK_GRAPH;
    Taken taken = {0};
    PyObject *label = PyUnicode_FromString("what the struct holds");
    if (label == NULL) {
        return -1;
    }
    int status = taken_check(&taken, block, FREED, label);
    if (status == 0) {
        taken_begin(&taken);
        block_release(block);
    }
    taken_end(&taken, status == 0);
    Py_DECREF(label);
    return status;
}
