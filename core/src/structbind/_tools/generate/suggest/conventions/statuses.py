"""How a function says that it has failed, and which function explains that."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from structbind._tools.generate import model
from structbind._tools.generate.suggest import documentation
from structbind._tools.generate.suggest.library import (
    Finding,
    Library,
    is_const,
    kind_of,
    plain_words,
    run_together,
)

_A_STATUS = re.compile(r"(status|result|error|err|errno|code|ret|return|rc)(code|type)?t?$")
_SUCCESS = re.compile(r"(^|_)(OK|OKAY|SUCCESS|NO_?ERROR|NO_?ERR|ZERO_ERROR|ERR(OR)?_NONE)$")
_NO_FAILURE = re.compile(
    r"_(END|DONE|ROW|MORE|AGAIN|PENDING|INCOMPLETE|SUSPENDED|CONTINUE|EOF|OK)$|WARN|MORE_"
)
_EXPLAINS = re.compile(r"strerr|err(or)?(str|string|msg|message|name|text)|tostr(ing)?$|string$")
# Such a function reports an earlier status, and has not failed itself.
_REPORTS = re.compile(
    r"(status|error|errno|(?<!en)(?<!de)(?<!trans)code|result|err)$|lasterr|fromerr"
)
_NEGATIVE = re.compile(
    r"\bnegative (error|errno|value on (error|failure))|(<\s?0|-1) (on|for|if) (an )?(error|fail)"
    r"|\bnegative\b[^.]{0,30}\b(on|in case of) (error|failure)"
)
_ZERO_OR_ERROR = re.compile(r"^(0|zero)\b.{0,120}\berror (code|value)")
_NO_OTHER_NEGATIVE = re.compile(r"error|success|fail|^(0|1|zero|true|non-?zero)\b")
_NOT_ZERO = re.compile(r"non-?zero (error|on (error|failure))")


def results(library: Library) -> Iterator[Finding]:
    by_type: dict[model.Type, list[model.Function]] = defaultdict(list)
    for function in library.functions:
        result = function.signature.result
        is_answered = function.check or "fails" in result.contract.stated
        if not is_answered and not _REPORTS.search(run_together(function.c_name)):
            by_type[result.type].append(function)
    for type_, functions in by_type.items():
        message = _message(library, type_)
        if len(functions) > 1 and (condition := _condition(library, type_)):
            conditions, evidence = dict.fromkeys(functions, condition), "Its type is a status."
        elif model.is_integer(type_):
            conditions = _documented_in(functions)
            evidence = "The comments say which results are errors."
        else:
            continue
        for function, condition in conditions.items():
            options = {"fails": condition} | message
            yield Finding(function, function.signature.result, options, evidence)


def last_parameters(library: Library) -> Iterator[Finding]:
    """As in `GError **error` and `UErrorCode *status`."""
    by_type: dict[model.Type, list[model.Function]] = defaultdict(list)
    for function in library.functions:
        parameters = function.signature.parameters
        pointer = model.resolved(parameters[-1].type) if parameters else None
        is_about_errors = re.search("error|status", function.c_name.lower())
        if isinstance(pointer, model.Pointer) and not pointer.const and not is_about_errors:
            by_type[pointer.target].append(function)
    evidence = "Several functions end with such a place for their error."
    for stored, functions in by_type.items():
        record = kind_of(stored)
        options: dict[str, object]
        if len(functions) < 2:
            continue
        if record and record.free and plain_words(record.c_name.removesuffix("_t"))[-1] == "error":
            options = {"fails": "!= 0", "owned": True}
        elif condition := _condition(library, stored):
            options = {"fails": condition}
        else:
            continue
        options |= _message(library, stored)
        for function in functions:
            slot = function.signature.parameters[-1]
            if not slot.contract.stated:
                yield Finding(function, slot, options, evidence)


def messages(library: Library) -> Iterator[Finding]:
    """A function that explains a status gives text that lives for good."""
    helpers = {slot.contract.message for f in library.functions for slot in f.signature.slots}
    for function in library.functions:
        result = function.signature.result
        is_open = not is_const(result.type) and not result.contract.owned
        if function in helpers and "strerr" in function.c_name and is_open:
            options = {"text": True, "borrowed": "static"}
            yield Finding(function, result, options, "It is named after C's strerror.")


def _condition(library: Library, type_: model.Type) -> str | None:
    """Which values of a type that is named as a status are failures."""
    if not isinstance(type_, model.Typedef | model.Enum):
        return None
    if not _A_STATUS.search(run_together(type_.c_name)):
        return None
    if isinstance(enum := model.resolved(type_), model.Enum):
        return _condition_among(enum.members)
    if not model.is_integer(type_):
        return None
    declared = (d for d in library.header.declarations if isinstance(d, model.Constant))
    errors = [d.value for d in declared if re.search("(^|_)E(RR|RROR)_", d.c_name)]
    negative = sum(isinstance(value, int) and value < 0 for value in errors)
    if 2 * negative > len(errors):
        return "< 0"
    return "!= 0" if errors or _message(library, type_) else None


def _condition_among(members: Sequence[model.Constant]) -> str | None:
    values = {m.c_name: m.value for m in members if isinstance(m.value, int)}
    successes = [name for name in values if _SUCCESS.search(name.upper())]
    if len({values[name] for name in successes}) != 1 or len(values) < 2:
        return None
    if (success := values[successes[0]]) not in (0, 1):
        return None
    below = [name for name, value in values.items() if value < 0]
    if success == 0 and 2 * sum("WARN" in name.upper() for name in below) > len(below):
        return "> 0"
    if below and 2 * len(below) >= len(values) - 1:
        return f"< {success}"
    fine = [name for name in values if name in successes or _NO_FAILURE.search(name.upper())]
    fine = [name for name in fine if name in successes or "ERR" not in name.upper()]
    return f"not in ({', '.join(fine)})" if len(fine) > 1 else f"!= {success}"


def _documented_in(functions: Sequence[model.Function]) -> dict[model.Function, str]:
    """Where most say that a negative result is an error, a vaguer comment means that too."""
    found = {function: said for function in functions if (said := _documented(function))}
    if 2 * Counter(found.values())["< 0"] > len(functions):
        for function in functions:
            said = documentation.about(function, function.signature.result).text.lower()
            if _NO_OTHER_NEGATIVE.search(said) and not re.search("cmp|compare", function.c_name):
                found.setdefault(function, "< 0")
    return found


def _documented(function: model.Function) -> str | None:
    said = documentation.about(function, function.signature.result).text.lower()
    if model.scalar_name(function.signature.result.type).startswith(("u", "c_u", "size_t")):
        return None
    if _NOT_ZERO.search(said):
        return "!= 0"
    if _NEGATIVE.search(said):
        return "< 0"
    # Without a word on its sign, only a negative code is certainly no count and no "yes".
    return "< 0" if _ZERO_OR_ERROR.search(said) else None


def _message(library: Library, status: model.Type) -> dict[str, object]:
    """The one function that takes such a status alone, gives text, and is named for that."""
    found = []
    for function in library.functions:
        signature, name = function.signature, run_together(function.c_name)
        if [slot.type for slot in signature.parameters] != [status]:
            continue
        is_text = model.pointee(signature.result.type) == model.Scalar("c_char")
        is_named = "strerr" in name if isinstance(status, model.Scalar) else _EXPLAINS.search(name)
        if is_text and is_named:
            found.append(function.c_name)
    best = [name for name in found if "strerr" in name.lower()] or found
    return {"message": best[0]} if len(best) == 1 else {}
