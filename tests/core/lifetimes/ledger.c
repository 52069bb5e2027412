/* A library that records what is done to its objects, and notes each end that breaks a rule.
 *
 * No memory is ever reused, so a wrong end is a line in `faults` and no crash. A handle is either
 * an object's address or its number, so each function can be declared for both. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_OBJECTS 4096
#define MOST_NEEDS 32

typedef uintptr_t Handle;
typedef void (*Hook)(void);

/* How one object needs another. The first two each have one place, which a new one overwrites. */
enum { REPLACED, WATCHED, KEPT };
/* What the program has done to an object on purpose. */
enum { CLOSED = 1, CONSUMED };

typedef struct {
    int number, references, users, ended_as, seen;
    int parent;   /* Must outlive it. */
    int whole;    /* It ends together with this one. */
    int is_loose; /* A part with no contract, which does not delay the close of its whole. */
    int former;   /* The object that was resized to make it. */
    int needs[MOST_NEEDS];
    Hook hook, once, notice;
} Object;

typedef struct {
    Handle content;
    const char *name;
} Box;

static Object objects[MOST_OBJECTS];
static int count, walk, lock;
static char fault_text[4096], order_text[8 * MOST_OBJECTS];

#define EACH(each) for (Object *each = objects + 1; each <= objects + count; each++)

static void enter(void) {
    while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) {
    }
}

static void leave(void) {
    __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
}

static Object *at(Handle handle) {
    return handle < MOST_OBJECTS ? &objects[handle] : (Object *)handle;
}

static void fault(const Object *object, const char *what, int other) {
    size_t used = strlen(fault_text);
    snprintf(fault_text + used, sizeof(fault_text) - used, "%d %s (%d); ", object->number, what,
             other);
}

static Object *alive(Handle handle) {
    if (handle && at(handle)->references == 0) {
        fault(at(handle), "is used after its end", 0);
    }
    return at(handle);
}

static int is_part_of(const Object *part, const Object *whole) {
    return part == whole || (part->whole && is_part_of(at(part->whole), whole));
}

static int reaches(Object *from, const Object *to) {
    if (from == objects || from->seen == walk) {
        return 0;
    }
    from->seen = walk;
    int found = from == to || reaches(at(from->parent), to) || reaches(at(from->whole), to) ||
                reaches(at(from->former), to);
    for (int i = 0; i < MOST_NEEDS; i++) {
        found = found || reaches(at(from->needs[i]), to);
    }
    EACH(part) {
        found = found || (part->whole == from->number && reaches(part, to));
    }
    return found;
}

/* A keeper does not stop a consuming call, and of those that keep each other one must go first. */
static void check_keeper(Object *keeper, Object *kept) {
    walk++;
    if (kept->ended_as < (kept->is_loose ? CLOSED : CONSUMED) && !reaches(kept, keeper)) {
        fault(kept, "ends before its keeper", keeper->number);
    }
}

static void check_end(Object *object) {
    if (object->users) {
        fault(object, "ends under a running call", 0);
    }
    EACH(other) {
        if (other->references && other->parent == object->number && other->whole) {
            check_keeper(other, object);
        } else if (other->references && other->parent == object->number) {
            fault(object, "ends before its child", other->number);
        }
        for (int i = 0; other->references && i < MOST_NEEDS; i++) {
            if (other->needs[i] == object->number) {
                check_keeper(other, object);
            }
        }
    }
}

static void end(Object *object) {
    static int ending[MOST_OBJECTS];
    int ended = 0;
    sprintf(order_text + strlen(order_text), "%d ", object->number);
    EACH(part) {
        if (part->references && is_part_of(part, object)) {
            part->references = 0;
            ending[ended++] = part->number;
        }
    }
    while (ended > 0) {
        check_end(at(ending[--ended]));
    }
}

static Object *create(Handle parent, Handle whole) {
    enter();
    if (++count == MOST_OBJECTS) {
        abort();
    }
    Object *object = &objects[count];
    *object = (Object){count, 1, .parent = alive(parent)->number, .whole = alive(whole)->number};
    object->ended_as = at(parent)->ended_as | at(whole)->ended_as;
    leave();
    return object;
}

Object *make(Handle parent) {
    return create(parent, 0);
}
Handle make_number(Handle parent) {
    return (Handle)make(parent)->number;
}
Object *part(Handle whole) {
    return create(0, whole);
}
Handle part_number(Handle whole) {
    return (Handle)part(whole)->number;
}
Object *part_of_box(Box *box) {
    return part(box->content);
}
Object *look_up(Handle number) {
    return at(number);
}

Object *loose_part(Handle whole) {
    Object *object = part(whole);
    object->is_loose = 1;
    return object;
}

int make_in(Handle parent, Object **out, int status) {
    *out = make(parent);
    return status;
}

Object *retain(Handle handle) {
    alive(handle)->references++;
    return at(handle);
}

void release(Handle handle) {
    Object *object = at(handle);
    if (object->references == 1 && object->hook) {
        object->hook();
    }
    enter();
    if (object->references == 0) {
        fault(object, "is freed twice", 0);
    } else if (object->whole) {
        fault(object, "is freed, but is a part of another", object->whole);
    } else if (object->references > 1) {
        object->references--;
    } else {
        end(object);
    }
    leave();
}

void release_with(Handle handle, Handle parent) {
    if (at(handle)->parent != at(parent)->number) {
        fault(at(handle), "is freed with the wrong parent", at(parent)->number);
    }
    release(handle);
}

void commit(Handle handle) {
    release(handle);
}

void adopt(Handle whole, Handle handle) {
    alive(handle)->whole = alive(whole)->number;
}

/* As realloc: the new object takes the old one's place. */
Object *resize(Handle handle, int succeeds) {
    if (!succeeds) {
        return NULL;
    }
    Object *old = alive(handle), *new = make((Handle)old->parent);
    memcpy(new->needs, old->needs, sizeof(old->needs));
    new->hook = old->hook;
    new->former = old->number;
    end(old);
    return new;
}

int fill(Box *box, Handle parent, int status) {
    box->content = status ? box->content : make_number(parent);
    return status;
}

void clear(Box *box, Handle parent) {
    release_with(box->content, parent);
}

void keep(Handle keeper, Handle kept) {
    enter();
    int *place = alive(keeper)->needs + KEPT;
    while (*place && *place != at(kept)->number && place < at(keeper)->needs + MOST_NEEDS - 1) {
        place++;
    }
    *place = alive(kept)->number;
    leave();
}

int replace(Handle keeper, Handle kept, int status) {
    if (status == 0) {
        alive(keeper)->needs[REPLACED] = alive(kept)->number;
    }
    return status;
}

int watch(Handle keeper, Handle kept, Hook notice, int status) {
    if (status == 0) {
        Hook last = alive(keeper)->notice;
        at(keeper)->needs[WATCHED] = alive(kept)->number;
        at(keeper)->notice = notice;
        if (last) {
            last();
        }
    }
    return status;
}

void set_hook(Handle keeper, Hook hook) {
    alive(keeper)->hook = hook;
}

int set_once(Handle keeper, Hook once, int status) {
    alive(keeper)->once = status ? at(keeper)->once : once;
    return status;
}

void fire(Handle handle) {
    Object *object = alive(handle);
    Hook hooks[] = {object->hook, object->once, object->notice};
    object->once = object->notice = NULL;
    object->needs[WATCHED] = 0;
    for (int i = 0; i < 3; i++) {
        if (hooks[i]) {
            hooks[i]();
        }
    }
}

void use(Handle handle, Hook meanwhile) {
    enter();
    alive(handle)->users++;
    leave();
    if (meanwhile) {
        meanwhile();
    }
    enter();
    at(handle)->users--;
    leave();
}

void use_box(Box *box, Hook meanwhile) {
    use(box->content, meanwhile);
}

/* The rest is for the tests to ask and to tell. */

static void mark(Object *object, int how) {
    object->ended_as |= how;
    EACH(other) {
        if ((other->parent == object->number || other->whole == object->number) &&
            !(other->ended_as & how)) {
            mark(other, how);
        }
    }
}

void announce(Handle number, int how) {
    enter();
    mark(at(number), how);
    leave();
}

int references(Handle number) {
    return at(number)->references;
}
const char *faults(void) {
    return fault_text;
}
const char *order(void) {
    return order_text;
}

int living(void) {
    int found = 0;
    EACH(each) {
        found += each->references > 0;
    }
    return found;
}

void reset(void) {
    count = fault_text[0] = order_text[0] = 0;
}

static void report(void) {
    printf("living: %d; faults: %s\n", living(), fault_text);
    fflush(stdout);
}

void report_at_exit(void) {
    atexit(report);
}
