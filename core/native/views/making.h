/* Making a view, inline, since that is much of the time of an index, a result or a new struct. */
#ifndef STRUCTBIND_VIEWS_MAKING_H
#define STRUCTBIND_VIEWS_MAKING_H

#include "base/spares.h"
#include "views/views.h"

/* view.c */

extern Spares spare_structs, spare_spans;

void plain_view_dealloc(View *self);

/* Takes over a reference to the block, also when it fails. For a span, the caller fills in the
 * rest. */
static ALWAYS_INLINE View *view_make(PyTypeObject *type, Codec *codec, Block *block, char *data,
                                     bool owns) {
    void *reference = NEW_CODEC_REFERENCE(codec);
    bool plain = type->tp_dealloc == (destructor)plain_view_dealloc;
    View *view = plain ? spares_take(codec->kind == KIND_STRUCT || codec->kind == KIND_OPAQUE
                                         ? &spare_structs
                                         : &spare_spans,
                                     type)
                       : (void *)PyType_GenericAlloc(type, 0);
    if (view == NULL) {
        Py_DECREF(block);
        Py_DECREF(reference);
        return NULL;
    }
    view->block = block;
    view->data = data;
    view->codec = codec;
    CODEC_REFERENCE(view) = reference;
    view->weak_references = NULL;
    view->lent = NULL;
    view->owns = owns;
    if (plain) {
        PyObject_GC_Track(view);
    }
    return view;
}

/* The same for a span of the codec's elements, which the caller has resolved. `count` may be
 * UNKNOWN. */
static ALWAYS_INLINE Span *span_make(PyTypeObject *type, Codec *codec, Block *block, char *data,
                                     Py_ssize_t count, bool owns) {
    Span *span = (Span *)view_make(type, codec, block, data, owns);
    if (span) {
        span->element = codec->element;
        span->stride = codec->element->size;
        span->position = 0;
        span->limit = span->capacity = count;
        span->mark = span->hash = -1;
    }
    return span;
}

#endif
