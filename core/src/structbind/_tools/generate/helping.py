"""Whether a function can serve as a deallocator, a message function or a loader."""

from __future__ import annotations

from structbind._tools.generate import model


def object_parameter(helper: model.Helper, type_: model.Type) -> model.Slot | None:
    """The parameter of a helper that gets a value of this type: one of that type, or `void *`."""
    signature = model.helper_signature(helper)
    if signature is None or signature.variadic or model.signature_of(type_):
        return None
    parameters = signature.parameters
    if (given := model.pointee(type_)) is None:
        found = [s for s in parameters if model.resolved(s.type) == model.resolved(type_)]
    else:
        found = [s for s in parameters if _is_same(model.pointee(s.type), given)]
        found = found or [s for s in parameters if model.pointee(s.type) == model.Void()]
    found = [slot for slot in found if slot.contract.default is None]
    return found[0] if len(found) == 1 else None


def takes_only(helper: model.Helper, type_: model.Type) -> bool:
    """Whether it can be called with such a value and nothing else."""
    signature = model.helper_signature(helper)
    return signature is not None and signature.parameters == [object_parameter(helper, type_)]


def needed_objects(helper: model.Helper, own: model.Slot | None) -> list[model.Record]:
    """The types of the objects that it takes beside its `own` parameter, and has no default for."""
    pointees = (model.pointee(slot.type) for slot in _others(helper, own))
    return [record for record in pointees if isinstance(record, model.Record)]


def unsupplied(helper: model.Helper, own: model.Slot | None) -> str | None:
    """Why some other parameter of a helper could get no value, if so."""
    signature = model.helper_signature(helper)
    parameters = signature.parameters if signature else []
    with_default = trailing_defaults(parameters)
    for number, slot in enumerate(parameters, 1):
        if slot is own or slot in with_default:
            continue
        name = slot.c_name or f"arg{number}"
        if slot.contract.default is not None:
            return (
                f"its parameter {name} has a default but comes before one that has none; wrap it "
                "in a function of your own with --source"
            )
        if not isinstance(model.pointee(slot.type), model.Record):
            note = f'"{helper.c_name}.{name}" = {{ default = 0 }}'
            return f"nothing gives its parameter {name} a value; add a note such as {note}"
    return None


def trailing_defaults(parameters: list[model.Slot]) -> list[model.Slot]:
    """Those whose default a `def` in C's shape can have."""
    start = len(parameters)
    while start and parameters[start - 1].contract.default is not None:
        start -= 1
    return parameters[start:]


def _others(helper: model.Helper, own: model.Slot | None) -> list[model.Slot]:
    signature = model.helper_signature(helper)
    parameters = signature.parameters if signature else []
    return [slot for slot in parameters if slot is not own and slot.contract.default is None]


def _is_same(taken: model.Type | None, given: model.Type) -> bool:
    if taken is None:
        return False
    both_pointers = isinstance(taken, model.Pointer) and isinstance(given, model.Pointer)
    both_bytes = {model.scalar_name(taken), model.scalar_name(given)} <= model.CHARACTERS
    return taken == given or both_pointers or both_bytes
