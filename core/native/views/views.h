/* Typed views of memory: structs, pointers, arrays, iterators and exports. */
#ifndef STRUCTBIND_VIEWS_VIEWS_H
#define STRUCTBIND_VIEWS_VIEWS_H

#include "codec/codec.h"

int views_setup(PyObject *module);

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

extern PyTypeObject FieldType, ViewType, StructType, SpanType, PointerType, IteratorType;
extern PyMethodDef view_functions[], struct_functions[], span_functions[], bulk_functions[];

View *view_new(PyTypeObject *type, Codec *codec, Block *block, char *data);
void view_close(View *view);
void view_replace_block(View *view, Block *block);
int view_extent(View *view, Extent *extent);
int view_known_extent(View *view, Extent *extent);
int view_set_other(PyObject *self, PyObject *name, PyObject *value);

static inline bool is_view(PyObject *object) {
    /* No other type exports its buffer this way, and the test is cheaper than a subtype walk. */
    PyBufferProcs *procs = Py_TYPE(object)->tp_as_buffer;
    return (procs && procs->bf_getbuffer == ViewType.tp_as_buffer->bf_getbuffer) ||
           PyObject_TypeCheck(object, &ViewType);
}

static inline bool is_span(const View *view) {
    return view->codec->kind != KIND_STRUCT;
}

static inline int view_check_open(const View *view) {
    return view->block->closed ? raise_closed((PyObject *)view->codec) : 0;
}

/* struct.c */

PyObject *struct_construct(PyObject *type, PyObject *const *args, size_t nargsf, PyObject *names);
PyObject *construct_as_python_does(PyObject *type, PyObject *const *args, Py_ssize_t count,
                                   PyObject *names);
View *struct_allocate(PyTypeObject *type, Codec *codec, Py_ssize_t count);

/* span.c, pointer.c and iterator.c */

Span *span_new(PyTypeObject *type, Codec *codec, Block *block, char *data, Py_ssize_t count);
Span *span_from_values(PyTypeObject *type, Codec *codec, PyObject *values, Py_ssize_t alignment);
Span *span_allocate(PyTypeObject *type, Codec *codec, Py_ssize_t count, Py_ssize_t alignment);
Py_ssize_t span_length(Span *span);
int span_check_room(Span *span, Py_ssize_t count, PyObject *error);
PyObject *span_iterate(PyObject *span);
PyObject *pointer_into(Codec *codec, Block *block, char *address, Py_ssize_t bytes);
PyObject *pointer_from_c(Codec *codec, char *address);
PyObject *pointer_construct(PyObject *type, PyObject *const *args, size_t nargsf, PyObject *names);

static inline char *span_start(const Span *span) {
    return span->position ? span->view.data + span->position * span->stride : span->view.data;
}

/* Whether memory of these may go on past one of them, as text and numbers do. A handle or a struct
 * from C is usually alone. */
static inline bool is_plain_data(const Codec *element) {
    return element->kind != KIND_OPAQUE && element->kind != KIND_STRUCT;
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
void pointer_note_length(Span *self);
int pointer_own(Span *self, PyObject *deallocator);
PyObject *pointer_owned_from_c(Codec *codec, char *address, Py_ssize_t count,
                               PyObject *deallocator);

/* export.c */

extern PyTypeObject ExportType;
extern PyBufferProcs export_procs HIDDEN;
extern PyMethodDef export_functions[];

/* address.c: a Python value as an address. On success the caller releases the hold. */

int hold_address(Codec *codec, PyObject *value, PyObject *label, Hold *target);
int hold_struct(Codec *codec, PyObject *value, PyObject *label, Hold *target);

/* value.c: reading and writing any type. Load and store pin the block themselves. */

PyObject *value_load(Codec *codec, Block *block, char *data);
int value_store(Codec *codec, Block *block, char *data, PyObject *value, PyObject *label);
PyObject *value_of_hold(Codec *codec, Hold *target);
int value_initialise(Codec *codec, Block *block, char *data, Py_ssize_t count);

/* staging.c */

Block *value_stage(Codec *element, PyObject *values, Py_ssize_t count, PyObject *label);
PyObject *value_snapshot(Codec *element, PyObject *values, Py_ssize_t most, PyObject *label);
Py_ssize_t snapshot_count(PyObject *snapshot);
int value_store_all(Codec *element, Block *block, PyObject *snapshot, PyObject *label);

/* function_pointer.c: the address of code, as a value. The calls room's subtype can call it. */

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    Codec *codec;
    void *address;
    PyObject *resolver; /* Gives the address on first use. */
    PyObject *owner;    /* What keeps the code at `address` valid. */
    bool release_gil;
} FunctionPointer;

extern PyTypeObject FunctionPointerType;
/* How every function pointer is called. The calls room sets it. */
extern vectorcallfunc call_function_pointer;

FunctionPointer *function_new(PyTypeObject *type, Codec *codec, void *address);
int function_resolve(FunctionPointer *function);

/* Marks, by a hash of its address, each C function that has been somebody's deallocator. Nearly
 * every call can so skip asking whether it frees an owner's memory. */
extern bool deallocator_marks[1024];

static inline bool *deallocator_mark(const void *address) {
    return &deallocator_marks[(uintptr_t)address / 16 % Py_ARRAY_LENGTH(deallocator_marks)];
}

static inline bool is_function(PyObject *object) {
    /* No other type has this test of truth, and asking for it is cheaper than a subtype walk. */
    PyNumberMethods *methods = Py_TYPE(object)->tp_as_number;
    return (methods && methods->nb_bool == FunctionPointerType.tp_as_number->nb_bool) ||
           PyObject_TypeCheck(object, &FunctionPointerType);
}

#endif
