"""Hybrid search over the index: vectors and keywords for the question and its conversation, then a reranker."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from rag_memory.index.catalog import Stored
from rag_memory.index.reader import Index, Snapshot
from rag_memory.models.rerankers import Reranker, Rerankers, Scores
from rag_memory.retrieval.inquiry import Found, Inquiry
from rag_memory.retrieval.passages import passages_from, varied
from rag_memory.retrieval.ranking import RANKINGS, Ranking
from rag_memory.retrieval.signals import Pool, gather
from rag_memory.retrieval.subject import LEADS, Lead, resolve
from rag_memory.settings import Settings
from rag_memory.text.paths import path_words, with_path
from rag_memory.usage import usage_since

SHORTLIST = {"english": 16, "crossing": 10, "other": 10, "keywords": 10}
"""The most candidates that the reranker reads. The multilingual one takes twice as long for each."""

MARGIN = 4.0
"""It reads only those within this of the best score, so a sure first stage costs few pairs, or none."""

RERANKER_WEIGHT = 0.5
"""Of its logit, which is added to the first stage's score."""


@dataclass(frozen=True)
class Begun:
    """The work that needs no rewrite."""

    inquiry: Inquiry
    view: Snapshot
    pool: Pool | None
    resolved: str | None = None
    logits: Mapping[int, float] = field(default_factory=dict)
    """By chunk id."""
    seconds: float = 0


class Search:
    def __init__(
        self, index: Index, settings: Settings, rerankers: Rerankers, rankings: Mapping[str, Ranking] = RANKINGS
    ) -> None:
        self.index, self._k, self._rerankers, self._rankings = index, settings.k, rerankers, rankings

    def warm_up(self) -> None:
        gather(self.index, self.index.view(), Inquiry("Is it ready?"), None, self._k)
        self._rerankers.warm_up()

    def start(self, inquiry: Inquiry) -> Begun:
        start, view = perf_counter(), self.index.view(inquiry.scope.selection)
        begun = self.read(Begun(inquiry, view, gather(self.index, view, inquiry, None, self._k)))
        return replace(begun, seconds=perf_counter() - start)

    def read(self, begun: Begun) -> Begun:
        """Has the reranker read the best candidates against the user's own words, with their subject filled in."""
        if not (pool := begun.pool):
            return begun
        ranking, keywords = self._rankings[pool.matching], begun.view.keywords
        best = [pool.chunks[at] for at in np.argsort(-ranking.scores(pool))[:LEADS]]
        leads = [Lead(f"{path_words(stored.source)} {stored.chunk.heading}", stored.chunk.text) for stored in best]
        resolved = resolve(begun.inquiry, leads, keywords.rarity)
        if resolved:
            pool = gather(self.index, begun.view, begun.inquiry, resolved, self._k) or pool
        logits = self._logits(resolved or begun.inquiry.question, pool)
        return replace(begun, pool=pool, resolved=resolved, logits=logits)

    def finish(self, begun: Begun, rewrite: str | None) -> Found:
        start, inquiry, pool, logits = perf_counter() - begun.seconds, begun.inquiry, begun.pool, begun.logits
        if pool and rewrite and rewrite != inquiry.question:
            pool = gather(self.index, begun.view, inquiry, rewrite, self._k) or pool
            again = self._logits(rewrite, pool)
            logits = {chunk: (logit + logits.get(chunk, logit)) / 2 for chunk, logit in again.items()}
        passages = []
        if pool:
            scores = _reranked(self._rankings[pool.matching], pool, logits)
            passages = passages_from(pool.chunks, scores, self._k, self.index.catalog.collection)
        return Found(rewrite or inquiry.question, passages, {"search": usage_since(start)}, begun.resolved)

    def _logits(self, question: str, pool: Pool) -> dict[int, float]:
        scores, size = self._rankings[pool.matching].scores(pool), max(SHORTLIST[pool.matching], self._k)
        # A caller who brings a reranker trusts it above the first stage.
        floor = -np.inf if self._rerankers.given else scores.max() - MARGIN
        shortlist = [pool.chunks[at] for at in varied(pool.chunks, scores, size) if scores[at] >= floor]
        by_reranker: dict[Reranker, list[Stored]] = defaultdict(list)
        for stored in shortlist if len(shortlist) > 1 else ():
            if reranker := self._rerankers.for_texts(question, stored.chunk.text):
                by_reranker[reranker].append(stored)
        logits: dict[int, float] = {}
        for reranker, chunks in by_reranker.items():
            texts = [with_path(question, stored.source, stored.chunk.text) for stored in chunks]
            logits.update(zip((stored.id for stored in chunks), reranker.estimate(question, texts), strict=True))
        return logits


def _reranked(ranking: Ranking, pool: Pool, logits: Mapping[int, float]) -> Scores:
    scores, read = ranking.scores(pool), [at for at, stored in enumerate(pool.chunks) if stored.id in logits]
    if not read:
        return scores
    gains = RERANKER_WEIGHT * np.array([logits[pool.chunks[at].id] for at in read])
    if pool.matching == "english":  # that reranker judges the words better than BM25, which would count them twice
        gains -= ranking.keyword_scores(pool)[read]
    # A candidate that was not read gets the gain of its rank among those that were, and so keeps its place.
    every: Scores = np.interp(scores, np.sort(scores[read]), np.sort(gains))
    every[read] = gains
    return scores + every
