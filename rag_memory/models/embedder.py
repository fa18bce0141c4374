"""What every embedder offers. Making one is free: its libraries and weights load when it first has text to embed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from rag_memory.errors import ModelError

if TYPE_CHECKING:
    from rag_memory.models.encoder import Floats

CHUNK_TOKENS = 256
"""Longer chunks blur their vectors and slow the reranker, whatever the embedder could take."""

_PROBE = "The tide came in at 6 o'clock. 潮水在六点涨起。"
_UNRELATED = ("How are invoices approved?", "The glacier retreated during the long summer.")


class Embedder(ABC):
    """Gives unit vectors."""

    name: str
    tokens = 2 * CHUNK_TOKENS
    """The most tokens in a chunk. With no tokenizer they are estimated, which overcounts."""

    def __init__(self) -> None:
        # A turn searches with earlier turns' words too, so the same texts return.
        self._remembered = lru_cache(maxsize=1024)(self._query)

    @property
    def tokenizer(self) -> Path | None:
        return None

    def reads(self, text: str) -> bool:
        """Whether the vector of this text means anything. It may wait a while for a download."""
        return True

    def maps(self, text: str) -> bool:
        """Whether this text is one for a second model, whose vectors are mapped into this one's space."""
        return False

    def can_map(self, *, download: bool) -> bool:
        """Whether that second model is at hand. Without it, such text gets a stand-in vector."""
        return True

    def query(self, text: str) -> Floats:
        return self._remembered(text)

    def probe(self) -> Floats:
        """Identifies the main model, and loads it."""
        return self._remembered(_PROBE)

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


def unit(vectors: object) -> Floats:
    import numpy as np

    matrix = np.asarray(vectors, np.float32)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise ModelError("The embedder returned something other than vectors. Check that it is an embedding model.")
    scaled: Floats = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)
    return scaled
