"""Embedders: a local BERT, an OpenAI-compatible service, or any LangChain `Embeddings`.

Making one is free. Its libraries and weights load when it first has text to embed.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rag_memory.errors import ModelError
from rag_memory.models.hub import model_folder, read_config
from rag_memory.settings import Settings, load_settings

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

    from rag_memory.models.encoder import Floats

CHUNK_TOKENS = 256
"""Longer chunks blur their vectors and slow the reranker, whatever the embedder could take."""

_UNRELATED = ("How are invoices approved?", "The glacier retreated during the long summer.")


class Embedder(ABC):
    """Gives unit vectors."""

    name: str
    tokens = 2 * CHUNK_TOKENS
    """The most tokens in a chunk. With no tokenizer they are estimated, which overcounts."""

    def __init__(self) -> None:
        # A turn searches with earlier turns' words too, so the same texts return.
        self.query = lru_cache(maxsize=1024)(self._query)

    @property
    def tokenizer(self) -> Path | None:
        return None

    @property
    def multilingual(self) -> bool:
        return True

    @cached_property
    def dimensions(self) -> int:
        return len(self.query(_UNRELATED[0]))

    @cached_property
    def baseline(self) -> float:
        """The cosine of unrelated texts, which is near 0 for some models and 0.7 for others."""
        first, second = self.queries(_UNRELATED)
        return min(max(float((first * second).sum()), 0.0), 0.9)

    def closeness(self, vectors: Floats, query: Floats) -> Floats:
        """Cosines on one scale for all models: 0 for unrelated texts, 1 for the same."""
        import numpy as np

        # einsum keeps out BLAS, whose idle threads spin on the cores that the encoders need.
        scaled: Floats = (np.einsum("nd,d->n", vectors, query) - self.baseline) / (1 - self.baseline)
        return scaled

    def vectors(self, texts: Sequence[str]) -> dict[str, Floats]:
        """`documents`, all at once."""
        batches = self.documents(list(dict.fromkeys(texts)))
        return {text: vector for batch, matrix in batches for text, vector in zip(batch, matrix, strict=True)}

    @abstractmethod
    def documents(self, texts: Sequence[str]) -> Iterator[tuple[Sequence[str], Floats]]:
        """Batches of the texts with their vectors, in any order, each as soon as it is ready."""

    @abstractmethod
    def _query(self, text: str) -> Floats: ...

    @abstractmethod
    def queries(self, texts: Sequence[str]) -> list[Floats]:
        """`query` for several texts at once."""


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


def unit(vectors: object) -> Floats:
    import numpy as np

    matrix = np.asarray(vectors, np.float32)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise ModelError("The embedder returned something other than vectors. Check that it is an embedding model.")
    scaled: Floats = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)
    return scaled


def load_embedder(settings: Settings, given: Embeddings | None = None) -> Embedder:
    provider, colon, _ = settings.embeddings.partition(":")
    if given is None and not settings.embeddings_base_url and not (colon and len(provider) > 1):  # not C:\models
        return LocalEmbedder(settings.embeddings)
    from rag_memory.models.remote_embeddings import RemoteEmbedder

    return RemoteEmbedder(settings, given)


def configure(embeddings: Embeddings | str | None, given: Mapping[str, Any]) -> tuple[Settings, Embedder]:
    """Settings and their embedder, from the arguments of a public function."""
    name, instance = (embeddings, None) if isinstance(embeddings, str) else (None, embeddings)
    settings = load_settings(**{"embeddings": name, **given})
    return settings, load_embedder(settings, instance)
