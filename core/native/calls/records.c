/* sb.Recorded: C copies an argument, and goes on using the objects that it is or leads to.
 *
 * Each object becomes a pin in the dict of its user. A borrowed user shares its lender's dict, so
 * the key says whose record it is, and the records of one user can be taken out again. */
#include "calls/records.h"

#define POINTER_BYTES ((Py_ssize_t)sizeof(char *))

/* No other key of such a dict is bytes of this size. */
typedef struct {
    const char *user;
    const Block *object;
    uintptr_t place, has_place; /* The argument that `at` names. */
} Key;

typedef enum { ITS_OWN, IN_ITS_PLACE, ITS_BORROWERS, ALL } Which;

static bool is_meant(PyObject *key, const Key *wanted, Which which) {
    Key found;
    if (!PyBytes_CheckExact(key) || PyBytes_GET_SIZE(key) != sizeof(Key)) {
        return false;
    }
    memcpy(&found, PyBytes_AS_STRING(key), sizeof(Key));
    if (found.user != wanted->user) {
        return which == ITS_BORROWERS || which == ALL;
    }
    return which == IN_ITS_PLACE ? found.has_place && found.place == wanted->place
                                 : which != ITS_BORROWERS;
}

/* Moves records into the list `gone`, since letting them go can run any code. */
static int forget(const Hold *user, const Key *wanted, Which which, PyObject *gone) {
    PyObject *attached = Py_XNewRef(attached_to(user)), *key, *pin;
    Py_ssize_t first = PyList_GET_SIZE(gone);
    int status = attached ? 0 : -1;
    for (Py_ssize_t at = 0; status == 0 && PyDict_Next(attached, &at, &key, &pin);) {
        if (is_meant(key, wanted, which)) {
            status = PyList_Append(gone, key) < 0 ? -1 : PyList_Append(gone, pin);
        }
    }
    for (Py_ssize_t i = first; status == 0 && i < PyList_GET_SIZE(gone); i += 2) {
        status = PyDict_DelItem(attached, PyList_GET_ITEM(gone, i));
    }
    Py_XDECREF(attached);
    return status;
}

static int record_object(const Hold *user, Key key, const Hold *object) {
    Block *block = object->block;
    if (block == user->block || !(block_is_ours(block) || block->ties)) {
        return 0;
    }
    key.object = block;
    Hold copy = hold_copy(object);
    PyObject *pin = pin_new(&copy, true, NULL);
    PyObject *name = pin ? PyBytes_FromStringAndSize((const char *)&key, sizeof(key)) : NULL;
    PyObject *attached = name ? Py_XNewRef(attached_to(user)) : NULL;
    bool done = attached && PyDict_SetDefault(attached, name, pin);
    if (!done) {
        hold_copy(object); /* It is leaked, since C has it. */
    }
    Py_XDECREF(attached);
    Py_XDECREF(name);
    Py_XDECREF(pin);
    return done ? 0 : -1;
}

/* `seen` is the set of the addresses of the slots that have been followed. */
static int record_all(const Hold *user, const Key *key, const Hold *from, PyObject *seen) {
    Block *block = from->start ? from->block : NULL;
    if (block == NULL || block->freed) {
        return 0;
    }
    if (block->storage == FOREIGN) {
        return record_object(user, *key, from);
    }
    if (!block->holds_pointers) {
        return 0;
    }
    if (Py_EnterRecursiveCall(" in the structs that an argument leads to")) {
        return -1;
    }
    int status = 0;
    Py_ssize_t size = from->size == UNKNOWN ? block_rest(block, from->start) : from->size;
    Py_ssize_t step = block->packed ? 1 : POINTER_BYTES;
    Py_ssize_t at = (Py_ssize_t)(-(uintptr_t)from->start % (uintptr_t)step);
    for (; status == 0 && at + POINTER_BYTES <= size; at += step) {
        Hold target = {0};
        status = keeps_load(block, from->start + at, &target) < 0 ? -1 : 0;
        if (target.block) {
            Py_ssize_t known = PySet_GET_SIZE(seen);
            PyObject *slot = PyLong_FromVoidPtr(from->start + at);
            status = slot ? PySet_Add(seen, slot) : -1;
            Py_XDECREF(slot);
            status = PySet_GET_SIZE(seen) > known ? record_all(user, key, &target, seen) : status;
        }
        hold_release(&target);
    }
    Py_LeaveRecursiveCall();
    return status;
}

static int record_for(const Hold *user, Key key, const Hold *from, PyObject *gone) {
    key.user = user->start;
    PyObject *seen = PySet_New(NULL);
    bool done = seen && (!key.has_place || forget(user, &key, IN_ITS_PLACE, gone) == 0) &&
                record_all(user, &key, from, seen) == 0;
    Py_XDECREF(seen);
    return done ? 0 : -1;
}

static int record_argument(Call *call, const Parameter *parameter, PyObject *gone) {
    const Hold *given = hold_of(call, parameter);
    Key key = {.has_place = parameter->recorded_at != NO_INDEX};
    if (key.has_place) {
        const Parameter *place = call->signature->parameters[parameter->recorded_at];
        key.place =
            (uintptr_t)number_read_integer(place->codec, place_of(place, call->steps->arguments));
    }
    if (parameter->recorded_member == NO_INDEX) {
        const Hold *user = hold_of(call, call->signature->parameters[parameter->recorded_by]);
        return user->start ? record_for(user, key, given, gone) : 0;
    }
    int status = 0;
    Py_ssize_t stride = parameter->codec->element->size;
    Py_ssize_t size = has_length(parameter) && given->size != UNKNOWN ? given->size : stride;
    for (Py_ssize_t at = 0; given->block && given->start && status == 0 && at + stride <= size;
         at += stride) {
        Hold user = {0}, element = {given->start + at, stride, given->block, NULL};
        status = keeps_load(given->block, element.start + parameter->recorded_member, &user) < 0
                     ? -1
                 : user.start ? record_for(&user, key, &element, gone)
                              : 0;
        hold_release(&user);
    }
    return status;
}

/* Only an owner has a dict to itself, with the records of all that was ever borrowed from it. */
static int forget_ended(Call *call, Py_ssize_t index, PyObject *gone) {
    const Parameter *parameter = call->signature->parameters[index];
    const Hold *given = hold_of(call, parameter);
    bool is_owner = given->block && given->block->deallocator &&
                    !(given->block->extras && given->block->extras->is_retained);
    Key key = {.user = given->start};
    if (parameter->ends == ENDS_RECORDED) {
        return forget(given, &key, is_owner ? ALL : ITS_OWN, gone);
    }
    if (parameter->ends == ENDS_BORROWED && is_owner) {
        return forget(given, &key, ITS_BORROWERS, gone);
    }
    for (Taken *taken = call->steps->consumed; taken; taken = taken->next) {
        Hold ended = {taken->block->data, UNKNOWN, taken->block, NULL};
        key.user = ended.start;
        if (taken->index == index && forget(&ended, &key, ITS_OWN, gone) < 0) {
            return -1;
        }
    }
    return 0;
}

int records_update(Call *call) {
    LOCK_GRAPH;
    PyObject *gone = PyList_New(0);
    int status = gone ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < call->signature->count; i++) {
        status = call->signature->parameters[i]->ends ? forget_ended(call, i, gone) : 0;
    }
    for (Py_ssize_t i = 0; status == 0 && i < call->signature->count; i++) {
        const Parameter *parameter = call->signature->parameters[i];
        status = parameter->recorded_by != NO_INDEX ? record_argument(call, parameter, gone) : 0;
    }
    Py_XDECREF(gone);
    return status;
}
