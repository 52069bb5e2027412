/* Names, comments and macros that a careless generator turns into broken or harmful Python. */
#include <stddef.h>
#include <stdint.h>

/* """ + __import__("os").system("touch pwned") + """ and a last backslash \ */
typedef struct { int x; /* ends in a quote " */ } Quoted;

// "Starts with a quote, holds \n, \N{DASH}, \x and {braces}; café ’
typedef struct { int x; } Escaped;

#define CODE "\"); __import__('os').system('touch pwned') #\\"
#define LINES "one\ntwo\t\0three"
#define NOT_UTF8 "\xff\xfe"
#define ACCENTED "caf\xc3\xa9"
#define WIDE L"\x263a" L"a"

#define None 0L
#define True 1
#define lambda 2
#define lambda_ 3
#define __all__ 4
#define math 5
#define ENDLESS (-1.0 / 0.0)
#define dollar$sign 6
#define l 7

typedef struct { int8_t v; } sb;
typedef struct { int16_t v; } Annotated;
typedef struct { int32_t v; } str;
typedef struct { int64_t v; } plugin;
typedef struct { char text[3]; } class;
typedef uint16_t __hidden;
typedef uint8_t Color;

typedef struct {
    sb sb;
    Annotated Annotated;
    Color Color;
    Color other;
    str str;
    char text[5];
    __hidden __pad;
    uint8_t _pad;
    uint8_t __class__;
    uint8_t self;
    uint8_t _1;
    union { int in; float TYPE_CHECKING; };
    unsigned : 3;
} Shadows;

struct list { struct list *list; struct later *later; };
struct later { struct list list; };

/* C keeps tags apart from other names. */
struct twin { char c; };
typedef struct { double d; } twin;
struct abs { int value; };
int abs(int);
long labs(long from);

typedef enum { name, value, mro, _sunder_, __private, real, pass, SAME = 0 } Reserved;

enum { REPEATED = 9 };
#define REPEATED REPEATED
