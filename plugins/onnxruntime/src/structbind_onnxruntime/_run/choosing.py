"""Choosing the implementation for a node, by the types that its model gives it.

To save casts around its neighbours, the runtime may *widen* a float16 node: it feeds it float32
and expects float32 back. Only the names of the new values show that. The float16 implementation
is chosen all the same, and its tensors are converted on the way in and out.
"""

from __future__ import annotations

from structbind_onnxruntime._c_api import tensors
from structbind_onnxruntime._c_api.declarations import FLOAT16, FLOAT32
from structbind_onnxruntime._declare.overloads import Choice, Overloads
from structbind_onnxruntime._declare.signature import port_at
from structbind_onnxruntime._info.handles import Places
from structbind_onnxruntime._info.kernel_info import WIDENED_PREFIX, KernelInfo


def choose(overloads: Overloads, info: KernelInfo) -> tuple[Choice, Places]:
    """The implementation, and which of its float16 tensors the runtime holds as float32."""
    inputs = [_codes(info.input_type(index)) for index in range(info.input_count)]
    outputs = [_codes(info.output_type(index)) for index in range(info.output_count)]
    widened = set()
    for index, codes in enumerate(outputs):
        if codes == [FLOAT32] and WIDENED_PREFIX.match(info.output_name(index)):
            outputs[index] = [FLOAT16]
            widened.add(("Output", index))
    # Where the model itself casts a widened value to float32, the runtime drops both casts. So an
    # input's name counts only in a widened node, and even there it may mean either type.
    for index, codes in enumerate(inputs):
        if widened and codes == [FLOAT32] and WIDENED_PREFIX.match(info.input_name(index)):
            inputs[index] = [FLOAT16, FLOAT32]

    choices = overloads.matching(inputs, outputs)
    if not choices:
        raise TypeError(f"no implementation takes ({_spell(inputs)}) and gives ({_spell(outputs)})")
    for index, codes in enumerate(inputs):
        if len(codes) > 1 and port_at(choices[0].signature.inputs, index).code != FLOAT32:
            widened.add(("Input", index))
    return choices[0], frozenset(widened)


def _codes(dtype: tensors.DType | None) -> list[int]:
    return [] if dtype is None else [tensors.code_of(dtype)]


def _spell(side: list[list[int]]) -> str:
    return ", ".join(tensors.spell(tensors.dtype_of(codes[0])) for codes in side if codes)
