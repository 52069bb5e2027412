/* What the benchmarks call. cffi reads this file too, so it has no preprocessor lines. */

typedef struct {
    int32_t sType;
    void *pNext;
    float memoryClockRatioToPeak, engineClockRatioToPeak;
    uint32_t memoryClockFrequency, engineClockFrequency;
} Clock;

typedef struct {
    double x, y;
} Point;

typedef struct {
    uint8_t r, g, b, a;
} Colour;

typedef struct {
    float cells[16];
} Matrix;

typedef struct {
    Point low, high;
} Box;

typedef struct Node {
    struct Node *next;
    const char *name;
    char label[32];
    int32_t counts[8];
} Node;

int add(int a, int b);
double mix(double from, double to, double share);
double ten(int a, int b, int c, int d, int e, int f, int g, int h, double x, double y);
int clamp(int value, int low, int high);
uint32_t engine_clock(Clock *clock);
Clock *current_clock(void);
int last_byte(const char *data, size_t size);
double last_value(const double *values, size_t count);
int first_letter(const char *text);
const char *version(void);
Point add_points(Point a, Point b);
int brightness(Colour colour);
Matrix transpose(Matrix matrix);
double add_rest(int first, ...);
int repeat(int (*step)(int, int), int count);
double visit(double (*visitor)(Point), int count);
void release(void *memory);

/* For the forms: an object, in the shapes that libraries use. A negative status is a failure. */

typedef struct Store Store;
typedef struct Shelf Shelf;

const char *explain(int status);
int divide(int dividend, int divisor, int *remainder);
Store *store_new(int size);
int store_open(Store **out, int size);
void store_free(Store *store);
int store_size(Store *store);
int store_find(Store *store, int key, double *value);
int store_centre(Store *store, Point *centre);
int store_read(Store *store, char *data, int capacity);
int store_name(Store *store, char *name, size_t capacity);
int store_keys(Store *store, uint32_t *count, int *keys);
Shelf *store_shelf(Store *store);
int store_each(Store *store, int (*visit)(int, void *), void *user);
