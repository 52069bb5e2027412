"""OpenCL's names for the elements of a vector, as mixins for each length."""

from typing import Any, Self, TypeVar, overload

import structbind as sb

Number = TypeVar("Number")


class Lane:
    """One element of a vector, as an attribute."""

    __slots__ = ("_index",)

    def __init__(self, index: int) -> None:
        self._index = index

    @overload
    def __get__(self, vector: None, owner: type) -> Self: ...
    @overload
    def __get__(self, vector: "sb.Vector[Number]", owner: type) -> Number: ...
    def __get__(self, vector: Any, owner: type) -> Any:
        return self if vector is None else vector[self._index]

    def __set__(self, vector: "sb.Vector[Number]", value: Number) -> None:
        vector[self._index] = value


class Lanes2:
    __slots__ = ()
    x = s0 = Lane(0)
    y = s1 = Lane(1)


class Lanes3(Lanes2):
    __slots__ = ()
    z = s2 = Lane(2)


class Lanes4(Lanes3):
    __slots__ = ()
    w = s3 = Lane(3)


class Lanes8(Lanes4):
    __slots__ = ()
    s4 = Lane(4)
    s5 = Lane(5)
    s6 = Lane(6)
    s7 = Lane(7)


class Lanes16(Lanes8):
    __slots__ = ()
    s8 = Lane(8)
    s9 = Lane(9)
    sa = sA = Lane(10)
    sb = sB = Lane(11)
    sc = sC = Lane(12)
    sd = sD = Lane(13)
    se = sE = Lane(14)
    sf = sF = Lane(15)
