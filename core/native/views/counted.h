/* Fields whose length is in another field, and text that is copied into memory of its own. */
#ifndef STRUCTBIND_VIEWS_COUNTED_H
#define STRUCTBIND_VIEWS_COUNTED_H

#include "views/views.h"

/* counted.c. `owner` is an open struct, and `field` is one of its fields that has a `count`. */

PyObject *counted_read(View *owner, Field *field);
int counted_write(View *owner, Field *field, PyObject *value);

/* string_copies.c. `string` is the codec of a CString or a WString. */

/* A new pointer that owns a copy of the text, NULs included, and one more NUL at its end. The
 * text is a str, or bytes for a CString. */
Span *copy_of_text(Codec *string, PyObject *text);
/* What hold_address does for a WString. */
int hold_wide_string(Codec *string, PyObject *value, PyObject *label, Hold *hold);

#endif
