/* The objects of the C core and the functions that its files share.
 *
 * Almost any Python API call can run user code, which may close what is being worked on. So an
 * operation converts its indices first, then checks that the view is open, then pins the block for
 * as long as it holds an address. Everything here runs under the GIL. */
#ifndef STRUCTBIND_NATIVE_H
#define STRUCTBIND_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <structmember.h>

#if PY_BIG_ENDIAN
#error "structbind needs a little-endian machine"
#endif

/* The length of memory that came from C. */
#define UNKNOWN ((Py_ssize_t)(-1))

#define ALWAYS_INLINE inline __attribute__((always_inline))

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* module.c */

extern PyObject *ClosedError, *NullPointerError, *LayoutError;

/* cache.c */

extern PyTypeObject AttributeCacheType;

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

/* codec.c: how one C type is read and written. Python's subclass adds the slow paths. */

typedef enum {
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    FLOAT32,
    FLOAT64,
    FLOAT16,
    LONG_DOUBLE,
    BOOL,
    BITS,
    SWAPPED,
    ENUM, /* The last of the numbers. */
    TEXT,
    BYTES,
    STRING,
    POINTER,
    FUNCTION,
    STRUCT,
    ARRAY,
    VOID,
    OPAQUE,
} Kind;

typedef struct Codec Codec;

/* A struct's member, or a parameter and its place in a call frame. */
typedef struct {
    PyObject_HEAD
    PyObject *name; /* Interned. */
    PyObject *label;
    Codec *codec;
    Py_ssize_t offset;
} Field;

struct Codec {
    PyObject_HEAD
    Kind kind;
    Py_ssize_t size;
    Py_ssize_t alignment;
    Py_ssize_t length;  /* Elements (UNKNOWN if flexible; the least, for a pointer), bits, or frame
                           bytes. */
    PyTypeObject *type; /* The class of the values read. */
    Codec *element;   /* What an array holds, a pointer aims at, a number wraps or a call gives. */
    PyObject *fields; /* A tuple of Field. */
    Field **table;    /* The same fields, hashed by the identity of their names. */
    size_t mask;
    Field *flexible;   /* The struct's flexible array member. */
    Block *defaults;   /* One struct as new memory gets it; NULL for zeros. */
    PyObject *members; /* An enum's members by value. */
    PyObject *derived; /* Generic class -> that class over this type. */
    int shift;         /* A bitfield's first bit in its first byte. */
    bool big_endian;   /* A bitfield counts from the high bit. */
    bool holds_pointers;
    bool open_ended; /* A struct that ends in a flexible array, at any depth. */
    bool direct;     /* A signature that needs no libffi. */
    bool variadic;
};

extern PyTypeObject CodecType, FieldType;
extern PyMethodDef codec_functions[];

int codec_setup(void);
Codec *codec_of_class(PyTypeObject *type, Kind kind);
Codec *codec_resolve(Codec *pointer);
int codec_accepts(Codec *wanted, Codec *given);
PyObject *codec_class_getitem(PyObject *generic, PyObject *item);

static inline Codec *codec_element(Codec *codec) {
    return codec->element ? codec->element : codec_resolve(codec);
}

static inline bool codec_is_byte(const Codec *codec) {
    return codec->kind == INT8 || codec->kind == UINT8 || codec->kind == VOID;
}

static inline size_t name_hash(const PyObject *name) {
    return (size_t)(((uint64_t)(uintptr_t)name * 0x9E3779B97F4A7C15u) >> 40);
}

static inline Field *codec_find_field(const Codec *codec, const PyObject *name) {
    for (size_t i = name_hash(name);; i++) {
        Field *field = codec->table[i & codec->mask];
        if (field == NULL || field->name == name) {
            return field;
        }
    }
}

/* view.c: what structs, pointers and arrays share. */

typedef struct {
    PyObject_HEAD
    Block *block;
    char *data;
    Codec *codec; /* Held here, so that assigning __class__ cannot change the layout. */
    PyObject *weak_references;
    Block *lent; /* Pinned until the view dies; see export.c. */
    bool owns;   /* Closing this view closes the block. */
} View;

/* Elements at a fixed stride. Indices count from `position`; `data` is element 0. */
typedef struct {
    View view;
    Codec *element; /* Borrowed from the codec. */
    Py_ssize_t stride;
    Py_ssize_t position;
    Py_ssize_t limit; /* With `capacity`, UNKNOWN for a pointer from C. */
    Py_ssize_t capacity;
    Py_ssize_t mark;
} Span;

/* The bytes that a view shows. */
typedef struct {
    char *start;
    Py_ssize_t size; /* Or UNKNOWN. */
} Extent;

extern PyTypeObject ViewType, StructType, SpanType, PointerType, IteratorType;
extern PyMethodDef view_functions[], struct_functions[], span_functions[], bulk_functions[];

View *view_new(PyTypeObject *type, Codec *codec, Block *block, char *data);
View *view_adopt(View *view, Block *block);
void view_close(View *view);
void view_replace_block(View *view, Block *block);
int view_extent(View *view, Extent *extent);
int view_known_extent(View *view, Extent *extent);
int view_set_other(PyObject *self, PyObject *name, PyObject *value);
int raise_closed(PyObject *label);
int raise_readonly(PyObject *label);

static inline bool is_view(PyObject *object) {
    /* No other type exports its buffer this way, and the test is cheaper than a subtype walk. */
    PyBufferProcs *procs = Py_TYPE(object)->tp_as_buffer;
    return (procs && procs->bf_getbuffer == ViewType.tp_as_buffer->bf_getbuffer) ||
           PyObject_TypeCheck(object, &ViewType);
}

static inline bool is_span(const View *view) {
    return view->codec->kind != STRUCT;
}

static inline int view_check_open(const View *view) {
    return view->block->closed ? raise_closed((PyObject *)view->codec) : 0;
}

/* struct.c */

PyObject *struct_construct(PyObject *type, PyObject *const *args, size_t nargsf, PyObject *names);
View *struct_allocate(PyTypeObject *type, Codec *codec, Py_ssize_t count);

/* span.c, pointer.c and iterator.c */

Span *span_new(PyTypeObject *type, Codec *codec, Block *block, char *data, Py_ssize_t count);
Span *span_from_values(PyTypeObject *type, Codec *codec, PyObject *values, Py_ssize_t alignment);
Span *span_allocate(PyTypeObject *type, Codec *codec, Py_ssize_t count, Py_ssize_t alignment);
Py_ssize_t span_length(Span *span);
int span_check_room(Span *span, Py_ssize_t count, PyObject *error);
int parse_address(PyObject *value, char **address);
PyObject *span_iterate(PyObject *span);
PyObject *pointer_into(Codec *codec, Block *block, char *address, Py_ssize_t bytes);
PyObject *pointer_from_c(Codec *codec, char *address);

static inline char *span_start(const Span *span) {
    return span->position ? span->view.data + span->position * span->stride : span->view.data;
}

/* ownership.c */

PyObject *pointer_close(Span *self, PyObject *ignored);
PyObject *pointer_set_null(Span *self, PyObject *ignored);
PyObject *pointer_detach(Span *self, PyObject *ignored);
PyObject *pointer_free(Span *self, PyObject *ignored);
PyObject *pointer_retain(Span *self, PyObject *ignored);
PyObject *pointer_release(Span *self, PyObject *ignored);
PyObject *pointer_reference_count(Span *self, void *closure);
PyObject *pointer_get_deallocator(Span *self, void *closure);
int pointer_set_deallocator(Span *self, PyObject *deallocator, void *closure);

/* mapped.c */

int check_mapped(const char *address, Codec *codec);

/* export.c */

extern PyTypeObject ExportType;
extern PyBufferProcs export_procs;
extern PyMethodDef export_functions[];

/* target.c: a Python value as an address, with what keeps that address valid. */

typedef struct {
    char *start;
    Py_ssize_t size;  /* Or UNKNOWN. */
    Block *block;     /* Pinned, or NULL. */
    PyObject *object; /* The string or function that the address is in; owned, or NULL. */
} Target;

int target_acquire(Codec *codec, PyObject *value, PyObject *label, Target *target);
int target_of_struct(Codec *codec, PyObject *value, PyObject *label, Target *target);

static inline void target_release(Target *target) {
    if (target->block) {
        block_unpin(target->block);
    }
    Py_XDECREF(target->object);
}

/* keeps.c: pointer fields keep their targets alive. */

typedef struct {
    PyObject_HEAD
    Target target; /* With neither block nor object: the block that holds the pointer itself. */
    char *strayed; /* Where the slot pointed when it was last found outside the target. */
} Keep;

extern PyTypeObject KeepType;
extern PyMethodDef keeps_functions[];
extern PyObject *foreign_keeps;

PyObject *keep_new(Target *target);
PyObject *keeps_of(Block *block, bool create);
int keeps_reclaim(Block *block, Py_ssize_t size);
int keeps_store(Block *block, char *slot, Target *target);
int keeps_load(Block *block, char *slot, Target *target);
int keeps_copy(Block *to, char *destination, Block *from, char *source, Py_ssize_t size);
int keeps_fill(Block *block, char *destination, int byte, Py_ssize_t size);

/* value.c: reading and writing any type. Load and store pin the block themselves. */

PyObject *value_load(Codec *codec, Block *block, char *data);
int value_store(Codec *codec, Block *block, char *data, PyObject *value, PyObject *label);
PyObject *value_of_target(Codec *codec, Target *target);
int value_initialise(Codec *codec, Block *block, char *data, Py_ssize_t count);
PyObject *decode_text(const char *data, Py_ssize_t limit);
PyObject *encode_text(PyObject *text, PyObject *label);
int raise_wrong_type(PyObject *label, const char *wanted, PyObject *value);

/* sequence.c */

Block *value_stage(Codec *element, PyObject *values, Py_ssize_t count, PyObject *label);
PyObject *value_snapshot(Codec *element, PyObject *values, Py_ssize_t most, PyObject *label);
Py_ssize_t snapshot_count(PyObject *snapshot);
int value_store_all(Codec *element, Block *block, PyObject *snapshot, PyObject *label);

/* function.c, call.c, callback.c and loader.c */

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    Codec *codec;
    void *address;
    PyObject *resolver; /* Gives the address on first use. */
    PyObject *callable; /* What a callback runs. */
    PyObject *owner;    /* What keeps the code at `address` valid. */
    PyObject *results;  /* Thread -> what a callback's last result points to. */
    PyObject *dict;
    PyObject *weak_references;
    int trampoline; /* Or -1. */
    bool release_gil;
    bool called; /* The first call finds the address, and then chooses `vectorcall`. */
} Function;

/* A C call that is running on this thread. */
typedef struct Call {
    PyObject *error; /* The first exception that one of its callbacks raised. */
    Function *failed;
    struct Call *outer;
} Call;

typedef struct {
    Call *call;
    int error_number;
    int *errno_place; /* &errno, which is a call to find. */
} Thread;

#if defined(__x86_64__) && defined(__linux__) && !defined(__ILP32__)
#define INTEGER_REGISTERS 6
#elif defined(__aarch64__) && defined(__linux__)
#define INTEGER_REGISTERS 8
#else
#define INTEGER_REGISTERS 0 /* No direct calls. */
#endif
#define FLOAT_REGISTERS 8
#define STACK_WORDS 16
#define REGISTER_BYTES (8 * (INTEGER_REGISTERS + FLOAT_REGISTERS))

extern PyTypeObject FunctionType;
extern PyMethodDef call_functions[], callback_functions[], loader_functions[];
extern _Thread_local Thread this_thread;

static inline Thread *current_thread(void) {
    Thread *thread = &this_thread;
    /* Hides where the address came from, or the compiler asks the loader for it at every use. */
    __asm__("" : "+r"(thread));
    if (thread->errno_place == NULL) {
        thread->errno_place = &errno;
    }
    return thread;
}

Function *function_new(PyTypeObject *type, Codec *codec, void *address);
int function_resolve(Function *function);
PyObject *function_call(PyObject *self, PyObject *const *args, size_t nargsf, PyObject *names);
int frame_put(Codec *codec, PyObject *value, PyObject *label, char *slot, Target *target);
PyObject *frame_take(Codec *codec, char *slot, Target *held, Py_ssize_t count);
bool trampoline_claim(Function *function);
void trampoline_retire(Function *function);
PyObject *keywords_as_dict(PyObject *const *values, PyObject *names);
PyObject *arguments_as_tuple(PyObject *const *args, Py_ssize_t count);

#endif
