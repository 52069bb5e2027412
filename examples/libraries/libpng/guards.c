/* libpng reports an error with longjmp, which must never cross Python's frames. Each guard calls
 * setjmp and then libpng. It returns NULL, or else the error's message. */

#include <png.h>
#include <stdio.h>

static _Thread_local char message[200];

static void keep_message_and_jump(png_structp png, png_const_charp text) {
    snprintf(message, sizeof message, "%s", text);
    png_longjmp(png, 1);
}

#define GUARDED(call)                                                                              \
    png_set_error_fn(png, NULL, keep_message_and_jump, NULL);                                      \
    if (setjmp(png_jmpbuf(png))) {                                                                 \
        return message;                                                                            \
    }                                                                                              \
    call;                                                                                          \
    return NULL

const char *guarded_read_info(png_structp png, png_infop info) {
    GUARDED(png_read_info(png, info));
}

const char *guarded_read_row(png_structp png, png_bytep row) {
    GUARDED(png_read_row(png, row, NULL));
}
