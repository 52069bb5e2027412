/* Lengths that are stated by a count, and the lists and text that are copied for a pointer. */
#ifndef STRUCTBIND_VIEWS_COUNTED_H
#define STRUCTBIND_VIEWS_COUNTED_H

#include "codec/formula.h"
#include "views/views.h"

/* The bytes that C may use from a hold's address on, or UNKNOWN. */
static inline Py_ssize_t room_of(const Hold *hold) {
    return hold->size == UNKNOWN && hold->block ? block_rest(hold->block, hold->start) : hold->size;
}

/* The type of what a view shows: a struct's own, or that of a span's elements. */
static inline Codec *element_of(const View *view) {
    return is_span(view) ? ((Span *)view)->element : view->codec;
}

/* count_checks.c */

/* Whether C may be given a hold for a pointer or a string of this type, together with this count.
 * `written` says that C will write there, so that it is no text to read up to a NUL. */
bool hold_has_count(const Hold *hold, const Codec *pointer, Count count, bool written);
/* Raises ValueError for a field whose target, of `room` elements, does not have its count. */
int raise_false_count(Field *field, const Captured *captured, Py_ssize_t room);
/* Raises ValueError if a struct in the hold, or in the memory that it keeps, has a count that is
 * more than its target holds. The hold has elements of the type `element`, of which `most` are
 * looked at, or all if that is UNKNOWN. */
int check_counts_in(const Hold *hold, Codec *element, Py_ssize_t most, bool is_output);

/* counted.c. `owner` is an open struct, and `field` is one of its fields that has a `length`. */

/* What the constructor's keywords say of the count of a field that is being written. */
typedef enum {
    COUNT_FOLLOWS,      /* Nothing, so it follows the field unless the program chose it earlier. */
    COUNT_WAS_GIVEN,    /* It has been written, and stands unless it is zero. */
    COUNT_WILL_BE_GIVEN /* It is about to be written. */
} CountChoice;

PyObject *counted_read(View *owner, Field *field);
int counted_write(View *owner, Field *field, PyObject *value, CountChoice choice);
/* Raises ValueError unless two fields that share a count, and were given together, agree. */
int counted_check_agreement(View *owner, Field *first, Field *second, bool count_is_given);

/* list_copies.c */

/* Whether the value is a list or a tuple, and the pointer has elements to make of its items. */
bool is_list_for(const Codec *pointer, PyObject *value);
/* A new pointer that owns a copy of the items. */
Span *copy_of_list(Codec *pointer, PyObject *values, PyObject *label);
/* Whether a value stands for text: a str, or an os.PathLike. */
bool is_str_or_path(PyObject *value);

/* string_copies.c. `string` is the codec of a CString or a WString. */

/* A new pointer that owns a copy of the text, NULs included, and one more NUL at its end. The
 * text is a str, or bytes for a CString. */
Span *copy_of_text(Codec *string, PyObject *text);
/* What hold_address does for a WString. */
int hold_wide_string(Codec *string, PyObject *value, PyObject *label, Hold *hold);

#endif
