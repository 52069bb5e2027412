"""The `OrtCustomOp`s and domains that the runtime is handed.

The runtime keeps bare pointers to both, in places that Python cannot see, so neither is ever
freed. Instead, a domain whose SessionOptions has gone is used again for other operators. Sessions
do not notice: once loaded, they call only what all operators have in common.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Annotated

import structbind as sb
from structbind_onnxruntime import _entry
from structbind_onnxruntime._c_api.declarations import FLOAT32, OrtCustomOp
from structbind_onnxruntime._c_api.prototypes import DomainPointer, Options
from structbind_onnxruntime._c_api.runtime import api
from structbind_onnxruntime._declare.overloads import Overloads
from structbind_onnxruntime._declare.signature import ALL_OPSETS, REQUIRED, Port, Signature
from structbind_onnxruntime._register.contrib import CONTRIB, foreign_contrib_domain
from structbind_onnxruntime._run import kernels, shapes


# native/description.c reads these three structs.
class _Port(sb.Struct):
    type: sb.c_int
    characteristic: sb.c_int


class _Side(sb.Struct):
    ports: Annotated[sb.Pointer[_Port], sb.Length("count")]
    count: sb.c_int = 0
    at_least: sb.c_int = 0
    is_mixed: sb.c_int = 0


class _Description(sb.Struct):
    name: sb.CString
    inputs: _Side
    outputs: _Side
    first_version: sb.c_int
    last_version: sb.c_int


class _DescribedOp(sb.Struct):
    description: _Description
    op: OrtCustomOp


# By the address of an OrtCustomOp: the anchor of its operators, and those that it stands for.
_meanings: dict[int, tuple[_entry.Anchor, Overloads]] = {}
_CALLBACKS = {
    member: sb.VoidPtr.from_address(address)
    for member, address in _entry.serve_operators(
        lambda op, info: kernels.create(*_meanings[op], info),
        kernels.compute,
        lambda op, context: shapes.infer(*_meanings[op], context),
    ).items()
}
_INFER = _CALLBACKS.pop("InferOutputShapeFn")
_SPARE = Signature("", "", (), (Port(FLOAT32, REQUIRED),))


class Slot:
    """One `OrtCustomOp`. A domain cannot shrink, so a spare one gets a name that no model has."""

    def __init__(self) -> None:
        # The runtime may call a slot while Python shuts down, so the memory is never freed.
        address = sb.Pointer[_DescribedOp]().detach()
        self._native = sb.Pointer[_DescribedOp].from_address(address)[0]
        self._native.op = OrtCustomOp(version=17, **_CALLBACKS)
        self.pointer = sb.pointer(self._native.op)
        self._spare_name = f"(spare {address:x})"
        self.clear()

    def fill(
        self, variant: Signature, anchor: _entry.Anchor, overloads: Overloads, *, infers: bool
    ) -> None:
        _meanings[self.pointer.address] = anchor, overloads
        self._describe(variant, infers=infers)
        self._native.description.inputs.is_mixed = overloads.is_mixed

    def clear(self) -> None:
        _meanings.pop(self.pointer.address, None)
        self._describe(_SPARE._replace(name=self._spare_name), infers=False)

    def show_for(self, opset: int | None) -> None:
        """Hide the operator from models that are loaded, unless it serves this opset.

        None is for a model whose opset is unknown, and hides an operator that has versions.
        """
        served = self._variant.opsets
        shown = served == ALL_OPSETS if opset is None else opset in served
        self._native.description.name = self._variant.name if shown else self._spare_name

    def _describe(self, variant: Signature, *, infers: bool) -> None:
        self._variant, description = variant, self._native.description
        self._native.op.InferOutputShapeFn = _INFER if infers else sb.VoidPtr.from_address(0)
        # The native memory is not structbind's, so it does not keep what its fields point to.
        self._sides = description.inputs, description.outputs = [
            _Side(
                ports=[_Port(type=p.code, characteristic=p.characteristic) for p in ports],
                at_least=ports[-1].at_least if ports else 0,
            )
            for ports in (variant.inputs, variant.outputs)
        ]
        description.first_version = variant.opsets[0]
        description.last_version = variant.opsets[-1]
        self.show_for(None)


@dataclass
class Domain:
    """An `OrtCustomOpDomain`, and our slots in it. Another library may have made it."""

    name: str
    pointer: DomainPointer
    foreign: bool = False
    slots: list[Slot] = field(default_factory=list)

    def empty_slots(self, count: int) -> list[Slot]:
        """Clear every slot, and give `count` of them."""
        for slot in self.slots:
            slot.clear()
        while len(self.slots) < count:
            slot = Slot()
            api().CustomOpDomain_Add(self.pointer, slot.pointer)
            self.slots.append(slot)
        return self.slots[:count]

    def retire(self) -> None:
        self.empty_slots(0)
        if not self.foreign:
            _idle[self.name].append(self)


_idle: defaultdict[str, list[Domain]] = defaultdict(list)
# By address. These stay, since their library may hand them to the runtime again.
_joined: dict[int, Domain] = {}


def add_domain(options: Options, name: str) -> Domain:
    """Give the options a domain with no operators of ours in it yet."""
    foreign = foreign_contrib_domain(options) if name == CONTRIB else None
    # Operators would show in other options if a library gave the same domain to all of them.
    if foreign is not None and foreign.address not in _joined:
        return _joined.setdefault(foreign.address, Domain(name, foreign, foreign=True))
    domain = _idle[name].pop() if _idle[name] else Domain(name, api().new_domain(name))
    api().AddCustomOpDomain(options, domain.pointer)
    return domain
