"""Hybrid search over the index: vectors and keywords for the question and its window, then a cross-encoder."""

from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from rag_memory.index.reader import Index, View
from rag_memory.models.encoder import load_cross_encoder
from rag_memory.models.rerankers import Rerankers
from rag_memory.retrieval.inquiry import Found, Inquiry
from rag_memory.retrieval.passages import passages_from, varied
from rag_memory.retrieval.ranking import WEIGHTS, Weights, chance, evidence, weighed
from rag_memory.retrieval.signals import Pool, Scores, gather
from rag_memory.retrieval.subject import resolved
from rag_memory.settings import Settings
from rag_memory.text.scripts import is_latin
from rag_memory.text.wording import leans_on_history, spelled_out
from rag_memory.usage import usage_since

SHORTLIST = 14
QUESTION_CHARACTERS = 400
"""What the cross-encoder reads of a question, which shares its window with the passage."""


@dataclass
class Begun:
    """The work that needs no rewrite."""

    inquiry: Inquiry
    view: View
    resolved: str | None
    pool: Pool
    seconds: float = 0
    logits: dict[tuple[str, int], float] = field(default_factory=dict)


@dataclass(frozen=True)
class Ranked:
    pool: Pool
    model: str
    places: list[int]
    """Positions in the pool, to which the signals and scores belong."""
    signals: dict[str, Scores]
    scores: Scores
    evidence: dict[str, Scores]


class Search:
    def __init__(
        self, index: Index, settings: Settings, rerankers: Rerankers | None = None, weights: Weights = WEIGHTS
    ) -> None:
        self.index, self._settings, self._weights = index, settings, weights

    def warm_up(self) -> None:
        self.finish(self.start(Inquiry("Is it ready?")), None)

    def start(self, inquiry: Inquiry) -> Begun:
        start, view = perf_counter(), self.index.view(inquiry.scope.selection)
        guess = resolved(inquiry, view.keywords)
        begun = Begun(inquiry, view, guess, gather(self.index, view, inquiry, guess, self._settings.k))
        if shortlist := self._first_stage(inquiry, begun.pool)[2]:
            self._logits(begun, inquiry.question, begun.pool, shortlist)
        begun.seconds = perf_counter() - start
        return begun

    def finish(self, begun: Begun, rewrite: str | None) -> Found:
        start, standalone = perf_counter() - begun.seconds, rewrite or begun.inquiry.question
        ranked = self.rank(begun, rewrite)
        if ranked is None:
            return Found(standalone, [], 0.0, {"search": usage_since(start)})
        chunks = [ranked.pool.chunks[at] for at in ranked.places]
        passages = passages_from(chunks, ranked.scores, self._settings.k, self.index.catalog.collection)
        # What English encoders make of a Chinese passage is no evidence, whatever the question's language.
        is_read = self.index.embedder.multilingual or ranked.model != "hybrid" or is_latin(passages[0].page_content)
        judge = ranked.model.removesuffix(" rewritten") if is_read else "keywords"
        confidence = chance(self._weights[f"confidence {judge}"], ranked.evidence, ranked.pool.mix)
        return Found(standalone, passages, confidence, {"search": usage_since(start)}, begun.resolved)

    def rank(self, begun: Begun, rewrite: str | None) -> Ranked | None:
        inquiry = begun.inquiry
        pool = gather(self.index, begun.view, inquiry, rewrite, self._settings.k) if rewrite else begun.pool
        if not pool.chunks:
            return None
        model, scores, places = self._first_stage(inquiry, pool)
        signals, logits = pool.signals, None
        if places:
            own = self._logits(begun, inquiry.question, pool, places)
            logits = own, self._logits(begun, rewrite or begun.resolved or inquiry.question, pool, places)
            model = "reranked rewritten" if rewrite else "reranked"
            signals = {name: signal[places] for name, signal in signals.items()}
            signals |= {"reranker": logits[0] / 4, "reranker resolved": logits[1] / 4}
            scores = weighed(self._weights[model], signals, pool.mix)
        else:
            places = list(range(len(pool.chunks)))
        best = [places[at] for at in np.argsort(-scores)[:3]]
        found = evidence(inquiry.question, begun.view.keywords, pool, best, logits)
        return Ranked(pool, model, places, signals, scores, found)

    def _first_stage(self, inquiry: Inquiry, pool: Pool) -> tuple[str, Scores, list[int]]:
        """The model that fits the language, its scores, and the shortlist if the cross-encoder can read that."""
        if not pool.chunks:
            return "", np.zeros(0), []
        latin, signals = is_latin(inquiry.question), dict(pool.signals)
        for name in [name for name in signals if name.startswith("rewrite")]:
            twin = name.replace("rewrite", "question")
            signals[twin] = (signals[twin] + 2 * signals[name]) / 3
        model = "hybrid" if pool.by_meaning else "keywords"
        scores = weighed(self._weights[model], signals, pool.mix)
        if pool.by_meaning and not latin:
            scores += weighed(self._weights["keywords"], signals, pool.mix)
        if self._settings.reranker == "none" or not (latin and is_latin(pool.chunks[scores.argmax()].chunk.text)):
            return model, scores, []
        # The first stage is least sure of a terse follow-up.
        size = SHORTLIST * (2 if inquiry.recent and leans_on_history(inquiry.question) else 1)
        return model, scores, varied(pool.chunks, scores, size, max(size, 2 * self._settings.k))

    def _logits(self, begun: Begun, question: str, pool: Pool, places: list[int]) -> Scores:
        chunks = [pool.chunks[at] for at in places]
        if new := [stored for stored in chunks if (question, stored.id) not in begun.logits]:
            pairs = [(spelled_out(question[-QUESTION_CHARACTERS:]), stored.chunk.text) for stored in new]
            logits = load_cross_encoder(self._settings.reranker).score(pairs)
            begun.logits.update({(question, s.id): float(logit) for s, logit in zip(new, logits, strict=True)})
        return np.array([begun.logits[question, stored.id] for stored in chunks])
