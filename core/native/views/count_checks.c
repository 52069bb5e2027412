/* Whether memory holds as much as its count says: an argument, and the fields of the structs that
 * an argument leads to. */
#include "views/counted.h"

/* Text may count the NUL that follows its window. Python keeps one after a str, bytes and a
 * bytearray. */
static bool has_nul_after(const Hold *hold, Py_ssize_t room, Py_ssize_t size) {
    Block *block = hold->block;
    if (block == NULL || block->storage == OBJECT) {
        return size == 1;
    }
    Py_ssize_t rest = block_rest(block, hold->start);
    if (rest >= room + size) {
        return memcmp(hold->start + room, &(wchar_t){0}, (size_t)size) == 0;
    }
    PyObject *wrapped = block_exporter(block);
    return size == 1 && rest == room && wrapped &&
           (PyBytes_Check(wrapped) || PyByteArray_Check(wrapped));
}

static bool has_nul(const Hold *hold, Py_ssize_t room, Py_ssize_t size) {
    if (room == UNKNOWN || has_nul_after(hold, room, size)) {
        return true;
    }
    return size == 1 ? memchr(hold->start, 0, (size_t)room) != NULL
                     : wide_text_length(hold->start, room) < room / size;
}

/* NULL passes, since many functions take it to mean "only tell me the count". */
bool hold_has_count(const Hold *hold, const Codec *pointer, Count count, bool written) {
    if (hold->start == NULL || count.kind == COUNT_ABSENT) {
        return true;
    }
    bool is_text = pointer->kind == KIND_STRING;
    Py_ssize_t room = room_of(hold), size = pointer->element->size, needed;
    if (count.kind == COUNT_ALL_ONES && (is_text || (pointer->element->is_text_char && !written)) &&
        has_nul(hold, room, size)) {
        return true;
    }
    if (count.kind == COUNT_INVALID || __builtin_mul_overflow(count.value, size, &needed)) {
        return false;
    }
    if (room == UNKNOWN) {
        return count.kind == COUNT_NUMBER && count.value < PY_SSIZE_T_MAX;
    }
    return needed <= room || (is_text && needed - size == room && has_nul_after(hold, room, size));
}

int raise_false_count(Field *field, const Captured *captured, Py_ssize_t room) {
    PyObject *count = formula_explain(field->length, captured);
    if (count == NULL) {
        return -1;
    }
    if (formula_evaluate(field->length, captured).kind == COUNT_NUMBER && room != UNKNOWN) {
        PyErr_Format(PyExc_ValueError, "%U, but %U has room for only %zd", count, field->label,
                     room);
    } else {
        PyErr_Format(PyExc_ValueError, "%U, which cannot be the length of %U", count, field->label);
    }
    Py_DECREF(count);
    return -1;
}

/* Elements that are still to be looked at. */
typedef struct {
    Block *block; /* Pinned. */
    Codec *element;
    char *start, *end;
} Run;

/* Most arguments lead to no more runs than this, and those need no record of what was seen. */
#define FEW_RUNS 16

/* A list of structs can be as long as memory allows, so pointers are followed without recursion. */
typedef struct {
    Run *waiting, few[FEW_RUNS];
    size_t count, capacity, added;
    bool is_output; /* C overwrites the argument, so its pointers may be stale. */
    PyObject *seen; /* (element, end) -> the lowest start of the runs so far. */
} Walk;

/* Cuts a run to the part that no earlier one had. So a cycle ends, and the rows of a table that
 * point into the rest of it are each looked at once. */
static int cut_to_unseen(Walk *walk, Run *run) {
    if (walk->seen == NULL && (walk->seen = PyDict_New()) == NULL) {
        return -1;
    }
    void *words[] = {run->element, run->end};
    PyObject *key = PyBytes_FromStringAndSize((char *)words, sizeof(words));
    if (key == NULL) {
        return -1;
    }
    PyObject *earlier = PyDict_GetItem(walk->seen, key);
    run->end = earlier ? PyLong_AsVoidPtr(earlier) : run->end;
    int status = 0;
    if (run->start < run->end) {
        PyObject *start = PyLong_FromVoidPtr(run->start);
        status = start ? PyDict_SetItem(walk->seen, key, start) : -1;
        Py_XDECREF(start);
    }
    Py_DECREF(key);
    return status;
}

static int make_room(Walk *walk) {
    Run *runs = PyMem_New(Run, 2 * walk->capacity);
    if (runs == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    memcpy(runs, walk->waiting, walk->count * sizeof(Run));
    if (walk->waiting != walk->few) {
        PyMem_Free(walk->waiting);
    }
    walk->waiting = runs;
    walk->capacity *= 2;
    return 0;
}

/* A pointer from C may be a mark such as -1 that C never follows, so it is not an error here. */
static bool is_readable(const char *address) {
    if (was_mapped(address) || check_mapped(address, Py_None) == 0) {
        return true;
    }
    PyErr_Clear();
    return false;
}

static int add_run(Walk *walk, const Hold *hold, Codec *element, Py_ssize_t most) {
    if (hold->start == NULL || hold->block == NULL || hold->block->freed || element->size == 0) {
        return 0;
    }
    Py_ssize_t room = room_of(hold);
    Py_ssize_t count = room == UNKNOWN ? is_readable(hold->start) : room / element->size;
    /* What follows a struct with a flexible array is that array, not another struct. */
    most = element->open_ended && most != 0 ? 1 : most;
    count = most == UNKNOWN ? count : Py_MIN(count, most);
    Run run = {hold->block, element, hold->start, hold->start + count * element->size};
    if ((++walk->added > FEW_RUNS && cut_to_unseen(walk, &run) < 0) ||
        (walk->count == walk->capacity && make_room(walk) < 0)) {
        return -1;
    }
    if (run.start < run.end) {
        block_pin(run.block);
        walk->waiting[walk->count++] = run;
    }
    return 0;
}

/* C would read the counted elements, so neither they nor the objects that they name may be gone. */
static int check_open(const Hold *target, Field *field, Py_ssize_t count) {
    bool is_gone = target->block->freed && count > 0;
    bool are_pointers = field->codec->element->kind == KIND_POINTER &&
                        target->block->storage == ALLOCATED && !target->block->freed;
    count = are_pointers ? Py_MIN(count, room_of(target) / (Py_ssize_t)sizeof(char *)) : 0;
    for (Py_ssize_t i = 0; !is_gone && i < count; i++) {
        Hold item;
        if (keeps_load(target->block, target->start + i * (Py_ssize_t)sizeof(char *), &item) < 0) {
            return -1;
        }
        is_gone = item.block && item.block->freed;
        hold_release(&item);
    }
    if (is_gone) {
        PyErr_Format(ClosedError, "%U leads to something that is closed; assign it again",
                     field->label);
    }
    return is_gone ? -1 : 0;
}

/* `field` is the counted field that the slot is, or NULL. `owner` is where its struct starts. */
static int visit_pointer(Walk *walk, Codec *pointer, Block *block, char *slot, Field *field,
                         const char *owner) {
    /* A pointer whose target is not declared yet has never been given one by Python. */
    if (READ(char *, slot) == NULL || pointer->element == NULL) {
        return 0;
    }
    Hold target;
    if (keeps_load(block, slot, &target) < 0) {
        return -1;
    }
    int status = 0;
    Py_ssize_t most = UNKNOWN, room = room_of(&target);
    /* What C has put in a struct of its own is C's to get right. */
    if (field && target.block && block->storage != FOREIGN && !walk->is_output) {
        Captured captured;
        formula_capture(field->length, owner, &captured);
        status = check_open(&target, field, formula_evaluate(field->length, &captured).value);
    }
    if (status == 0 && field && room != UNKNOWN && !(target.block && target.block->freed)) {
        Captured captured;
        formula_capture(field->length, owner, &captured);
        Count count = formula_evaluate(field->length, &captured);
        most = count.value;
        if (!hold_has_count(&target, pointer, count, false)) {
            status = raise_false_count(field, &captured, room / Py_MAX(pointer->element->size, 1));
        }
    }
    if (status == 0 && (status = codec_leads_to_counts(pointer->element)) > 0) {
        status = add_run(walk, &target, pointer->element, most);
    }
    hold_release(&target);
    return status;
}

static int visit(Walk *walk, Codec *codec, Block *block, char *data);

static int visit_each(Walk *walk, Codec *element, Block *block, char *data, Py_ssize_t count) {
    int leads = codec_leads_to_counts(element);
    for (Py_ssize_t i = 0; leads > 0 && i < count; i++) {
        if (visit(walk, element, block, data + i * element->size) < 0) {
            return -1;
        }
    }
    return Py_MIN(leads, 0);
}

/* Only the struct that ends a block of known size has a flexible array of known room. */
static int visit_flexible(Walk *walk, Field *field, Block *block, char *owner) {
    Codec *element = field->codec->element;
    char *start = owner + field->offset;
    if (block->size == UNKNOWN || element->size == 0) {
        return 0;
    }
    Py_ssize_t room = Py_MAX(block_rest(block, start) - block_slack(block), 0) / element->size;
    if (field->length == NULL) {
        return visit_each(walk, element, block, start, room);
    }
    Captured captured;
    formula_capture(field->length, owner, &captured);
    Count count = formula_evaluate(field->length, &captured);
    if (count.kind == COUNT_INVALID || count.value > room) {
        return raise_false_count(field, &captured, room);
    }
    return visit_each(walk, element, block, start, count.value);
}

/* For a type of which codec_leads_to_counts has said so. */
static int visit(Walk *walk, Codec *codec, Block *block, char *data) {
    if (codec->kind == KIND_POINTER) {
        return visit_pointer(walk, codec, block, data, NULL, NULL);
    }
    if (codec->kind == KIND_ARRAY) {
        return visit_each(walk, codec->element, block, data, codec->length);
    }
    int status = 0;
    for (Py_ssize_t i = 0; status == 0 && i < PyTuple_GET_SIZE(codec->leading_fields); i++) {
        Field *field = (Field *)PyTuple_GET_ITEM(codec->leading_fields, i);
        char *member = data + field->offset;
        if (field->codec->kind == KIND_ARRAY && field->codec->length == UNKNOWN) {
            status = visit_flexible(walk, field, block, data);
        } else if (field->length) {
            status = visit_pointer(walk, field->codec, block, member, field, data);
        } else {
            status = visit_each(walk, field->codec, block, member, 1);
        }
    }
    return status;
}

int check_counts_in(const Hold *hold, Codec *element, Py_ssize_t most, bool is_output) {
    Walk walk;
    walk.is_output = is_output;
    walk.waiting = walk.few;
    walk.count = walk.added = 0;
    walk.capacity = FEW_RUNS;
    walk.seen = NULL;
    int status = add_run(&walk, hold, element, most);
    while (walk.count > 0) {
        Run run = walk.waiting[--walk.count];
        if (status == 0) {
            Py_ssize_t count = (run.end - run.start) / run.element->size;
            status = visit_each(&walk, run.element, run.block, run.start, count);
        }
        block_unpin(run.block);
    }
    if (walk.waiting != walk.few) {
        PyMem_Free(walk.waiting);
    }
    Py_XDECREF(walk.seen);
    return status;
}
