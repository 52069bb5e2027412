"""Give a name that is both a macro and something else the meaning that it has in C."""

from __future__ import annotations

from structbind._tools.generate import model
from structbind._tools.generate.model import Kind

_MACROS = (Kind.MACRO, Kind.MACRO_WITH_ARGUMENTS)


def let_macros_hide(declarations: list[model.Declaration]) -> None:
    """Of each such pair, only one stays wanted under the name."""
    members = [m for d in declarations if isinstance(d, model.Enum) and d.own for m in d.members]
    others = {
        d.c_name: d
        for d in (*declarations, *members)
        if d.kind not in _MACROS and d.own and not _is_tag(d)
    }
    others |= {member.c_name: member for member in members}
    for macro in declarations:
        other = others.get(macro.c_name) if macro.kind in _MACROS else None
        if other is None:
            continue
        if _repeats(macro, other) or not _can_replace(macro, other):
            macro.own = False
        elif macro.problem and isinstance(other, model.Function):
            reason = f"{macro.problem}; the function of its name is bound"
            other.lost_parts.append(
                model.Omission(macro.place, f"the macro {macro.c_name}", reason)
            )
            macro.own = False
        else:
            other.own, other.hidden = False, True


def _is_tag(declaration: model.Declaration) -> bool:
    return isinstance(declaration, model.TypeDeclaration) and " " in declaration.c_spelling


def _repeats(macro: model.Declaration, other: model.Declaration) -> bool:
    if isinstance(macro, model.Constant) and isinstance(other, model.Constant):
        return not macro.problem and macro.value == other.value
    return False


def _can_replace(macro: model.Declaration, other: model.Declaration) -> bool:
    """A macro with arguments leaves a bare name alone, and one that is left out spares a type."""
    if macro.kind == Kind.MACRO_WITH_ARGUMENTS:
        return isinstance(other, model.Function)
    return not (macro.problem and isinstance(other, model.TypeDeclaration))
