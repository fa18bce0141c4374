"""Turns signals into scores and confidence, with the weights that benchmarks/train_ranking.py learns."""

import json
from collections.abc import Mapping
from importlib.resources import files
from math import exp
from statistics import fmean

import numpy as np

from rag_memory.index.chunk import TRAIL_SEPARATOR
from rag_memory.index.keywords import KeywordSearch
from rag_memory.retrieval.signals import Mix, Pool, Scores
from rag_memory.text.terms import terms
from rag_memory.text.wording import coverage, nouns_of, search_terms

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
    chunks, asked, nouns = [pool.chunks[at].chunk for at in best], set(search_terms(question)), nouns_of(question)
    held = [set(terms(chunk.text)) for chunk in chunks]
    titles = [title for chunk in chunks for title in chunk.heading.split(TRAIL_SEPARATOR) if search_terms(title)]
    usual = [1 - max(map(keywords.rarity, noun)) for noun in nouns]
    found = {
        "bias": 1.0,
        # The fewer the chunks, the less any of them matches by chance, or in the question's own words.
        "small index": np.interp(keywords.top_idf, (3.5, 9), (2, 0)),
        "keywords": 2 * pool.signals["question text"].max(),
        "coverage": max(coverage(question, words) for words in held),
        "known words": coverage(question, set(filter(keywords.knows, asked))),
        "nouns held": (max(sum(noun <= words for noun in nouns) for words in held) + 0.5) / (len(nouns) + 0.5),
        "usual nouns": 2 * fmean([*usual, 0.2]),
        "heading named": max((coverage(title, asked) for title in titles), default=0),
        "identifier": pool.signals["identifier"][best].max(),
        "nearby": pool.signals["nearby"][best[0]],
    }
    if pool.by_meaning:
        found["vector"] = pool.signals["question vector"].max()
    if logits:
        found |= {"reranker": logits[0].max() / 4, "reranker resolved": logits[1].max() / 4}
    return {name: np.array([value]) for name, value in found.items()}


def chance(model: Mapping[str, list[float]], found: Mapping[str, Scores], mix: Mix) -> float:
    return 1 / (1 + exp(-weighed(model, found, mix)[0]))
