/* libpng reports an error with longjmp, which must never cross Python's frames. Each guard calls
 * setjmp and then libpng. It returns 0, or else -1 and leaves the text for png_guard_message. */

#include <png.h>
#include <stdio.h>

static _Thread_local char message[200];

const char *png_guard_message(void) {
    return message;
}

static void keep_message_and_jump(png_structp png, png_const_charp text) {
    snprintf(message, sizeof message, "%s", text);
    png_longjmp(png, 1);
}

#define GUARD(png)                                                                                 \
    png_set_error_fn(png, NULL, keep_message_and_jump, NULL);                                      \
    if (setjmp(png_jmpbuf(png))) {                                                                 \
        return -1;                                                                                 \
    }

int png_guarded_read_info(png_structp png, png_infop info) {
    GUARD(png);
    png_read_info(png, info);
    return 0;
}

/* With no row, it only says how long one is. */
int png_guarded_read_row(png_structp png, png_infop info, png_bytep row, size_t *size) {
    GUARD(png);
    size_t room = *size;
    *size = png_get_rowbytes(png, info);
    if (row == NULL) {
        return 0;
    }
    if (room < *size) {
        png_error(png, "the row does not fit");
    }
    png_read_row(png, row, NULL);
    return 0;
}

/* libpng frees through the address of a pointer. A deallocator takes the pointer itself. */
void png_free_reader(png_structp png) {
    png_destroy_read_struct(&png, NULL, NULL);
}

void png_free_info(png_structp png, png_infop info) {
    png_destroy_info_struct(png, &info);
}
