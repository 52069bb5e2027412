"""The hooks through which structbind finds these types."""

import structbind as sb
from structbind_onnxruntime import _declarations
from structbind_onnxruntime._ownership import BaseKernelInfo


@sb.hookimpl(tryfirst=True)
def structbind_types() -> dict[str, object]:
    declared = {
        name: type_ for name, type_ in vars(_declarations).items() if name.startswith("Ort")
    }
    return {**declared, "BaseKernelInfo": BaseKernelInfo}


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
