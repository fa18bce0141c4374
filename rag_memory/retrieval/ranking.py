"""Turns signals into scores, with the weights that benchmarks/train_ranking.py learns."""

import json
from collections.abc import Mapping
from importlib.resources import files
from math import exp
from typing import NamedTuple

import numpy as np

from rag_memory.models.rerankers import Scores
from rag_memory.retrieval.signals import Pool, Signals


class Ranking(NamedTuple):
    """Its scores are log odds among the candidates: one that is 1 behind another is about a third as likely."""

    question: Mapping[str, float]
    history: Mapping[str, float]
    cues: Mapping[str, float]
    """A logistic model of how much the conversation counts. It counts little if the question names its own subject."""

    def scores(self, pool: Pool) -> Scores:
        return _weighed(self.question, pool.question) + self.lean(pool) * _weighed(self.history, pool.history)

    def lean(self, pool: Pool) -> float:
        if not pool.history:
            return 0
        return 1 / (1 + exp(-sum(weight * pool.cues[name] for name, weight in self.cues.items())))

    def keyword_scores(self, pool: Pool) -> Scores:
        """The part of the scores that comes from the question's words being in the text."""
        return _weighed({name: self.question.get(name, 0) for name in ("text", "coverage")}, pool.question)


def _weighed(weights: Mapping[str, float], signals: Signals) -> Scores:
    total: Scores = np.sum([weights.get(name, 0) * signal for name, signal in signals.items()], axis=0)
    return total


RANKINGS = {
    matching: Ranking(**weights)
    for matching, weights in json.loads(files(__package__).joinpath("weights.json").read_bytes()).items()
}
