"""Fits the two kinds of linear model in rag_memory/retrieval/weights.json."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from rag_memory.retrieval.signals import Mix

KINDS = len(Mix._fields)
Array = np.ndarray[Any, Any]
Model = dict[str, list[float]]
FLOORS = {"identifier": Mix(3, 3, 3), "title": Mix(2, 0, 0), "nearby": Mix(0.5, 1, 0.7)}
"""What the sets cannot teach: they have few identifiers and titles, and no citations. These suit the manuals."""


def matrix(names: Sequence[str], signals: Mapping[str, Array], mix: Mix) -> Array:
    """Each signal once for each kind of question, weighed by how far the question is of that kind."""
    zeros = np.zeros(len(next(iter(signals.values()))))
    return np.stack([signals.get(name, zeros) * share for name in names for share in mix], 1)


def fit_ranking(names: Sequence[str], examples: Sequence[tuple[Array, Array]]) -> Model:
    """A softmax over each question's candidates. An example is its matrix, and a mask for each right file."""
    usable = [(x, masks[masks.any(1)]) for x, masks in examples if masks.any()]

    def loss(weights: Array) -> tuple[float, Array]:
        total, gradient = 0.0, np.zeros_like(weights)
        for x, masks in usable:
            chances = softmax(x @ weights)
            right = (masks * chances).sum(1, keepdims=True) + 1e-30
            total -= np.log(right).mean()
            gradient += (chances - (masks * chances / right).mean(0)) @ x
        return total / len(usable), gradient / len(usable)

    return _fit(names, loss, [floor for name in names for floor in FLOORS.get(name, Mix(0, 0, 0))], 5e-4)


def fit_confidence(names: Sequence[str], sets: Sequence[tuple[Array, Array]]) -> Model:
    """Logistic regression in which each set, and both kinds of question in it, weigh the same.

    A set is its matrix, and which of its questions are answerable. A chance of 0.5 then balances the two errors.
    """
    x, answerable = (np.concatenate(parts) for parts in zip(*sets, strict=True))
    share = np.concatenate([np.where(y, 1 / y.sum(), 1 / (~y).sum()) for _, y in sets]) / (2 * len(sets))

    def loss(weights: Array) -> tuple[float, Array]:
        logits = x @ weights
        return share @ (np.logaddexp(0, logits) - answerable * logits), (share * (expit(logits) - answerable)) @ x

    return _fit(names, loss, [None if name == "bias" else 0.0 for name in names for _ in range(KINDS)], 1e-4)


def _fit(
    names: Sequence[str], loss: Callable[[Array], tuple[float, Array]], floors: Sequence[float | None], ridge: float
) -> Model:
    """No signal may count against a passage: negative weights fit these sets as well, and are unsafe elsewhere."""

    def penalised(weights: Array) -> tuple[float, Array]:
        value, gradient = loss(weights)
        # A signal's weights are drawn together, since no question is wholly of one kind.
        gaps = weights - np.repeat(weights.reshape(-1, KINDS).mean(1), KINDS)
        return value + ridge * (weights @ weights + gaps @ gaps), gradient + 2 * ridge * (weights + gaps)

    bounds = [(floor, None) for floor in floors]
    found = minimize(penalised, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"maxiter": 100}).x
    return {
        name: pair for name, pair in zip(names, found.round(2).reshape(-1, KINDS).tolist(), strict=True) if any(pair)
    }
