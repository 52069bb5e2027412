"""Give each type, constant and function its name in `api`, and each function its class."""

from __future__ import annotations

import itertools
import keyword
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from structbind._tools.generate import model
from structbind._tools.generate.api.questions import functions_of
from structbind._tools.generate.api.words import CAPITALS_AND_VERB, without, words
from structbind._tools.generate.shaping import lifetimes

ERROR = "Error"
BINDINGS = "c"

_USED_IN_CLASSES = (BINDINGS, "sb", "builtins", "Annotated", "_Any", "_Callable", "_runtime")
_VERBS = ("get", "set", "new", "create", "make", "is")


class Place(NamedTuple):
    """Where a function stands. `receiver` is the parameter that is a method's `self`.

    A function with a `holder` is static unless it has a receiver, or is a member of that table.
    """

    name: str
    holder: model.Record | None = None
    receiver: model.Slot | None = None


@dataclass
class Names:
    """`aliases` are the same objects as in C's shape. A synonym has a place beside its function."""

    classes: dict[model.Record, str] = field(default_factory=dict)
    aliases: dict[model.Declaration, str] = field(default_factory=dict)
    places: dict[model.Function | model.Synonym, Place] = field(default_factory=dict)


class _Wish(NamedTuple):
    """The names that a declaration would take, the best first, in a class or in the module."""

    declaration: model.Declaration
    names: Sequence[str]
    holder: model.Record | None = None


def assign(header: model.Header, prefixes: Sequence[str]) -> Names:
    return _Namer(header, prefixes).names()


class _Namer:
    def __init__(self, header: model.Header, prefixes: Sequence[str]) -> None:
        self._header = header
        self._functions = functions_of(header)
        c_names = [function.c_name for function in self._functions if not function.table]
        self._prefix = _prefix_pattern(prefixes or _usual_first_word(c_names), c_names)
        self._titles = _titles(header, self._functions)
        self._scopes: dict[model.Record | None, dict[str, str]] = {
            None: dict.fromkeys([ERROR, "TYPE_CHECKING", *_USED_IN_CLASSES], "the module itself")
        }
        self._names = Names()

    def names(self) -> Names:
        given = self._grant(self._type_wishes())
        for declaration, name in given.items():
            if isinstance(declaration, model.Record) and declaration in self._titles:
                self._names.classes[declaration] = name
            else:
                self._names.aliases[declaration] = name
        synonyms = (d for d in self._header.declarations if isinstance(d, model.Synonym))
        callables: list[model.Function | model.Synonym] = [
            *self._functions,
            *(s for s in synonyms if not s.problem),
        ]
        placed = {each: found for each in callables if (found := self._place(each))}
        wishes = [wish for wish, _ in placed.values()]
        given = self._grant([*wishes, *self._constant_wishes()])
        for each, (wish, receiver) in placed.items():
            self._names.places[each] = Place(given.pop(each), wish.holder, receiver)
        self._names.aliases |= given
        return self._names

    def _bare(self, c_name: str) -> str:
        return self._prefix.sub("", c_name)

    def _type_wishes(self) -> Iterator[_Wish]:
        for type_ in self._header.declarations:
            if not isinstance(type_, model.TypeDeclaration) or type_.hidden or _left_out(type_):
                continue
            if isinstance(type_, model.Record) and type_ in self._titles:
                title = self._titles[type_]
            elif type_.problem or not type_.c_name[:1].isalpha() or self._is_a_handles(type_):
                continue
            else:
                title = type_.c_name
            stem = title.removesuffix("_t")
            spellings = [self._bare(stem), stem, title]
            if stem != title and spellings[0]:
                spellings[1] = self._bare(title)
            yield _Wish(type_, [_cap_words(each) for each in spellings])

    def _is_a_handles(self, type_: model.TypeDeclaration) -> bool:
        """Whether it is a typedef of a handle or of a pointer to one, which the class replaces."""
        return (model.pointee(type_) or model.resolved(type_)) in self._titles

    def _constant_wishes(self) -> Iterator[_Wish]:
        for declaration in self._header.declarations:
            members = declaration.members if isinstance(declaration, model.Enum) else [declaration]
            for each in members if not declaration.problem else ():
                is_public = each.c_name[:1].isalpha() and not each.hidden
                if isinstance(each, model.Constant | model.PointerConstant) and is_public:
                    yield _Wish(each, [self._bare(each.c_name), each.python_name])

    def _place(
        self, declaration: model.Function | model.Synonym
    ) -> tuple[_Wish, model.Slot | None] | None:
        function = declaration.target if isinstance(declaration, model.Synonym) else declaration
        if not isinstance(function, model.Function) or _left_out(function) or declaration.hidden:
            return None
        if function is declaration and function.renamed:
            return self._noted_place(function)
        if function.table:
            if function.table not in self._names.classes:
                return None
            member = words(function.c_name.partition(".")[2])
            bare = words(self._bare(function.c_name.partition(".")[2]))
            return _Wish(function, [_snake(bare), _snake(member)], function.table), None
        whole, bare = words(declaration.c_name), words(self._bare(declaration.c_name))
        private = "_" * declaration.c_name.startswith("_")
        first = next((s for s in lifetimes.inputs(function) if not _may_be_output(s)), None)
        own_class = self._class_of(first) if first else None
        holder, receiver = self._made_by(function, whole, own_class), None
        if holder is None and own_class and _receiver(function, own_class) is first:
            holder, receiver = own_class, first
        shortened = [bare, whole]
        if holder:
            short = without(bare, words(self._bare(self._stem(holder))))
            # `clGetDeviceInfo` has only the name that a note gave to `cl_device_id`.
            is_unchanged = short == bare and holder.renamed
            shortened.insert(
                0, without(bare, words(self._names.classes[holder])) if is_unchanged else short
            )
        names = [private + _snake(each) for each in shortened if each]
        return _Wish(declaration, names, holder), receiver

    def _noted_place(self, function: model.Function) -> tuple[_Wish, model.Slot | None]:
        note = function.renamed
        assert note
        class_name, _, name = note.value.rpartition(".")
        classes = {name: record for record, name in self._names.classes.items()}
        if class_name and class_name not in classes:
            raise note.unknown(class_name, "a class of api", classes)
        holder = classes.get(class_name, function.table)
        if function.table and holder is not function.table:
            raise note.error(f"{function.c_name} can only be a method of its own table")
        receiver = _receiver(function, holder) if holder and not function.table else None
        return _Wish(function, [name], holder), receiver

    def _stem(self, record: model.Record) -> str:
        return self._titles[record].removesuffix("_t")

    def _class_of(self, slot: model.Slot) -> model.Record | None:
        record = model.handle_of(slot.type)
        return record if record in self._names.classes and slot.contract.length is None else None

    def _made_by(
        self, function: model.Function, name: tuple[str, ...], own_class: model.Record | None
    ) -> model.Record | None:
        """The handle that it gives and is named after, unless its first argument is one too."""
        for slot in function.signature.slots:
            given = lifetimes.given_type(function, slot)
            # An output that is not yet noted as one has the same place, and says so when asked for.
            stored = model.pointee(slot.type)
            record = model.handle_of(given or stored or model.Void())
            record = record or (model.handle_of(slot.type) if slot.contract.out else None)
            if record in self._names.classes and record is not own_class and record:
                start = words(self._stem(record))
                if name[: len(start)] == start:
                    return record
        return None

    def _scope(self, holder: model.Record | None) -> dict[str, str]:
        """The names that are taken, each with what has it."""
        if holder and holder not in self._scopes:
            members = [] if holder.opaque else holder.reachable_fields()
            self._scopes[holder] = dict.fromkeys(_USED_IN_CLASSES, "the module itself")
            self._scopes[holder] |= {member.python_name: "a field" for member in members}
        return self._scopes[holder]

    def _grant(self, wishes: Iterable[_Wish]) -> dict[model.Declaration, str]:
        """Names from notes go first. Then all try their best name, shorter C names first."""
        given: dict[model.Declaration, str] = {}
        waiting = []
        for wish in sorted(wishes, key=self._rank):
            if (note := wish.declaration.renamed) is None:
                waiting.append(wish)
                continue
            name, taken = note.value.rpartition(".")[2], self._scope(wish.holder)
            if name in taken or keyword.iskeyword(name):
                rival = taken.get(name, "Python")
                raise note.error(
                    f"{wish.declaration.title} cannot be {name}: {rival} has that name"
                )
            given[wish.declaration], taken[name] = name, wish.declaration.title
        for attempt in itertools.count():
            for wish in (waiting := [w for w in waiting if w.declaration not in given]):
                name, taken = _nth_name(wish, attempt), self._scope(wish.holder)
                if name.isidentifier() and name not in taken:
                    given[wish.declaration], taken[name] = name, wish.declaration.title
            if not waiting:
                break
        return given

    def _rank(self, wish: _Wish) -> tuple[bool, int, str]:
        """A macro is often an older name, as `mdb_close` is, and yields to any function."""
        declaration = wish.declaration
        is_record = isinstance(declaration, model.Record)
        title = self._titles.get(declaration, "") if is_record else ""
        is_macro = declaration.kind in (model.Kind.MACRO, model.Kind.MACRO_WITH_ARGUMENTS)
        return is_macro, len(title or declaration.c_name), title or declaration.c_name


def _left_out(declaration: model.Declaration) -> bool:
    return declaration.renamed is not None and declaration.renamed.value is False


def _nth_name(wish: _Wish, attempt: int) -> str:
    if attempt < len(wish.names):
        name = wish.names[attempt]
        return f"{name}_" if keyword.iskeyword(name) else name
    last = wish.names[-1] if wish.names else ""
    base = last if last.isidentifier() else wish.declaration.python_name
    return f"{base}_{attempt - len(wish.names) + 2}"


def _may_be_output(slot: model.Slot) -> bool:
    """An unsettled function has the place that it will most likely have, where it is looked for."""
    pointer, contract = model.resolved(slot.type), slot.contract
    if not isinstance(pointer, model.Pointer) or pointer.const or pointer.text or pointer.length:
        return False
    is_answered = contract.length is not None or model.object_type(slot.type)
    target = model.resolved(pointer.target)
    return not is_answered and isinstance(target, model.Scalar | model.Enum | model.Pointer)


def _receiver(function: model.Function, holder: model.Record) -> model.Slot | None:
    """A form's `self` is the first parameter that points to its class."""
    parameters = function.signature.parameters
    first = next((slot for slot in parameters if model.pointee(slot.type) is holder), None)
    is_one_input = first in lifetimes.inputs(function) and first and first.contract.length is None
    is_name_free = all(slot is first or slot.python_name != "self" for slot in parameters)
    return first if is_one_input and is_name_free else None


def _titles(
    header: model.Header, functions: Sequence[model.Function]
) -> dict[model.Declaration, str]:
    """For each handle and table, the one of its C names that most functions use."""
    uses: dict[model.Declaration, Counter[str]] = {
        record: Counter({record.title: 0})
        for record in header.declarations
        if isinstance(record, model.Record) and (record.is_handle or record.methods)
    }
    for function in functions:
        for slot in function.signature.slots:
            type_ = slot.type
            while isinstance(type_, model.Pointer):
                type_ = type_.target
            if isinstance(type_, model.TypeDeclaration) and type_.c_name:
                behind = model.pointee(type_) or model.resolved(type_)
                if isinstance(behind, model.Record) and behind in uses:
                    uses[behind][type_.c_name] += 1
    titles = {record: names.most_common(1)[0] for record, names in uses.items()}
    # No function takes such a private part of another header, as `_IO_marker` is of `FILE`.
    return {
        record: name
        for record, (name, count) in titles.items()
        if count or record.own or not name.startswith("_")
    }


def _usual_first_word(c_names: Sequence[str]) -> list[str]:
    firsts = Counter(found[0] for name in c_names if len(found := words(name)) > 1)
    usual = [word for word, n in firsts.most_common(1) if 2 * n > len(c_names)]
    return _usual_capitals(c_names) or [word for word in usual if word not in _VERBS]


def _usual_capitals(c_names: Sequence[str]) -> list[str]:
    """`PQ` of `PQexec`, `PQfinish` and `PQstatus`, whose first word would seem to be `P`."""
    found = map(CAPITALS_AND_VERB.match, c_names)
    verbs = Counter(capitals for capitals, _ in {match.groups() for match in found if match})
    return [
        capitals
        for capitals, count in verbs.most_common(1)
        if count > 2 and 4 * sum(name.startswith(capitals) for name in c_names) > 3 * len(c_names)
    ]


def _prefix_pattern(prefixes: Sequence[str], c_names: Sequence[str]) -> re.Pattern[str]:
    """A prefix ends where a word does, unless no function has it so, as `gz` in `gzopen`."""
    choices = []
    for prefix in sorted((p.rstrip("_") for p in prefixes), key=len, reverse=True):
        start = f"(?i:{re.escape(prefix)})"
        whole_word = rf"{start}(?:_+|$|(?<![A-Z])(?=[A-Z])|(?=[A-Z][a-z]))"
        if len(prefix) > 1 and prefix.isupper():
            whole_word += f"|{re.escape(prefix)}(?=[a-z])"
        is_a_word = any(re.match(whole_word, name) for name in c_names)
        choices += [whole_word if is_a_word else f"{start}_*"] * bool(prefix)
    return re.compile(rf"\A(?:{'|'.join(choices)})")


def _cap_words(c_name: str) -> str:
    parts = re.split(r"[\W_]+", c_name.lower() if c_name.isupper() and "_" in c_name else c_name)
    return "".join(part[:1].upper() + part[1:] for part in parts)


def _snake(name: Sequence[str]) -> str:
    return "_".join(name)
