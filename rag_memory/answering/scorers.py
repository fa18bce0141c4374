"""Chooses the model that judges how well a text answers, and puts its scores on the scale that was fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rag_memory.models.embedder import Embedder
from rag_memory.models.rerankers import Reranker, Rerankers, Scores
from rag_memory.text.languages import language_of
from rag_memory.threads import shared

PROBES = (
    ("When does the pool open?", "The pool opens at seven every morning.", "The pool is heated in winter."),
    ("Who approves a loan?", "Loans are approved by the branch manager.", "A loan is repaid in monthly parts."),
    ("How heavy is the crate?", "The crate weighs 40 kilograms.", "The crate is made of pine."),
    ("How do I mute the alarm?", "Hold the red button to silence the alarm.", "The alarm was fitted last spring."),
    ("Where are the keys kept?", "The keys hang in the porter's lodge.", "Lost keys cost five pounds."),
    ("Why was the match cancelled?", "Heavy snow forced them to call off the match.", "The match drew a large crowd."),
)
"""A question, its answer, and a sentence that is only on its subject. A reranker's scores for these show its scale."""


@dataclass(frozen=True)
class Scorer:
    kind: str
    """Names its weights: `english` or `multilingual` for a reranker, `vectors` for an embedder, or `words`."""
    score: Callable[[str, Sequence[str]], Scores]
    """For a reranker, an answer scores about 1, and a sentence that is only on the subject about 0."""


class Scorers:
    def __init__(self, rerankers: Rerankers, embedder: Embedder) -> None:
        self._rerankers, self._embedder = rerankers, embedder
        self._scale = shared(_scale)

    def for_texts(self, question: str, text: str) -> Scorer:
        """The best that can read both."""
        if (reranker := self._rerankers.for_texts(question, text)) and (scale := self._scale(reranker)):
            kind = "english" if language_of(question) == language_of(text) == "en" else "multilingual"
            return Scorer(kind, partial(_scaled, reranker, *scale))
        if self._embedder.reads(question) and self._embedder.reads(text):
            return Scorer("vectors", self.closeness)
        return Scorer("words", lambda _, texts: np.zeros(len(texts)))

    def closeness(self, question: str, texts: Sequence[str]) -> Scores:
        """By the embedder, from 0 to 1."""
        embedder = self._embedder
        vectors = embedder.vectors([text for text in texts if embedder.reads(question) and embedder.reads(text)])
        found = embedder.closeness(np.stack([*vectors.values()]), embedder.query(question)) if vectors else ()
        by_text = dict(zip(vectors, found, strict=True))
        return np.array([by_text.get(text, 0) for text in texts], np.float64)


def _scale(reranker: Reranker) -> tuple[float, float] | None:
    """Its zero and its unit, unless it cannot tell an answer from a sentence on the subject."""
    answering, related = np.mean([reranker.score(question, texts) for question, *texts in PROBES], axis=0)
    return (related, answering - related) if reranker.calibrated and answering > related else None


def _scaled(reranker: Reranker, zero: float, unit: float, question: str, texts: Sequence[str]) -> Scores:
    return (reranker.score(question, texts) - zero) / unit
