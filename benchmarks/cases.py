"""Training cases: a question in its conversation, with the chunks that answer it."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.lookups import Lookup
from benchmarks.manuals import LabelledTurn
from benchmarks.sets import Task
from rag_memory.index.catalog import Stored
from rag_memory.index.reader import Index
from rag_memory.memory.staleness import fingerprint
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.sessions import Turn
from rag_memory.sessions.log import Citation
from rag_memory.text.sentences import split_sentences
from rag_memory.text.terms import terms


@dataclass(frozen=True)
class Case:
    inquiry: Inquiry
    answers: list[set[int]]
    """The ids of the chunks of each file or section that should be found."""
    rewrite: str | None = None
    switched: bool = False
    """Whether it is a first question, put after another conversation. Such cases are fitted on, and scored apart."""


def from_tasks(tasks: Sequence[Task], index: Index) -> Iterator[Case]:
    choice, by_file = random.Random(0).choice, defaultdict(set)
    for stored in _chunks(index):
        by_file[Path(stored.source).name].add(stored.id)
    has_conversations = any(task["history"] for task in tasks)
    for at, task in enumerate(task for task in tasks if task["gold"]):
        answers = [by_file[name] for name in sorted(task["gold"])]
        yield Case(_inquiry(task["question"], task["history"]), answers, task.get("rewrite"))
        if not task["history"] and (has_conversations or at % 5 == 0):
            other = choice(tasks)
            history = [*other["history"], (other["question"], other["answer"])]
            yield Case(_inquiry(task["question"], history), answers, switched=True)


def from_script(turns: Sequence[LabelledTurn], index: Index) -> Iterator[Case]:
    """Each earlier turn is answered with a sentence of a right chunk, which it cites, as in a chat with no model."""
    chunks, sessions, openings = _chunks(index), defaultdict(list), []
    for turn in turns:
        history, answered = sessions[turn.session], Turn("", turn.question, "")
        if right := [stored for stored in chunks if _answers(stored, turn)]:
            case = Case(Inquiry(turn.question, history[-5:]), [{stored.id for stored in right}])
            openings += [] if history else [(turn.session, case)]
            yield case
            vector, asked = index.embedder.query(turn.question), set(terms(turn.question))
            best = max(right, key=lambda stored: np.frombuffer(stored.vector, np.float32) @ vector)
            quoted = max(split_sentences(best.chunk.body), key=lambda text: len(asked.intersection(terms(text))))
            answered = _citing(turn.question, quoted, best, index)
        history.append(answered)
    chance = random.Random(0)
    for (session, case), count in product(openings, (1, 1, 2, 3)):
        others = chance.sample([said for name, said in sessions.items() if name != session], count)
        history = [turn for said in others for turn in said][-5:]
        yield Case(Inquiry(case.inquiry.question, history), case.answers, switched=True)


def from_lookups(lookups: Sequence[Lookup], index: Index) -> Iterator[Case]:
    """Two in five follow a question about a look-alike, whose answer cites the wrong file for this one."""
    chunks = _chunks(index)
    files = [next(stored for stored in chunks if stored.source.endswith(path)) for path, _, _ in lookups]
    for at, (_, _, question) in enumerate(lookups):
        before = files[at - 12]
        history = [_citing(lookups[at - 12][2], before.chunk.body, before, index)] if at % 5 > 2 else []
        yield Case(Inquiry(question, history), [{files[at].id}])


def _chunks(index: Index) -> list[Stored]:
    return [stored for page in index.catalog.added(0, index.require().chunk) for stored in page]


def _inquiry(question: str, history: Sequence[Sequence[str]]) -> Inquiry:
    return Inquiry(question, [Turn("", *exchange) for exchange in history[-5:]])


def _citing(question: str, answer: str, stored: Stored, index: Index) -> Turn:
    return Turn("", question, answer, citations=(Citation(1, "", (fingerprint(index.catalog.collection, stored),)),))


def _answers(stored: Stored, turn: LabelledTurn) -> bool:
    return (
        bool(turn.fitting(stored.metadata)) if turn.sources else any(span in stored.chunk.text for span in turn.spans)
    )
