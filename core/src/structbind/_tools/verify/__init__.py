"""The compiler check: declared layouts against what a C compiler makes of the real headers."""

from structbind._tools.verify.checking import check_types
from structbind._tools.verify.results import Check, Mismatch

__all__ = ["Check", "Mismatch", "check_types"]
