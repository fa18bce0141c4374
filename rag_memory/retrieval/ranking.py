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
        def weighed(weights: Mapping[str, float], signals: Signals) -> Scores:
            return sum((weights.get(name, 0) * signal for name, signal in signals.items()), np.zeros(len(pool.chunks)))

        lean = 1 / (1 + exp(-sum(weight * pool.cues[name] for name, weight in self.cues.items())))
        return weighed(self.question, pool.question) + lean * weighed(self.history, pool.history)


RANKINGS = {
    matching: Ranking(**weights)
    for matching, weights in json.loads(files(__package__).joinpath("weights.json").read_bytes()).items()
}
