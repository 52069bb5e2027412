"""The hooks through which structbind finds these types."""

import structbind as sb
from structbind_onnxruntime._c_api.declarations import OrtApi, OrtApiBase, OrtCustomOp
from structbind_onnxruntime._c_api.prototypes import OrtKernelInfo
from structbind_onnxruntime._info.ownership import BaseKernelInfo


@sb.hookimpl(tryfirst=True)
def structbind_types() -> dict[str, object]:
    types = BaseKernelInfo, OrtApi, OrtApiBase, OrtCustomOp, OrtKernelInfo
    return {each.__name__: each for each in types}


@sb.hookimpl
def structbind_probe() -> dict[str, object]:
    from structbind_onnxruntime._probe import probe

    return probe()


@sb.hookimpl
def structbind_headers() -> sb.Headers:
    return sb.Headers(
        "onnxruntime_cxx_api.h",
        flags=["-std=c++17"],
        language="c++",
        spellings={"BaseKernelInfo": "Ort::detail::Base<OrtKernelInfo>"},
        growing=["OrtApi", "OrtCustomOp"],
    )
