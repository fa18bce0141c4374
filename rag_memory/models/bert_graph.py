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


def bert_graph(
    weight: Callable[[str], Floats], config: dict[str, Any], *, first_token_only: bool, prunes: bool
) -> bytes:
    """A graph from one text's summed input embeddings, `embedded`, to its last hidden states. Nothing is padded.

    One that `prunes` reads a question and a passage. It also takes `asked`, the number of the question's tokens, and
    `kept`, the number of the passage's tokens that each layer but the last passes on. The others are merged into one.
    """
    graph, layers = _Graph(weight, config), config["num_hidden_layers"]
    x, sizes = graph.norm("embedded", "embeddings"), None
    for n in range(layers):
        layer = f"encoder.layer.{n}"
        keys = graph.heads(graph.linear(x, f"{layer}.attention.self.key"), [1, 2, 0])
        values = graph.heads(graph.linear(x, f"{layer}.attention.self.value"), [1, 0, 2])
        # A merged token draws as much attention as the tokens that it stands for.
        bias = sizes and graph.op("Log", sizes)
        if first_token_only and n == layers - 1:
            x = graph.op("Gather", x, [0])
        queries = graph.linear(x, f"{layer}.attention.self.query")
        if prunes and n < layers - 1:
            asking = graph.attention(graph.op("Slice", queries, [0], "asked"), keys, bias)
            sizes, x, queries = graph.pruned(asking, graph.op("Gather", "kept", [n]), sizes, x, queries)
        mixed = graph.op("Transpose", graph.op("MatMul", graph.attention(queries, keys, bias), values), perm=[1, 0, 2])
        mixed = graph.linear(graph.op("Reshape", mixed, [0, -1]), f"{layer}.attention.output.dense")
        x = graph.norm(graph.op("Add", x, mixed), f"{layer}.attention.output")
        wide = graph.op("FastGelu", graph.linear(x, f"{layer}.intermediate.dense"), domain=_RUNTIME)
        x = graph.norm(graph.op("Add", x, graph.linear(wide, f"{layer}.output.dense")), f"{layer}.output")

    describe, width = helper.make_tensor_value_info, config["hidden_size"]
    inputs = [describe("embedded", TensorProto.FLOAT, ["tokens", width])]
    if prunes:
        inputs += [describe("asked", TensorProto.INT64, [1]), describe("kept", TensorProto.INT64, [layers - 1])]
    whole = helper.make_graph(graph.nodes, "bert", inputs, [describe(x, TensorProto.FLOAT, None)], graph.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(helper.make_model(whole, opset_imports=opsets, ir_version=8).SerializeToString())


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, weight: Callable[[str], Floats], config: dict[str, Any]) -> None:
        self._weight, self._config = weight, config
        self._head_width = config["hidden_size"] // config["num_attention_heads"]
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | list[int] | NDArray[Any], results: int = 1, **attributes: Any) -> str:
        """An input is a name or a constant. Of several results, the last is named."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        outputs = [f"n{len(self.nodes)}.{at}" for at in range(results)]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs[-1]

    def linear(self, x: str, name: str) -> str:
        matrix = self._weight(f"{name}.weight")
        scale = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        rounded = np.rint(matrix / scale[:, None]).astype(np.int8).T
        zero_points, bias = np.zeros(len(scale), np.int8), self._weight(f"{name}.bias")
        return self.op("DynamicQuantizeMatMul", x, rounded, scale, zero_points, bias, domain=_RUNTIME)

    def norm(self, x: str, name: str) -> str:
        scale, bias = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, bias, epsilon=self._config["layer_norm_eps"])

    def heads(self, x: str, order: list[int]) -> str:
        return self.op("Transpose", self.op("Reshape", x, [0, -1, self._head_width]), perm=order)

    def attention(self, queries: str, keys: str, bias: str | None) -> str:
        """By head, query and key. Spelled out, which is faster than the runtime's fused kernel for texts this short."""
        scale = self._head_width**-0.5
        logits = self.op("FusedMatMul", self.heads(queries, [1, 0, 2]), keys, alpha=scale, domain=_RUNTIME)
        return self.op("Softmax", self.op("Add", logits, bias) if bias else logits)

    def pruned(self, attention: str, kept: str, sizes: str | None, *matrices: str) -> list[str]:
        """The rows of the question, those that it attends to most, and the mean of the others. Their sizes come first.

        A row's size is the number of tokens that it stands for.
        """
        op, end = self.op, [np.iinfo(np.int64).max]
        importance = op("ReduceSum", op("ReduceMax", attention, axes=[1], keepdims=0), [0], keepdims=0)
        sizes = sizes or op("Expand", np.ones(1, np.float32), op("Shape", importance))
        of_passage = op("Slice", importance, "asked", end)
        order = op("Add", op("TopK", of_passage, op("Shape", of_passage), results=2), "asked")
        question = op("Range", np.array(0), op("Squeeze", "asked"), np.array(1))
        best, others = op("Concat", question, op("Slice", order, [0], kept), axis=0), op("Slice", order, kept, end)
        total = op("ReduceSum", weights := op("Gather", sizes, others))
        shares = op("Unsqueeze", op("Div", weights, total), [0])
        means = [op("MatMul", shares, op("Gather", matrix, others)) for matrix in matrices]
        return [
            op("Concat", op("Gather", whole, best), merged, axis=0)
            for whole, merged in zip((sizes, *matrices), (total, *means), strict=True)
        ]

    def _constant(self, value: list[int] | NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name
