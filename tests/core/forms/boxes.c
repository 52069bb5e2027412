/* One function for each shape that a form can have. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

typedef struct {
    int number;
} Lid;
typedef struct {
    int size;
    Lid lid;
} Box;
typedef struct {
    int x, y, untouched;
} Point;
typedef struct {
    char *text;
} Note;
typedef struct {
    int code;
    char text[16];
} Problem;

static int live, runs;
int alive(void) {
    return live;
}
int runs_since(void) {
    int count = runs;
    runs = 0;
    return count;
}
static void *make(size_t size) {
    live++;
    return calloc(1, size);
}
void release(void *memory) {
    live--;
    free(memory);
}
static char *copy(const char *text) {
    return strcpy(make(strlen(text) + 1), text);
}
const char *explain(int status) {
    return status == -22 ? "negative size" : NULL;
}

Box *box_new(int size) {
    Box *box = size < 0 ? NULL : make(sizeof(Box));
    if (box) {
        *box = (Box){size, {size + 100}};
    }
    return box;
}
void box_free(Box *box) {
    release(box);
}
/* As sqlite3_open does, it may hand over a box although it fails. */
int box_open(Box **out, int size) {
    *out = box_new(size == -1 ? 0 : size);
    return size < 0 ? -22 : 0;
}
int box_pair(Box **first, Box **second, int size) {
    *first = box_new(1);
    *second = box_new(size);
    return size < 0 ? -22 : 0;
}
int box_many(int count, Box **boxes, int fails) {
    for (int i = 0; i < count; i++) {
        boxes[i] = box_new(i);
    }
    return fails ? -22 : 0;
}
int box_size(Box *box) {
    runs++;
    return box ? box->size : -1;
}
int box_sum(int extra, Box *box, Box *other) {
    return extra + 10 * box->size + 100 * other->size;
}
Lid *box_lid(Box *box, int really) {
    return really ? &box->lid : NULL;
}
int lid_number(Lid *lid) {
    return lid->number;
}
Box *box_twin(Box *box) {
    return box_new(box->size);
}
int box_drop(Box *box) {
    int size = box->size;
    release(box);
    return size;
}
char *box_describe(Box *box) {
    char text[32];
    sprintf(text, "box %d", box->size);
    return copy(text);
}

int divide(int dividend, int divisor, int *remainder) {
    *remainder = dividend % divisor;
    return dividend / divisor;
}
int halve(double value, double *half) {
    *half = value / 2;
    return value < 0 ? -22 : value > 100;
}
void extremes(int64_t *least, uint64_t *most, float *ratio) {
    *least = INT64_MIN;
    *most = UINT64_MAX;
    *ratio = 0.25f;
}
void untouched(int *number) {
    (void)number;
}
int *identity(int *out, int value) {
    *out = value;
    return out;
}
void point_at(int x, Point *point) {
    point->x = x;
    point->y = -x;
}
void points(int count, Point *out) {
    for (int i = 0; i < count; i++) {
        point_at(i, &out[i]);
    }
}
int note_write(Note *note, int fails) {
    if (!fails) {
        note->text = copy("a note");
    }
    return fails ? -22 : 0;
}
void note_clear(Note *note) {
    release(note->text);
    note->text = NULL;
}
void split(const char *text, const char **rest) {
    *rest = strchr(text, ' ');
}
void words(int count, char **out) {
    for (int i = 0; i < count; i++) {
        out[i] = copy(i ? "two" : "one");
    }
}
int *squares(int count, int *length) {
    int *all = count ? make(sizeof(int) * (size_t)abs(count)) : NULL;
    for (int i = 0; i < count; i++) {
        all[i] = i * i;
    }
    *length = count;
    return all;
}
void wide(wchar_t *out, size_t room) {
    wcsncpy(out, L"w\u00efde", room);
}

size_t count_of(const void *data, size_t count) {
    (void)data;
    runs++;
    return count;
}
int narrow_count(const void *data, unsigned char count) {
    (void)data;
    runs++;
    return count;
}
int count_behind(const void *data, signed char *count) {
    (void)data;
    runs++;
    return *count;
}
double dot(const double *a, const double *b, int n) {
    double sum = 0;
    while (n--) {
        sum += a[n] * (b ? b[n] : 1);
    }
    return sum;
}
void negate(const int *in, int *out, int n) {
    while (n--) {
        out[n] = -in[n];
    }
}

/* It fills what it can of `claim` bytes, and says that it filled them all. */
int64_t fill(char *out, size_t room, int64_t claim) {
    runs++;
    for (size_t i = 0; i < room && (int64_t)i < claim; i++) {
        out[i] = "ab\0c"[i % 4];
    }
    return claim;
}
void fill_ints(int *out, unsigned *count, unsigned claim) {
    for (unsigned i = 0; i < *count && i < claim; i++) {
        out[i] = (int)i;
    }
    *count = claim;
}
/* It says that there are `first` when it is asked, and then that there are `second`. */
int enumerate(unsigned *count, int *out, int first, int second) {
    runs++;
    for (unsigned i = 0; out && i < *count; i++) {
        out[i] = (int)i;
    }
    *count = (unsigned)(out ? second : first);
    return *count == 13 ? -22 : 0;
}
int enumerate_boxes(unsigned *count, Box **out) {
    *count = 3;
    return out ? box_many(3, out, 0) : 0;
}
int print_number(char *out, size_t room, int number) {
    char text[16];
    int length = sprintf(text, "%d", number);
    if (room > 0) {
        strncpy(out, text, room);
        out[room - 1] = 0;
    }
    return length;
}
int name_of(size_t room, char *out, size_t *needed) {
    *needed = 6;
    if (out) {
        memcpy(out, "a box", room < 6 ? room : 6);
    }
    return 0;
}
void two_lists(int *a, int *b, size_t room, size_t *in_a, size_t *in_b) {
    *in_a = 1;
    *in_b = 3;
    if (room >= 3) {
        a[0] = 7;
        b[0] = b[1] = b[2] = 8;
    }
}

int box_each(Box *box, int (*visit)(const char *, size_t, void *), void *user) {
    int sum = 0;
    for (int i = 0; i < box->size; i++) {
        sum += visit("a\0bc", (size_t)i + 1, user);
    }
    return sum;
}
int user_first(void *user, int (*visit)(void *, const void *, Box *, const char *), Box *box) {
    return visit ? visit(user, &live, box, box ? "name" : NULL) : -(user == NULL);
}
int box_made_by(Box **out, int (*size)(void)) {
    *out = box_new(size());
    return 0;
}

void problem_free(Problem *problem) {
    release(problem);
}
const char *problem_text(Problem *problem) {
    return problem->text;
}
int exact_half(int number, Problem **error) {
    if (number % 2) {
        strcpy((*error = make(sizeof(Problem)))->text, "it is odd");
    }
    return number / 2;
}
int64_t echo(int64_t status) {
    return status;
}
int with_code(int code, int *status) {
    *status = code;
    return 5;
}
int many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int l,
         const char *text, int count, int *out, Box **box) {
    *out = a + b + c + d + e + f + g + h + i + j + k + l;
    *box = box_new(text[count - 1]);
    return 0;
}
double first_of(double first, ...) {
    return first;
}
