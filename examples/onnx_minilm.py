"""MiniLM's sentence embeddings, with each layer normalisation replaced by a Python operator.

Needs numpy, onnxruntime, onnx, huggingface_hub and tokenizers 1.0. The first run downloads the
model, about 90 MB, into Hugging Face's cache.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer

import structbind_onnxruntime as sbo

MODEL = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "A cat sleeps on the warm windowsill.",
    "The kitten is napping in the sun.",
    "Interest rates rose again in the third quarter, to the surprise of nobody.",
]
Floats = NDArray[np.float32]


# With `shapes`, the runtime knows that the output looks like `x`, and can optimise the nodes that
# follow. The sizes of the batch and of the text are symbols, and stay so.
@sbo.op(
    "LayerNorm",
    domain="example",
    inputs=[np.float32] * 3,
    outputs=[np.float32],
    shapes=lambda x, gain, bias: x,
)
def layer_norm(x: Floats, gain: Floats, bias: Floats, *, epsilon: float) -> Any:
    centred = x - x.mean(axis=-1, keepdims=True)
    variance = np.square(centred).mean(axis=-1, keepdims=True)
    return centred / np.sqrt(variance + epsilon) * gain + bias


def replace_layer_norms(model: onnx.ModelProto) -> int:
    """The exporter spelt each one out as 11 nodes, whose names share a folder `.../LayerNorm`."""
    folders: defaultdict[str, dict[str, onnx.NodeProto]] = defaultdict(dict)
    nodes = []
    for node in model.graph.node:
        folder, _, name = node.name.rpartition("/")
        if not folder.endswith("/LayerNorm"):
            nodes.append(node)
            continue
        parts = folders[folder]
        parts[name] = node
        if name == "Add_1":  # The last of them, which adds the bias.
            inputs = parts["ReduceMean"].input[0], parts["Mul"].input[1], node.input[1]
            epsilon = float(onnx.numpy_helper.to_array(parts["Constant_1"].attribute[0].t))
            nodes.append(
                onnx.helper.make_node(
                    "LayerNorm", inputs, node.output, folder, domain="example", epsilon=epsilon
                )
            )
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    model.opset_import.append(onnx.helper.make_opsetid("example", 1))
    return len(folders)


def embed(session: Any, tokenizer: Any, sentences: list[str]) -> Any:
    """The mean of each sentence's token vectors, scaled to length 1."""
    encodings = tokenizer.encode_batch(sentences, padding=Padding())
    mask = np.array([each.attention_mask for each in encodings], np.int64)
    feed = {
        "input_ids": np.array([each.ids for each in encodings], np.int64),
        "token_type_ids": np.array([each.type_ids for each in encodings], np.int64),
        "attention_mask": mask,
    }
    sums = (session.run(None, feed)[0] * mask[..., None]).sum(axis=1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def main() -> None:
    path = hf_hub_download(MODEL, "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()

    model = onnx.load(path)
    print(f"replaced {replace_layer_norms(model)} layer normalisations")
    options = onnxruntime.SessionOptions()
    sbo.register(options, layer_norm)
    providers = ["CPUExecutionProvider"]
    ours = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=providers)
    built_in = onnxruntime.InferenceSession(path, providers=providers)

    embeddings = embed(ours, tokenizer, SENTENCES)
    for sentence, embedding in zip(SENTENCES, embeddings, strict=True):
        print(f"{embedding @ embeddings[0]:5.2f}  {sentence}")

    # Batches of different sizes and lengths show that no size was fixed when the model loaded.
    difference = max(
        np.abs(embed(ours, tokenizer, batch) - embed(built_in, tokenizer, batch)).max()
        for batch in (SENTENCES, SENTENCES[:1])
    )
    print(f"largest difference from the built-in model: {difference:.1e}")
    if not difference < 1e-4:
        raise SystemExit("the embeddings do not match")


if __name__ == "__main__":
    main()
