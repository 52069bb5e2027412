/* Calls that take an argument from us: by sb.Consumed or sb.Ends, or as its deallocator. */
#include "base/system.h"
#include "calls/records.h"

/* A function, and which of its parameters an address was given to. */
typedef struct {
    void *code;
    Py_ssize_t index;
} Use;

/* The bytes of each Use that sb.Owned has named, unless memory ran out. */
static PyObject *deallocators;

int consumed_setup(void) {
    return (deallocators = PySet_New(NULL)) ? 0 : -1;
}

void add_deallocator(PyObject *deallocator) {
    FunctionPointer *function = (FunctionPointer *)function_of_helper(deallocator);
    Use use = {code_of(deallocator), subject_of(deallocator)};
    mark_deallocator(use.code);
    /* A callback's address may later be another's. */
    if (((Function *)function)->callable) {
        return;
    }
    LOCK_GRAPH;
    PyObject *key = PyBytes_FromStringAndSize((char *)&use, sizeof(use));
    /* One that has a loader may have other code the next time. */
    function->is_noted = key && PySet_Add(deallocators, key) == 0 && use.code == function->address;
    PyErr_Clear();
    Py_XDECREF(key);
}

static bool is_deallocator(Use use) {
    PyObject *key = PyBytes_FromStringAndSize((char *)&use, sizeof(use));
    bool found = key && PySet_Contains(deallocators, key) > 0;
    PyErr_Clear();
    Py_XDECREF(key);
    return found;
}

static bool is_freed_by(const Block *owner, void *wanted) {
    const Use *use = wanted;
    return code_of(owner->deallocator) == use->code && subject_of(owner->deallocator) == use->index;
}

static int refuse(const Parameter *parameter, const char *what) {
    PyErr_Format(PyExc_TypeError, "C would free or take over %S, which is %s", parameter->label,
                 what);
    return -1;
}

/* Finds the block that an argument would end, which stays NULL if there is none. */
static int find_taken(Call *call, char *frame, Py_ssize_t index, Block **taken) {
    const Parameter *parameter = call->signature->parameters[index];
    Codec *codec = parameter->codec;
    if (codec->kind == KIND_FUNCTION || !(is_address(codec) || codec->is_integer)) {
        return 0;
    }
    Use use = {call->steps->address, index};
    Block *block = argument_as_parent(call, index).block;
    char *place = place_of(parameter, frame);
    char *address = codec->is_integer ? (char *)(uintptr_t)number_read_integer(codec, place)
                                      : READ(char *, place);
    if (address == NULL && !codec->is_integer) {
        return 0;
    }
    Block *disposal = block ? block_disposal(block, address) : NULL;
    if (disposal && is_freed_by(disposal, &use)) {
        *taken = disposal;
        return 0;
    }
    bool takes_any = parameter->consumed || (use.code == (void *)free && index == 0);
    if (!codec->is_integer && (block == NULL || block->storage != FOREIGN)) {
        bool frees = takes_any || is_deallocator(use);
        return frees ? refuse(parameter, "memory that structbind allocated or wraps; detach() what "
                                         "it allocated first")
                     : 0;
    }
    if (block && block->deallocator) {
        *taken = takes_any || is_freed_by(block, &use) ? block : NULL;
        bool is_inside = *taken && block->data != address;
        return is_inside ? refuse(parameter, "not the start of its owner's memory") : 0;
    }
    /* The argument may be a bare address of something that has an owner. */
    Block *owner = block_owning(address, is_freed_by, &use);
    if (block && block->borrowed && (owner || takes_any || is_deallocator(use))) {
        return refuse(parameter, "borrowed from another object");
    }
    if (owner == NULL && parameter->consumed && !codec->is_integer) {
        owner = block_owning(address, NULL, NULL);
    }
    *taken = owner == NULL && parameter->consumed ? block : owner;
    return 0;
}

static Fate fate_of(const Parameter *parameter) {
    if (parameter->consumed_by != NO_INDEX) {
        return MOVED;
    }
    return parameter->unless_failed ? FREED_UNLESS_FAILED : FREED;
}

static int take(Call *call, Py_ssize_t index, Block *block) {
    const Parameter *parameter = call->signature->parameters[index];
    if (block->freed) {
        return raise_closed(parameter->label);
    }
    Taken *taken = PyMem_Malloc(sizeof(Taken));
    if (taken == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    *taken = (Taken){.next = call->steps->consumed, .index = index};
    call->steps->consumed = taken;
    call->steps->may_fail |= parameter->unless_failed;
    return taken_check(taken, block, fate_of(parameter), parameter->label);
}

/* What is borrowed from a block, or from an owner that was made from it. */
static int take_borrowed(Call *call, Py_ssize_t index, Block *block) {
    List lenders = {0};
    int status = list_add(&lenders, block) ? 0 : (PyErr_NoMemory(), -1);
    List found = {0};
    for (size_t i = 0; status == 0 && i < lenders.count; i++) {
        for (Link *link = ((Block *)lenders.items[i])->children; link; link = link->next) {
            const Tie *tie = LINKED(link, Tie, in_children);
            Block *child = tie->child;
            if (status == 0 && tie->kind == CHILD_OF && !child->freed && !child->marked &&
                graph_lease(child)) {
                child->marked = list_add(child->borrowed ? &found : &lenders, child);
                status = child->marked ? 0 : (PyErr_NoMemory(), -1);
            }
        }
    }
    for (size_t i = 0; i < lenders.count + found.count; i++) {
        void *each = i < found.count ? found.items[i] : lenders.items[i - found.count];
        ((Block *)each)->marked = false;
    }
    for (size_t i = 0; status == 0 && i < found.count; i++) {
        status = take(call, index, found.items[i]);
    }
    PyMem_Free(lenders.items);
    PyMem_Free(found.items);
    return status;
}

static int take_items(Call *call, char *frame, Py_ssize_t index) {
    const Parameter *parameter = call->signature->parameters[index];
    const Hold *array = hold_of(call, parameter);
    Captured captured;
    capture_length(parameter, frame, &captured);
    Py_ssize_t count = array->start && array->block ? declared_length(parameter, &captured) : 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        Hold item;
        if (keeps_load(array->block, array->start + i * (Py_ssize_t)sizeof(char *), &item) < 0) {
            return -1;
        }
        /* The array holds the block too, and this pin would count as a use of it. */
        Block *block = (Block *)Py_XNewRef(item.block);
        hold_release(&item);
        int status = block == NULL               ? 0
                     : block->storage == FOREIGN ? take(call, index, block)
                     : block->freed ? raise_closed(parameter->label)
                                    : refuse(parameter, "a list of memory that is not C's");
        Py_XDECREF(block);
        if (status < 0) {
            return -1;
        }
    }
    return PyErr_Occurred() ? -1 : 0;
}

static int take_ended(Call *call, char *frame, Py_ssize_t index) {
    if (call->signature->parameters[index]->ends == ENDS_ITEMS) {
        return take_items(call, frame, index);
    }
    Parent given = argument_as_parent(call, index);
    /* The argument may be a bare address of something that has an owner. */
    bool is_bare = given.block && !block_is_ours(given.block) && !given.block->borrowed;
    Block *owner = is_bare ? block_owning(given.address, NULL, NULL) : NULL;
    return given.block ? take_borrowed(call, index, owner ? owner : given.block) : 0;
}

/* It runs no Python code, so what it finds still holds in consume_begin. */
int consume_check(Call *call, char *frame) {
    for (Py_ssize_t i = 0; i < call->signature->count; i++) {
        const Parameter *parameter = call->signature->parameters[i];
        Block *block = NULL;
        bool ends = parameter->ends == ENDS_BORROWED || parameter->ends == ENDS_ITEMS;
        if (ends ? take_ended(call, frame, i) < 0 : find_taken(call, frame, i, &block) < 0) {
            return -1;
        }
        if (block == NULL) {
            continue;
        }
        /* This call's own pin does not count. It is on the argument, which may be a child that
         * stands for the block, or else on the argument's disposal. */
        Block *given = argument_as_parent(call, i).block;
        given = is_disposal(block) && given == block->extras->host ? block : given;
        uint32_t unused = 0, *keepers = given ? &given->keepers : &unused;
        ++*keepers;
        int status = take(call, i, block);
        --*keepers;
        if (status < 0) {
            return -1;
        }
    }
    return 0;
}

static void end_all(Steps *steps, bool has_begun) {
    for (Taken *taken; (taken = steps->consumed);) {
        steps->consumed = taken->next;
        taken_end(taken, has_begun);
        PyMem_Free(taken);
    }
}

void consume_cancel(Call *call) {
    LOCK_GRAPH_IF(call->steps->consumed);
    end_all(call->steps, false);
}

void consume_begin(Call *call, char *frame) {
    Signature *signature = call->signature;
    for (Py_ssize_t i = 0; signature->frees_at_zero && i < signature->count; i++) {
        const Parameter *size = signature->parameters[i];
        if (size->codec->is_integer && !number_read_integer(size->codec, place_of(size, frame))) {
            call->steps->may_fail = false;
        }
    }
    taken_begin(call->steps->consumed);
    /* Freed memory may be used anew, so a struct argument that points to it would be open again. */
    for (Taken *taken = call->steps->consumed; taken; taken = taken->next) {
        taken->block->freed = signature->parameters[taken->index]->ends != ENDS_BORROWED;
    }
}

/* As with realloc, the result has the argument's contents now, and needs all that those did. */
static int pass_on(Block *block, View *heir) {
    if ((heir->block->deallocator && block_copy_ties(heir->block, block) < 0) ||
        keeps_bequeath(block, &(Hold){heir->data, 0, heir->block, NULL}, true) < 0) {
        view_close(heir);
        return -1;
    }
    return 0;
}

static int move(Block *block, Parent parent) {
    int status = block_give_to(block, parent);
    block->closed = block->freed = false;
    if (status < 0 || (parent.block && parent.block->closed)) {
        block_close(block);
    }
    return status;
}

void consume_end(Call *call, const char *frame, PyObject *result) {
    LOCK_GRAPH;
    Steps *steps = call->steps;
    const Parameter *returned = call->signature->result;
    bool is_null = returned && is_address(returned->codec) && !returned->fails &&
                   READ(char *, frame + returned->pieces[0].place) == NULL;
    bool failed = steps->may_fail && (steps->failed || is_null);
    for (Taken *taken = steps->consumed; taken; taken = taken->next) {
        const Parameter *parameter = call->signature->parameters[taken->index];
        Block *block = taken->block, *given = argument_as_parent(call, taken->index).block;
        int status = 0;
        block->freed |= parameter->ends == ENDS_BORROWED;
        if (failed && parameter->unless_failed) {
            block->closed = block->freed = false;
        } else if (parameter->names_new_owner) {
            /* If C gave no owner, nothing says that the object still lives. */
            Parent heir = new_owner_at(call, parameter->consumed_by);
            status = heir.block ? move(block, heir) : 0;
        } else if (parameter->consumed_by != NO_INDEX) {
            status = move(block, argument_as_parent(call, parameter->consumed_by));
        } else if (parameter->unless_failed && result && is_view(result) &&
                   ((View *)result)->data) {
            status = pass_on(block, (View *)result);
        }
        if (status < 0) {
            call_fail(call);
        }
        /* The argument was another pointer to the same object. */
        if (given && given != block && block->freed && !block_is_ours(given) && !parameter->ends) {
            block_close(given);
        }
    }
    end_all(steps, true);
}
