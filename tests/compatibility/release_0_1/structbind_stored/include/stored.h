/* Declares a few functions of the C library, and one of each kind of type. */
#define STORED_LIMIT 16
#define STORED_TITLE "stored"

typedef enum { STORED_RED = 1, STORED_GREEN = 2 } stored_color;
typedef struct stored_device stored_device;
typedef struct { int quot, rem; } stored_ratio;
typedef int (*stored_compare)(const void *, const void *);

struct stored_leaf;
typedef struct stored_node {
    struct stored_node *next;
    struct stored_leaf *leaf;
    stored_device *device;
    stored_compare compare;
    const char *label;
    char name[STORED_LIMIT];
    stored_color color;
    unsigned mode : 3;
    union { float real; int whole; };
} stored_node;
struct stored_leaf { stored_node *parent; short grid[2][3]; };

stored_ratio div(int numerator, int denominator);
int atoi(const char *text);
void qsort(void *base, __SIZE_TYPE__ count, __SIZE_TYPE__ size, stored_compare compare);
