"""The `OrtCustomOp`s and domains that the runtime is handed.

The runtime keeps bare pointers to both, in places that Python cannot see, so neither is ever
freed. Instead, a domain whose SessionOptions has gone is used again for other operators. Sessions
do not notice: once loaded, they call only what all operators have in common.
"""

from __future__ import annotations

import weakref
from collections import defaultdict
from typing import Any

import structbind as sb
from structbind_onnxruntime import _entry, _kernels
from structbind_onnxruntime._declarations import OrtCustomOp
from structbind_onnxruntime._operators import Operator
from structbind_onnxruntime._prototypes import (
    CountOfOp,
    Domain,
    IntOfOp,
    IntOfPort,
    KernelDestroy,
    Op,
    Options,
    TextOfOp,
)
from structbind_onnxruntime._runtime import Api
from structbind_onnxruntime._signature import REQUIRED, Port, Signature

_signatures: dict[Op, Signature] = {}
_names: dict[Op, str] = {}
_operators: dict[Op, Operator] = {}


def _create(op: int, info: int, kernel_out: int) -> bytes | None:
    return _kernels.create(_operators[Op.from_address(op)], info, kernel_out)


_MEMBERS: dict[str, Any] = {
    "version": 17,
    # A NULL name would crash the runtime, and no signal can interrupt a built-in.
    "GetName": TextOfOp(_names.__getitem__),
    "GetExecutionProviderType": TextOfOp(lambda op: None),
    "GetInputType": IntOfPort(lambda op, i: _signatures[op].inputs[i].code),
    "GetInputTypeCount": CountOfOp(lambda op: len(_signatures[op].inputs)),
    "GetOutputType": IntOfPort(lambda op, i: _signatures[op].outputs[i].code),
    "GetOutputTypeCount": CountOfOp(lambda op: len(_signatures[op].outputs)),
    "KernelDestroy": KernelDestroy(_kernels.destroy),
    "GetInputCharacteristic": IntOfPort(lambda op, i: _signatures[op].inputs[i].characteristic),
    "GetOutputCharacteristic": IntOfPort(lambda op, i: _signatures[op].outputs[i].characteristic),
    "GetInputMemoryType": IntOfPort(lambda op, i: 0),
    "GetVariadicInputMinArity": IntOfOp(lambda op: _signatures[op].inputs[-1].at_least),
    "GetVariadicInputHomogeneity": IntOfOp(lambda op: 1),
    "GetVariadicOutputMinArity": IntOfOp(lambda op: _signatures[op].outputs[-1].at_least),
    "GetVariadicOutputHomogeneity": IntOfOp(lambda op: 1),
    "CreateKernelV2": sb.VoidPtr.from_address(_entry.serve_create(_create)),
    "KernelComputeV2": sb.VoidPtr.from_address(_entry.serve_compute(_kernels.compute)),
}


class _Domain:
    """An `OrtCustomOpDomain`. It cannot shrink, so a spare operator gets a name no model has."""

    def __init__(self, api: Api, name: str) -> None:
        out = sb.Pointer[Domain]()
        api.check(api.CreateCustomOpDomain(name, out))
        self.pointer = out[0]
        self.name = name
        self.operators: list[Operator] = []
        self._slots: list[Op] = []

    def add(self, api: Api, operator: Operator) -> None:
        if len(self.operators) == len(self._slots):
            slot = Op.from_address(Op([OrtCustomOp(**_MEMBERS)]).detach())
            self._describe(slot, operator.signature)
            api.check(api.CustomOpDomain_Add(self.pointer, slot))
            self._slots.append(slot)
        slot = self._slots[len(self.operators)]
        self._describe(slot, operator.signature)
        _operators[slot] = operator
        self.operators.append(operator)

    def retire(self) -> None:
        for index, slot in enumerate(self._slots):
            self._describe(slot, Signature(self.name, f"(spare {index})", (), (Port(1, REQUIRED),)))
            _operators.pop(slot, None)
        self.operators.clear()
        _idle[self.name].append(self)

    @staticmethod
    def _describe(slot: Op, signature: Signature) -> None:
        _signatures[slot] = signature
        _names[slot] = signature.name


_idle: defaultdict[str, list[_Domain]] = defaultdict(list)
_in_use: weakref.WeakKeyDictionary[Any, dict[str, _Domain]] = weakref.WeakKeyDictionary()


def add_operators(api: Api, options: Any, pointer: Options, operators: list[Operator]) -> None:
    """Add all of the operators to a SessionOptions and its C object, or none."""
    domains = _in_use.setdefault(options, {})
    present = [operator for domain in domains.values() for operator in domain.operators]
    new: list[Operator] = []
    for operator in operators:
        if operator not in present:
            for other in present:
                operator.signature.check_overload(other.signature)
            present.append(operator)
            new.append(operator)

    for operator in new:
        name = operator.signature.domain
        # The runtime refuses to load a model if its options have one domain twice.
        if name not in domains:
            domain = _idle[name].pop() if _idle[name] else _Domain(api, name)
            weakref.finalize(options, domain.retire).atexit = False
            api.check(api.AddCustomOpDomain(pointer, domain.pointer))
            domains[name] = domain
        domains[name].add(api, operator)
