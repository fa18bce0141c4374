"""Gathers candidates for a question and its window, and measures each candidate against each part of those."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rag_memory.index.catalog import Stored
from rag_memory.index.reader import Index, View
from rag_memory.index.terms import terms
from rag_memory.language import is_latin
from rag_memory.prompts import EMPTY_REPLIES
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.retrieval.wording import has_pronoun, is_small_talk, points_back, word_share

Scores = NDArray[np.float64]
CANDIDATES = 30
"""From each of the searches: by vector and by keyword, for the question alone and with its window."""

DECAY = 0.7
_BLEND = {
    "question": 1,
    "rewrite": 1,
    "last question": 0.25,
    "last answer": 0.3,
    "earlier": 0.2,
    "earlier questions": 0.15,
}
_IDENTIFIER = re.compile(r"\d{3}|[a-z].*\d|\d.*[a-z]|[a-z]{2}[_.:/]+[a-z]|[a-z]_[a-z]")


class Mix(NamedTuple):
    """How far a question is of each kind, in shares that add up to 1. Each kind weighs the signals in its own way."""

    standalone: float
    vague: float
    pointing: float


STANDALONE = Mix(1, 0, 0)


class _Part(NamedTuple):
    vector: NDArray[np.float32] | None
    terms: dict[str, float]


@dataclass(frozen=True)
class Pool:
    chunks: list[Stored]
    signals: dict[str, Scores]
    """By name, such as `last answer vector`. Each has a value for each chunk."""
    rarity: dict[str, float]
    """Of the terms of the question, or of its rewrite."""
    mix: Mix
    by_meaning: bool
    """False if the embedder cannot read the question."""


def gather(index: Index, view: View, inquiry: Inquiry, rewrite: str | None, k: int) -> Pool:
    texts = _texts(inquiry, rewrite)
    by_meaning = index.embedder.multilingual or is_latin(inquiry.question)
    # An embedder that cannot read the question still finds the nearest chunks when no keyword matches.
    embedded = [text for group in texts.values() for text, _ in group] if by_meaning else [inquiry.question]
    vectors = dict(zip(embedded, index.embedder.queries(embedded), strict=True))
    parts = {name: _part(group, vectors, view) for name, group in texts.items()}

    own = parts["rewrite" if rewrite else "question"]
    asked = [parts["question"], own, _blend(parts)] if rewrite else [own, _blend(parts)][: len(parts)]
    matrix = np.stack([part.vector for part in asked if part.vector is not None])
    chunks = index.candidates(view, matrix, [part.terms for part in asked], max(CANDIDATES, 2 * k))
    rarity = {term: view.keywords.rarity(term) for term in own.terms}
    if not chunks:
        return Pool([], {}, rarity, STANDALONE, by_meaning)

    ids, stored = [c.id for c in chunks], np.stack([np.frombuffer(c.vector, np.float32) for c in chunks])
    signals: dict[str, Scores] = {}
    for name, part in parts.items():
        if by_meaning and part.vector is not None:
            signals[f"{name} vector"] = 3 * index.embedder.closeness(stored, part.vector).astype(float)
        for field in ("text", "heading"):
            signals[f"{name} {field}"] = np.array(view.keywords.scores(field, part.terms, ids))
    codes = {term: r for term, r in rarity.items() if _IDENTIFIER.search(term) and view.keywords.knows(term)}
    signals["identifier"] = (
        sum(
            (r * (np.array(view.keywords.scores("text", {code: 1}, ids)) > 0) for code, r in list(codes.items())[:8]),
            np.zeros(len(ids)),
        )
        / max(1, len(codes)) ** 0.5
    )

    said = sum(view.keywords.rarity(term) * word_share(term) for term in parts["question"].terms)
    mix = _mix(inquiry.question, said) if parts.keys() - {"question", "rewrite"} else STANDALONE
    return Pool(chunks, signals, rarity, mix, by_meaning)


def _mix(question: str, said: float) -> Mix:
    """`said` sums the rarity of the question's words."""
    pointing = has_pronoun(question) * min(1, 2 / (1 + said))
    vague = min(1, 0.35 * points_back(question) + 1 / (1 + said))
    return Mix((1 - pointing) * (1 - vague), (1 - pointing) * vague, pointing)


def _texts(inquiry: Inquiry, rewrite: str | None) -> dict[str, list[tuple[str, float]]]:
    """The texts of each part, with their weights within it."""
    turns = [
        (turn.question, "" if turn.answer in EMPTY_REPLIES else turn.answer)
        for turn in reversed(inquiry.recent[-8:])
        if not is_small_talk(turn.question)
    ]
    earlier = [(answer or question, DECAY**age / 2) for age, (question, answer) in enumerate(turns[1:])]
    last_question, last_answer = turns[0] if turns else ("", "")
    texts = {
        "question": [(inquiry.question, 1.0)],
        "rewrite": [(rewrite or "", 1.0)],
        "last question": [(last_question, 1.0)],
        "last answer": [(last_answer or last_question, 1.0)],
        "earlier": earlier + [(text, 0.5) for text in inquiry.recalled[:1]],
        "earlier questions": [(question, DECAY**age / 2) for age, (question, _) in enumerate(turns[1:])],
    }
    return {name: kept for name, group in texts.items() if (kept := [(text[:2000], w) for text, w in group if text])}


def _part(group: list[tuple[str, float]], vectors: dict[str, NDArray[np.float32]], view: View) -> _Part:
    weights: dict[str, float] = defaultdict(float)
    for text, weight in group:
        rarity = {term: view.keywords.rarity(term) for term in dict.fromkeys(terms(text))}
        # A long text matches more, so its terms count for less.
        scale = weight / (12 * (sum(rarity.values()) + 0.5) ** 0.5)
        for term in rarity:
            weights[term] += scale
    known = [weight * vectors[text] for text, weight in group if text in vectors]
    return _Part(np.sum(known, axis=0) if len(known) == len(group) else None, weights)


def _blend(parts: dict[str, _Part]) -> _Part:
    weights: dict[str, float] = defaultdict(float)
    for name, part in parts.items():
        for term, weight in part.terms.items():
            weights[term] += _BLEND[name] * weight
    known = [_BLEND[name] * part.vector for name, part in parts.items() if part.vector is not None]
    return _Part(np.sum(known, axis=0) if len(known) > 1 else None, weights)
