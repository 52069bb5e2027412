"""A declared type's kind, in the compiler's terms and in a report's words."""

from structbind._layout import ctype as model
from structbind._tools.verify.preludes import Kind

KIND_NAMES = {
    Kind.INTEGER: "integer",
    Kind.ENUM: "integer",
    Kind.FLOAT: "floating point",
    Kind.COMPLEX: "complex",
    Kind.POINTER: "pointer",
    Kind.ARRAY: "array",
    Kind.RECORD: "struct or union",
    Kind.FUNCTION: "function",
    Kind.OTHER: "vector or other type",
}
SIGN_NAMES = {False: "unsigned", True: "signed"}


def kind_of(ctype: model.CType) -> Kind:
    """An enum counts as an integer, and an opaque type as a struct."""
    if isinstance(ctype, model.Scalar) and ctype.rank in model.COMPLEX_RANKS:
        return Kind.COMPLEX
    if isinstance(ctype, model.Scalar):
        return Kind.FLOAT if ctype.rank in model.FLOATING_RANKS else Kind.INTEGER
    if isinstance(ctype, model.Enum):
        return Kind.INTEGER
    if isinstance(ctype, model.Pointer):
        return Kind.POINTER
    if isinstance(ctype, model.Array):
        return Kind.ARRAY
    return Kind.RECORD if isinstance(ctype, model.Record | model.Incomplete) else Kind.OTHER


def is_half_in_an_integer(ctype: model.CType, kind: Kind, signed: bool) -> bool:
    """Headers older than C's `_Float16` keep a half's bits in an unsigned integer."""
    is_half = isinstance(ctype, model.Scalar) and ctype.rank == "half"
    return is_half and kind is Kind.INTEGER and not signed
