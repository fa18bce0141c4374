"""Embedding on this machine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rag_memory.errors import ModelError
from rag_memory.models.embedder import CHUNK_TOKENS, Embedder, unit
from rag_memory.models.hub import is_english_only, model_folder, read_config
from rag_memory.text.scripts import is_latin

if TYPE_CHECKING:
    from rag_memory.models.encoder import Floats, Output

_POOLINGS: dict[str, Output] = {
    **dict.fromkeys(("mean", "mean_tokens", "mean_sqrt_len_tokens"), "mean"),
    **dict.fromkeys(("cls", "cls_token"), "cls"),
    **dict.fromkeys(("max", "max_tokens"), "max"),
    "lasttoken": "lasttoken",
}


class LocalEmbedder(Embedder):
    BATCH = 256

    def __init__(self, model: str, window: int | None = None) -> None:
        super().__init__()
        self._model, self._given_window = model, window
        folder = Path(model).expanduser()
        self.name = folder.resolve().name if folder.is_dir() else model

    @cached_property
    def tokens(self) -> int:  # type: ignore[override]
        return self._window - 2 - 4 * bool(self._prefixes["document"])

    @property
    def tokenizer(self) -> Path:
        return model_folder(self._model) / "tokenizer.json"

    def reads(self, text: str) -> bool:
        return is_latin(text) or not is_english_only(self._model)

    def documents(self, texts: Sequence[str]) -> Iterator[tuple[Sequence[str], Floats]]:
        for at in range(0, len(texts), self.BATCH):
            yield texts[at : at + self.BATCH], self._embed(texts[at : at + self.BATCH], "document")

    def queries(self, texts: Sequence[str]) -> list[Floats]:
        from rag_memory.models.encoder import on_all_cores

        return on_all_cores(self.query, texts)

    def _query(self, text: str) -> Floats:
        vector: Floats = self._embed([text], "query")[0]
        return vector

    def _embed(self, texts: Sequence[str], kind: str) -> Floats:
        from rag_memory.models.encoder import load_encoder

        encoder = load_encoder(self._model, self._pooling)
        return unit(encoder.encode([self._prefixes[kind] + text for text in texts], self._window))

    @cached_property
    def _window(self) -> int:
        own = read_config(model_folder(self._model), "sentence_bert_config.json").get("max_seq_length")
        return min(self._given_window or own or CHUNK_TOKENS, CHUNK_TOKENS)

    @cached_property
    def _pooling(self) -> Output:
        config = read_config(model_folder(self._model), "1_Pooling/config.json")
        # sentence-transformers wrote a flag for each mode until 5.4, and names the mode since.
        flagged = [key.removeprefix("pooling_mode_") for key, on in config.items() if "_mode_" in key and on]
        named = config.get("pooling_mode") or flagged or "mean"
        modes = [named] if isinstance(named, str) else named
        if len(modes) > 1 or modes[0] not in _POOLINGS:
            raise ModelError(f"{self._model} pools by {' and '.join(modes)}, which is not supported. Choose another.")
        return _POOLINGS[modes[0]]

    @cached_property
    def _prefixes(self) -> dict[str, str]:
        if "e5-" in self.name:  # the E5 family needs these, and does not declare them
            return {"query": "query: ", "document": "passage: "}
        declared = read_config(model_folder(self._model), "config_sentence_transformers.json").get("prompts") or {}
        return {"query": declared.get("query", ""), "document": declared.get("document", "")}
