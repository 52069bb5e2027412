/* Memory and its lifetime: blocks, pins, and what stored pointers keep alive.
 *
 * This header is for the other rooms. keeps.h explains how targets are kept, and loans.h is the
 * part that calls use. */
#ifndef STRUCTBIND_MEMORY_MEMORY_H
#define STRUCTBIND_MEMORY_MEMORY_H

#include "base/base.h"
#include "memory/link.h"

int memory_setup(PyObject *module);

/* block.c: a run of memory and the duty to release it. */

typedef enum {
    ALLOCATED, /* By structbind. */
    WRAPPED,   /* Another object's buffer. */
    FOREIGN,   /* At an address that C or the user gave. */
    OBJECT,    /* The text of a str or bytes, or the code of a function: `owner`. */
    RELEASED,
} Storage;

typedef struct Block Block;
typedef struct Keeps Keeps;

/* See collector.c. */
typedef struct {
    PyObject_HEAD
    Block *block; /* Borrowed; NULL once the block has dropped the watch. */
    PyObject *deallocator;
} Watch;

struct Block {
    PyObject_HEAD
    char *data;
    Py_ssize_t size;  /* UNKNOWN for foreign memory, which therefore has no bound to check. */
    Py_ssize_t known; /* The bytes that are certainly there: `size`, or what we have been told. */

    /* What a lookup by address reads is close together, for the processor's cache. */
    Link in_index;
    Py_ssize_t pins; /* Exports, pointer fields and operations that hold an address. */
    Storage storage;
    bool closed;     /* Views refuse access; the memory stays until `pins` is 0. */
    bool freed;      /* The address may already belong to something else. */
    bool owns_end;   /* The address just past `known` cannot belong to anything else. */
    bool kept;       /* It has been the target of a stored pointer. */
    bool kept_whole; /* That pointer's window was the whole block. */
    bool unsized;    /* Foreign memory of ours that may go on past `known`. */
    bool open_ended; /* The same, and it is plain data rather than a handle or a struct. */

    bool readonly;
    bool holds_pointers; /* It was allocated as, or cast to, a type that has pointers. */
    bool packed;         /* It may hold pointers at unaligned addresses. */
    uint8_t chunk_kind;  /* See chunks.h. */
    bool over_aligned;   /* C's free does not take it. */
    bool counted;        /* It is in total_count, and `counted_bytes` are in total_bytes. */
    bool traced;         /* tracemalloc knows it. */
    bool tracked;        /* The garbage collector knows it. */
    bool finalized;      /* The garbage collector has once found it unreachable. */
    bool own_keeps;      /* Foreign memory whose targets are released with this block. */
    bool is_new_owner;   /* Its `in_index` is in the list of new owners; see index.h. */
    bool charged;        /* Its size has been counted towards a scan. */
    bool pins_parent;
    bool parent_is_guess;

    Py_ssize_t counted_bytes;
    Py_ssize_t slack;      /* Tail padding that is not part of a flexible array. */
    Py_ssize_t references; /* The user's own count. */
    Py_ssize_t awaited;    /* The large blocks that may have got pointers from it; see sweep.c. */
    Keeps *keeps;
    Block *parent; /* The block that this memory lies in, or depends on. */
    PyObject *owner;
    PyObject *deallocator;
    Link *readers; /* The foreign blocks whose `origin` this is. */
    union {
        Py_buffer buffer;  /* While WRAPPED. */
        struct {           /* While FOREIGN. */
            Block *origin; /* Borrowed: the block that the address was read from, or NULL. */
            char *slot;    /* Where in that block. */
            Link in_readers;
            Watch *watch;
        };
    };
};

extern PyTypeObject BlockType;
extern PyMethodDef block_functions[];
extern Block *closed_block; /* Stands in for the block of every closed view. */
extern Block *null_block;

/* Runs a deallocator and gives its result. Any callable takes the address as an int, as
 * call_with_address passes it. The calls room puts in a function that also knows C functions. */
extern PyObject *(*call_deallocator)(PyObject *deallocator, char *data);
PyObject *call_with_address(PyObject *deallocator, char *data);

/* Parts a released block from its keeps. It is a variable because keeps are built on blocks. */
extern void (*block_leave_keeps)(Block *block);

int block_setup(void);
Block *block_allocate(Py_ssize_t size, Py_ssize_t room, Py_ssize_t alignment);
Block *block_scratch(Py_ssize_t size);
Block *block_wrap(PyObject *exporter);
Block *block_over_buffer(PyObject *exporter, char *data, Py_ssize_t size, bool readonly);
Block *block_foreign(char *data);
Block *block_over_object(PyObject *object, char *address);
void block_set_parent(Block *block, Block *parent, bool pin);
void block_set_origin(Block *block, Block *origin, char *slot);
void block_set_deallocator(Block *block, PyObject *deallocator, Py_ssize_t bytes);
void block_learn_size(Block *block, Py_ssize_t bytes);
void block_drop_watch(Block *block);
void block_disown(Block *block);
void block_release(Block *block);

/* The block's deallocator is being called by hand with its address, so it must not run again. */
void block_surrender(Block *block);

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
        block_release(block);
    }
    Py_DECREF(block);
}

/* Whether holding the block does anything for its memory. A bare pointer from C does not. */
static inline bool block_is_ours(const Block *block) {
    return block->storage != FOREIGN || block->deallocator || block->owner || block->parent;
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

/* How far past its start an address may still be in memory of unknown length. */
#define UNKNOWN_REACH ((uintptr_t)1 << 30)

static inline bool block_may_cover(const Block *block, const char *address) {
    return block_touches(block, address) ||
           (block->open_ended && block_offset(block, address) < UNKNOWN_REACH);
}

/* The bytes from `address`, which lies in the block, to the block's end; or UNKNOWN. */
static inline Py_ssize_t block_rest(const Block *block, const char *address) {
    return block->size == UNKNOWN ? UNKNOWN : block->data + block->size - address;
}

/* index.c */

extern size_t index_count;

/* The block that starts at `address` and has a deallocator, borrowed; or NULL. */
Block *block_owning(const char *address);

/* mapped.c */

#define MIN_PAGE 4096

/* Asking the kernel costs more than a read, so pages that it vouched for are remembered, each as
 * its number plus one. */
extern uintptr_t mapped_pages[1024];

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

static inline void hold_release(Hold *hold) {
    if (hold->block) {
        block_unpin(hold->block);
    }
    Py_XDECREF(hold->object);
}

/* pin.c: a hold as a Python object. It takes over the hold, also when it fails. */

extern PyTypeObject PinType;

PyObject *pin_new(Hold *hold);

/* slots.c: reading and writing the pointers in a block, which the caller has pinned. */

int keeps_store(Block *block, char *slot, Hold *target);
int keeps_load(Block *block, char *slot, Hold *target);
int keeps_copy(Block *to, char *destination, Block *from, char *source, Py_ssize_t size);
int keeps_fill(Block *block, char *destination, int byte, Py_ssize_t size);

/* What keeps_load gives, in place of 0, when the slot is the owner of its target. */
#define SLOT_OWNS 1

/* sweep.c */

bool keeps_replace(Block *block, char *slot, Block *target, char *start, Py_ssize_t size);

/* handover.c: the targets of memory that changes hands. */

int keeps_reclaim(Block *block, Py_ssize_t stated);
int keeps_abandon(Block *block);
int keeps_give_to_origin(Block *block);
void keeps_make_owner(Block *block, char *slot);
int keeps_inherit_attached(Block *heir, const Block *block);

/* Whether a pointer was ever stored in foreign memory that had no owner. */
extern bool has_foreign_slots;

/* Keeps what `target` holds alive until `holder` is released; for good if `holder` is NULL or its
 * memory is not ours. The caller still releases its own hold. */
int keeps_attach(const Hold *holder, const Hold *target);

/* wrapped.c */

int block_shorten_chain(Block *wrapped);

#endif
