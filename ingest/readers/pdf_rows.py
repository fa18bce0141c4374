"""A table on a page, ruled or not: which of its lines make one row, and which rows name its columns."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ingest.readers.pdf_page import IS_CJK, Span, is_figure, lines_of
from ingest.readers.pdf_prose import unwrap
from ingest.readers.tables import Cell

Column = tuple[float, float]
"""Its left and right edges."""
Slots = list[list[Span]]
"""A row's spans by column. A merged cell is one list, which stands in every slot that it covers."""

_YEAR = re.compile(r"(?:19|20)\d\d(?:[-/]\d{2,4})?[a-zA-Z]?")
_MAX_HEADER_ROWS = 4


@dataclass
class Grid:
    columns: list[Column]
    rows: list[Slots]
    ruled: bool
    header_rows: int
    top: float
    bottom: float

    @property
    def left(self) -> float:
        return self.columns[0][0]

    @property
    def right(self) -> float:
        return self.columns[-1][1]

    @property
    def order(self) -> int:
        return next(span.order for row in self.rows for cell in row for span in cell)

    def cells(self) -> list[list[Cell]]:
        made = {id(cell): Cell(text_of(cell)) for row in self.rows for cell in row}
        return [[made[id(cell)] for cell in row] for row in self.rows]


def text_of(cell: list[Span]) -> str:
    return cell[0].text if len(cell) == 1 else unwrap([line.text for line in lines_of(cell)])


def join_wrapped(lines: list[Slots], columns: Sequence[Column], rules: Sequence[float]) -> list[Slots]:
    """Join each line that only continues the cells above it to their row. `rules` are heights, in order."""
    firsts = [next(span for cell in line for span in cell) for line in lines]
    drops = [(below.y - above.y) / below.size for above, below in pairwise(firsts)]
    parted = [bisect_left(rules, above.y) < bisect_left(rules, below.y) for above, below in pairwise(firsts)]
    tight = min((drop for drop in drops if drop > 0.95), default=0) + 0.15
    # Where rules or space set most rows apart, a line that has neither belongs to the row above.
    by_rules = sum(parted) >= max(3, len(drops) / 6)
    by_space = tight < 1.75 and sum(drop > tight for drop in drops) >= max(2, len(drops) / 6)
    rows = lines[:1]
    for line, drop, rule in zip(lines[1:], drops, parted, strict=True):
        row = rows[-1]
        if rule or any(_has_figure(above) and _has_figure(cell) for above, cell in zip(row, line, strict=True)):
            joins = False
        elif drop < 0.9 or by_rules:  # cells that are centred in their row have lines between each other's
            joins = True
        else:
            joins = drop <= min(tight, 1.75) and _continues(row, line, columns, by_space)
        if joins:
            for above, cell in {id(cell): (above, cell) for above, cell in zip(row, line, strict=True)}.values():
                above += cell
        else:
            rows.append(line)
    return rows


def _continues(row: Slots, line: Slots, columns: Sequence[Column], rows_stand_apart: bool) -> bool:
    lower = bool(line[0]) and line[0][0].text[0].islower()
    if not any(row[1:]):  # a label that wraps, with its values on its last line
        return bool(line[0] and row[0]) and (lower or rows_stand_apart) and _wraps(row[0], line[0], columns[0])
    if any(_has_figure(cell) and not above for above, cell in zip(row, line, strict=True)):
        return rows_stand_apart and not line[0]
    if not line[0]:
        return not any(map(_has_figure, line)) or rows_stand_apart
    wraps = all(_wraps(*slot) for slot in zip(row, line, columns, strict=True) if slot[1])
    shorter = sum(map(bool, line)) < sum(map(bool, row))
    return wraps and (rows_stand_apart or (shorter and (lower or bool(IS_CJK.match(line[0][0].text)))))


def _wraps(above: list[Span], cell: list[Span], column: Column) -> bool:
    """Whether the cell's first word had no room on the line above."""
    if not above:
        return False
    text, last = cell[0].text, above[-1]
    word = 1 if IS_CJK.match(text) else len(text.split()[0]) + 1
    width = last.right - last.left + (cell[0].right - cell[0].left) * word / len(text)
    return width > column[1] - column[0] - last.size and last.right - last.left > 3 * last.size


def _has_figure(cell: list[Span]) -> bool:
    return len(cell) == 1 and is_figure(cell[0].text)


def _has_value(cell: list[Span]) -> bool:
    """Years often name columns."""
    return _has_figure(cell) and not _YEAR.fullmatch(cell[0].text)


def is_bold(row: Slots) -> bool:
    return all(span.bold for cell in row for span in cell)


def count_header_rows(rows: list[Slots], underlined: bool = False) -> int:
    """0 if the first row reads like the others. `underlined` says that a rule sets the top rows apart."""
    if len(rows) < 2:
        return 0
    first, width = rows[0], len(rows[0])
    numeric = [
        n
        for n in range(width)
        if 2 * sum(_has_figure(row[n]) for row in rows[1:]) > sum(bool(row[n]) for row in rows[1:])
    ]
    styled = is_bold(first) and not all(map(is_bold, rows[1:]))
    labels_only = any(cell and text_of(cell).endswith((":", "：")) for cell in first)
    if not styled:
        if labels_only or any(_has_value(first[n]) for n in numeric):
            return 0
        if not (underlined or width > 2 or any(first[n] for n in numeric)):
            return 0
    depth = 1
    while depth < min(_MAX_HEADER_ROWS, len(rows) - 1):
        above, row = rows[depth - 1], rows[depth]
        merged = any(one is other for one, other in [*pairwise(above), *zip(above, row, strict=True)] if one)
        ragged = (numeric or (styled and is_bold(row))) and not (all(above[1:]) and row[0] and above[0])
        complete = all(above[1:]) and row[0] and not numeric
        if not any(row[1:]) or any(map(_has_value, row)) or not (merged or (ragged and not complete)):
            break
        depth += 1
    return depth
