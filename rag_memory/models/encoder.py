"""Runs a small BERT on the CPU: one unpadded text a call, one single-threaded call a core."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer, Truncation

from rag_memory.errors import ModelError
from rag_memory.models.hub import model_folder, read_config
from rag_memory.threads import shared

Floats = NDArray[np.float32]
Pair = tuple[str, str]
_CORES = ThreadPoolExecutor(min(os.cpu_count() or 1, 16), thread_name_prefix="encoder")


def on_all_cores(work: Callable[[Any], Floats], texts: Sequence[str] | Sequence[Pair]) -> list[Floats]:
    if len(texts) == 1:
        return [work(texts[0])]
    # Longest first, so that the cores finish together.
    results = {text: _CORES.submit(work, text) for text in sorted(set(texts), key=lambda text: -len("".join(text)))}
    return [results[text].result() for text in texts]


class Encoder:
    def __init__(self, name: str, *, first_token_only: bool) -> None:
        # onnxruntime reports to its maker unless this is set before it loads.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        from rag_memory.models.bert_graph import bert_graph

        folder = model_folder(name)
        config = read_config(folder, "config.json")
        if config.get("model_type") != "bert" or not config.get("hidden_act", "gelu").startswith("gelu"):
            raise ModelError(f"{name} is not a BERT model. Serve it over an OpenAI-compatible API, or choose another.")
        self._file = folder / "model.safetensors"
        words, self._positions, self._types = (
            self.weight(f"embeddings.{kind}_embeddings.weight") for kind in ("word", "position", "token_type")
        )
        self._words = words.astype(np.float16)  # most of the model's memory, and far finer than int8 even so
        del words
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self._unknown = self._tokenizer.token_to_id("[UNK]")

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            bert_graph(self.weight, config, first_token_only=first_token_only),
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # the fused kernel is slower than its parts
        )

    def weight(self, name: str) -> Floats:
        # Opened for each read, because an open file's pages would stay resident beside the int8 copy.
        with safe_open(self._file, "numpy") as tensors:
            for key in {name, f"bert.{name}"}.intersection(tensors.keys()):
                return np.asarray(tensors.get_tensor(key), np.float32)
        raise ModelError(f"The model has no {name}, so it is not made for this job. Check the model settings.")

    def encode(self, texts: Sequence[str] | Sequence[Pair], window: int) -> Floats:
        """The mean of the kept hidden states of each text, cut to `window` tokens."""
        truncation = Truncation(max_length=min(window, len(self._positions)))

        def one(text: str | Pair) -> Floats:
            tokens = self._tokenizer.encode(text, padding=None, truncation=truncation)
            ids, types = np.array(tokens.ids), np.array(tokens.type_ids)
            known = ids != self._unknown  # most of a Chinese text, to an English model: all cost and no meaning
            embedded = self._words[ids[known]] + self._types[types[known]] + self._positions[: known.sum()]
            mean: Floats = self._session.run(None, {"embedded": embedded[None]})[0][0].mean(axis=0)
            return mean

        return np.stack(on_all_cores(one, texts))


class CrossEncoder:
    """Scores how well texts answer a question, as logits."""

    WINDOW = 320

    def __init__(self, name: str) -> None:
        self._encoder = Encoder(name, first_token_only=True)
        self._pooler, self._classifier = (
            (self._encoder.weight(f"{layer}.weight").T, self._encoder.weight(f"{layer}.bias"))
            for layer in ("pooler.dense", "classifier")
        )

    def score(self, pairs: Sequence[Pair]) -> Floats:
        # einsum keeps BLAS, whose idle threads spin on the cores that the encoders need, out of the hot path.
        pooled = np.tanh(
            np.einsum("nh,hp->np", self._encoder.encode(pairs, self.WINDOW), self._pooler[0]) + self._pooler[1]
        )
        logits: Floats = np.einsum("np,p->n", pooled, self._classifier[0][:, 0]) + self._classifier[1][0]
        return logits


@shared
def load_encoder(name: str, first_token_only: bool) -> Encoder:
    return Encoder(name, first_token_only=first_token_only)


@shared
def load_cross_encoder(name: str) -> CrossEncoder:
    return CrossEncoder(name)
