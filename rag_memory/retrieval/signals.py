"""Gathers candidates for a question and its window, and measures each candidate against each part of those."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rag_memory.index.catalog import Catalog, Stored
from rag_memory.index.chunk import TRAIL_SEPARATOR
from rag_memory.index.keywords import KeywordSearch
from rag_memory.index.reader import Index, View
from rag_memory.memory.staleness import drawn_on
from rag_memory.models.encoder import Floats
from rag_memory.prompts import EMPTY_REPLIES
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.retrieval.subject import anchor_of
from rag_memory.text.scripts import is_latin
from rag_memory.text.wording import (
    asking_clause,
    content_words,
    has_pronoun,
    is_small_talk,
    points_back,
    search_terms,
    word_share,
)

Scores = NDArray[np.float64]
CANDIDATES = 30
"""From each of the searches: by vector and by keyword, for the question alone and with its window."""

HISTORY_CEILING = 0.6
"""A quoted answer matches its own passage far better than any question can, and would hold the talk there."""

HISTORY_CHARACTERS = 400
"""A message shows its subject at the start."""

DECAY = 0.7
NEARBY_CHUNKS = 10
OWN = ("question", "rewrite")
_EMBEDDED = (*OWN, "last question", "last answer", "earlier")
_BLEND = {"last question": 0.25, "last answer": 0.3, "earlier": 0.2, "earlier questions": 0.15, "anchor": 0.4}
_IDENTIFIER = re.compile(r"\d{3}|[a-z].*\d|\d.*[a-z]|[a-z]{2}[_.:/]+[a-z]|[a-z]_[a-z]")
Texts = list[tuple[str, float]]


class Mix(NamedTuple):
    """How far a question is of each kind, in shares that add up to 1. Each kind weighs the signals in its own way."""

    standalone: float
    vague: float
    pointing: float


STANDALONE = Mix(1, 0, 0)


class _Part(NamedTuple):
    vector: Floats | None
    terms: dict[str, float]


@dataclass(frozen=True)
class Pool:
    chunks: list[Stored]
    signals: dict[str, Scores]
    """By name, such as `last answer vector`. Each has a value for each chunk."""
    mix: Mix
    by_meaning: bool
    """False if the embedder cannot read the question."""


def gather(index: Index, view: View, inquiry: Inquiry, rewrite: str | None, k: int) -> Pool:
    texts, keywords = _texts(inquiry, rewrite), view.keywords
    by_meaning = index.embedder.multilingual or is_latin(inquiry.question)
    # An embedder that cannot read the question still finds the nearest chunks when no keyword matches.
    embedded = [text for name in (_EMBEDDED if by_meaning else OWN[:1]) for text, _ in texts.get(name, ())]
    vectors = dict(zip(embedded, index.embedder.queries(embedded), strict=True))
    parts = {name: _part(group, vectors, keywords) for name, group in texts.items()}

    asked = [parts[name] for name in OWN if name in parts] + [_blend(parts)] * (len(parts) > 1)
    matrix = np.stack([part.vector for part in asked if part.vector is not None])
    cited = _last_cited(index.catalog, inquiry)
    chunks = index.candidates(view, matrix, [p.terms for p in asked], max(CANDIDATES, 2 * k), {c.source for c in cited})
    if not chunks:
        return Pool([], {}, STANDALONE, by_meaning)

    ids, stored = [c.id for c in chunks], np.stack([np.frombuffer(c.vector, np.float32) for c in chunks])
    signals = {"identifier": _identifiers(inquiry.question, keywords, ids), "nearby": _nearness(chunks, cited)}
    signals["title"] = _titled(inquiry.question, chunks)
    for (name, part), field in product(parts.items(), ("text", "heading")):
        scores = np.array(keywords.scores(field, part.terms, ids))
        signals[f"{name} {field}"] = scores if name in OWN else scores / max(1, scores.max() / HISTORY_CEILING)
    if by_meaning:
        # To an English embedder, a Chinese chunk is a little like everything. Only a shared word vouches for it.
        readable = [index.embedder.multilingual or c.chunk.text.isascii() or is_latin(c.chunk.text) for c in chunks]
        trusted = np.logical_or(readable, signals["question text"] > 0)
        for name, part in parts.items():
            if part.vector is not None:
                signals[f"{name} vector"] = 3 * index.embedder.closeness(stored, part.vector).astype(float) * trusted

    clause = filter(keywords.knows, search_terms(asking_clause(inquiry.question)))
    said = sum(keywords.rarity(term) * word_share(term) for term in clause)
    return Pool(chunks, signals, _mix(inquiry.question, said) if parts.keys() - OWN else STANDALONE, by_meaning)


def _mix(question: str, said: float) -> Mix:
    """`said` sums the rarity of the question's words."""
    pointing = has_pronoun(question) * min(1, max(0, 2 - content_words(question) / 2))
    vague = min(1, 0.35 * points_back(question) + 1 / (1 + said))
    return Mix((1 - pointing) * (1 - vague), (1 - pointing) * vague, pointing)


def _identifiers(question: str, keywords: KeywordSearch, ids: list[int]) -> Scores:
    """How rare the codes are that each chunk shares with the question."""
    codes = [term for term in search_terms(question) if _IDENTIFIER.search(term) and keywords.knows(term)][:8]
    held = (keywords.rarity(code) * (np.array(keywords.scores("text", {code: 1}, ids)) > 0) for code in codes)
    return np.divide(sum(held, np.zeros(len(ids))), np.sqrt(max(1, len(codes))), dtype=np.float64)


def _titled(question: str, chunks: list[Stored]) -> Scores:
    """1 for a section whose own title is just what is asked about."""
    asked, titles = set(search_terms(question)), [c.chunk.heading.rpartition(TRAIL_SEPARATOR)[2] for c in chunks]
    words = {title: set(search_terms(title)) for title in set(titles)}
    return np.array([(len(asked & words[title]) / max(1, len(asked | words[title]))) ** 2 for title in titles])


def _last_cited(catalog: Catalog, inquiry: Inquiry) -> list[Stored]:
    marks = next((turn.depends_on for turn in reversed(inquiry.recent[-2:]) if turn.sources), frozenset[str]())
    return sorted(drawn_on(catalog, marks).values(), key=lambda stored: stored.id)[:12]


def _nearness(chunks: list[Stored], cited: list[Stored]) -> Scores:
    """1 beside what the last answer cited, falling to a half elsewhere in its file, whose chunks have ids in a row."""
    gaps = [min((abs(c.id - other.id) for other in cited if other.source == c.source), default=None) for c in chunks]
    return np.array([0 if gap is None else (1 + np.exp(-gap / NEARBY_CHUNKS)) / 2 for gap in gaps], float)


def _texts(inquiry: Inquiry, rewrite: str | None) -> dict[str, Texts]:
    """The texts of each part, with their weights within it. A question stands in for an answer that says nothing."""
    turns = [
        (turn.question, turn.question if turn.answer in EMPTY_REPLIES else turn.answer)
        for turn in reversed(inquiry.recent[-5:])
        if not is_small_talk(turn.question)
    ]
    earlier = [(question, answer, DECAY**age / 2) for age, (question, answer) in enumerate(turns[1:])]
    texts = {
        "question": [(inquiry.question.strip(), 1.0)],
        "rewrite": [(rewrite or "", 1.0)],
        "anchor": [(anchor_of(inquiry) or "", 1.0)],
        "last question": [(question, 1.0) for question, _ in turns[:1]],
        "last answer": [(answer, 1.0) for _, answer in turns[:1]],
        "earlier": [(answer, weight) for _, answer, weight in earlier] + [(text, 0.5) for text in inquiry.recalled[:1]],
        "earlier questions": [(question, weight) for question, _, weight in earlier],
    }
    return {
        name: [(text[: 2000 if name in OWN else HISTORY_CHARACTERS], weight) for text, weight in group]
        for name, group in texts.items()
        if any(text for text, _ in group)
    }


def _part(group: Texts, vectors: dict[str, Floats], keywords: KeywordSearch) -> _Part:
    weights: dict[str, float] = defaultdict(float)
    for text, weight in group:
        words = search_terms(text)
        # A long text matches more, so its terms count for less. The size of the corpus must not count.
        scale = weight / (1.4 * keywords.top_idf * (sum(map(keywords.rarity, words)) + 0.5) ** 0.5)
        # Among Chinese words, which give several terms each, a Latin one would otherwise be drowned.
        latin_weight = 1 if is_latin(text) else 3
        for term in words:
            weights[term] += scale * (latin_weight if term.isascii() and not term.isdigit() else 1)
    known = [weight * vectors[text] for text, weight in group if text in vectors]
    return _Part(np.sum(known, axis=0) if len(known) == len(group) else None, weights)


def _blend(parts: dict[str, _Part]) -> _Part:
    weights: dict[str, float] = defaultdict(float)
    for name, part in parts.items():
        for term, weight in part.terms.items():
            weights[term] += _BLEND.get(name, 1) * weight
    known = [_BLEND.get(name, 1) * part.vector for name, part in parts.items() if part.vector is not None]
    return _Part(np.sum(known, axis=0) if len(known) > 1 else None, weights)
