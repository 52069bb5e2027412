/* Each function does almost nothing, so that what is timed is the way into it. */

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "library.h"

int add(int a, int b) {
    return a + b;
}

double mix(double from, double to, double share) {
    return from + (to - from) * share;
}

double ten(int a, int b, int c, int d, int e, int f, int g, int h, double x, double y) {
    return a + b + c + d + e + f + g + h + x + y;
}

int clamp(int value, int low, int high) {
    return value < low ? low : value > high ? high : value;
}

uint32_t engine_clock(Clock *clock) {
    return clock->engineClockFrequency;
}

Clock *current_clock(void) {
    static Clock clock = {.engineClockFrequency = 1500};
    return &clock;
}

int last_byte(const char *data, size_t size) {
    return data[size - 1];
}

double last_value(const double *values, size_t count) {
    return values[count - 1];
}

int first_letter(const char *text) {
    return text[0];
}

const char *version(void) {
    return "library 1.2.3";
}

Point add_points(Point a, Point b) {
    return (Point){a.x + b.x, a.y + b.y};
}

int brightness(Colour colour) {
    return colour.r + colour.g + colour.b;
}

Matrix transpose(Matrix matrix) {
    Matrix result;
    for (int i = 0; i < 16; i++) {
        result.cells[i] = matrix.cells[i % 4 * 4 + i / 4];
    }
    return result;
}

/* Takes one more int and then a double. */
double add_rest(int first, ...) {
    va_list rest;
    va_start(rest, first);
    double sum = first + va_arg(rest, int);
    sum += va_arg(rest, double);
    va_end(rest);
    return sum;
}

int repeat(int (*step)(int, int), int count) {
    int last = 0;
    for (int i = 0; i < count; i++) {
        last = step(i, 1);
    }
    return last;
}

double visit(double (*visitor)(Point), int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += visitor((Point){i, 1});
    }
    return sum;
}

/* A deallocator that takes no time of its own. */
void release(void *memory) {
    (void)memory;
}
