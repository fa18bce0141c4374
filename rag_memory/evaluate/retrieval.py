"""Searches for each labelled turn, given the turns before it, and scores what is found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from time import perf_counter
from typing import Any

import numpy as np
from langchain_core.documents import Document
from langchain_core.messages import BaseMessage

from rag_memory.chain import search_steps
from rag_memory.citations import source_label
from rag_memory.errors import InputError
from rag_memory.evaluate.metrics import ndcg, recall
from rag_memory.evaluate.script import ScriptedTurn, is_named
from rag_memory.parts import Parts
from rag_memory.request import as_messages
from rag_memory.sessions import Turn


@dataclass(frozen=True)
class TurnScore:
    session: str
    question: str
    standalone_question: str
    wanted: list[str]
    found: list[str]
    ndcg: float
    recall: float
    model_calls: int
    seconds: float


@dataclass(frozen=True)
class RetrievalScore:
    turns: int
    ndcg: float
    recall: float
    misses: int
    """Turns for which none of the wanted sources is found."""
    model_calls: int
    median_seconds: float
    p95_seconds: float


def score_turns(script: Sequence[ScriptedTurn], **options: Any) -> Iterator[TurnScore]:
    """Takes `build_rag_chain`'s options, and stores nothing. Turns with no `sources` serve only as history."""
    parts = Parts(**{"memory": "window", **options})
    parts.warm_up()
    _check_labels({label for turn in script for label in turn.sources}, parts)
    search, k = search_steps(parts), parts.settings.k
    histories: defaultdict[str, list[BaseMessage]] = defaultdict(list)
    for turn in script:
        if turn.sources:
            start = perf_counter()
            found = search.invoke({"input": turn.question, "chat_history": histories[turn.session]})
            seconds, ranking = perf_counter() - start, _as_labels(found.passages, turn)
            yield TurnScore(
                turn.session,
                turn.question,
                found.standalone_question,
                turn.sources,
                [source_label(passage) for passage in found.passages],
                ndcg(ranking, turn.sources, k),
                recall(ranking, turn.sources, k),
                sum(step["calls"] for step in found.usage.values()),
                seconds,
            )
        histories[turn.session] += as_messages(Turn(turn.session, turn.question, turn.answer or ""))


def summarise(scores: Sequence[TurnScore]) -> RetrievalScore:
    median, p95 = np.percentile([score.seconds for score in scores], [50, 95])
    return RetrievalScore(
        len(scores),
        fmean(score.ndcg for score in scores),
        fmean(score.recall for score in scores),
        sum(not score.recall for score in scores),
        sum(score.model_calls for score in scores),
        float(median),
        float(p95),
    )


def _as_labels(passages: Iterable[Document], turn: ScriptedTurn) -> list[str | None]:
    """For each passage, a label that it satisfies and that no better passage has."""
    ranking: list[str | None] = []
    for passage in passages:
        ranking.append(next((label for label in turn.fitting(passage.metadata) if label not in ranking), None))
    return ranking


def _check_labels(labels: set[str], parts: Parts) -> None:
    """A mistyped file name would pass for a miss."""
    if not labels:
        raise InputError('No turn names its sources. Label the turns to score, as in "sources": ["plans.md"].')
    if parts.search:
        by_name = defaultdict(list)
        for source in parts.search.index.catalog.files():
            by_name[source.rpartition("/")[2]].append(source)
        for label in sorted(labels):
            file = label.partition(" > ")[0]
            if not any(is_named(source, file) for source in by_name[file.rpartition("/")[2]]):
                raise InputError(f"The source {file} is not in the index. Ingest it, or correct the label.")
