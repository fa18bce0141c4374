"""Scores of one ranking or one prompt. Nothing here needs an index or a model."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from math import log2
from unicodedata import normalize


def ndcg(found: Sequence[Hashable], wanted: Collection[Hashable], k: int) -> float:
    """Normalised discounted cumulative gain of the first `k` results. A wanted item counts once, at its best rank."""
    top, distinct = found[:k], set(wanted)
    gain = sum(1 / log2(top.index(item) + 2) for item in distinct.intersection(top))
    return gain / sum(1 / log2(rank + 2) for rank in range(min(k, len(distinct))))


def recall(found: Sequence[Hashable], wanted: Collection[Hashable], k: int) -> float:
    """The share of the wanted items that are among the first `k` results."""
    return len(set(wanted).intersection(found[:k])) / len(set(wanted))


def lost_facts(facts: Iterable[str], shown: str) -> list[str]:
    """Those of the facts that the text does not hold, whatever their case and spacing."""
    text = _folded(shown)
    return [fact for fact in facts if _folded(fact) not in text]


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split())
