"""Turns signals into scores and confidence, with the weights that benchmarks/train_ranking.py learns."""

import json
from collections.abc import Mapping
from importlib.resources import files
from math import exp

import numpy as np

from rag_memory.index.terms import terms
from rag_memory.retrieval.signals import Pool, Scores
from rag_memory.retrieval.wording import asking_clause, coverage

Weights = Mapping[str, Mapping[str, list[float]]]
"""For each model and signal, the weight for a question that stands alone and for one that depends wholly on others."""

WEIGHTS: Weights = json.loads(files(__package__).joinpath("weights.json").read_bytes())


def weighed(model: Mapping[str, list[float]], signals: Mapping[str, Scores], dependence: float) -> Scores:
    parts = (np.interp(dependence, (0, 1), model[name]) * signal for name, signal in signals.items() if name in model)
    return sum(parts, np.zeros(len(next(iter(signals.values())))))


def shortlist_signals(pool: Pool, shortlist: list[int], own: Scores, resolved: Scores) -> dict[str, Scores]:
    """The pool's signals for the shortlist, with the cross-encoder's logits for the question and its resolved form."""
    signals = {name: signal[shortlist] for name, signal in pool.signals.items()}
    # Passages that answer one question resemble each other, so each gains from being like the favourites.
    vectors = np.stack([np.frombuffer(pool.chunks[at].vector, np.float32) for at in shortlist])
    favour = np.exp(0.2 * (own + resolved - (own + resolved).max()))
    votes = favour * (1 - np.eye(len(shortlist)))
    agreement = (np.einsum("ad,bd->ab", vectors, vectors) * votes).sum(axis=1) / (votes.sum(axis=1) + 1e-3)
    return signals | {"reranker": own / 4, "reranker resolved": resolved / 4, "agreement": 3 * agreement}


def evidence(question: str, pool: Pool, best: list[int], logits: tuple[Scores, Scores] | None) -> dict[str, Scores]:
    """What shows whether the best chunks speak to the question at all."""
    held = [set(terms(pool.chunks[at].chunk.text)) for at in best]
    total = sum(pool.rarity.values()) + 1e-9
    found = {
        "bias": 1.0,
        "coverage": max(coverage(question, words) for words in held),
        "clause coverage": max(coverage(asking_clause(question), words) for words in held),
        "heading": pool.signals["question heading"][best].max(),
        "keywords": pool.signals["question text"][best].max(),
        "rare coverage": max(sum(r for term, r in pool.rarity.items() if term in words) for words in held) / total,
        "identifier": pool.signals["identifier"][best].max(),
    }
    if pool.by_meaning:
        found["vector"] = pool.signals["question vector"].max()
    if logits:
        found |= {"reranker": logits[0].max() / 4, "reranker resolved": logits[1].max() / 4}
    return {name: np.array([value]) for name, value in found.items()}


def chance(model: Mapping[str, list[float]], found: Mapping[str, Scores], dependence: float) -> float:
    return 1 / (1 + exp(-weighed(model, found, dependence)[0]))
