"""Turns BERT weights into an int8 ONNX graph, so that any small BERT runs without torch."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Floats = NDArray[np.float32]
_RUNTIME = "com.microsoft"
# CPUs without VNNI add two byte products in 16 bits, and 2 * 255 * 64 is the most that cannot saturate.
_LARGEST_WEIGHT = 64


def bert_graph(weight: Callable[[str], Floats], config: dict[str, Any], *, first_token_only: bool) -> bytes:
    """A graph from one text's summed input embeddings to its last hidden states. There is no padding, so no mask."""
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def constant(array: NDArray[Any]) -> str:
        constants.append(numpy_helper.from_array(array, f"c{len(constants)}"))
        return constants[-1].name

    def op(kind: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"n{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def linear(x: str, name: str) -> str:
        matrix = weight(f"{name}.weight")
        scale = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        rounded = np.rint(matrix / scale[:, None]).astype(np.int8).T
        arrays = (rounded, scale, np.zeros(len(scale), np.int8), weight(f"{name}.bias"))
        return op("DynamicQuantizeMatMul", x, *map(constant, arrays), domain=_RUNTIME)

    def norm(x: str, name: str) -> str:
        scale, bias = (constant(weight(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias"))
        return op("LayerNormalization", x, scale, bias, epsilon=config["layer_norm_eps"])

    def attention(queries: str, keys: str, values: str) -> str:
        """Spelled out, which is faster than the runtime's fused kernel for texts this short."""
        width, count = config["hidden_size"], config["num_attention_heads"]
        queries, keys, values = (
            op("Transpose", op("Reshape", x, constant(np.array([-1, count, width // count]))), perm=order)
            for x, order in ((queries, [1, 0, 2]), (keys, [1, 2, 0]), (values, [1, 0, 2]))
        )
        shares = op("Softmax", op("FusedMatMul", queries, keys, alpha=(width // count) ** -0.5, domain=_RUNTIME))
        return op(
            "Reshape", op("Transpose", op("MatMul", shares, values), perm=[1, 0, 2]), constant(np.array([1, -1, width]))
        )

    x = norm("embedded", "embeddings")
    for n in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{n}"
        keys, values = (linear(x, f"{layer}.attention.self.{part}") for part in ("key", "value"))
        if first_token_only and n == config["num_hidden_layers"] - 1:
            x = op("Gather", x, constant(np.array([0])), axis=1)
        queries = linear(x, f"{layer}.attention.self.query")
        heads = attention(queries, keys, values)
        x = norm(op("Add", x, linear(heads, f"{layer}.attention.output.dense")), f"{layer}.attention.output")
        wide = op("FastGelu", linear(x, f"{layer}.intermediate.dense"), domain=_RUNTIME)
        x = norm(op("Add", x, linear(wide, f"{layer}.output.dense")), f"{layer}.output")

    source = helper.make_tensor_value_info("embedded", TensorProto.FLOAT, [1, "tokens", config["hidden_size"]])
    result = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, "kept", config["hidden_size"]])
    graph = helper.make_graph(nodes, "bert", [source], [result], constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
