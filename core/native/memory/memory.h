/* Memory and its lifetime: blocks, pins, and what stored pointers keep alive. */
#ifndef STRUCTBIND_MEMORY_MEMORY_H
#define STRUCTBIND_MEMORY_MEMORY_H

#include "base/base.h"

int memory_setup(PyObject *module);

/* block.c: a run of memory and the duty to release it. */

typedef enum { ALLOCATED, WRAPPED, FOREIGN, RELEASED } Storage;

typedef struct {
    PyObject_HEAD
    bool closed; /* Views refuse access; the memory stays until `pins` is 0. */
    bool readonly;
    bool traced;
    bool finalized;
    Storage storage;
    char *data;
    Py_ssize_t size;       /* UNKNOWN for foreign memory. */
    Py_ssize_t slack;      /* Tail padding that is not part of a flexible array. */
    Py_ssize_t counted;    /* This block's share of total_bytes, or -1 if it is no owner. */
    Py_ssize_t pins;       /* Exports, pointer fields and operations that hold an address. */
    Py_ssize_t references; /* The user's own count. */
    Py_ssize_t calls;      /* The pins that are running C calls. */
    PyObject *keeps;       /* See keeps.c; may be shared with other blocks over the same memory. */
    PyObject *parked;      /* Keeps that were overwritten while `calls` was not 0. */
    PyObject *owner;
    PyObject *deallocator;
    Py_buffer buffer; /* Valid while WRAPPED. */
} Block;

extern PyTypeObject BlockType;
extern PyMethodDef block_functions[];
extern Block *closed_block; /* Stands in for the block of every closed view. */
extern Block *null_block;

/* Runs a deallocator and gives its result. Any callable takes the address as an int, as
 * call_with_address passes it. The calls room puts in a function that also knows C functions. */
extern PyObject *(*call_deallocator)(PyObject *deallocator, char *data);
PyObject *call_with_address(PyObject *deallocator, char *data);

int block_setup(void);
Block *block_allocate(Py_ssize_t size, Py_ssize_t room, Py_ssize_t alignment);
Block *block_scratch(Py_ssize_t size);
Block *block_wrap(PyObject *exporter);
Block *block_foreign(char *data);
void block_count(Block *block, Py_ssize_t bytes);
void block_uncount(Block *block);
void block_release(Block *block);
int block_detach(Block *block);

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

/* Whether `address` is known to lie in the block, or just past its end. */
static inline bool block_contains(const Block *block, const char *address) {
    return block->size != UNKNOWN &&
           (uintptr_t)address - (uintptr_t)block->data <= (uintptr_t)block->size;
}

/* The bytes from `address`, which lies in the block, to the block's end; or UNKNOWN. */
static inline Py_ssize_t block_rest(const Block *block, const char *address) {
    return block->size == UNKNOWN ? UNKNOWN : block->data + block->size - address;
}

/* mapped.c */

int check_mapped(const char *address, PyObject *label);

/* An address, with what keeps the memory there valid. */
typedef struct {
    char *start;
    Py_ssize_t size;  /* Or UNKNOWN. */
    Block *block;     /* Pinned, or NULL. */
    PyObject *object; /* The string or function that the address is in; owned, or NULL. */
} Hold;

static inline void hold_release(Hold *target) {
    if (target->block) {
        block_unpin(target->block);
    }
    Py_XDECREF(target->object);
}

/* keeps.c: pointer fields keep their targets alive. */

typedef struct {
    PyObject_HEAD
    Hold target;   /* With neither block nor object: the block that holds the pointer itself. */
    char *strayed; /* Where the slot pointed when it was last found outside the target. */
} Keep;

extern PyTypeObject KeepType;
extern PyMethodDef keeps_functions[];
extern PyObject *foreign_keeps;

PyObject *keep_new(Hold *target);
PyObject *keeps_of(Block *block, bool create);
int keeps_reclaim(Block *block, Py_ssize_t size);
int keeps_store(Block *block, char *slot, Hold *target);
int keeps_load(Block *block, char *slot, Hold *target);
int keeps_copy(Block *to, char *destination, Block *from, char *source, Py_ssize_t size);
int keeps_fill(Block *block, char *destination, int byte, Py_ssize_t size);

#endif
