"""The cells of a table, and what their form tells about them."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import pairwise
from typing import Self

from ingest.readers.limits import check_cells

Cells = Sequence[str]

_PERIOD = re.compile(
    r"(?:19|20)\d\d(?:[-/.]\d\d?[-/.]\d\d?|[-/]\d\d?|[-–/]\d{4}|年.{0,8}| ?[A-Z]{1,2}\d?)?"
    r"|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|\d\d?(?:月|季度)"
)
_NUMBER = re.compile(r"\W{0,4}(?:[A-Z]{3} )?\d[\d\W]*+(?:[^\W\d]{1,3}\W?)?")
_MAX_NUMBER_CHARACTERS = 40


class Cell(str):
    """A cell's text. A merged cell is one object, which stands in every slot that it covers."""

    strong: bool
    """Bold, or marked as a header by the file."""

    def __new__(cls, text: str, strong: bool = False) -> Self:
        cell = super().__new__(cls, text.strip())
        cell.strong = strong
        return cell


class Kind(Enum):
    BLANK, WORDS, PERIOD, NUMBER = range(4)


def kind(cell: str) -> Kind:
    if not cell:
        return Kind.BLANK
    if len(cell) > _MAX_NUMBER_CHARACTERS:
        return Kind.WORDS
    return Kind.PERIOD if _PERIOD.fullmatch(cell) else Kind.NUMBER if _NUMBER.fullmatch(cell) else Kind.WORDS


def merged(one: str, other: str) -> bool:
    return one is other and isinstance(one, Cell)


def filled(row: Cells) -> list[str]:
    """The cells that hold something. A merged one counts once."""
    return [cell for cell in distinct(row) if cell]


def distinct(row: Cells) -> list[str]:
    return [cell for before, cell in pairwise(["", *row]) if cell is not before or not isinstance(cell, Cell)]


def is_strong(cells: Iterable[str]) -> bool:
    marks = [isinstance(cell, Cell) and cell.strong for cell in cells if cell]
    return bool(marks) and all(marks)


def at(row: Cells, column: int) -> str:
    return row[column] if column < len(row) else ""


def spread(rows: Sequence[Iterable[tuple[Cell, int, int]]]) -> list[list[str]]:
    """Lay out cells that come with their height and width, and leave out the slots that others cover, as in HTML."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    slots = 0
    for number, row in enumerate(rows):
        column = 0
        for cell, height, width in row:
            while column in grid[number]:
                column += 1
            covered = grid[number : number + height]
            check_cells(slots := slots + len(covered) * width)
            for below in covered:
                below.update(dict.fromkeys(range(column, column + width), cell))
    check_cells(sum(max(row, default=0) for row in grid))
    return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]
