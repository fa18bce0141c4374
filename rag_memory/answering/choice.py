"""Scores how well each excerpt of the passages answers a question."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
from langchain_core.documents import Document

from rag_memory.answering.excerpts import Excerpt, excerpts_of
from rag_memory.models.embedder import Embedder
from rag_memory.models.encoder import load_cross_encoder
from rag_memory.retrieval.signals import Scores
from rag_memory.text.scripts import is_latin
from rag_memory.text.terms import terms
from rag_memory.text.wording import asks_for_a_figure, asks_how, coverage, search_terms

EXCERPTS_READ = 16
"""By the encoders, after a first choice by words."""

_ASIDE = re.compile("(?:Note|Tip|Caution|注意|提示|小心)[:：]")
_FIGURE = re.compile(r"\d|[两二三四五六七八九十百千]")


@dataclass(frozen=True)
class Choice:
    question: str
    passages: Sequence[Document]
    standing: Sequence[float]
    """What each passage's excerpts start from. 0 is the best."""
    last_answer: str
    anchor: str
    """The question that named what this one leaves out, if any."""

    @cached_property
    def excerpts(self) -> list[Excerpt]:
        return [excerpt for number, passage in enumerate(self.passages, 1) for excerpt in excerpts_of(passage, number)]

    def scores(self, embedder: Embedder, reranker: str) -> Scores:
        """Log odds, roughly: an excerpt that is 1 behind another is a third as likely to be the answer."""
        question, prior, overlap = self.question, self._prior(), self._overlap(self.question)
        by_words: Scores = prior + 5 * overlap
        best = np.argsort(-by_words, kind="stable")[:EXCERPTS_READ]
        texts = [self.excerpts[at].text for at in best]
        is_english = is_latin(question) and is_latin(texts[0])
        if not (is_english or embedder.multilingual):
            return by_words
        vectors = embedder.vectors(texts)
        meaning = 4 * embedder.closeness(np.stack([vectors[text] for text in texts]), embedder.query(question))
        scores = np.full(len(prior), -np.inf)
        scores[best] = by_words[best] + meaning
        if is_english and reranker != "none":
            pairs = [(question, f"{self._headings[at]}\n{text}") for at, text in zip(best, texts, strict=True)]
            scores[best] += 0.3 * load_cross_encoder(reranker).score(pairs) - 4 * overlap[best]
        return scores

    @cached_property
    def _headings(self) -> list[str]:
        return [str(self.passages[excerpt.passage - 1].metadata.get("heading", "")) for excerpt in self.excerpts]

    def _prior(self) -> Scores:
        excerpts = self.excerpts
        prior = np.array([self.standing[excerpt.passage - 1] + self._merit(excerpt) for excerpt in excerpts])
        if asks_how(self.question):
            prior += [0.7 * ("`" in excerpt.text and excerpt.kind != "code") for excerpt in excerpts]
            prior[:-1] += [excerpt.kind == "code" for excerpt in excerpts[1:]]
        else:
            # A section's opening says what its heading names, which is all that "What is X?" asks.
            for at in self._openings():
                prior[at] += 2 * coverage(self.question, set(terms(self._headings[at]))) ** 4
        if asks_for_a_figure(self.question):
            prior += [bool(_FIGURE.search(excerpt.text)) for excerpt in excerpts]
        # Rows differ by their subject, which a follow-up leaves out.
        scores: Scores = prior + 5 * self._overlap(self.anchor) * [excerpt.kind == "row" for excerpt in excerpts]
        return scores

    def _merit(self, excerpt: Excerpt) -> float:
        asks, repeats = excerpt.text.endswith(("?", "？")), excerpt.kind != "row" and excerpt.text in self.last_answer
        echoes = excerpt.kind == "item" and set(terms(excerpt.text)) <= set(terms(self.question))
        is_aside = bool(_ASIDE.match(excerpt.text))
        return 0.5 * (excerpt.opens_paragraph - repeats - 2 * is_aside) - 2 * (asks + echoes + excerpt.is_caption)

    def _openings(self) -> list[int]:
        """The first sentence found of each section."""
        first: dict[tuple[object, object], tuple[int, int]] = {}
        for at, excerpt in enumerate(self.excerpts):
            metadata = self.passages[excerpt.passage - 1].metadata
            line = str(metadata.get("lines", "")).partition("-")[0]
            place, section = (int(line) if line.isdigit() else 0, at), (metadata.get("source"), metadata.get("heading"))
            if excerpt.kind == "sentence" and not excerpt.is_caption:
                first[section] = min(first.get(section, place), place)
        return [at for _, at in first.values()]

    def _overlap(self, question: str) -> Scores:
        """How much of the question each holds. Rare words count most, and a heading's hold for all beneath it."""
        asked = set(search_terms(question))
        own = [asked.intersection(terms(excerpt.text)) for excerpt in self.excerpts]
        above = {heading: asked.intersection(terms(heading)) for heading in set(self._headings)}
        holders = Counter(term for words in own for term in words)
        weight = {term: log(1 + len(own) / (holders[term] + 1)) for term in set().union(holders, *above.values())}
        shares = [
            sum(weight[t] * (1 if t in words else 0.6) for t in words | above[heading])
            for words, heading in zip(own, self._headings, strict=True)
        ]
        return np.divide(shares, max(sum(weight.values()), 1e-9), dtype=np.float64)
