"""Chooses the excerpts that best answer a question, and writes them out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from langchain_core.documents import Document

from rag_memory.answering.excerpts import Excerpt, excerpts_of
from rag_memory.index.terms import terms
from rag_memory.language import is_latin
from rag_memory.models.encoder import load_cross_encoder
from rag_memory.retrieval.signals import Scores
from rag_memory.wording import asks_how, coverage, search_terms

EXCERPTS_RERANKED = 12
LONGEST = {True: 420, False: 190}
"""Characters in a quotation, by whether its script is Latin. An introduced list or code block may double that."""

_LEANS_ON_PREVIOUS = re.compile(r"(?:This|That|These|Those|Such|However|Otherwise|Instead|Then|So|But)\b")
_CLAUSE = re.compile(r"[^，；,;]+[，；,;]?")


@dataclass(frozen=True)
class Choice:
    question: str
    passages: Sequence[Document]
    standing: Sequence[float]
    """What each passage's excerpts start from. 0 is the best."""
    last_answer: str
    anchor: str
    """The question that named what a pronoun in this one stands for, if any."""
    reranker: str

    def quotation(self) -> tuple[str, int] | None:
        """The text with its citation mark, and the number of its passage."""
        excerpts = [e for number, passage in enumerate(self.passages, 1) for e in excerpts_of(passage, number)]
        if not excerpts:
            return None
        chosen = _with_context(excerpts, self._scores(excerpts), self.question)
        return _written(chosen, self.question), chosen[0].passage

    def _scores(self, excerpts: Sequence[Excerpt]) -> Scores:
        headings = [str(self.passages[excerpt.passage - 1].metadata.get("heading", "")) for excerpt in excerpts]
        prior = np.array([self.standing[excerpt.passage - 1] + self._merit(excerpt) for excerpt in excerpts])
        if asks_how(self.question):
            prior[:-1] += [excerpt.kind == "code" for excerpt in excerpts[1:]]
        else:
            # A section's opening says what its heading names, which is all that "What is X?" asks.
            for at in self._openings(excerpts):
                prior[at] += 0.3 + 3 * coverage(self.question, set(terms(headings[at]))) ** 4
        # Rows differ by their subject, which such a follow-up leaves out.
        prior += 5 * _overlap(self.anchor, excerpts, headings) * [excerpt.kind == "row" for excerpt in excerpts]
        overlap = _overlap(self.question, excerpts, headings)
        scores: Scores = prior + 6 * overlap
        if self.reranker != "none" and is_latin(self.question) and is_latin(excerpts[0].text):
            best = np.argsort(-scores, kind="stable")[:EXCERPTS_RERANKED]
            pairs = [(self.question, f"{headings[at]}\n{excerpts[at].text}") for at in best]
            scores = np.full(len(excerpts), -np.inf)
            scores[best] = prior[best] + 3 * overlap[best] + 0.4 * load_cross_encoder(self.reranker).score(pairs)
        return scores

    def _merit(self, excerpt: Excerpt) -> float:
        asks, repeats = excerpt.text.endswith(("?", "？")), excerpt.text in self.last_answer
        return -2 * asks - 2 * _is_caption(excerpt) - (excerpt.kind == "code") - 0.5 * repeats

    def _openings(self, excerpts: Sequence[Excerpt]) -> list[int]:
        """The first excerpt found of each section."""
        first: dict[tuple[object, object], tuple[int, int]] = {}
        for at, excerpt in enumerate(excerpts):
            metadata = self.passages[excerpt.passage - 1].metadata
            line = str(metadata.get("lines", "")).partition("-")[0]
            place, section = (int(line) if line.isdigit() else 0, at), (metadata.get("source"), metadata.get("heading"))
            if excerpt.kind == "sentence" and not _is_caption(excerpt):
                first[section] = min(first.get(section, place), place)
        return [at for _, at in first.values()]


def _is_caption(excerpt: Excerpt) -> bool:
    """Such as a signature or a table's title: it names what follows, and says nothing by itself."""
    return (
        excerpt.kind == "sentence" and len(excerpt.text) < 120 and not re.search(r"[:：。！？]|[.!?]\W*$", excerpt.text)
    )


def _overlap(question: str, excerpts: Sequence[Excerpt], headings: Sequence[str]) -> Scores:
    """How much of the question each holds. Rare words count most, and a heading's hold for all beneath it."""
    asked = set(search_terms(question))
    own = [asked.intersection(terms(excerpt.text)) for excerpt in excerpts]
    above = {heading: asked.intersection(terms(heading)) for heading in set(headings)}
    holders = Counter(term for words in own for term in words)
    weight = {term: log(1 + len(excerpts) / (holders[term] + 1)) for term in set().union(holders, *above.values())}
    shares = [
        sum(weight[t] * (1 if t in words else 0.8) for t in words | above[heading])
        for words, heading in zip(own, headings, strict=True)
    ]
    return np.divide(shares, max(sum(weight.values()), 1e-9), dtype=np.float64)


def _with_context(excerpts: Sequence[Excerpt], scores: Scores, question: str) -> list[Excerpt]:
    """The best excerpt, with those of its passage that it cannot do without or that answer another part."""
    best = int(scores.argmax())
    lead = excerpts[best]
    siblings = {at: excerpt for at, excerpt in enumerate(excerpts) if excerpt.passage == lead.passage}
    latin, chosen = is_latin(lead.text), {best}

    def take(*places: int, stretch: int = 1) -> bool:
        fits = all(at in siblings for at in places)
        if fits := fits and sum(len(siblings[at].text) + 1 for at in chosen.union(places)) <= stretch * LONGEST[latin]:
            chosen.update(places)
        return fits

    def is_code(at: int) -> bool:
        return at in siblings and siblings[at].kind == "code"

    def introduces(at: int) -> bool:
        excerpt = siblings.get(at)
        return bool(excerpt and (excerpt.text[-1] in ":：?？" or is_code(at + 1) or _is_caption(excerpt)))

    if lead.kind == "code" or (not lead.opens_paragraph and _LEANS_ON_PREVIOUS.match(lead.text)):
        take(best - 1, stretch=1 + (lead.kind == "code"))
    if introduces(after := best):
        while take(after := after + 1, stretch=2) and not is_code(after) and after + 1 in siblings:
            if siblings[after + 1].kind == "sentence" and (
                siblings[after + 1].opens_paragraph or siblings[after].kind == "item"
            ):
                break
    elif lead.kind == "sentence" and len(lead.text) < 80 and introduces(best + 1) and is_code(best + 2):
        take(best + 1, best + 2)
    for at in sorted(siblings, key=lambda at: -scores[at])[1:3] if lead.kind != "row" else ():
        missing = set(search_terms(question)).difference(*(terms(siblings[n].text) for n in chosen))
        if scores[at] > scores[best] - 1.5 and missing.intersection(terms(siblings[at].text)) and not introduces(at):
            take(at)
    # Chinese leaves subjects out, so the sentence that echoes a question is often beside the one that answers it.
    # A very short English sentence is often just a lead-in.
    if lead.kind == "sentence" and (not latin or len(lead.text) < 25):
        if best + 1 in siblings and not siblings[best + 1].opens_paragraph:
            take(best + 1)
        if not latin and not lead.opens_paragraph:
            take(best - 1)
    return [siblings[at] for at in sorted(chosen)]


def _written(chosen: Sequence[Excerpt], question: str) -> str:
    text = ""
    for excerpt in chosen:
        apart = {"code": "\n\n", "item": "\n", "row": "\n\n"}.get(excerpt.kind, " " * is_latin(excerpt.text))
        text += ("\n\n" if text.endswith(("```", "~~~")) else apart) + _trimmed(excerpt, question)
    gap = "\n" if chosen[-1].kind == "code" else " "
    return f"{text.strip()}{gap}[{chosen[0].passage}]"


def _trimmed(excerpt: Excerpt, question: str) -> str:
    """A run-on sentence is cut to its clauses that hold most of the question."""
    text, longest = excerpt.text, LONGEST[is_latin(excerpt.text)]
    if len(text) <= longest or excerpt.kind in ("code", "row"):
        return text
    asked, spans = set(terms(question)), [clause.span() for clause in _CLAUSE.finditer(text)]
    runs = [(start, max([end, *(e for _, e in spans if e - start <= longest)])) for start, end in spans]

    def merit(run: tuple[int, int]) -> tuple[int, int]:
        middle = text[run[0] : run[0] + 2 * longest // 3]
        return len(asked.intersection(terms(text[slice(*run)]))), len(asked.intersection(terms(middle)))

    start, end = max(runs, key=merit)
    return "…" * (start > 0) + text[start:end].strip() + "…" * (end < len(text))
