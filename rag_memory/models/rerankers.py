"""Models that read a question and a text together: a local cross-encoder, or any LangChain document compressor."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rag_memory.errors import ModelError
from rag_memory.models.encoder import Floats, load_encoder, on_all_cores
from rag_memory.models.hub import is_english_only, optional_model
from rag_memory.settings import Settings
from rag_memory.text.languages import language_of
from rag_memory.text.scripts import is_latin

if TYPE_CHECKING:
    from langchain_core.documents import BaseDocumentCompressor

Scores = NDArray[np.float64]
LARGEST_LOGIT = 10.0
"""About the most that the default cross-encoders give, either way."""

PRUNED = Settings.model_fields["reranker"].default
"""The cross-encoder that pruning is known to do no harm. The multilingual one loses .03 in nDCG across languages."""


class Reranker(ABC):
    name: str
    calibrated = True
    """False once it has shown that it only puts texts in order, so that its scores say nothing of a text alone."""

    @abstractmethod
    def score(self, question: str, texts: Sequence[str]) -> Scores:
        """How well each text answers, as a logit."""

    def estimate(self, question: str, texts: Sequence[str]) -> Scores:
        """`score`, if need be less exactly, for putting many long texts in order."""
        return self.score(question, texts)


class CrossEncoder(Reranker):
    WINDOW = 320
    QUESTION_CHARACTERS = 400
    """The question shares the window with the text. A long message asks at its end."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._remembered = lru_cache(maxsize=1024)(self._read)

    def score(self, question: str, texts: Sequence[str], *, prune: bool = False) -> Scores:
        pairs = [(question[-self.QUESTION_CHARACTERS :], text) for text in texts]
        return np.array(on_all_cores(lambda pair: self._remembered(pair, prune), pairs), np.float64)

    def estimate(self, question: str, texts: Sequence[str]) -> Scores:
        return self.score(question, texts, prune=self.name == PRUNED)

    def _read(self, pair: tuple[str, str], prune: bool) -> Floats:
        logits = load_encoder(self.name, "logits").encode([pair], self.WINDOW, prune=prune)[0]
        # A classifier with two classes has "relevant" as its second.
        logit: Floats = logits[-1] - logits[0] if len(logits) > 1 else logits[0]
        return logit


class Compressor(Reranker):
    """Uses the `relevance_score` that most compressors add, or else their order."""

    def __init__(self, compressor: BaseDocumentCompressor) -> None:
        self.name, self._compressor = type(compressor).__name__, compressor
        self._gives_chances = True

    def score(self, question: str, texts: Sequence[str]) -> Scores:
        from langchain_core.documents import Document

        if not texts:
            return np.zeros(0)
        distinct = list(dict.fromkeys(texts))
        given = [Document(text, metadata={"position": at}) for at, text in enumerate(distinct)]
        try:
            kept = self._compressor.compress_documents(given, question)
        except Exception as error:
            raise ModelError(f"The reranker {self.name} failed ({type(error).__name__}).") from error
        by_text = {text: at for at, text in enumerate(distinct)}
        found: dict[Any, Any] = {
            d.metadata.get("position", by_text.get(d.page_content)): d.metadata.get("relevance_score") for d in kept
        }
        found.pop(None, None)
        values = np.array(list(found.values()), np.float64)
        if not np.isfinite(values).all():
            self.calibrated, values = False, LARGEST_LOGIT * (2 / np.arange(1, len(values) + 1) ** 0.5 - 1)
        else:
            self._gives_chances &= bool(((values >= 0) & (values <= 1)).all())
            if self._gives_chances:
                chances = values.clip(1e-4, 1 - 1e-4)
                values = np.log(chances / (1 - chances))
        # What it leaves out comes last.
        scores = np.full(len(distinct), values.min(initial=1 - LARGEST_LOGIT) - 1)
        scores[list(found)] = values
        return scores[[by_text[text] for text in texts]]


class Rerankers:
    """Chooses the reranker that can read a pair. Making it is free: a model loads when it first has text to score."""

    def __init__(self, settings: Settings, given: BaseDocumentCompressor | None = None) -> None:
        self.given = Compressor(given) if given is not None else None
        self._main = None if settings.reranker == "none" else CrossEncoder(settings.reranker)
        self._multilingual = CrossEncoder(settings.multilingual_reranker)

    def warm_up(self) -> None:
        if self._main and not self.given:
            load_encoder(self._main.name, "logits")

    def for_texts(self, question: str, text: str) -> Reranker | None:
        if self.given or not self._main:
            return self.given
        if language_of(question) == language_of(text) == "en" or not is_english_only(self._main.name):
            return self._main
        model = optional_model(self._multilingual.name)
        # One stray French post among English ones is not worth a download.
        is_stray = language_of(question) == "en" and is_latin(text)
        return self._multilingual if (model.is_on_disk() if is_stray else model.fetch()) else None
