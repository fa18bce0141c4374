"""Embedding on this machine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rag_memory.models.embedder import CHUNK_TOKENS, Embedder, unit
from rag_memory.models.hub import model_folder, read_config

if TYPE_CHECKING:
    from rag_memory.models.encoder import Floats


class LocalEmbedder(Embedder):
    BATCH = 256

    def __init__(self, model: str) -> None:
        super().__init__()
        self._model = model
        folder = Path(model).expanduser()
        self.name = folder.resolve().name if folder.is_dir() else model

    @cached_property
    def tokens(self) -> int:  # type: ignore[override]
        return self._window - 2 - 4 * bool(self._prefixes["document"])

    @property
    def tokenizer(self) -> Path:
        return model_folder(self._model) / "tokenizer.json"

    @cached_property
    def multilingual(self) -> bool:
        # English BERTs share one vocabulary of this size.
        return bool(read_config(model_folder(self._model), "config.json")["vocab_size"] != 30522)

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

        encoder = load_encoder(self._model, self._pools_first_token)
        return unit(encoder.encode([self._prefixes[kind] + text for text in texts], self._window))

    @cached_property
    def _window(self) -> int:
        own = read_config(model_folder(self._model), "sentence_bert_config.json").get("max_seq_length")
        return min(own or CHUNK_TOKENS, CHUNK_TOKENS)

    @cached_property
    def _pools_first_token(self) -> bool:
        return bool(read_config(model_folder(self._model), "1_Pooling/config.json").get("pooling_mode_cls_token"))

    @cached_property
    def _prefixes(self) -> dict[str, str]:
        if "e5-" in self.name:  # the E5 family needs these, and does not declare them
            return {"query": "query: ", "document": "passage: "}
        declared = read_config(model_folder(self._model), "config_sentence_transformers.json").get("prompts") or {}
        return {"query": declared.get("query", ""), "document": declared.get("document", "")}
