/* Each function does almost nothing, so that what is timed is the way into it. */

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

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

struct Shelf {
    int number;
};

struct Store {
    int size;
    Shelf shelf;
};

const char *explain(int status) {
    return status == -2 ? "no such key" : "out of memory";
}

int divide(int dividend, int divisor, int *remainder) {
    *remainder = dividend % divisor;
    return dividend / divisor;
}

Store *store_new(int size) {
    Store *store = malloc(sizeof(Store));
    if (store) {
        *store = (Store){size, {1}};
    }
    return store;
}

int store_open(Store **out, int size) {
    *out = store_new(size);
    return *out ? 0 : -1;
}

void store_free(Store *store) {
    free(store);
}

int store_size(Store *store) {
    return store->size;
}

int store_find(Store *store, int key, double *value) {
    *value = key / 2.0;
    return key < store->size ? 0 : -2;
}

int store_centre(Store *store, Point *centre) {
    *centre = (Point){store->size, 1};
    return 0;
}

int store_read(Store *store, char *data, int capacity) {
    int count = store->size < capacity ? store->size : capacity;
    memset(data, 'x', (size_t)count);
    return count;
}

int store_name(Store *store, char *name, size_t capacity) {
    (void)store;
    if (capacity < sizeof("a store")) {
        return -1;
    }
    strcpy(name, "a store");
    return 0;
}

/* With no `keys`, it only says how many there are. */
int store_keys(Store *store, uint32_t *count, int *keys) {
    if (keys == NULL || *count > (uint32_t)store->size) {
        *count = (uint32_t)store->size;
    }
    for (uint32_t i = 0; keys && i < *count; i++) {
        keys[i] = (int)i;
    }
    return 0;
}

Shelf *store_shelf(Store *store) {
    return &store->shelf;
}

int store_each(Store *store, int (*visit)(int, void *), void *user) {
    int sum = 0;
    for (int key = 0; key < store->size; key++) {
        sum += visit(key, user);
    }
    return sum;
}
