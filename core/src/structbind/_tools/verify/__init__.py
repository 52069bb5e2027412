"""The compiler check: declarations against what a C compiler makes of the real headers."""

from structbind._tools.verify.results import Check, Mismatch
from structbind._tools.verify.verdicts import check_types

__all__ = ["Check", "Mismatch", "check_types"]
