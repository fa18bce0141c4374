"""One vector space for all languages: a multilingual model's vectors, mapped into the English embedder's space."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rag_memory.errors import SettingsError
from rag_memory.models.embedder import CHUNK_TOKENS, unit
from rag_memory.models.hub import optional_model
from rag_memory.models.local_embeddings import LocalEmbedder
from rag_memory.text.languages import language_of

if TYPE_CHECKING:
    from rag_memory.models.encoder import Floats

MATRIX = Path(__file__).with_name("multilingual.npy")
"""Made by benchmarks/fit_mapping.py, for the default models only."""

_SENTENCE = "The train to the airport leaves every twenty minutes."
_MIN_AGREEMENT = 0.5


class MultilingualEmbedder(LocalEmbedder):
    """English keeps the English model's vectors. They also stand in for other text while the second model is absent."""

    def __init__(self, model: str, multilingual: str) -> None:
        super().__init__(model)
        self._second = LocalEmbedder(multilingual, window=CHUNK_TOKENS)
        self._download = optional_model(multilingual)

    def maps(self, text: str) -> bool:
        return language_of(text) != "en"

    def can_map(self, *, download: bool) -> bool:
        return self._download.fetch(None) if download else self._download.is_on_disk()

    def reads(self, text: str) -> bool:
        return not self.maps(text) or self._download.fetch()

    def query(self, text: str) -> Floats:
        if self.maps(text) and self.can_map(download=False):
            vector: Floats = self._mapped(self._second.query(text)[None])[0]
            return vector
        return super().query(text)

    def documents(self, texts: Sequence[str]) -> Iterator[tuple[Sequence[str], Floats]]:
        others = [text for text in texts if self.maps(text)]
        mapped = set(others) if others and self.can_map(download=False) else set()
        yield from super().documents([text for text in texts if text not in mapped])
        for batch, vectors in self._second.documents(others if mapped else []):
            yield batch, self._mapped(vectors)

    def _mapped(self, vectors: Floats) -> Floats:
        import numpy as np

        return unit(np.einsum("nd,de->ne", vectors, self._matrix))

    @cached_property
    def _matrix(self) -> Floats:
        import numpy as np

        matrix: Floats = np.load(MATRIX).astype(np.float32)
        vector = self._second.query(_SENTENCE)
        if len(vector) != len(matrix) or unit([vector @ matrix])[0] @ self.query(_SENTENCE) < _MIN_AGREEMENT:
            raise SettingsError(
                f"multilingual_embeddings takes its default, a copy of it, or none, but not {self._second.name}. "
                "To embed all text with another model, set embeddings."
            )
        return matrix
