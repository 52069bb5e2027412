"""The `OrtCustomOp`s and domains that the runtime is handed.

The runtime keeps bare pointers to both, in places that Python cannot see, so neither is ever
freed. Instead, a domain whose SessionOptions has gone is used again for other operators. Sessions
do not notice: once loaded, they call only what all operators have in common.
"""

from __future__ import annotations

from collections import defaultdict

import structbind as sb
from structbind_onnxruntime import _entry, _kernels, _shapes
from structbind_onnxruntime._contrib import CONTRIB, foreign_contrib_domain
from structbind_onnxruntime._declarations import OrtCustomOp
from structbind_onnxruntime._overloads import Overloads
from structbind_onnxruntime._prototypes import DomainPointer, Options
from structbind_onnxruntime._runtime import Api
from structbind_onnxruntime._signature import ALL_OPSETS, FLOAT32, REQUIRED, Port, Ports, Signature


# native/description.c reads these three structs.
class _Port(sb.Struct):
    type: sb.c_int
    characteristic: sb.c_int


class _Side(sb.Struct):
    ports: sb.Pointer[_Port]
    count: sb.c_int
    at_least: sb.c_int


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
        lambda op, info: _kernels.create(*_meanings[op], info),
        _kernels.compute,
        lambda op, context: _shapes.infer(*_meanings[op], context),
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
        self._describe(variant)
        if infers:
            self._native.op.InferOutputShapeFn = _INFER

    def clear(self) -> None:
        _meanings.pop(self.pointer.address, None)
        self._describe(_SPARE._replace(name=self._spare_name))
        self._native.op.InferOutputShapeFn = sb.VoidPtr.from_address(0)

    def show_for(self, opset: int | None) -> None:
        """Hide the operator from models that are loaded, unless it serves this opset.

        None is for a model whose opset is unknown, and hides an operator that has versions.
        """
        served = self._variant.opsets
        shown = served == ALL_OPSETS if opset is None else opset in served
        self._native.description.name = self._variant.name if shown else self._spare_name

    def _describe(self, variant: Signature) -> None:
        self._variant = variant
        description = self._native.description
        self._ports = _ports(variant.inputs), _ports(variant.outputs)
        description.inputs = _side(variant.inputs, self._ports[0])
        description.outputs = _side(variant.outputs, self._ports[1])
        description.first_version = variant.opsets[0]
        description.last_version = variant.opsets[-1]
        self.show_for(None)


def _ports(ports: Ports) -> sb.Pointer[_Port]:
    return sb.Pointer[_Port]([_Port(type=p.code, characteristic=p.characteristic) for p in ports])


def _side(ports: Ports, native: sb.Pointer[_Port]) -> _Side:
    return _Side(ports=native, count=len(ports), at_least=ports[-1].at_least if ports else 0)


class Domain:
    """An `OrtCustomOpDomain`, and our slots in it. Another library may have made it."""

    def __init__(self, name: str, pointer: DomainPointer, *, foreign: bool = False) -> None:
        self.name = name
        self.pointer = pointer
        self.slots: list[Slot] = []
        self._foreign = foreign

    def empty_slots(self, api: Api, count: int) -> list[Slot]:
        """Clear every slot, and give `count` of them."""
        for slot in self.slots:
            slot.clear()
        while len(self.slots) < count:
            slot = Slot()
            api.check(api.CustomOpDomain_Add(self.pointer, slot.pointer))
            self.slots.append(slot)
        return self.slots[:count]

    def retire(self) -> None:
        for slot in self.slots:
            slot.clear()
        if not self._foreign:
            _idle[self.name].append(self)


_idle: defaultdict[str, list[Domain]] = defaultdict(list)
# By address. These stay, since their library may hand them to the runtime again.
_joined: dict[int, Domain] = {}


def add_domain(api: Api, options: Options, name: str) -> Domain:
    """Give the options a domain with no operators of ours in it yet."""
    foreign = foreign_contrib_domain(options) if name == CONTRIB else None
    # Operators would show in other options if a library gave the same domain to all of them.
    if foreign is not None and foreign.address not in _joined:
        return _joined.setdefault(foreign.address, Domain(name, foreign, foreign=True))
    if _idle[name]:
        domain = _idle[name].pop()
    else:
        out = sb.Pointer[DomainPointer]()
        api.check(api.CreateCustomOpDomain(name, out))
        domain = Domain(name, out[0])
    api.check(api.AddCustomOpDomain(options, domain.pointer))
    return domain
