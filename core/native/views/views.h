/* Typed views of memory: structs, pointers, arrays, iterators and exports. */
#ifndef STRUCTBIND_VIEWS_VIEWS_H
#define STRUCTBIND_VIEWS_VIEWS_H

#include "codec/codec.h"
#include "memory/lifetimes.h"

int views_setup(PyObject *module);

/* view.c: what structs, pointers and arrays share. */

typedef struct {
    PyObject_HEAD
    Block *block;
    char *data;
    Codec *codec; /* Held here, so that assigning __class__ cannot change the layout. */
#if WITHOUT_GIL
    PyObject *holder; /* The reference to `codec`; see codec_holder. */
#endif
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
    Py_hash_t hash; /* A pointer's, or -1 until it is first asked for. */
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
bool view_is_closed(View *view);
void view_replace_block(View *view, Block *block);
int view_extent(View *view, Extent *extent);
int view_known_extent(View *view, Extent *extent);
/* Pins the bytes of an open view, whose length must be known if `needs_length` is. */
int view_hold(View *view, bool needs_length, Hold *hold);
int view_set_other(PyObject *self, PyObject *name, PyObject *value);

/* HOLD_VIEW starts every use of a view that other threads may have. Until the closing brace it has
 * the view's lock, and pins the block that the view has now. */
#if WITHOUT_GIL
static inline void view_leave(Block **block) {
    block_unpin(*block);
}
#define HOLD_VIEW(view)                                                                            \
    LOCK_OBJECT(view);                                                                             \
    SCOPED(Block *, view_leave) = block_enter(((View *)(view))->block)
#define CODEC_REFERENCE(view) (view)->holder
#define NEW_CODEC_REFERENCE(codec) codec_holder(codec)
#else
#define HOLD_VIEW(view) (void)0
#define CODEC_REFERENCE(view) (view)->codec
#define NEW_CODEC_REFERENCE(codec) ((Codec *)Py_NewRef(codec))
#endif

static inline bool is_view(PyObject *object) {
    /* No other type exports its buffer this way, and the test is cheaper than a subtype walk. */
    PyBufferProcs *procs = Py_TYPE(object)->tp_as_buffer;
    return (procs && procs->bf_getbuffer == ViewType.tp_as_buffer->bf_getbuffer) ||
           PyObject_TypeCheck(object, &ViewType);
}

static inline bool is_span(const View *view) {
    return view->codec->kind != KIND_STRUCT && view->codec->kind != KIND_OPAQUE;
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
void pointer_note_length(Span *self, Block *block);
PyObject *pointer_owned_from_c(Codec *codec, char *address, Py_ssize_t count,
                               PyObject *deallocator);
PyObject *pointer_as_const(PyObject *value);

/* export.c */

extern PyTypeObject ExportType;
extern PyBufferProcs export_procs HIDDEN;

Block *exported_block(PyObject *exporter);

/* objects.c */

/* The digits of an integer of 64 bits come first. */
typedef struct {
    PyLongObject number;
    digit more[4];
    Block *block;
} Id;

extern PyTypeObject OpaqueType, IdType;

PyObject *object_of_pointer(Codec *codec, View *pointer);
PyObject *id_new(PyObject *number, Block *block);
PyObject *id_key(const char *slot);
PyObject *id_in_slot(Block *block, const char *slot, PyObject *number);

static inline Block *block_of_id(PyObject *value) {
    return value && Py_IS_TYPE(value, &IdType) ? ((Id *)value)->block : NULL;
}

/* lent.c */

/* `all` is the list of what one run of a callback is lent. */
int lent_begin(Span *pointer, struct Lent **all);
View *lent_add_view(View *view);
char *lent_export(Block *block, char *start);
void lent_end_export(Block *block);
void lent_end(struct Lent *all);

/* Every new view of an existing block goes through here. It may be NULL. */
static inline View *lent_note(View *view) {
    return view && block_is_lent(view->block) ? lent_add_view(view) : view;
}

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

#include "views/function_pointer.h"

#endif
