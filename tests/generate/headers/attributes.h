/* Layouts that depend on what libclang does not show: pragma values and attribute arguments. */
#include <stdint.h>

#define WORD sizeof(long)

typedef uint64_t __attribute__((aligned(8))) Aligned64;
typedef uint32_t __attribute__((aligned(16))) Spaced32;
typedef uint32_t __attribute__((aligned(1))) Loose32;
typedef float __attribute__((vector_size(32), aligned(16))) Wide;
typedef int __attribute__((mode(HI))) Half;

typedef struct { uint32_t tag; Aligned64 stamp; } KeepsAlignmentOn32Bits;
typedef struct { uint8_t tag; Spaced32 spaced; Loose32 loose[2]; } TypedefAlignments;
typedef struct __attribute__((packed)) { uint8_t tag; Spaced32 spaced; } PackedIgnoresTypedef;
typedef struct { uint8_t tag; Wide wide; Half half; } Vectors;
typedef struct { uint8_t tag; uint32_t value __attribute__((packed)); uint16_t last; } PackedMember;
typedef struct { char a; char b __attribute__((aligned(2 * 4))); _Alignas(int32_t) char c; } Arguments;
typedef struct { char a; char b __attribute__((aligned(WORD))); } WordAligned;
typedef struct { char a; } __attribute__((aligned)) LargestAlignment;
typedef struct __attribute__((aligned(2))) { char a; double b; } WeakerThanNatural;
typedef struct { char a[32]; } AlignedTypedefName __attribute__((aligned(32)));

#pragma pack(push, 1)
typedef struct { uint8_t tag; uint32_t value; } PackOne;
typedef struct __attribute__((aligned(8))) { uint8_t tag; uint32_t value; } PackOneAlignedEight;
#pragma pack(4)
typedef struct { uint8_t tag; double value; struct { uint8_t a; uint64_t b; } inner; } PackFour;
typedef struct { uint32_t low : 30; uint32_t crossing : 4; } PackedBitsCross;
#pragma pack(pop)

typedef struct { uint8_t tag; uint32_t value; } AfterPop;
typedef struct { uint32_t count; uint64_t none[0]; char text[0]; } ZeroLength;
typedef struct { uint16_t used; char text[]; } FlexibleText;
typedef struct { char names[3][8]; int (*rows)[4]; _Atomic int shared; } Arrays;
typedef struct { enum { INNER_A, INNER_B } kind; struct Nested { int n; } nested; } Outer;
typedef struct { int hidden; } *PointerToUnnamed;
