"""Turns signals into scores and confidence, with the weights that benchmarks/train_ranking.py learns."""

import json
from collections.abc import Mapping
from importlib.resources import files
from math import exp

import numpy as np

from rag_memory.index.chunk import TRAIL_SEPARATOR
from rag_memory.index.keywords import KeywordSearch
from rag_memory.index.terms import terms
from rag_memory.retrieval.signals import Mix, Pool, Scores
from rag_memory.wording import asking_clause, coverage, search_terms

Weights = Mapping[str, Mapping[str, list[float]]]
"""For each model and signal, a weight for each kind of question in a Mix."""

WEIGHTS: Weights = json.loads(files(__package__).joinpath("weights.json").read_bytes())


def weighed(model: Mapping[str, list[float]], signals: Mapping[str, Scores], mix: Mix) -> Scores:
    parts = (np.dot(mix, model[name]) * signal for name, signal in signals.items() if name in model)
    return sum(parts, np.zeros(len(next(iter(signals.values())))))


def evidence(
    question: str, keywords: KeywordSearch, pool: Pool, best: list[int], logits: tuple[Scores, Scores] | None
) -> dict[str, Scores]:
    """What shows whether the best chunks speak to the question at all."""
    chunks, asked = [pool.chunks[at].chunk for at in best], set(search_terms(question))
    held = [set(terms(chunk.text)) for chunk in chunks]
    titles = [title for chunk in chunks for title in chunk.heading.split(TRAIL_SEPARATOR) if search_terms(title)]
    found = {
        "bias": 1.0,
        "coverage": max(coverage(question, words) for words in held),
        "clause coverage": max(coverage(asking_clause(question), words) for words in held),
        "rare words held": min(1, max(sum(keywords.rarity(term) ** 2 for term in asked & words) for words in held) / 3),
        "heading named": max((coverage(title, asked) for title in titles), default=0),
        "identifier": pool.signals["identifier"][best].max(),
    }
    if pool.by_meaning:
        found["vector"] = pool.signals["question vector"].max()
    if logits:
        found |= {"reranker": logits[0].max() / 4, "reranker resolved": logits[1].max() / 4}
    return {name: np.array([value]) for name, value in found.items()}


def chance(model: Mapping[str, list[float]], found: Mapping[str, Scores], mix: Mix) -> float:
    return 1 / (1 + exp(-weighed(model, found, mix)[0]))
