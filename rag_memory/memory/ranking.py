"""Ranks pieces for a question: a scan of all by keywords and sign bits, then exact scores for a shortlist of turns."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rag_memory.memory import wording
from rag_memory.memory.encoding import ROW, Encoded, Rows, Trait, hashes
from rag_memory.memory.periods import Period, split_periods
from rag_memory.memory.segment import Segment, signs_of
from rag_memory.models.embedder import Embedder, unit
from rag_memory.models.encoder import Floats
from rag_memory.text.terms import terms

Mask = NDArray[np.bool_]
Places = NDArray[np.intp]

SHORTLIST, SHORTLIST_OF_A_TRAIT = 100, 10
RELATED_CLOSENESS, RELATED_CLOSENESS_OF_A_CHANGE = 0.25, 0.18
BM25_K1, BM25_B = 1.2, 0.75

# A score is a cosine plus these. `benchmarks.recall --ablate` shows what each is worth.
WEIGHTS = {
    "keywords": 0.55,
    "speaker": 0.5,  # the question names who said it
    "period": 0.5,  # or when
    "assistant": -0.65,  # answers are long and on topic, and would crowd out the user's own words
    "preference": 0.5,  # it bears on questions that share few words with it
    "change": 0.2,  # so does "I have moved", and the older statement must not be shown without it
    "message before": 0.3,  # a short reply is unclear without what it replies to
    "message after": 0.1,
    "best message nearby": 0.55,
    "centring": 1.0,  # what all of a user's messages have in common tells none of them apart
}
FAVOURED = {Trait.PREFERENCE: ("preference", 3), Trait.CHANGE: ("change", 2)}
"""Only the few best pieces with each trait gain its weight, or a long history would show nothing else."""
NEARBY = (-3, -2, -1, 1, 2, 3)


@dataclass(frozen=True)
class Query:
    words: NDArray[np.uint32]
    vector: Floats | None
    periods: list[list[Period]]
    session_before: str | None
    """If it asks about last time: the session that it is asked in."""
    has_subject: bool
    """False for "What did we talk about yesterday?"."""
    is_about_an_answer: bool

    @classmethod
    def read(cls, question: str, session: str | None, embedder: Embedder | None) -> "Query":
        periods, rest = split_periods(question, date.today())
        return cls(
            np.unique(hashes(terms(question))),
            embedder.query(question) if embedder and embedder.reads(question) else None,
            periods,
            (session or "") if wording.has("LAST_SESSION", question) else None,
            bool(terms(wording.without("TALK_WORDS", wording.without("LAST_SESSION", rest)))),
            wording.has("ABOUT_AN_ANSWER", question),
        )

    @property
    def names_a_time(self) -> bool:
        return bool(self.periods) or self.session_before is not None


class Hit(NamedTuple):
    number: int
    is_answer: bool
    start: int
    stop: int
    score: float
    closeness: float
    matches: bool
    """Whether it has anything to do with the question."""
    is_context: bool
    """Whether it opens a message beside one that has."""


def rank(
    segments: Sequence[Segment],
    query: Query,
    encoded: Callable[[Collection[int]], Encoded],
    baseline: float,
    limit: int,
) -> list[Hit]:
    """The best first. `encoded` gives turns' notes, and `baseline` is the cosine of unrelated texts."""
    rows = np.concatenate([segment.rows.view(np.uint8) for segment in segments] or [np.zeros(0, np.uint8)]).view(ROW)
    if not len(rows):
        return []
    traits, numbers = rows["traits"].copy(), rows["number"].copy()
    speakers = query.words[np.isin(query.words, rows["speaker"])] if rows["speaker"].any() else query.words[:0]
    keywords, in_period = _bm25(segments, rows, np.setdiff1d(query.words, speakers)), _in_period(rows, query)
    known = np.float32(WEIGHTS["period"]) * in_period
    for speaker in speakers:
        known[rows["speaker"] == speaker] += WEIGHTS["speaker"]
    only_time = query.names_a_time and not query.has_subject
    if only_time:
        known += 10 * in_period

    rough = _estimated_cosines(segments, query, baseline) + WEIGHTS["keywords"] * keywords + known
    places = _shortlist(rough, traits, numbers, query, max(SHORTLIST, limit))
    closeness, meaning = _cosines(rows[places], query, encoded, baseline)
    traits, keywords, in_period = traits[places], keywords[places], in_period[places]
    own = np.maximum(meaning, 0) + WEIGHTS["keywords"] * keywords
    needed = np.where(traits & Trait.CHANGE, RELATED_CLOSENESS_OF_A_CHANGE, RELATED_CLOSENESS)
    matches = in_period if only_time else (keywords > 0) | (closeness > needed)
    context, is_context = _context(rows, places, own, matches)
    score = own + context + known[places] + _for_traits(own, traits, query)
    score += np.linspace(0, 1e-4, len(score))  # of equals, the newer
    return [
        Hit(
            int(row["number"]),
            bool(row["traits"] & Trait.ANSWER),
            int(row["start"]),
            int(row["stop"]),
            float(score[at]),
            float(closeness[at]),
            bool(matches[at]),
            bool(in_period[at] if only_time else is_context[at]),
        )
        for at in np.argsort(-score)[:limit]
        for row in [rows[places[at]]]
    ]


def _bm25(segments: Sequence[Segment], rows: Rows, words: NDArray[np.uint32]) -> Floats:
    """Scaled so that the best is 1."""
    scores, lengths = np.zeros(len(rows), np.float32), rows["terms"]
    starts, usual = np.cumsum([0, *(len(segment.rows) for segment in segments[:-1])]), max(lengths.mean(), 1)
    for postings in zip(*(segment.uses(words) for segment in segments), strict=True):
        uses = np.concatenate(postings) + starts.repeat([len(each) for each in postings])
        holders, times = np.unique(uses, return_counts=True)
        idf = np.log(1 + (len(rows) - len(holders) + 0.5) / (len(holders) + 0.5))
        scores[holders] += idf * times / (times + BM25_K1 * (1 - BM25_B + BM25_B * lengths[holders] / usual))
    scores /= max(scores.max(), 1e-6)
    return scores


def _in_period(rows: Rows, query: Query) -> Mask:
    found, times = np.zeros(len(rows), bool), rows["time"]
    for meanings in query.periods[:8]:
        within = ((times >= start) & (times < stop) for start, stop in map(Period.seconds, meanings))
        found |= next((each for each in within if each.any()), False)
    if query.session_before is not None:
        others = np.flatnonzero(rows["session"] != hashes([query.session_before]))[::-1]
        if len(others):
            found |= rows["session"] == rows["session"][others[times[others].argmax()]]
    return found


def _estimated_cosines(segments: Sequence[Segment], query: Query, baseline: float) -> Floats | float:
    if query.vector is None:
        return 0.0
    signs = signs_of(query.vector[None])
    distances = np.concatenate([segment.differing_signs(signs) for segment in segments])
    angles = distances * np.float32(np.pi / len(query.vector))
    return np.divide(np.cos(angles) - baseline, 1 - baseline, dtype=np.float32)


def _shortlist(rough: Floats, traits: Rows, numbers: Rows, query: Query, size: int) -> Places:
    """The pieces of the most promising turns, and of the turns beside the best of those."""
    rough = rough + np.linspace(0, 1e-4, len(rough), dtype=np.float32)
    by_assistant = (traits & Trait.BY_ASSISTANT > 0) & (not query.is_about_an_answer)
    best = _best(rough + np.float32(WEIGHTS["assistant"]) * by_assistant, size)
    others = [
        among[_best(rough[among], SHORTLIST_OF_A_TRAIT)]
        for among in map(np.flatnonzero, (by_assistant, *(traits & trait > 0 for trait in FAVOURED)))
    ]
    beside = [numbers[best[: size // 5]] + step for step in np.array([-2, -1, 1, 2])]
    chosen = np.unique(
        np.concatenate([numbers[np.concatenate([best, *others])], *beside]).clip(0).astype(numbers.dtype)
    )
    bounds = zip(numbers.searchsorted(chosen), numbers.searchsorted(chosen, "right"), strict=True)
    return np.concatenate([np.arange(start, stop) for start, stop in bounds])


def _cosines(
    rows: Rows, query: Query, encoded: Callable[[Collection[int]], Encoded], baseline: float
) -> tuple[Floats, Floats]:
    """Each piece's closeness to the question, and its cosine once the pieces' mean is taken from both."""
    closeness, centred = np.zeros((2, len(rows)), np.float32)
    if query.vector is not None:
        notes = encoded(set(rows["number"].tolist()))
        # A deletion may have removed or changed a note since the rows were read.
        _, places, stored = np.intersect1d(_keys(rows), _keys(notes.rows), assume_unique=True, return_indices=True)
        has_vector = notes.vectors[stored].any(axis=1)
        if has_vector.any():
            places, vectors = places[has_vector], unit(notes.vectors[stored[has_vector]])
            # The mean of a few would be the very thing that is looked for.
            mean = WEIGHTS["centring"] * vectors.sum(axis=0) / (len(vectors) + 20)
            closeness[places] = (np.einsum("nd,d->n", vectors, query.vector) - baseline) / (1 - baseline)
            centred[places] = np.einsum("nd,d->n", unit(vectors - mean), unit([query.vector - mean])[0])
    return closeness, centred


def _keys(rows: Rows) -> Rows:
    keys: Rows = rows["number"].astype(np.uint64) << 32 | rows["start"] << 1 | (rows["traits"] & Trait.ANSWER > 0)
    return keys


def _context(rows: Rows, places: Places, own: Floats, matches: Mask) -> tuple[Floats, Mask]:
    """What each piece gains from the messages around it, and whether it opens one that is beside a match."""
    opens = rows["traits"] & Trait.OPENS_MESSAGE > 0
    firsts = np.flatnonzero(opens)
    message = firsts.searchsorted(places, "right") - 1
    best, matched = np.zeros(len(firsts), np.float32), np.zeros(len(firsts), bool)
    np.maximum.at(best, message, own)
    matched[message[matches]] = True
    near = {}
    for step in NEARBY:
        other = (message + step).clip(0, len(firsts) - 1)
        near[step] = np.where(rows["session"][firsts[other]] == rows["session"][places], other, message)
    gain = (
        WEIGHTS["message before"] * best[near[-1]]
        + WEIGHTS["message after"] * best[near[1]]
        + WEIGHTS["best message nearby"] * np.max([best[other] for other in near.values()], axis=0)
    )
    # Chit-chat needs its context. Long messages stand alone.
    whole = np.diff(firsts, append=len(rows))[np.unique(message)] == 1
    return gain * whole.mean() ** 3, opens[places] & (matched[near[-1]] | matched[near[1]])


def _for_traits(own: Floats, traits: Rows, query: Query) -> Floats:
    gain = np.zeros(len(own), np.float32)
    for trait, (weight, count) in FAVOURED.items():
        among = np.flatnonzero(traits & trait)
        gain[among[_best(own[among], count)]] += WEIGHTS[weight]
    answers = np.flatnonzero(traits & Trait.BY_ASSISTANT)
    # The best piece of an answer always competes on equal terms, and more do if an answer is asked for.
    gain[answers] += WEIGHTS["assistant"]
    gain[answers[_best(own[answers], 3 if query.is_about_an_answer else 1)]] = 0
    return gain


def _best(scores: NDArray[Any], count: int) -> Places:
    top = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top])]
