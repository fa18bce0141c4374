"""Fits a Ranking: a softmax over each question's candidates, which should fall on the right ones."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rag_memory.retrieval.ranking import Ranking
from rag_memory.retrieval.signals import Pool

RIDGE = 1e-4


class Example(NamedTuple):
    pool: Pool
    answers: Sequence[set[int]]


def fit_ranking(examples: Sequence[Example], without: Collection[str] = ()) -> Ranking:
    """`without` has words, such as `heading` or `last answer`, of the signals and cues to leave out."""
    pools = [example.pool for example in examples]
    question, history, cues = (
        sorted({name for pool in pools for name in getattr(pool, part) if not any(word in name for word in without)})
        for part in ("question", "history", "cues")
    )
    own, earlier = _matrix(pools, "question", question), _matrix(pools, "history", history)
    signs = np.array([[pool.cues[name] for name in cues] for pool in pools])
    sizes = np.array([len(pool.chunks) for pool in pools])
    starts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(pools)), sizes)
    rows, answer_of, shares, pool_shares = _answers(examples, starts)
    cuts = [len(question), len(question) + len(history)]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        for_own, for_earlier, for_signs = np.split(weights, cuts)
        lean, pull = expit(signs @ for_signs), earlier @ for_earlier
        scores = own @ for_own + lean[owner] * pull
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[owner])
        chances = odds / np.add.reduceat(odds, starts)[owner]
        right = np.bincount(answer_of, chances[rows]) + 1e-30
        slope = chances * pool_shares[owner] - np.bincount(
            rows, chances[rows] * (shares / right)[answer_of], len(owner)
        )
        by_lean = np.add.reduceat(slope * pull, starts) * lean * (1 - lean)
        gradient = np.concatenate([slope @ own, (slope * lean[owner]) @ earlier, by_lean @ signs])
        return RIDGE * weights @ weights - shares @ np.log(right), gradient + 2 * RIDGE * weights

    # No signal may count against a passage: negative weights fit these sets as well, and are unsafe elsewhere.
    bounds = [(0, None)] * cuts[1] + [(None, None)] * len(cues)
    found = minimize(loss, np.ones(len(bounds)), jac=True, bounds=bounds, options={"maxiter": 80, "ftol": 1e-6}).x
    parts = zip((question, history, cues), np.split(found.round(2), cuts), strict=True)
    return Ranking(*({n: float(w) for n, w in zip(names, some, strict=True) if w} for names, some in parts))


def _matrix(pools: Sequence[Pool], part: str, names: Sequence[str]) -> np.ndarray:
    blocks = [np.zeros((len(pool.chunks), len(names)), np.float32) for pool in pools]
    for pool, block in zip(pools, blocks, strict=True):
        for column, name in enumerate(names):
            block[:, column] = getattr(pool, part).get(name, 0)
    return np.vstack(blocks).astype(float)


def _answers(examples: Sequence[Example], starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows of the right chunks, the answer that each belongs to, and each answer's and pool's share of the loss."""
    rows, answer_of, shares, pool_shares = [], [], [], []
    for (pool, answers), start in zip(examples, starts, strict=True):
        found = [[start + at for at, stored in enumerate(pool.chunks) if stored.id in ids] for ids in answers]
        found = [some for some in found if some]
        for some in found:
            rows += some
            answer_of += [len(shares)] * len(some)
            shares.append(1 / len(found))
        pool_shares.append(bool(found))
    return np.array(rows), np.array(answer_of), np.array(shares) / sum(shares), np.array(pool_shares) / sum(shares)
