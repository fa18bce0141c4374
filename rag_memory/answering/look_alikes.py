"""Tells a thing from one that shares half of its name. The scorers take "Asha Sato" for "Asha Lind"."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import product

from rag_memory.text.terms import terms

MAX_LABEL_WORDS = 3
"""A longer cell is prose, in which any word may stand beside any other."""

MISSPELT = 0.8
"""Words that are this much alike are taken for one word."""

_WORD_PAIR = re.compile(r"(?<!\w)(?=([^\W\d_]++) ([^\W\d_]++)(?!\w))")

Pair = tuple[str, str]


def name_pairs(text: str) -> set[Pair]:
    """The terms of each two neighbouring words that have a capital."""
    return _stemmed(pair for pair in _WORD_PAIR.findall(text) if pair[0].istitle() and pair[1].istitle())


def word_pairs(text: str) -> set[Pair]:
    return _stemmed(_WORD_PAIR.findall(text))


def label_pairs(row: str) -> set[Pair]:
    """Those of a row's short cells, without their column names."""
    cells = (cell.rpartition(": ")[2] for cell in row.split("; "))
    return {pair for cell in cells if len(cell.split()) <= MAX_LABEL_WORDS for pair in word_pairs(cell)}


def is_look_alike(asked: set[Pair], stated: set[Pair], held: set[str]) -> bool:
    """Whether a stated pair has one word of an asked pair, and a word that was not asked for in place of the other."""
    words = {word for pair in asked for word in pair}
    return any(
        pair[at] not in held and other[at] not in words and SequenceMatcher(a=pair[at], b=other[at]).ratio() < MISSPELT
        for pair, other, at in product(asked, stated, (0, 1))
        if pair[1 - at] == other[1 - at]
    )


def _stemmed(pairs: Iterable[Pair]) -> set[Pair]:
    found = ((terms(first), terms(second)) for first, second in pairs)
    return {(first[0], second[0]) for first, second in found if len(first) == len(second) == 1}
