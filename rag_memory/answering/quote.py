"""Answers with no model: quotes what best answers from the passages, or from what the user said before."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from rag_memory import prompts
from rag_memory.answering.draft import Draft, RagOutput, fingerprints_of
from rag_memory.answering.excerpts import Excerpt, excerpts_of
from rag_memory.index.terms import terms
from rag_memory.language import is_latin
from rag_memory.models.encoder import load_cross_encoder
from rag_memory.retrieval import wording
from rag_memory.retrieval.inquiry import Found
from rag_memory.sessions import Turn
from rag_memory.settings import Settings
from rag_memory.usage import usage_since

PASSAGES_READ = 4
EXCERPTS_SCORED = 20
LONGEST = {True: 420, False: 190}
"""Characters in a quotation, by whether its script is Latin. An introduced list or code block may double that."""

_LEANS_ON_PREVIOUS = re.compile(r"(?:This|That|These|Those|Such|However|Otherwise|Instead|Then|So|But)\b")
_CLAUSE = re.compile(r"[^，；,;]+[，；,;]?")


@dataclass(frozen=True)
class Quote:
    settings: Settings

    def answer(self, draft: Draft) -> RagOutput:
        start = perf_counter()
        text, cited, answered = self._reply(draft)
        depends_on = frozenset(mark for number in cited for mark in fingerprints_of(draft.found.passages[number - 1]))
        return draft.opening() | {"answer": text} | draft.closing(text, cited, answered, depends_on, usage_since(start))

    def _reply(self, draft: Draft) -> tuple[str, list[int], bool]:
        question, found = draft.request.question, draft.found
        if wording.is_small_talk(question):
            return (prompts.HELLO if wording.is_greeting(question) else prompts.WELCOME).like(question), [], True
        fits = _shares_words(draft) if found.confidence is None else found.confidence >= 0.5
        chosen = self._choose(_asked_for(draft), found, wording.leans_on_history(question)) if fits else []
        if said := _from_conversation(draft, " ".join(found.passages[e.passage - 1].page_content for e in chosen)):
            return said, [], True
        if chosen:
            return _written(chosen, question), [chosen[0].passage], True
        is_remark = wording.is_personal(question) and not wording.is_question(question)
        return (prompts.NOTED if is_remark else prompts.REFUSAL).like(question), [], False

    def _choose(self, question: str, found: Found, leans: bool) -> list[Excerpt]:
        passages = found.passages
        standing = [-n if found.confidence is None else p.metadata["score"] for n, p in enumerate(passages)]
        excerpts = [e for n, passage in enumerate(passages[:PASSAGES_READ], 1) for e in excerpts_of(passage, n)]
        if not excerpts:
            return []
        headings = [str(passages[excerpt.passage - 1].metadata.get("heading", "")) for excerpt in excerpts]
        # The search has weighed the conversation, so its order settles which subject a follow-up is about.
        ranks = np.array([standing[excerpt.passage - 1] for excerpt in excerpts], float) * (4 if leans else 1)
        scores = 6 * _overlap(question, excerpts, headings) + ranks - ranks.max()
        if self.settings.reranker != "none" and is_latin(question) and is_latin(excerpts[0].text):
            best = np.argsort(-scores, kind="stable")[:EXCERPTS_SCORED]
            pairs = [(question, f"{headings[at]}\n{excerpts[at].text}") for at in best]
            logits = np.full(len(excerpts), -np.inf)
            logits[best] = load_cross_encoder(self.settings.reranker).score(pairs)
            scores = 0.5 * (scores + ranks - ranks.max()) + 0.6 * logits
        scores -= [4 * excerpt.text.endswith(("?", "？")) + (excerpt.kind == "code") for excerpt in excerpts]
        return _with_context(int(scores.argmax()), excerpts, scores, question)


def _asked_for(draft: Draft) -> str:
    """The question. If that only names another subject, as in "What about X?", the last one says what is wanted."""
    question, passages = draft.request.question, draft.found.passages
    earlier = [turn.question for turn in draft.memory.recent if wording.is_question(turn.question)]
    if earlier and passages and wording.points_back(question) and not wording.has_pronoun(question):
        named = terms(str(passages[0].metadata.get("heading", "")))
        if wording.coverage(question, set(named)) == 1:
            return f"{earlier[-1]} {question}"
    return question


def _overlap(question: str, excerpts: Sequence[Excerpt], headings: Sequence[str]) -> NDArray[np.float64]:
    """How much of the question each holds. Rare words count most, and a heading's hold for all beneath it."""
    asked = set(terms(question))
    own = [asked.intersection(terms(excerpt.text)) for excerpt in excerpts]
    above = {heading: asked.intersection(terms(heading)) for heading in set(headings)}
    holders = Counter(term for words in own for term in words)
    weight = {
        term: log(1 + len(excerpts) / (holders[term] + 1)) for term in holders.keys() | set().union(*above.values())
    }
    shares = [
        sum(weight[t] * (1 if t not in above[heading] else 0.8 + 0.2 * (t in words)) for t in words | above[heading])
        for words, heading in zip(own, headings, strict=True)
    ]
    return np.divide(shares, max(sum(weight.values()), 1e-9), dtype=np.float64)


def _with_context(best: int, excerpts: Sequence[Excerpt], scores: NDArray[np.float64], question: str) -> list[Excerpt]:
    """The best excerpt, with those of its passage that it cannot do without or that answer another part."""
    lead = excerpts[best]
    siblings = [at for at, excerpt in enumerate(excerpts) if excerpt.passage == lead.passage]
    latin, chosen = is_latin(lead.text), {best}

    def take(at: int, stretch: int = 1) -> bool:
        fits = at in siblings and sum(len(excerpts[n].text) + 1 for n in chosen | {at}) <= stretch * LONGEST[latin]
        if fits:
            chosen.add(at)
        return fits

    if lead.kind == "code" or (not lead.opens_paragraph and _LEANS_ON_PREVIOUS.match(lead.text)):
        take(best - 1, 1 + (lead.kind == "code"))
    after = best + 1
    if lead.text.endswith((":", "：", "?", "？")) or (after in siblings and excerpts[after].kind == "code"):
        while take(after, 2) and excerpts[after].kind != "code" and after + 1 in siblings:
            after += 1
            if excerpts[after].kind == "sentence" and excerpts[after].opens_paragraph:
                break
    wanted = set(terms(question))
    for at in sorted(siblings, key=lambda at: -scores[at])[1:3]:
        missing = wanted.difference(*(terms(excerpts[n].text) for n in chosen))
        if lead.kind != "row" and missing.intersection(terms(excerpts[at].text)) and scores[at] > scores[best] - 3:
            take(at)
    # Chinese leaves subjects out, so the sentence that echoes a question is often beside the one that answers it.
    # A very short English sentence is often just a lead-in.
    if lead.kind == "sentence" and (not latin or len(lead.text) < 25):
        if best + 1 in siblings and not excerpts[best + 1].opens_paragraph:
            take(best + 1)
        if not latin and not lead.opens_paragraph:
            take(best - 1)
    return [excerpts[at] for at in sorted(chosen)]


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


def _shares_words(draft: Draft) -> bool:
    """Stands in for the search's confidence, which a user's own retriever does not give."""
    asked = set(terms(draft.request.question))
    return any(2 * len(asked.intersection(terms(p.page_content))) >= len(asked) for p in draft.found.passages)


def _from_conversation(draft: Draft, documents_say: str) -> str | None:
    """The user's own earlier words, if the question is about those. Earlier answers are never evidence."""
    question, view = draft.request.question, draft.memory.view
    turns = [*reversed(view.turns), *(note.quotes for note in view.notes if note.quotes)]
    explicit = wording.is_about_the_conversation(question)
    if not wording.is_question(question) or not (explicit or wording.is_personal(question) or not documents_say):
        return None
    asked = set(terms(wording.subject_of(question)))
    if explicit and not asked and view.turns and "first" not in question.lower():
        return _quoted(view.turns[-1], question)

    def share(text: str) -> float:
        return len(asked.intersection(terms(text))) / max(len(asked), 1)

    remarks = [t for t in turns if wording.states_something(t.question) or (explicit and t.question != question)]
    best = max(
        remarks,
        key=lambda t: (
            share(t.question) + 0.5 * wording.states_something(t.question) * bool(share(t.question)),
            t.time,
        ),
        default=None,
    )
    needed = 0.2 if explicit else max(0.4, share(documents_say) + 0.01)
    return _quoted(best, question) if best and share(best.question) >= needed else None


def _quoted(turn: Turn, question: str) -> str:
    said = turn.question if len(turn.question) <= 600 else turn.question[:600] + "…"
    return prompts.FROM_CONVERSATION.like(question).format(date=f"{turn.time:%Y-%m-%d}", said=said)
