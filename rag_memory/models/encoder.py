"""Runs a small transformer on the CPU: one unpadded text a call, one single-threaded call a core."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from rag_memory.errors import ModelError
from rag_memory.models.hub import SAFETENSORS, model_folder, read_config, weights_file
from rag_memory.models.tokenizer import Pair, Tokens, load_tokenizer
from rag_memory.threads import shared

Floats = NDArray[np.float32]
Output = Literal["mean", "cls", "max", "lasttoken", "logits"]
"""A way to pool the tokens' states into a vector, or else the output of a cross-encoder's classifier."""

POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda states: states.mean(axis=0),
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "lasttoken": lambda states: states[-1],
}
MAX_RESIDENT_WORDS = 60_000
"""A larger table of word vectors stays on disk. A multilingual one takes 380 MB."""

LAST_SHARE_KEPT, FEWEST_KEPT = 0.17, 12
"""Of a passage's tokens, under pruning. Each layer keeps the same share of what the one before it kept."""


@cache
def _cores(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, 16), thread_name_prefix="encoder")


def on_all_cores(work: Callable[[Any], Floats], texts: Sequence[str] | Sequence[Pair]) -> list[Floats]:
    if len(texts) == 1:
        return [work(texts[0])]
    # Longest first, so that the cores finish together.
    ordered = sorted(set(texts), key=lambda text: -len("".join(text)))
    results = {text: _cores(os.getpid()).submit(work, text) for text in ordered}
    return [results[text].result() for text in texts]


class Encoder(ABC):
    def __init__(self, name: str, output: Output) -> None:
        folder = model_folder(name)
        self._name, self._output, self._config = name, output, read_config(folder)
        self._tokenize = load_tokenizer(folder)
        # RoBERTa's positions start after the id of its padding token.
        self._first_position = 2 * ("roberta" in self._config.get("model_type", ""))

    def encode(self, texts: Sequence[str] | Sequence[Pair], window: int, *, prune: bool = False) -> Floats:
        """A row for each text, which is cut to `window` tokens. With `prune`, a pair takes half the time."""
        window = min(window, self._config.get("max_position_embeddings", 512) - self._first_position)
        return np.stack(on_all_cores(lambda text: self._run(self._tokenize(text, window), prune), texts))

    @abstractmethod
    def _run(self, tokens: Tokens, prune: bool) -> Floats: ...

    def _unfit(self, lack: str) -> ModelError:
        return ModelError(f"{self._name} has no {lack}, so it is not made for this job. Check the model settings.")


class BertEncoder(Encoder):
    """BERT or XLM-RoBERTa weights, as an int8 graph."""

    def __init__(self, name: str, output: Output, file: Path) -> None:
        from rag_memory.models.bert_graph import bert_graph

        super().__init__(name, output)
        self._file = file
        self._words = self._word_table()
        self._positions = self.weight("embeddings.position_embeddings.weight")[self._first_position :]
        self._types = self.weight("embeddings.token_type_embeddings.weight")
        head = ("classifier.dense", "classifier.out_proj") if self._first_position else ("pooler.dense", "classifier")
        layers = head if output == "logits" else ()
        self._head = [(self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias")) for layer in layers]
        is_first, is_pair = output in ("cls", "logits"), output == "logits"
        self._session = _session(bert_graph(self.weight, self._config, first_token_only=is_first, prunes=is_pair))

    def weight(self, name: str) -> Floats:
        # Opened for each read, because an open file's pages would stay resident beside the int8 copy.
        with safe_open(self._file, "numpy") as tensors:
            for key in {name, f"bert.{name}", f"roberta.{name}"}.intersection(tensors.keys()):
                return np.asarray(tensors.get_tensor(key), np.float32)
        raise self._unfit(name)

    def _run(self, tokens: Tokens, prune: bool) -> Floats:
        embedded = self._words(tokens.ids) + self._types[tokens.types] + self._positions[: len(tokens.ids)]
        if not self._head:
            return POOLINGS[self._output](self._session.run(None, {"embedded": embedded})[0])
        states = self._session.run(None, {"embedded": embedded, **self._pruning(tokens, prune)})[0]
        (hidden, hidden_bias), (last, last_bias) = self._head
        # einsum keeps out BLAS, whose idle threads spin on the cores that the encoders need.
        logits: Floats = np.einsum("oh,h->o", last, np.tanh(np.einsum("oh,h->o", hidden, states[0]) + hidden_bias))
        return logits + last_bias

    def _pruning(self, tokens: Tokens, prune: bool) -> dict[str, NDArray[np.int64]]:
        asked = min(int(np.argmax(tokens.ids == tokens.ids[-1])) + 1, len(tokens.ids) - 1)  # to the first separator
        length, layers = len(tokens.ids) - asked, self._config["num_hidden_layers"]
        shares = (LAST_SHARE_KEPT if prune else 1) ** (np.arange(1, layers) / (layers - 1))
        # At least one token is merged, which leaves it as it is.
        kept = np.minimum(np.maximum(shares * length, FEWEST_KEPT), length - 1)
        return {"asked": np.array([asked], np.int64), "kept": kept.astype(np.int64)}

    def _word_table(self) -> Callable[[NDArray[np.int64]], NDArray[Any]]:
        name = "embeddings.word_embeddings.weight"
        with self._file.open("rb") as stream:
            header_size = int.from_bytes(stream.read(8), "little")
            table = next((t for key, t in json.loads(stream.read(header_size)).items() if key.endswith(name)), None)
        if not table or table["shape"][0] <= MAX_RESIDENT_WORDS or table["dtype"] not in ("F16", "F32"):
            return self.weight(name).astype(np.float16).__getitem__  # far finer than the int8 layers even so
        start, kind = 8 + header_size + table["data_offsets"][0], np.dtype(f"<f{int(table['dtype'][1:]) // 8}")
        row_size = table["shape"][1] * kind.itemsize

        def rows(ids: NDArray[np.int64]) -> NDArray[Any]:
            # Read, not mapped: mapped pages would stay resident.
            found = {}
            with self._file.open("rb", buffering=0) as stream:
                for word in set(ids.tolist()):
                    stream.seek(start + word * row_size)
                    found[word] = stream.read(row_size)
            return np.frombuffer(b"".join(found[word] for word in ids.tolist()), kind).reshape(len(ids), -1)

        return rows


class OnnxEncoder(Encoder):
    """A model of any architecture, from the ONNX file that it publishes."""

    def __init__(self, name: str, output: Output, file: Path) -> None:
        super().__init__(name, output)
        self._session = _session(str(file))
        self._inputs = [given.name for given in self._session.get_inputs()]
        offered = [result.name for result in self._session.get_outputs()]
        wanted = ("logits",) if output == "logits" else ("sentence_embedding", "last_hidden_state", "token_embeddings")
        self._results = [result for result in wanted if result in offered][:1]
        if not self._results:
            raise self._unfit(f"output named {' or '.join(wanted)}")
        if unknown := set(self._inputs) - {"input_ids", "token_type_ids", "attention_mask", "position_ids"}:
            raise ModelError(f"{name} needs the input {min(unknown)}, so it is no encoder. Check the model settings.")

    def _run(self, tokens: Tokens, prune: bool) -> Floats:
        inputs = {
            "input_ids": tokens.ids,
            "token_type_ids": tokens.types,
            "attention_mask": np.ones_like(tokens.ids),
            "position_ids": np.arange(len(tokens.ids), dtype=np.int64) + self._first_position,
        }
        result = self._session.run(self._results, {name: inputs[name][None] for name in self._inputs})[0][0]
        return np.asarray(POOLINGS[self._output](result) if result.ndim == 2 else result, np.float32).reshape(-1)


def _session(graph: bytes | str) -> Any:
    # onnxruntime reports to its maker unless this is set before it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Texts differ in length, so buffers that are kept for each shape only pile up.
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    # The fused kernel is slower than its parts.
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


def load_encoder(name: str, output: Output) -> Encoder:
    return _loader(name, output)()


@shared
def _loader(name: str, output: Output) -> Callable[[], Encoder]:
    """Each model has its own lock, so that loading one does not hold up the turns that use another."""

    @shared
    def load() -> Encoder:
        file = weights_file(model_folder(name))
        assert file
        return (BertEncoder if file.name == SAFETENSORS else OnnxEncoder)(name, output, file)

    return load
