"""Answers with no model: a quotation that is sure, or the closest passages, or that nothing is related."""

import re
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

from rag_memory import prompts
from rag_memory.answering import remarks
from rag_memory.answering.clauses import quote_clause
from rag_memory.answering.draft import Draft, fingerprints_of
from rag_memory.answering.judge import SURE, Judge, chances
from rag_memory.answering.scorers import Scorers
from rag_memory.memory.wording import is_personal
from rag_memory.models.embedder import Embedder
from rag_memory.text.chinese import answers as chinese
from rag_memory.text.english import answers as english
from rag_memory.text.scripts import simplified
from rag_memory.text.wording import is_greeting, is_question, is_small_talk

_SUM_UP_OR_COMPARE = re.compile(f"{english.SUM_UP_OR_COMPARE}|{chinese.SUM_UP_OR_COMPARE}", re.IGNORECASE)
_DIFFERENCE = re.compile(f"{english.DIFFERENCE}|{chinese.DIFFERENCE}", re.IGNORECASE)


class _Reply(NamedTuple):
    text: str
    answered: bool = False
    cited: tuple[int, ...] = ()
    shows_passages: bool = False


@dataclass(frozen=True)
class Quote:
    scorers: Scorers
    embedder: Embedder

    def answer(self, draft: Draft) -> dict[str, Any]:
        start = perf_counter()
        text, answered, cited, shows_passages = self._reply(draft)
        if not shows_passages:
            draft = replace(draft, found=replace(draft.found, passages=[]))
        depends_on = frozenset(mark for number in cited for mark in fingerprints_of(draft.found.passages[number - 1]))
        return draft.whole(text, answered, cited, depends_on, start)

    def _reply(self, draft: Draft) -> _Reply:
        question, passages = draft.request.question, draft.found.passages
        if is_small_talk(question):
            return _Reply((prompts.HELLO if is_greeting(question) else prompts.WELCOME).like(question), answered=True)
        if text := remarks.acknowledgement(draft):
            return _Reply(text)

        judge = Judge(self.scorers, question, passages, draft.found.resolved)
        if clause := quote_clause(question, passages, judge.excerpts):
            return _Reply(clause.text(passages), True, tuple(clause.cited), shows_passages=True)
        if text := remarks.recollection(draft, self.embedder, partial(chances, self.scorers), judge.chance):
            return _Reply(text, answered=True)
        if _needs_a_model(question, judge):
            phrase = prompts.NEEDS_MODEL_FOR_PASSAGES if judge.is_related else prompts.NEEDS_MODEL
            return _Reply(phrase.like(question), shows_passages=judge.is_related)
        if judge.quotation and judge.chance >= remarks.sure_for(question):
            return _Reply(judge.quotation.text(passages), True, tuple(judge.quotation.cited), shows_passages=True)

        is_remark = is_personal(question) and not is_question(question)
        if judge.is_related:
            return _Reply(
                (prompts.NOTED_WITH_PASSAGES if is_remark else prompts.UNSURE).like(question), False, (), True
            )
        return _Reply((prompts.NOTED if is_remark else prompts.REFUSAL).like(question))


def _needs_a_model(question: str, judge: Judge) -> bool:
    """Whether it asks to sum up or compare. A difference can be quoted if one excerpt speaks of both sides."""
    question = simplified(question.strip())
    sides, differences = _DIFFERENCE.subn(" ", question)
    is_stated = judge.chance >= SURE and judge.holds_all_of(sides)
    return bool(_SUM_UP_OR_COMPARE.search(question) or (differences and not is_stated))
