"""Several implementations of one name: what the runtime is told, and which one a node gets.

The runtime has one schema for a name, and tells implementations apart only by their inputs' types.
So it is shown one *variant* for each list of input types, and the final choice is made here.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from structbind_onnxruntime._c_api.declarations import SUPPORTED, UNDEFINED
from structbind_onnxruntime._declare.signature import (
    OPTIONAL,
    REQUIRED,
    VARIADIC,
    Port,
    Ports,
    Signature,
    port_at,
)

# For each input or output of a node, the element types that it may be taken for. Empty for any.
Types = Sequence[Sequence[int]]


class Choice(NamedTuple):
    """One implementation, by its place in the list of operators, with no ANY among its outputs."""

    number: int
    signature: Signature


class Overloads:
    """The implementations of one name that serve the same opsets."""

    def __init__(self, declared: list[Choice], opsets: range) -> None:
        _check_pairs(declared)
        self.opsets = opsets
        self.choices = _spelt_out(declared)
        _check_distinct(_by_inputs(self.choices))
        if any(_takes_any_first(signature) for _, signature in declared):
            self.choices = [_with_first_apart(each, declared) for each in self.choices]
        self.variants = _variants(list(_by_inputs(self.choices).values()), opsets)
        # Whether the tensors of a variadic input may differ in type.
        self.is_mixed = any(p.code == UNDEFINED for each in self.variants for p in each.inputs[-1:])

    def matching(self, inputs: Types, outputs: Types = ()) -> list[Choice]:
        """The implementations that fit a node. Those that fit its first-named types come first."""
        scored = [
            (_misfit(choice.signature, inputs, outputs), position, choice)
            for position, choice in enumerate(self.choices)
        ]
        return [choice for _, _, choice in sorted(item for item in scored if item[0] is not None)]

    def variant_of(self, choice: Choice) -> Signature:
        return next(each for each in self.variants if each.inputs == choice.signature.inputs)


def overloads_of(signatures: Sequence[Signature]) -> list[Overloads]:
    """Group signatures by name, and split a name wherever an implementation starts or ends."""
    by_name: defaultdict[tuple[str, str], list[Choice]] = defaultdict(list)
    for number, signature in enumerate(signatures):
        by_name[signature.domain, signature.name].append(Choice(number, signature))
    groups = []
    for choices in by_name.values():
        served = [signature.opsets for _, signature in choices]
        borders = {opsets.start for opsets in served} | {opsets.stop for opsets in served}
        for start, stop in pairwise(sorted(borders)):
            if present := [choice for choice in choices if start in choice.signature.opsets]:
                groups.append(Overloads(present, range(start, stop)))
    return groups


def _by_inputs(choices: list[Choice]) -> dict[Ports, list[Signature]]:
    by_inputs: defaultdict[Ports, list[Signature]] = defaultdict(list)
    for _, signature in choices:
        by_inputs[signature.inputs].append(signature)
    return by_inputs


def _with_first_apart(choice: Choice, declared: list[Choice]) -> Choice:
    """Give a variadic first input's first tensor a port of its own, so the rest can be ANY."""
    first = choice.signature.inputs[0]
    if first.characteristic != VARIADIC or not first.at_least:
        return choice
    rest = dict(declared)[choice.number].inputs[0]._replace(at_least=first.at_least - 1)
    return Choice(
        choice.number, choice.signature._replace(inputs=(Port(first.code, REQUIRED), rest))
    )


def _check_pairs(declared: list[Choice]) -> None:
    for (_, one), (_, other) in combinations(declared, 2):
        if one.inputs == other.inputs and _outputs_of(one) == _outputs_of(other):
            raise ValueError(
                f"{one} is registered twice for the same input dtypes, output dtypes and opset"
            )
        if _without_types(one) != _without_types(other):
            raise ValueError(
                f"the declarations of {one} for one opset may differ only in dtypes, not in the "
                "number of inputs and outputs or in which are optional or variadic"
            )


def _without_types(signature: Signature) -> list[list[Port]]:
    sides = signature.inputs, signature.outputs
    return [[port._replace(code=UNDEFINED) for port in side] for side in sides]


def _takes_any_first(signature: Signature) -> bool:
    return bool(signature.inputs) and signature.inputs[0].code == UNDEFINED


def _spelt_out(declared: list[Choice]) -> list[Choice]:
    """Replace a first input of ANY by each type that no other implementation names.

    Left to itself, the runtime would give an ANY output the type of the last such input.
    """
    named = {signature.inputs for _, signature in declared if not _takes_any_first(signature)}
    choices = []
    for number, signature in declared:
        # One that may be empty has no first tensor to set apart, and no ANY output to decide.
        if _takes_any_first(signature) and (signature.inputs[0].at_least or len(declared) > 1):
            spelt = [signature._replace(inputs=each) for each in _each_first(signature.inputs)]
            spelt = [each for each in spelt if each.inputs not in named]
        else:
            spelt = [signature]
        choices += [Choice(number, each._replace(outputs=_outputs_of(each))) for each in spelt]
    return choices


def _each_first(inputs: Ports) -> Iterator[Ports]:
    for code in SUPPORTED:
        yield inputs[0]._replace(code=code), *inputs[1:]


def _outputs_of(signature: Signature) -> Ports:
    """The outputs, with the first input's type in place of ANY."""
    return tuple(
        port._replace(code=signature.inputs[0].code) if port.code == UNDEFINED else port
        for port in signature.outputs
    )


def _check_distinct(by_inputs: dict[Ports, list[Signature]]) -> None:
    """Refuse what an ANY after the first input makes ambiguous to the runtime."""
    for one, other in combinations(by_inputs, 2):
        pairs = zip(one, other, strict=True)
        if all(a.code == b.code or UNDEFINED in (a.code, b.code) for a, b in pairs):
            raise ValueError(
                f"two declarations of {by_inputs[one][0]} fit the same input dtypes; ANY gives "
                "way to a named dtype only in the first input"
            )
    for inputs, signatures in by_inputs.items():
        several = len({signature.outputs for signature in signatures}) > 1
        if several and any(port.code == UNDEFINED for port in inputs):
            raise ValueError(
                f"declarations of {signatures[0]} that differ only in their outputs can have ANY "
                "only in the first input; name the dtypes of the others"
            )


def _variants(groups: list[list[Signature]], opsets: range) -> list[Signature]:
    """One signature for each group that shares its inputs.

    An output on which a group differs is left undefined, and the runtime then takes its type from
    the model. It allows that only for an output that is not required, in every variant.
    """
    codes = [
        [_common_code(ports) for ports in zip(*(each.outputs for each in group), strict=True)]
        for group in groups
    ]
    outputs = [
        port._replace(characteristic=OPTIONAL)
        if port.characteristic == REQUIRED and any(each[index] == UNDEFINED for each in codes)
        else port
        for index, port in enumerate(groups[0][0].outputs)
    ]
    return [
        group[0]._replace(
            outputs=tuple(p._replace(code=c) for p, c in zip(outputs, group_codes, strict=True)),
            opsets=opsets,
        )
        for group, group_codes in zip(groups, codes, strict=True)
    ]


def _common_code(ports: Ports) -> int:
    return ports[0].code if len({port.code for port in ports}) == 1 else UNDEFINED


def _misfit(signature: Signature, inputs: Types, outputs: Types) -> int | None:
    """How far down their lists the signature's types are; None if one is not there at all."""
    total = 0
    for ports, types in (signature.inputs, inputs), (signature.outputs, outputs):
        for index, allowed in enumerate(types):
            code = port_at(ports, index).code
            if allowed and code != UNDEFINED:
                if code not in allowed:
                    return None
                total += allowed.index(code)
    return total
