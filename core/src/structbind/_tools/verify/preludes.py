"""The C and C++ text that probes are written in.

Both define the same macros. STRUCTBIND_TYPE(N, T) and STRUCTBIND_MEMBER(N, T, m) declare N as a
name for a type; STRUCTBIND_BITFIELD does so for a member that may be a bitfield. After one of
them, STRUCTBIND_SIZE(N) is its size and STRUCTBIND_TRAITS(N) its `Kind` and whether it is signed.
"""

from enum import IntEnum


class Kind(IntEnum):
    """What sort of type the compiler sees. The preludes below use these numbers."""

    OTHER = 0
    INTEGER = 1
    ENUM = 2
    FLOAT = 3
    POINTER = 4
    ARRAY = 5
    RECORD = 6
    FUNCTION = 7
    COMPLEX = 8


# Neither alignment operator is always right. For a 64-byte vector, gcc's _Alignof gives only what
# the chosen processor supports, although a struct places the vector by __alignof__. For a double
# on i686, __alignof__ gives 8, although a struct places it at 4.
_SHARED = r"""
#pragma pack()
#define STRUCTBIND_ALIGNMENT(T) \
    (STRUCTBIND_ALIGNOF(T) < 16 ? STRUCTBIND_ALIGNOF(T) : __alignof__(T))
"""

# N is a variable and no typedef: gcc lists every typedef of a type and searches that list often, so
# its time would grow with the square of the number of `int` members.
# Beside N, Nv has the type of its value once arrays have decayed, and Nc is that value's class.
# __builtin_classify_type gives 1 to 4 for integers, 5 for pointers and whatever decays to one,
# 8 for floats, 9 for complex numbers, and 12 and 13 for records. An enum is compatible with its
# integer type but with no other enum, which is the only way to tell it from that type.
C = (
    _SHARED
    + r"""
#pragma scalar_storage_order little-endian
enum structbind_unsigned { structbind_zero };
enum structbind_signed { structbind_negative = -1 };
#define STRUCTBIND_ALIGNOF _Alignof
#define STRUCTBIND_CONSTANT const
#define STRUCTBIND_AS(T, m, value) value
#define STRUCTBIND_TYPE(N, T) STRUCTBIND_BOTH(N, *(T *)0)
#define STRUCTBIND_MEMBER(N, T, m) STRUCTBIND_BOTH(N, ((T *)0)->m)
#define STRUCTBIND_BITFIELD(N, T, m) STRUCTBIND_BOTH(N, ((void)0, ((T *)0)->m))
#define STRUCTBIND_BOTH(N, object) \
    extern __typeof__(object) N; \
    extern __typeof__((void)0, N) N##v; \
    enum { N##c = __builtin_classify_type(N##v) };
#define STRUCTBIND_SIZE(N) sizeof(N)
#define STRUCTBIND_SAME __builtin_types_compatible_p
#define STRUCTBIND_ONLY(condition, T) __typeof__(__builtin_choose_expr(condition, *(T *)0, 0u))
#define STRUCTBIND_IS_ENUM(T) \
    (STRUCTBIND_SAME(T, int) ? !STRUCTBIND_SAME(T, enum structbind_signed) \
     : STRUCTBIND_SAME(T, unsigned) && !STRUCTBIND_SAME(T, enum structbind_unsigned))
#define STRUCTBIND_UNDECAYED(N, V, P) \
    (STRUCTBIND_SAME(N, V) || STRUCTBIND_SAME(N, _Atomic(P)) ? 4 : STRUCTBIND_SAME(N *, V) ? 7 : 5)
#define STRUCTBIND_TRAITS(N) STRUCTBIND_TRAITS_OF(__typeof__(N), __typeof__(N##v), N##c)
#define STRUCTBIND_TRAITS_OF(T, V, c) \
    c - 1u < 4 ? 1 + STRUCTBIND_IS_ENUM(V) \
    : c == 5 ? STRUCTBIND_UNDECAYED(T, V, STRUCTBIND_ONLY(c == 5, V)) \
    : c == 8 ? 3 : c == 9 ? 8 : c == 12 || c == 13 ? 6 : 0, \
    (STRUCTBIND_ONLY(c - 1u < 4, V))-1 < 0
"""
)

# No standard header is included, because other targets have none here.
CXX = (
    _SHARED
    + r"""
#define STRUCTBIND_ALIGNOF alignof
#define STRUCTBIND_CONSTANT constexpr
#define STRUCTBIND_AS(T, m, value) (decltype(((T *)0)->m))value
template <int K, bool S = false> struct structbind_is { enum { sb_kind = K, sb_signed = S }; };
template <class T, bool = __is_enum(T)> struct structbind_sort
    : structbind_is<__is_class(T) || __is_union(T) ? 6 : 0> {};
template <class T> struct structbind_sort<T, true>
    : structbind_is<2, structbind_sort<__underlying_type(T)>::sb_signed != 0> {};
template <class T> struct structbind_sort<T *, false> : structbind_is<4> {};
template <class T> struct structbind_sort<T &, false> : structbind_is<4> {};
template <class R, class... A> struct structbind_sort<R(A...), false> : structbind_is<7> {};
#define STRUCTBIND_NUMBER(K, T) \
    template <> struct structbind_sort<T> : structbind_is<K, K == 1 && (T)-1 < (T)0> {};
#define STRUCTBIND_PAIR(T) STRUCTBIND_NUMBER(1, signed T) STRUCTBIND_NUMBER(1, unsigned T)
STRUCTBIND_PAIR(char) STRUCTBIND_PAIR(short) STRUCTBIND_PAIR(int)
STRUCTBIND_PAIR(long) STRUCTBIND_PAIR(long long)
STRUCTBIND_NUMBER(1, bool) STRUCTBIND_NUMBER(1, char) STRUCTBIND_NUMBER(1, wchar_t)
STRUCTBIND_NUMBER(1, char16_t) STRUCTBIND_NUMBER(1, char32_t)
STRUCTBIND_NUMBER(3, float) STRUCTBIND_NUMBER(3, double) STRUCTBIND_NUMBER(3, long double)
template <> struct structbind_sort<_Complex float> : structbind_is<8> {};
template <> struct structbind_sort<_Complex double> : structbind_is<8> {};
template <class T> struct structbind_bare : structbind_sort<T> {};
template <class T> struct structbind_bare<const T> : structbind_sort<T> {};
template <class T> struct structbind_bare<volatile T> : structbind_sort<T> {};
template <class T> struct structbind_bare<const volatile T> : structbind_sort<T> {};
template <class T> struct structbind_traits : structbind_bare<T> {};
template <class T> struct structbind_traits<T[]> : structbind_is<5> {};
template <class T, __SIZE_TYPE__ N> struct structbind_traits<T[N]> : structbind_is<5> {};
template <class A, class B> struct structbind_same { enum { sb_same = 0 }; };
template <class A> struct structbind_same<A, A> { enum { sb_same = 1 }; };
#define STRUCTBIND_SAME(A, B) structbind_same<A, B>::sb_same
#define STRUCTBIND_TYPE(N, ...) typedef __VA_ARGS__ N;
#define STRUCTBIND_MEMBER(N, T, m) typedef decltype(((T *)0)->m) N;
#define STRUCTBIND_BITFIELD STRUCTBIND_MEMBER
#define STRUCTBIND_SIZE(N) (structbind_traits<N>::sb_kind == 4 ? sizeof(void *) : sizeof(N))
#define STRUCTBIND_TRAITS(N) structbind_traits<N>::sb_kind, structbind_traits<N>::sb_signed
"""
)
