"""Questions with the passages that a search finds for them, kept on disk with every model's scores."""

import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from langchain_core.documents import Document

from benchmarks.manuals import QUESTIONS, LabelledTurn, Manual, drive, for_testing, for_training, holds
from benchmarks.sets import EvalSet
from rag_memory.answering.scorers import Scorers
from rag_memory.models.rerankers import CrossEncoder
from rag_memory.parts import Parts
from rag_memory.text.sentences import split_sentences

FITTED = ("drive-freight", "drive-factory", "git", "debian-faq")
PUBLIC = {"selqa": 500, "cmrc": 300, "xquad-zh-en": 60, "xquad-en-zh": 60, "xquad-de-de": 60}
"""How many tasks of each set are used. Every other one is fitted on."""

OFF_TOPIC = 16
"""Everyday questions for each manual and drive."""


@dataclass(frozen=True)
class Case:
    question: str
    resolved: str | None
    passages: list[Document]
    spans: Sequence[str]
    is_everyday: bool = False


Sets = dict[str, list[Case]]


def fitted_and_held_out(data: Path, work: Path) -> tuple[Sets, Sets]:
    """Delete a set's `cases.pickle` to search for it again."""
    fitted, held_out = {}, {}
    drives = [drive(name, work) for name in ("freight", "factory", "clinic", "school")]
    for manual in (*drives, *for_training(work, chinese=False), *for_training(work, chinese=True), *for_testing(work)):
        (fitted if manual.name in FITTED else held_out)[manual.name] = _kept(manual, _of_manual)
    for name in PUBLIC:
        cases = _kept(EvalSet(name, data, work), _of_set)
        fitted[name], held_out[name] = cases[::2], cases[1::2]
        if name.startswith("xquad"):
            fitted[name] += map(unanswered, cases[::6])
    return fitted, held_out


def unanswered(case: Case) -> Case:
    """Without the sentences that answer. Across languages, no set has such cases of its own."""
    texts = ("".join(s for s in split_sentences(p.page_content) if not holds(s, case.spans)) for p in case.passages)
    passages = [Document(text, metadata=p.metadata) for text, p in zip(texts, case.passages, strict=True)]
    return replace(case, passages=passages, spans=())


@contextmanager
def remembered_scores(file: Path) -> Iterator[None]:
    """The models read each pair once, across runs."""
    known: dict[Any, Any] = pickle.loads(file.read_bytes()) if file.exists() else {}
    read, closeness = CrossEncoder._read, Scorers.closeness

    def read_once(self: CrossEncoder, pair: tuple[str, str], prune: bool) -> Any:
        if (self.name, pair, prune) not in known:
            known[self.name, pair, prune] = float(read(self, pair, prune))
        return known[self.name, pair, prune]

    def closeness_once(self: Scorers, question: str, texts: Sequence[str]) -> Any:
        if new := [text for text in texts if (question, text) not in known]:
            known.update(zip(((question, text) for text in new), closeness(self, question, new), strict=True))
        return np.array([known[question, text] for text in texts])

    try:
        with patch.object(CrossEncoder, "_read", read_once), patch.object(Scorers, "closeness", closeness_once):
            yield
    finally:
        file.write_bytes(pickle.dumps(known))


def _kept(source: Manual | EvalSet, make: Callable[[Any], list[Case]]) -> list[Case]:
    file = source.work / source.name / "cases.pickle"
    if not file.exists():
        cases = make(source)
        file.write_bytes(pickle.dumps(cases))
    return list(pickle.loads(file.read_bytes()))


def _of_manual(manual: Manual) -> list[Case]:
    everyday = random.Random(manual.name).sample(
        (QUESTIONS / "everyday.txt").read_text("utf-8").splitlines(), OFF_TOPIC
    )
    turns = [LabelledTurn(question=question, session=question) for question in everyday]
    return [*_searched(manual.home, manual.turns), *_searched(manual.home, turns, is_everyday=True)]


def _of_set(own: EvalSet) -> list[Case]:
    turns = [
        LabelledTurn(question=task["question"], session=task["id"], spans=task.get("spans") or [task["answer"]])
        if task["label"] == "answerable"
        else LabelledTurn(question=task["question"], session=task["id"])
        for task in own.tasks[: PUBLIC[own.name]]
    ]
    return list(_searched(own.home, turns))


def _searched(home: Path, turns: Sequence[LabelledTurn], *, is_everyday: bool = False) -> Iterator[Case]:
    """A turn's history is the product's own earlier replies."""
    parts = Parts(home=home, llm="none")
    histories: dict[str, list[Any]] = {}
    for turn in turns:
        history = histories.setdefault(turn.session, [])
        state = parts.load_memory({"input": turn.question, "chat_history": history}, {})
        draft = parts.fit_budget(state | {"found": parts.history_aware_retriever.invoke(parts.turn_inquiry(state))})
        history += parts.answer(draft).invoke(draft)["messages"]
        yield Case(turn.question, draft.found.resolved, draft.found.passages, turn.spans, is_everyday)
