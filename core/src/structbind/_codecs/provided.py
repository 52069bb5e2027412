"""What codecs need from the rooms that are built on them.

A codec is read as a public class, and C asks it about other libraries' objects. Importing those
here would make a circle, so each is assigned by the module that defines it, which happens while
`structbind` is being imported.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from structbind._codecs.codec import Codec
    from structbind._native import View

# From _types.
array_class: type
pointer_class: Callable[[Codec], Any]  # Pointer[T] for the codec of T

# From _interop.
buffer_format: Callable[[Codec], tuple[bytes, int, tuple[int, ...]]]
same_elements: Callable[[Any, Codec], View | None]
adapt: Callable[[Any, Codec, object], View]
