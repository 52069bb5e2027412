/* The ties by which a block depends on others: its parents, and the owners that led to it. */
#include "base/spares.h"
#include "memory/keeps.h"

/* A pointer that is led from more blocks than this holds them through one block in between, so that
 * passing them on costs a constant amount. */
#define MOST_LEADS 16

/* A borrowed result makes a tie and drops it, so a few are kept for reuse, as blocks are. */
static Tie *spare_ties;
static int spare_count;

static ALWAYS_INLINE Tie *tie_new(void) {
    Tie *tie = spare_ties;
    if (tie == NULL) {
        return PyMem_Malloc(sizeof(Tie));
    }
    spare_ties = tie->next;
    spare_count--;
    return tie;
}

static ALWAYS_INLINE void tie_free(Tie *tie) {
    if (spare_count >= MAX_SPARES) {
        PyMem_Free(tie);
        return;
    }
    tie->next = spare_ties;
    spare_ties = tie;
    spare_count++;
}

static bool is_lead(const Tie *tie) {
    return tie->kind == LED_FROM || tie->kind == LED_INTO;
}

static ALWAYS_INLINE int add_tie(Block *child, Parent parent, TieKind kind) {
    Tie **end = &child->ties;
    for (; *end; end = &(*end)->next) {
        if ((*end)->parent.block == parent.block && (*end)->kind == kind) {
            return 0;
        }
    }
    if (parent.block == child || parent.block == null_block || child->storage == RELEASED) {
        return 0;
    }
    Tie *tie = *end = tie_new();
    if (tie == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    *tie = (Tie){.child = child, .parent = parent, .kind = kind};
    if (kind == CHILD_OF || kind == READ_FROM) {
        link_insert(&parent.block->children, &tie->in_children);
    }
    if (kind == CHILD_OF) {
        child->serial = child->serial ? child->serial : ++last_serial;
        /* The parent may have been closed while the call was making the child. */
        FENCE(seq_cst);
        if (parent.block->closed) {
            child->closed = true;
        }
    }
    if (kind == LED_FROM) {
        Py_INCREF(parent.block);
    } else if (kind != READ_FROM) {
        block_keep(parent.block);
    }
    if (kind != READ_FROM) {
        block_track(child);
    }
    Py_XINCREF(parent.type);
    return 0;
}

/* The owner of the object that a typed pointer aims at, if that is not the pointer's own block. */
static Block *owner_behind(Parent parent) {
    bool is_bare = parent.type && !block_is_ours(parent.block) && block_has_address(parent.block);
    return is_bare ? block_owning(parent.address, NULL, NULL)
                   : block_disposal(parent.block, parent.address);
}

/* It does nothing if the two are already tied in this way. It runs no Python code. */
int block_tie(Block *child, Parent parent, TieKind kind) {
    LOCK_GRAPH;
    Block *owner = kind == CHILD_OF ? owner_behind(parent) : NULL;
    if (add_tie(child, parent, kind) < 0) {
        return -1;
    }
    return owner ? add_tie(child, (Parent){owner, parent.address, NULL}, kind) : 0;
}

/* The other block is being released. A parent is then released by force, so its child is closed. */
void tie_forget(Tie *tie) {
    link_remove(&tie->in_children);
    if (tie->kind == READ_FROM) {
        tie->parent.block = NULL;
    } else {
        tie->child->closed = true;
    }
}

/* The tie is in no list. */
static ALWAYS_INLINE void let_go(Tie *tie) {
    Block *parent = tie->parent.block;
    PyObject *type = tie->parent.type;
    TieKind kind = tie->kind;
    tie_free(tie);
    Py_XDECREF(type);
    if (kind != READ_FROM) {
        drop(parent, kind != LED_FROM);
    }
}

void ties_drop(Block *block, bool only_leads) {
    Tie *only = block->ties;
    if (only && only->next == NULL && !only_leads) {
        block->ties = NULL;
        link_remove(&only->in_children);
        let_go(only);
        return;
    }
    Tie *dropped = NULL;
    for (Tie **at = &block->ties, *tie; (tie = *at);) {
        if (only_leads && !is_lead(tie) && tie->kind != READ_FROM) {
            at = &tie->next;
        } else {
            link_remove(&tie->in_children);
            *at = tie->next;
            tie->next = dropped;
            dropped = tie;
        }
    }
    while (dropped) {
        Tie *tie = dropped;
        dropped = tie->next;
        let_go(tie);
    }
}

int block_copy_ties(Block *heir, const Block *block) {
    LOCK_GRAPH;
    for (Tie *tie = block->ties; tie; tie = tie->next) {
        if (tie->kind <= KEEPS && add_tie(heir, tie->parent, tie->kind) < 0) {
            return -1;
        }
    }
    return 0;
}

/* `type` is that of the child. A walk such as `node = next(node)` must not make a chain of all its
 * nodes. So if one of the nearest lenders has the child's type and is only borrowed itself, the
 * child is borrowed from where that one is. */
int block_borrow(Block *child, PyObject *type, Block *lender, char *address, PyObject *lent_type) {
    LOCK_GRAPH;
    child->borrowed = true;
    Parent parent = {lender, address, lent_type};
    /* Most lenders are plain owners, with nothing above them or behind them. */
    if (LIKELY(parent.block->deallocator && !parent.block->borrowed && !parent.block->extras)) {
        return add_tie(child, parent, CHILD_OF);
    }
    Parent above = parent;
    for (int i = 0; i < 4 && above.block->borrowed && above.block->ties; i++) {
        const Tie *tie = above.block->ties;
        if (tie->next || tie->kind != CHILD_OF) {
            break;
        }
        parent = above.type == type ? tie->parent : parent;
        above = tie->parent;
    }
    return block_tie(child, parent, CHILD_OF);
}

/* Makes a pointer with no contract hold `source`, if that is an owner or has one. Otherwise it
 * holds the owners that `source` does. */
int block_lead_from(Block *pointer, Parent source) {
    LOCK_GRAPH;
    Block *block = source.block;
    if (block_has_duty(block) || block->owner || block->borrowed) {
        return block_tie(pointer, source, block->open_ended ? LED_INTO : LED_FROM);
    }
    int count = 0;
    for (Tie *tie = block->ties; tie; tie = tie->next) {
        count++;
    }
    Block *holder = count > MOST_LEADS ? block_foreign(NULL) : (Block *)Py_NewRef(pointer);
    int status = holder ? 0 : -1;
    for (Tie *tie = block->ties; tie && status == 0; tie = tie->next) {
        bool pins = tie->kind == KEEPS || tie->kind == LED_INTO;
        status =
            tie->kind == READ_FROM ? 0 : block_tie(holder, tie->parent, pins ? LED_INTO : LED_FROM);
    }
    if (status == 0 && holder != pointer) {
        status = block_tie(pointer, (Parent){holder, NULL, NULL}, LED_FROM);
    }
    Py_XDECREF(holder);
    return status;
}

static bool add_parent(List *found, Parent *parent) {
    if (parent->block == NULL || parent->block->marked) {
        return true;
    }
    return (parent->block->marked = list_add(found, parent->block)) &&
           list_add(found, parent->address) && list_add(found, parent->type);
}

/* Lists a block and all that it depends on, nearest first, as the three members of each Parent. */
static bool list_parents(Parent start, List *found, bool with_kept) {
    bool done = add_parent(found, &start);
    for (size_t i = 0; done && i < found->count; i += 3) {
        const Block *block = found->items[i];
        for (Tie *tie = block->ties; done && tie; tie = tie->next) {
            done = tie->kind == READ_FROM || add_parent(found, &tie->parent);
        }
        PyObject *attached = with_kept && block->extras ? block->extras->attached : NULL, *value;
        for (Py_ssize_t at = 0; done && attached && PyDict_Next(attached, &at, NULL, &value);) {
            const Pin *pin = Py_IS_TYPE(value, &PinType) ? (Pin *)value : NULL;
            done = !pin || !pin->type ||
                   add_parent(found, &(Parent){pin->hold.block, pin->hold.start, pin->type});
        }
    }
    for (size_t i = 0; i < found->count; i += 3) {
        ((Block *)found->items[i])->marked = false;
    }
    return done;
}

/* Only ties count, since they last. If memory runs out the answer is no, which keeps more alive. */
bool block_descends_from(Block *block, Block *ancestor) {
    List found = {0};
    bool descends = false;
    list_parents((Parent){block, NULL, NULL}, &found, false);
    for (size_t i = 0; i < found.count; i += 3) {
        descends |= found.items[i] == ancestor;
    }
    PyMem_Free(found.items);
    return descends;
}

/* `matches` can run Python code. The block in `parent` is pinned for the caller. */
int block_find_parent(Parent start, int (*matches)(PyObject *, void *), void *wanted,
                      Parent *parent) {
    LOCK_GRAPH;
    List found = {0};
    bool listed = list_parents(start, &found, true);
    int status = listed ? 0 : (PyErr_NoMemory(), -1);
    for (size_t i = 0; listed && i < found.count; i += 3) {
        Py_INCREF(found.items[i]);
        Py_XINCREF(found.items[i + 2]);
    }
    for (size_t i = 0; listed && i < found.count; i += 3) {
        Parent each = {found.items[i], found.items[i + 1], found.items[i + 2]};
        if (status == 0 && each.type && (status = matches(each.type, wanted)) > 0) {
            *parent = (Parent){block_pin(each.block), each.address, wanted};
        }
        Py_DECREF(each.block);
        Py_XDECREF(each.type);
    }
    PyMem_Free(found.items);
    return status;
}
