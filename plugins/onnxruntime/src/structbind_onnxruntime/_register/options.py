"""The operators that each `SessionOptions` has been given."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from structbind_onnxruntime import _entry
from structbind_onnxruntime._c_api.prototypes import Options
from structbind_onnxruntime._c_api.runtime import edit_options, require
from structbind_onnxruntime._declare.operators import Operator
from structbind_onnxruntime._declare.overloads import Overloads, overloads_of
from structbind_onnxruntime._declare.signature import ALL_OPSETS, LAST_OPSET, Signature
from structbind_onnxruntime._info.handles import Session
from structbind_onnxruntime._register.contrib import CONTRIB
from structbind_onnxruntime._register.slots import Domain, add_domain
from structbind_onnxruntime._run import shapes
from structbind_onnxruntime._run.failures import runtime_failure, take_interruption
from structbind_onnxruntime._run.kernels import Load, current_load, operators_in
from structbind_onnxruntime._run.models import Model, Source


class Registration:
    """What one SessionOptions has been given.

    A global table holds this, so it refers to the user's objects only through `anchor`.
    native/keeper.c explains why.
    """

    def __init__(self, options: Any) -> None:
        self.anchor = _entry.new_anchor(options, require("onnxruntime").SessionOptions)
        self.domains: dict[str, Domain] = {}
        self.overloads: list[Overloads] = []
        self._loading = threading.RLock()
        weakref.finalize(options, self._retire).atexit = False

    def add(self, pointer: Options, new: list[Operator]) -> None:
        """Add all of the operators, or none."""
        operators = operators_in(self.anchor)
        wanted = list(operators)
        for operator in new:
            if not any(operator.is_same_as(other) for other in wanted):
                wanted.append(operator)
        self.overloads = overloads_of([operator.signature for operator in wanted])
        operators[:] = wanted

        for name in dict.fromkeys(operator.signature.domain for operator in new):
            # Extensions may yet be registered, so their domain waits for `prepare`.
            if name in self.domains or name != CONTRIB:
                self._fill(pointer, name)

    def prepare(self, options: Any) -> object:
        """Get ready for a session or a compiler, and give what it must hold.

        It needs the options because it only copies them, while they own the operators' slots.
        """
        with self._loading:
            # By now every library has been registered, so this domain can be shared with one.
            if CONTRIB not in self.domains and self._variants_in(CONTRIB):
                edit_options(options, lambda pointer: self._fill(pointer, CONTRIB))
        return options, _entry.keeper_of(self.anchor)

    @contextmanager
    def loading(self, source: Source) -> Iterator[Load]:
        """Load one model. Raise what an operator deferred, or add a remedy to another failure."""
        model = Model(source)
        token = current_load.set(load := Load(self.anchor, model, Session()))
        try:
            with self._showing(model):
                yield load
        except Exception as error:
            if (deferred := take_interruption(error)) is None:
                if remedy := self._remedy(str(error), model):
                    error.args = (f"{error}\n{remedy}",)
                raise
        else:
            # The runtime goes on after a failure of shape inference.
            deferred = _entry.take_deferred()
        finally:
            current_load.reset(token)
        if deferred is not None:
            raise deferred

    @contextmanager
    def _showing(self, model: Model) -> Iterator[None]:
        """Show the runtime only the implementations for the opsets that one model imports.

        It has one schema for a name, so it would take the first implementation for any opset.
        """
        if all(group.opsets == ALL_OPSETS for group in self.overloads):
            yield
            return
        if not model.is_known:
            raise runtime_failure(
                "operators with versions= need the model's opsets, which are not read from the "
                ".ort format or from a variant outside its package; load the .onnx file, or "
                "register only one version and leave out versions="
            )
        with self._loading:
            slots = [(name, slot) for name, each in self.domains.items() for slot in each.slots]
            try:
                for name, slot in slots:
                    slot.show_for(model.opsets.get(name, LAST_OPSET))
                yield
            finally:
                for _, slot in slots:
                    slot.show_for(None)

    def _remedy(self, message: str, model: Model) -> str | None:
        if "type inference failed" in message:
            return (
                "ONNX Runtime cannot infer a type that comes from a Python operator inside a "
                "model-local function, or from implementations that differ only in their outputs. "
                "State that value's type in the graph's value_info. For a function, "
                "onnx.inliner.inline_local_functions(model) also works."
            )
        if "Domain already set" in message:
            return (
                "ONNX Runtime gives a domain to only one library of operators in a SessionOptions. "
                f"The Python operators are in {', '.join(map(repr, self.domains))}; "
                "move them to a domain that no registered library uses."
            )
        for group in self.overloads:
            signature = group.variants[0]
            if f"{signature.domain}:{signature.name}(-1) is not a registered" in message:
                opset = model.opsets.get(signature.domain, LAST_OPSET)
                return f"No implementation of {signature} has versions= that include opset {opset}."
        return None

    def _variants_in(self, name: str) -> list[tuple[Signature, Overloads]]:
        pairs = ((variant, group) for group in self.overloads for variant in group.variants)
        return [(variant, group) for variant, group in pairs if variant.domain == name]

    def _fill(self, pointer: Options, name: str) -> None:
        # The runtime refuses to load a model if its options have one domain twice.
        if name not in self.domains:
            self.domains[name] = add_domain(pointer, name)
        variants = self._variants_in(name)
        slots = self.domains[name].empty_slots(len(variants))
        for slot, (variant, group) in zip(slots, variants, strict=True):
            infers = shapes.can_infer(operators_in(self.anchor), group)
            slot.fill(variant, self.anchor, group, infers=infers)

    def _retire(self) -> None:
        _entry.keeper_of(self.anchor).options_address = 0
        for domain in self.domains.values():
            domain.retire()


registrations: weakref.WeakKeyDictionary[Any, Registration] = weakref.WeakKeyDictionary()
