/* Memory and its lifetime: blocks, what they keep alive, and how they end.
 *
 * This header and lifetimes.h are for the other rooms, and loans.h is for calls. */
#ifndef STRUCTBIND_MEMORY_MEMORY_H
#define STRUCTBIND_MEMORY_MEMORY_H

#include "base/base.h"
#include "memory/link.h"

int memory_setup(PyObject *module);

/* block.c: a run of memory and the duty to release it. */

enum {
    ALLOCATED, /* By structbind. */
    WRAPPED,   /* Another object's buffer. */
    FOREIGN,   /* At an address that C or the user gave; or an integer handle, as `data`. */
    OBJECT,    /* The text of a str or bytes, or the code of a function: `owner`. */
    SHARED,    /* Has only the keeps that all the blocks over the object `owner` share. */
    RELEASED,
};

/* A value of `readonly`: Python may not write there, but C gets the memory as it is. */
#define CONST_IN_C 2

typedef struct Block Block;

/* What few blocks have. */
typedef struct {
    PyObject *attached;          /* A dict of the pins of what C keeps in this memory. */
    PyObject *disposals;         /* A dict: a struct's address -> its disposal; see owners.c. */
    Block *host;                 /* Borrowed: the block in which a disposal's struct lies. */
    struct Lent *lent;           /* See views/lent.c. */
    struct Watch *watch;         /* See collector.c. */
    Py_ssize_t largest_disposal; /* The size of the largest struct in `disposals`. */
    Py_ssize_t references;       /* The user's own count. */
    Py_ssize_t slack;            /* Tail padding that is not part of a flexible array. */
    bool is_retained; /* C has a reference of its own, so the object may outlive the block. */
} Extras;

struct Block {
    PyObject_HEAD
    char *data;
    Py_ssize_t size;  /* UNKNOWN for foreign memory, which therefore has no bound to check. */
    Py_ssize_t known; /* The bytes that are certainly there: `size`, or what we have been told. */
    Link in_index;
    ATOMIC(uint32_t) pins; /* Whatever holds an address. Closing waits for these. */
    uint32_t keepers; /* The pins of fields and other blocks. The rest are exports and calls. */
    ATOMIC(uint8_t) storage;
    ATOMIC(bool) closed; /* Views refuse access. */
    bool freed;          /* The address may already belong to something else. */
    bool owns_end;       /* The address just past `known` cannot belong to anything else. */
    bool kept;           /* A pointer into it is recognised wherever that turns up. */
    bool kept_whole;     /* A stored pointer has had the whole block as its window. */
    bool open_ended;     /* Foreign text or numbers that may go on past `known`. */
    bool borrowed;       /* It belongs to its parent. */
    uint8_t readonly;
    ATOMIC(bool) holds_pointers; /* It was allocated as, or cast to, a type that has pointers. */
    ATOMIC(bool) packed;         /* It may hold pointers at unaligned addresses. */
    uint8_t chunk_kind;          /* See chunks.h. */
    uint8_t counted;             /* 1 if it is in the totals, and 2 if tracemalloc knows it too. */
    bool tracked;                /* The garbage collector knows it. */
    bool is_new_owner;           /* Its `in_index` is in the list of new owners; see index.h. */
    ATOMIC(bool) is_wanted;      /* A call that would consume it is counting its pins. */
    bool is_root;                /* It wraps an object that is known to export memory of its own. */
    bool marked;                 /* Only during a walk, in which no Python code runs. */
    Py_ssize_t stated; /* The bytes that it counts for. No more of foreign memory is scanned. */
    uint64_t serial;   /* Larger for a newer owner or child. */
    ATOMIC(struct Keeps *) keeps; /* The targets of its pointers; see keeps.h. */
    struct Tie *ties;             /* The blocks that it depends on; see lifetimes.h. */
    Link *children;               /* The ties that depend on it. */
    PyObject *owner;
    PyObject *deallocator;
    ATOMIC(Extras *) extras;
#if WITHOUT_GIL
    Lease lease;
#endif
    struct {
        Block *home;      /* Pinned: the block that has this memory's keeps, once that is known. */
        PyObject *root;   /* The last of the exporter's bases, once that is known. */
        Py_buffer buffer; /* Given back once the memory is seen to be a block of ours. */
    } wrapped[];          /* Only a WRAPPED block has one. */
};

extern Block *closed_block; /* Stands in for the block of every closed view. */
extern Block *null_block;

/* Runs a deallocator and gives its result. Any callable takes the address as an int, as
 * call_with_address passes it. The calls room puts in a function that also knows C functions. */
extern PyObject *(*call_deallocator)(PyObject *deallocator, char *data);
PyObject *call_with_address(PyObject *deallocator, char *data);
/* The same, but it reports an exception, and leaves alone one that is being raised. */
void run_deallocator(PyObject *deallocator, char *data);

Block *block_allocate(Py_ssize_t size, Py_ssize_t room, Py_ssize_t alignment);
Block *block_scratch_aligned(Py_ssize_t size, Py_ssize_t alignment);
Block *block_wrap(PyObject *exporter);
Block *block_over_buffer(PyObject *exporter, char *data, Py_ssize_t size, bool readonly);
Block *block_foreign(char *data);
Block *block_over_object(PyObject *object, char *address);
Extras *block_extras(Block *block);
void block_learn_size(Block *block, Py_ssize_t bytes);
bool block_suits_free(const Block *block);
void block_release(Block *block);
void block_release_unpinned(Block *block);

static inline Block *block_scratch(Py_ssize_t size) {
    return block_scratch_aligned(size, 1);
}

/* The memory is used as a type that may have pointers, and may have them unaligned. */
static inline void block_note_pointers(Block *block, bool holds_pointers, bool packed) {
    if (holds_pointers && !block->holds_pointers) {
        block->holds_pointers = true;
    }
    if (packed && !block->packed) {
        block->packed = true;
    }
}

static inline Py_ssize_t block_slack(const Block *block) {
    return block->extras ? block->extras->slack : 0;
}

/* Call this before giving a block a reference that could be part of a cycle. Most blocks never get
 * one, and a million of those should cost the garbage collector nothing. */
static inline void block_track(Block *block) {
    if (!block->tracked) {
        block->tracked = true;
        PyObject_GC_Track(block);
    }
}

static inline Block *block_pin(Block *block) {
    Py_INCREF(block);
    block->pins++;
    return block;
}

static inline void block_unpin(Block *block) {
    if (--block->pins == 0 && block->closed) {
        WITHOUT_GIL ? block_release_unpinned(block) : block_release(block);
    }
    Py_DECREF(block);
}

/* Pins a block that may be closed. Either a consuming call sees this pin, or `closed` is true. */
static inline Block *block_enter(Block *block) {
    block_pin(block);
    LOCK_GRAPH_IF(block->is_wanted);
    return block;
}

static inline bool block_is_lent(const Block *block) {
    if (LIKELY(block->extras == NULL)) {
        return false;
    }
    LOCK_GRAPH;
    return block->extras && block->extras->lent;
}

/* Whether we know who frees the memory. A bare pointer from C does not say. */
static inline bool block_is_ours(const Block *block) {
    return block->storage != FOREIGN || block->deallocator || block->owner;
}

static inline PyObject *block_exporter(const Block *block) {
    return block->storage == WRAPPED ? block->wrapped->buffer.obj : NULL;
}

static inline uintptr_t block_offset(const Block *block, const char *address) {
    return (uintptr_t)address - (uintptr_t)block->data;
}

/* Whether `address` certainly belongs to the block. */
static inline bool block_covers(const Block *block, const char *address) {
    return block_offset(block, address) < (uintptr_t)block->known + block->owns_end;
}

/* The same, or just past its end, where something else may begin. */
static inline bool block_touches(const Block *block, const char *address) {
    return block_offset(block, address) <= (uintptr_t)block->known;
}

/* The `data` of an integer handle is a number, which no pointer aims at. */
static inline bool block_has_address(const Block *block) {
    return block->storage != FOREIGN || block->size != 0;
}

/* The bytes from `address`, which lies in the block, to the block's end; or UNKNOWN. */
static inline Py_ssize_t block_rest(const Block *block, const char *address) {
    return block->size == UNKNOWN ? UNKNOWN : block->data + block->size - address;
}

/* mapped.c. Asking the kernel costs more than a read, so pages that it vouched for are remembered,
 * each as its number plus one. */

#define MIN_PAGE 4096

extern ATOMIC(uintptr_t) mapped_pages[1024];

static inline bool was_mapped(const char *address) {
    uintptr_t page = (uintptr_t)address / MIN_PAGE;
    return mapped_pages[page % Py_ARRAY_LENGTH(mapped_pages)] == page + 1;
}

int check_mapped(const char *address, PyObject *label);

/* An address, with what keeps the memory there valid. */
typedef struct {
    char *start;
    Py_ssize_t size;  /* Or UNKNOWN. */
    Block *block;     /* Pinned, or NULL. */
    PyObject *object; /* The string or function that the address is in; owned, or NULL. */
} Hold;

static inline Hold hold_copy(const Hold *hold) {
    return (Hold){hold->start, hold->size, hold->block ? block_pin(hold->block) : NULL,
                  Py_XNewRef(hold->object)};
}

static inline void hold_release(Hold *hold) {
    if (hold->block) {
        block_unpin(hold->block);
    }
    Py_XDECREF(hold->object);
}

/* slots.c: reading and writing the pointers in a block, which the caller has pinned. */

/* What keeps_load gives, in place of 0, if the slot is the owner of its target. */
#define SLOT_OWNS 1

int keeps_load(Block *block, char *slot, Hold *target);
int keeps_store(Block *block, char *slot, Hold *target);
bool keeps_replace(Block *block, char *slot, Block *target, char *start, Py_ssize_t size);
int keeps_copy(Block *to, char *destination, Block *from, char *source, Py_ssize_t size);
int keeps_fill(Block *block, char *destination, int byte, Py_ssize_t size);

/* wrapped.c */

/* Gives the block behind one of our own exporters, pinned; or NULL. The views room sets it. */
extern Block *(*block_of_exporter)(PyObject *exporter);

int block_find_root(Block *wrapped);

#endif
