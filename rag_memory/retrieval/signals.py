"""Gathers candidates, and measures each against the question and against the conversation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from rag_memory.index.catalog import Catalog, Stored
from rag_memory.index.chunk import last_heading
from rag_memory.index.keywords import KeywordSearch
from rag_memory.index.reader import Index, Snapshot
from rag_memory.index.stand_ins import may_have_stand_ins
from rag_memory.memory.staleness import drawn_on
from rag_memory.models.embedder import Embedder
from rag_memory.models.encoder import Floats
from rag_memory.models.rerankers import Scores
from rag_memory.retrieval.inquiry import DECAY, MESSAGE_CHARACTERS, Inquiry
from rag_memory.text.languages import language_of
from rag_memory.text.scripts import is_latin
from rag_memory.text.terms import is_identifier
from rag_memory.text.wording import search_terms, word_share

CANDIDATES = 30
"""From each of the searches: by vector and by keyword, for the question alone and with the conversation."""

QUESTION_CHARACTERS = 2000
HISTORY_SHARE = 0.3
"""Of each part of the conversation, in the query that blends them with the question."""

HISTORY_CEILING = 0.6
"""A quoted answer matches its own passage far better than any question can. Uncapped, every follow-up would find it."""

LATIN_WEIGHT = 3
"""Among Chinese words, which give several terms each, a Latin one would otherwise be drowned."""

NEARBY_CHUNKS = 10

Matching = Literal["english", "crossing", "other", "keywords"]
"""Question and documents are both in English, in two languages, or in one other; or the embedder cannot read them.

Each has its own weights: keywords say little across languages, and vectors say less outside English.
"""

Signals = dict[str, Scores]
"""By name, such as `last answer vector`. Each has a value for each candidate."""


@dataclass(frozen=True)
class Pool:
    chunks: list[Stored]
    matching: Matching
    question: Signals
    history: Signals
    cues: dict[str, float]
    """Signs of how far the question leans on the conversation."""


class _Query(NamedTuple):
    vector: Floats
    terms: dict[str, float]


def gather(index: Index, view: Snapshot, inquiry: Inquiry, rewrite: str | None, k: int) -> Pool | None:
    embedder, keywords, question = index.embedder, view.keywords, inquiry.question.strip()[:QUESTION_CHARACTERS]
    wordings = [(question, 0.5), (rewrite, 0.5)] if rewrite else [(question, 1.0)]
    parts = _history(inquiry)
    embedder.queries([text for texts in (wordings, *parts.values()) for text, _ in texts if embedder.reads(text)])
    own = _query(wordings, embedder, keywords)
    history = {name: _query(texts, embedder, keywords) for name, texts in parts.items()}

    queries = [own, _blend(own, list(history.values()))] if history else [own]
    # An embedder that cannot read the question still offers the nearest chunks, in case no keyword matches.
    vectors = np.stack([query.vector if query.vector.any() else embedder.query(question) for query in queries])
    cited = _last_cited(index.catalog, inquiry)
    limit, files = max(CANDIDATES, 2 * k), {stored.source for stored in cited}
    chunks = index.candidates(view, vectors, [query.terms for query in queries], limit, files)
    if not chunks:
        return None

    ids, trusted = [stored.id for stored in chunks], _has_true_vector(index, chunks)
    matrix = np.stack([np.frombuffer(stored.vector, np.float32) for stored in chunks])

    def measures(query: _Query, ceiling: float = np.inf) -> Signals:
        found = {field: np.array(keywords.scores(field, query.terms, ids)) for field in ("text", "heading")}
        found = {field: scores / max(1, scores.max() / ceiling) for field, scores in found.items()}
        return found | {"vector": trusted * embedder.closeness(matrix, query.vector).astype(float)}

    asked = measures(own) | _exact_matches(rewrite or question, own, keywords, chunks)
    earlier = {f"{p} {name}": s for p, query in history.items() for name, s in measures(query, HISTORY_CEILING).items()}
    idf_sum = sum(keywords.rarity(term) * word_share(term) for term in own.terms if keywords.knows(term))
    best_texts = np.sort(asked["text"])[-10:]
    cues = {
        "bias": 1.0,
        "vagueness": 1 / (1 + idf_sum),
        "best vector": float(asked["vector"].max()),
        "keyword lead": 3 * float(best_texts[-1] - best_texts.mean()),
    }

    languages = {language_of(question), language_of(chunks[asked["vector"].argmax()].chunk.text)}
    matching: Matching = "crossing" if len(languages) > 1 else "english" if languages == {"en"} else "other"
    if not own.vector.any() or (asked["text"].any() and not trusted[asked["text"].argmax()]):
        matching = "keywords"
    return Pool(chunks, matching, asked, earlier and earlier | {"nearby": _nearness(chunks, cited)}, cues)


def _history(inquiry: Inquiry) -> dict[str, list[tuple[str, float]]]:
    """The texts of each part of the conversation, with their weights. A question stands in for an empty answer."""
    exchanges = [(question, answer or question) for question, answer in inquiry.exchanges()]
    earlier = [(text, DECAY**age / 2) for age, exchange in enumerate(exchanges[1:]) for text in exchange]
    parts = {
        "last question": [(question, 1.0) for question, _ in exchanges[:1]],
        "last answer": [(answer, 1.0) for _, answer in exchanges[:1]],
        "earlier": earlier + [(text[:MESSAGE_CHARACTERS], 0.5) for text in inquiry.recalled[:1]],
    }
    return {name: kept for name, texts in parts.items() if (kept := [text for text in texts if text[0].strip()])}


def _query(texts: Sequence[tuple[str, float]], embedder: Embedder, keywords: KeywordSearch) -> _Query:
    vector, weights = np.zeros(embedder.dimensions, np.float32), defaultdict[str, float](float)
    for text, weight in texts:
        if embedder.reads(text):
            vector += weight * embedder.query(text)
        words = search_terms(text)
        # A long text matches more, so its terms count for less. The size of the corpus must not count.
        scale = weight / (1.4 * keywords.top_idf * (sum(map(keywords.rarity, words)) + 0.5) ** 0.5)
        latin_weight = 1 if is_latin(text) else LATIN_WEIGHT
        for term in words:
            weights[term] += scale * (latin_weight if term.isascii() and not term.isdigit() else 1)
    return _Query(vector, weights)


def _blend(own: _Query, history: Sequence[_Query]) -> _Query:
    weights = defaultdict(float, own.terms)
    for part in history:
        for term, weight in part.terms.items():
            weights[term] += HISTORY_SHARE * weight
    return _Query(own.vector + HISTORY_SHARE * np.sum([part.vector for part in history], axis=0), weights)


def _exact_matches(question: str, query: _Query, keywords: KeywordSearch, chunks: list[Stored]) -> Signals:
    ids, rarities = [stored.id for stored in chunks], {term: keywords.rarity(term) for term in query.terms}
    codes = {term: rarity for term, rarity in rarities.items() if is_identifier(term) and keywords.knows(term)}

    def held(field: str, weights: dict[str, float]) -> Scores:
        return np.array(keywords.scores(field, weights, ids, flat=True))

    asked, titles = set(search_terms(question)), [last_heading(c.chunk.heading) for c in chunks]
    words = {title: set(search_terms(title)) for title in set(titles)}
    return {
        "coverage": held("text", rarities) / (sum(rarities.values()) + 0.2),
        "path": np.array(keywords.scores("path", query.terms, ids)),
        "identifier": (held("text", codes) + held("heading", codes) / 2) / max(1, len(codes)) ** 0.5,
        # 1 for a section whose own title is just what is asked about.
        "title": np.array([(len(asked & words[title]) / max(1, len(asked | words[title]))) ** 2 for title in titles]),
    }


def _has_true_vector(index: Index, chunks: list[Stored]) -> Scores:
    """To an English embedder, a Chinese chunk is a little like everything."""
    embedder, all_mapped = index.embedder, not may_have_stand_ins(index.catalog)
    texts = [stored.chunk.text for stored in chunks]
    return np.array([t.isascii() or (all_mapped if embedder.maps(t) else embedder.reads(t)) for t in texts], float)


def _last_cited(catalog: Catalog, inquiry: Inquiry) -> list[Stored]:
    citations = next((turn.citations for turn in reversed(inquiry.recent[-2:]) if turn.citations), ())
    return list(drawn_on(catalog, [mark for citation in citations[:4] for mark in citation.fingerprints]).values())


def _nearness(chunks: list[Stored], cited: list[Stored]) -> Scores:
    """1 beside what the last answer cited, falling to a half elsewhere in its file, whose chunks have ids in a row."""
    gaps = [min((abs(c.id - other.id) for other in cited if other.source == c.source), default=None) for c in chunks]
    return np.array([0 if gap is None else (1 + np.exp(-gap / NEARBY_CHUNKS)) / 2 for gap in gaps], float)
