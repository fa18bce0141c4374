"""A table on a page, ruled or not: which of its lines make one row, and which rows name its columns."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, combinations, pairwise
from statistics import median

from ingest.readers.cells import Cell
from ingest.readers.forms import form_lines
from ingest.readers.headers import count_header_rows, count_titles
from ingest.readers.pdf.page import IS_CJK, Span, is_figure, lines_of
from ingest.readers.pdf.prose import unwrap

Column = tuple[float, float]
"""Its left and right edges."""
Slots = list[list[Span]]
"""A row's spans by column. A merged cell is one list, which stands in every slot that it covers."""

_AMOUNT = re.compile(r"[$€£¥￥%(]|\d[.,]\d")
_MAX_ROW_LINES = 20
_MAX_NAME_BYTES = 45


@dataclass
class Grid:
    columns: list[Column]
    rows: list[Slots]
    ruled: bool
    underlined: bool
    """Whether a rule sets its first row apart."""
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
        made = {id(cell): Cell(text_of(cell), is_bold([cell])) for row in self.rows for cell in row}
        return list(_with_headings(self.rows, [[made[id(cell)] for cell in row] for row in self.rows]))

    def header_rows(self) -> int:
        """With its titles. 0 if the first row is data."""
        cells = self.cells()
        titles = count_titles(cells)
        if len(cells) < titles + 2 or form_lines(cells[titles:]) or not self._may_name_columns(cells, titles):
            return 0
        depth = count_header_rows(cells[titles:])
        return depth and titles + depth

    def _may_name_columns(self, cells: list[list[Cell]], row: int) -> bool:
        """Two columns are as often labels with their values, and any table may have lost its top to a page break."""
        if self.underlined or self.is_styled(row) or self.names_figures(row):
            return True
        names, *body = cells[row:]
        if any(_AMOUNT.search(name) and is_figure(name) for name in names[1:]):
            return False
        if any(len(name.encode()) > _MAX_NAME_BYTES or name.endswith((".", "。")) for name in names):
            return False
        if len(names) > 2:
            return True
        is_word = names[1].replace(" ", "", 1).isalpha()
        return (
            self.ruled and is_word and len(body) > 1 and median(len(value) for _, value in body) > 1.5 * len(names[1])
        )

    def is_styled(self, row: int = 0) -> bool:
        return is_bold(self.rows[row]) and not all(map(is_bold, self.rows[row:]))

    def names_figures(self, row: int = 0) -> bool:
        """Whether the row has words above each column of figures."""
        names, *body = self.rows[row:]
        columns = [[cells[n] for cells in body if cells[n]] for n in range(len(names))]
        numeric = [n for n, column in enumerate(columns) if 3 * sum(map(_has_figure, column)) > 2 * len(column)]
        return bool(numeric) and all(names[n] and not _has_figure(names[n]) for n in numeric)


def _with_headings(rows: list[Slots], cells: list[list[Cell]]) -> Iterator[list[Cell]]:
    """A label with no values becomes part of the labels that are indented beneath it: "Revenue / Services"."""
    above: list[tuple[Span, str]] = []
    next_labels = [*(row[0] for row in rows[1:]), []]
    for row, its_cells, below in zip(rows, cells, next_labels, strict=True):
        above = [(span, text) for span, text in above if not row[0] or _is_indented(row[0][0], span)]
        if row[0] and not any(row[1:]) and below and _is_indented(below[0], row[0][0]):
            above.append((row[0][0], its_cells[0].rstrip(":：")[:_MAX_NAME_BYTES]))
        elif above and row[0]:
            yield [Cell(" / ".join([*(text for _, text in above), its_cells[0]])), *its_cells[1:]]
        else:
            yield its_cells


def _is_indented(span: Span, under: Span) -> bool:
    return span.left - under.left > 0.4 * span.size and abs(span.middle - under.middle) > 1


def text_of(cell: list[Span]) -> str:
    return cell[0].text if len(cell) == 1 else unwrap([line.text for line in lines_of(cell)])


def join_wrapped(lines: list[Slots], columns: Sequence[Column], rules: Sequence[float]) -> list[Slots]:
    """Join each line that only continues the cells above it to their row. `rules` are heights, in order."""
    drops = [(_first(below).y - _first(above).y) / _first(below).size for above, below in pairwise(lines)]
    parted = [
        bisect_left(rules, _first(above).y) < bisect_left(rules, _first(below).y) for above, below in pairwise(lines)
    ]
    tight = min((drop for drop in drops if drop > 0.95), default=0) + 0.15
    # Where rules or space set most rows apart, a line that has neither belongs to the row above.
    by_rules = sum(parted) >= max(3, len(drops) / 6)
    by_space = tight < 1.75 and sum(drop > tight for drop in drops) >= max(2, len(drops) / 6)
    rows: list[Slots] = []
    for start, end in _drawn_together(lines):
        line = reduce(_join, lines[start:end])
        if not rows or parted[start - 1] or _conflict(rows[-1], line):
            joins = False
        elif drops[start - 1] < 0.9 or by_rules:  # cells that are centred in their row have lines between each other's
            joins = True
        else:
            is_close = drops[start - 1] <= min(tight, 1.75) and end == start + 1
            joins = is_close and _continues(rows[-1], line, columns, by_space)
        if joins:
            _join(rows[-1], line)
        else:
            rows.append(line)
    return rows


def _drawn_together(lines: list[Slots]) -> list[tuple[int, int]]:
    """Most programs draw a table cell by cell, so the lines of a row are mixed in the order of drawing."""
    orders = [[span.order for cell in line for span in cell] for line in lines]
    latest_above = list(accumulate(map(max, orders), max))
    earliest_below = list(accumulate(map(min, reversed(orders)), min))[::-1]
    cuts = [0, *(n for n in range(1, len(lines)) if latest_above[n - 1] <= earliest_below[n]), len(lines)]
    runs: list[tuple[int, int]] = []
    for start, end in pairwise(cuts):
        run = lines[start:end]
        by_column = len(run) > max(_MAX_ROW_LINES * (len(cuts) > 2), 1)
        if by_column or any(_conflict(above, below) for above, below in combinations(run, 2)):
            runs += pairwise(range(start, end + 1))
        else:
            runs.append((start, end))
    return runs


def _first(line: Slots) -> Span:
    return next(span for cell in line for span in cell)


def _conflict(row: Slots, line: Slots) -> bool:
    """Whether a cell would get a second figure, or a merged cell the names of several columns."""
    for (one, other), (below, beside) in zip(pairwise(row), pairwise(line), strict=True):
        if (one is other and (below or beside)) or (below is beside and (one or other)):
            return True
    return any(_has_figure(above) and _has_figure(cell) for above, cell in zip(row, line, strict=True))


def _join(row: Slots, line: Slots) -> Slots:
    for n, cell in enumerate(line):
        if row[n]:
            row[n] += cell
        elif cell:
            row[n] = cell
    return row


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


def is_bold(row: Slots) -> bool:
    return all(span.bold for cell in row for span in cell)
