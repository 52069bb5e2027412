"""The operators that each `SessionOptions` has been given."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from structbind_onnxruntime import _entry, _shapes
from structbind_onnxruntime._contrib import CONTRIB
from structbind_onnxruntime._kernels import operators_in
from structbind_onnxruntime._operators import Operator
from structbind_onnxruntime._overloads import Overloads, overloads_of
from structbind_onnxruntime._prototypes import Options
from structbind_onnxruntime._runtime import Api, edit_options
from structbind_onnxruntime._signature import ALL_OPSETS, LAST_OPSET, REQUIRED, Signature
from structbind_onnxruntime._slots import Domain, add_domain


class Registration:
    """What one SessionOptions has been given.

    A global table holds this, so it refers to the user's objects only through `anchor`.
    native/keeper.c explains why.
    """

    def __init__(self, options: Any) -> None:
        self.anchor = _entry.new_anchor(options)
        self.domains: dict[str, Domain] = {}
        self.overloads: list[Overloads] = []
        self._loading = threading.RLock()
        weakref.finalize(options, self._retire).atexit = False

    @property
    def has_versions(self) -> bool:
        return any(group.opsets != ALL_OPSETS for group in self.overloads)

    @property
    def needs_output_counts(self) -> bool:
        """Whether a shape may be inferred for an output that a node need not list."""
        operators = operators_in(self.anchor)
        return any(
            operators[choice.number].shapes and port.characteristic != REQUIRED
            for group in self.overloads
            for choice in group.choices
            for port in group.variants[0].outputs
        )

    def add(self, api: Api, pointer: Options, new: list[Operator]) -> None:
        """Add all of the operators, or none."""
        operators = operators_in(self.anchor)
        wanted = list(operators)
        for operator in new:
            if not any(operator.is_same_as(other) for other in wanted):
                wanted.append(operator)
        self.overloads = overloads_of([operator.signature for operator in wanted])
        operators[:] = wanted

        for name in dict.fromkeys(operator.signature.domain for operator in new):
            # Extensions may yet be registered, so their domain waits for `before_loading`.
            if name in self.domains or name != CONTRIB:
                self._fill(api, pointer, name)

    def before_loading(self, options: Any) -> None:
        """Place the operators of `ai.onnx.contrib`, now that every library has been registered."""
        with self._loading:
            if CONTRIB not in self.domains and self._variants_in(CONTRIB):
                edit_options(options, lambda api, pointer: self._fill(api, pointer, CONTRIB))

    @contextmanager
    def showing(self, opsets: Mapping[str, int]) -> Iterator[None]:
        """Show the runtime only the implementations for the opsets that one model imports.

        It has one schema for a name, so it would take the first implementation for any opset.
        """
        if not self.has_versions:
            yield
            return
        with self._loading:
            slots = [(name, slot) for name, each in self.domains.items() for slot in each.slots]
            try:
                for name, slot in slots:
                    slot.show_for(opsets.get(name, LAST_OPSET))
                yield
            finally:
                for _, slot in slots:
                    slot.show_for(None)

    def _variants_in(self, name: str) -> list[tuple[Signature, Overloads]]:
        pairs = ((variant, group) for group in self.overloads for variant in group.variants)
        return [(variant, group) for variant, group in pairs if variant.domain == name]

    def _fill(self, api: Api, pointer: Options, name: str) -> None:
        # The runtime refuses to load a model if its options have one domain twice.
        if name not in self.domains:
            self.domains[name] = add_domain(api, pointer, name)
        variants = self._variants_in(name)
        slots = self.domains[name].empty_slots(api, len(variants))
        for slot, (variant, group) in zip(slots, variants, strict=True):
            infers = _shapes.can_infer(api, operators_in(self.anchor), group)
            slot.fill(variant, self.anchor, group, infers=infers)

    def _retire(self) -> None:
        _entry.forget_options(self.anchor)
        for domain in self.domains.values():
            domain.retire()


registrations: weakref.WeakKeyDictionary[Any, Registration] = weakref.WeakKeyDictionary()


def add_operators(api: Api, options: Any, pointer: Options, operators: list[Operator]) -> None:
    if options not in registrations:
        registrations[options] = Registration(options)
    registrations[options].add(api, pointer, operators)
