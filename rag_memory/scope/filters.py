"""Metadata filters, spelled as Chroma's `where`."""

import operator
from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from typing import Any

import numpy as np

from rag_memory.errors import InputError
from rag_memory.index.contents import Contents, Mask

MOST_CONDITIONS = 32
EXAMPLE = 'as in {"year": 2025}, {"type": ["pdf", "docx"]} or {"year": {"$gte": 2024}}'

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_NEGATIONS = {"$ne": "$eq", "$nin": "$in", "$not_contains": "$contains"}
_JOINS = {"$and": np.logical_and, "$or": np.logical_or}

Filter = Callable[[Contents], Mask]


def read_filter(given: object) -> Filter:
    """Checks all of it at once, so that a mistake never passes for a filter that matches everything."""
    left = MOST_CONDITIONS

    def read(part: object) -> Filter:
        nonlocal left
        if not isinstance(part, Mapping) or not part:
            raise InputError(f"A filter maps metadata keys to values, {EXAMPLE}.")
        if (left := left - len(part)) < 0:
            raise InputError(f"The filter has over {MOST_CONDITIONS} conditions. Give values as a list, {EXAMPLE}.")
        parts = []
        for key, value in part.items():
            if key in _JOINS and isinstance(value, list | tuple) and value:
                parts.append(_joined(key, [read(each) for each in value]))
            elif not isinstance(key, str) or key.startswith("$") or not key.isprintable():
                raise InputError(f"A filter cannot hold {key!r} there. Use a metadata key, or $and or $or with a list.")
            elif isinstance(value, Mapping) and value:
                parts += (_condition(key, name, operand) for name, operand in value.items())
            else:
                parts.append(_condition(key, "$in" if isinstance(value, list | tuple) else "$eq", value))
        return _joined("$and", parts)

    return read(given)


def _joined(join: str, parts: list[Filter]) -> Filter:
    return lambda contents: _JOINS[join].reduce([part(contents) for part in parts])


def _condition(key: str, name: str, operand: object) -> Filter:
    test = _test(_NEGATIONS.get(name, name), operand)

    def mask(contents: Contents) -> Mask:
        values, codes = contents.column(key)
        # A value that is a list, such as tags, matches if any of its items does.
        holds = np.array([any(map(test, value if isinstance(value, list) else [value])) for value in values], bool)
        return (~holds if name in _NEGATIONS else holds)[codes]

    return mask


def _test(name: str, operand: object) -> Callable[[Any], bool]:
    if name in _ORDERS:
        return partial(_compares, _ORDERS[name], _typed(operand))
    if name in ("$eq", "$contains"):
        operand = [operand]
    elif name != "$in":
        raise InputError(f"A filter has no operator {name}. Use $eq, $ne, $gt, $gte, $lt, $lte, $in, $nin, $contains.")
    if not isinstance(operand, list | tuple):
        raise InputError(f"$in and $nin take a list, not {operand!r}.")
    wanted = set(map(_typed, operand))
    return lambda value: isinstance(value, str | int | float) and _typed(value) in wanted


def _compares(order: Callable[[Any, Any], bool], bound: tuple[type, Any], value: object) -> bool:
    return isinstance(value, str | int | float) and _typed(value)[0] is bound[0] and order(value, bound[1])


def _typed(value: object) -> tuple[type, Any]:
    """With its kind, so that True is not 1. Dates are stored as ISO text."""
    if isinstance(value, date):
        return str, value.isoformat()
    if isinstance(value, bool):
        return bool, value
    if isinstance(value, str | int | float):
        return (str if isinstance(value, str) else float), value
    raise InputError(f"A filter compares text, numbers, dates and booleans, not {value!r}. Write it {EXAMPLE}.")
