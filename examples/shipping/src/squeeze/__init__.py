"""How well does it compress? An ordinary package, whose users never see structbind."""

from . import _c


def ratio(data: bytes) -> float:
    """The size of the data over its size after compression."""
    sizes = _c.SqueezeSizes()
    if _c.squeeze_measure(data, len(data), sizes) != 0:
        raise MemoryError("there is no room to compress the data")
    return sizes.before / sizes.after
