"""Tell a table's titles and header from its data, and join a header of several rows into whole column names."""

from collections.abc import Sequence
from itertools import pairwise

from ingest.readers.cells import Cells, Kind, at, filled, is_strong, kind, merged
from ingest.readers.text import one_line, shortened

SAMPLE_ROWS = 30
"""How many rows at the top of a table are looked at."""
_MAX_HEADER_ROWS = 5
_MAX_GROUP_CHARACTERS = 200
_MAX_UNMARKED_GROUP = 5
COLONS = (":", "：")


def count_titles(rows: Sequence[Cells]) -> int:
    """How many rows stand above the header, such as a title, a period and a unit."""
    rows = rows[:SAMPLE_ROWS]
    widest = max(len(filled(row)) for row in rows)
    for count, (row, below) in enumerate(pairwise(rows)):
        if widest < 2 or not _is_title(row, below, widest):
            return _past_preamble(rows, count, widest)
    return len(rows) - 1 if len(filled(rows[-1])) == widest else 0


def _past_preamble(rows: Sequence[Cells], start: int, widest: int) -> int:
    """Go on to the first full row, if it names columns of figures and the rows above it are no part of its names."""
    full = next((i for i in range(start, len(rows) - 1) if len(filled(rows[i])) == widest), start)
    if not start < full <= start + _MAX_HEADER_ROWS or set(map(kind, rows[full])) != {Kind.WORDS}:
        return start
    below = [[kind(at(row, column)) for row in rows[full + 1 :]] for column in range(len(rows[full]))]
    over_figures = any(set(kinds[:3]) <= {Kind.NUMBER, Kind.PERIOD} for kinds in below)
    # A first row that is nearly full, with figures below it, is the header after all.
    is_data = Kind.NUMBER in map(kind, rows[start + 1]) and Kind.NUMBER not in map(kind, rows[start])
    return full if over_figures and not is_data and start + count_header_rows(rows[start:]) <= full else start


def _is_title(row: Cells, below: Cells, widest: int) -> bool:
    cells = filled(row)
    if len(cells) < widest and is_remark(row):
        return True
    if len(cells) == 1:
        # Away from the first column, it names the columns that it covers.
        return bool(row[0]) or (widest > 2 and not _groups(row, below) and bool(at(below, 0)))
    # A title may have a date in the last column. A group's label has more columns to its right.
    labels_groups = _groups(row, below) or not (row[0] and at(below, 0) and at(row, len(below) - 1)) or _repeats(below)
    has_figure = Kind.NUMBER in map(kind, cells)
    return len(cells) <= widest / 2 and (has_figure or not labels_groups) and Kind.NUMBER not in map(kind, below)


def is_remark(row: Cells) -> bool:
    """Whether a row reads "Unit: EUR", in one cell or two."""
    cells = filled(row)
    return all(cell.endswith(COLONS) for cell in cells[::2]) or all("：" in cell or ": " in cell for cell in cells)


def count_header_rows(rows: Sequence[Cells]) -> int:
    if len(rows) > 1 and _is_data(rows[0], rows[1]):
        return 0
    depth = 1
    while depth < min(_MAX_HEADER_ROWS, len(rows) - 1) and _continues_header(*rows[depth - 1 : depth + 2]):
        depth += 1
    return depth


def _is_data(first: Cells, second: Cells) -> bool:
    numbers = [cell for cell in first if kind(cell) is Kind.NUMBER]
    if not numbers or not first[0] or stands_out(first, second) or list(map(kind, first)) != list(map(kind, second)):
        return False
    # Sizes, weights and grades can name columns. They have a unit that the values lack, or they rise.
    units = [[cell.strip("0123456789.,-() ") for cell in row if kind(cell) is Kind.NUMBER] for row in (first, second)]
    rising = len(numbers) > 2 and numbers == sorted(set(numbers), key=lambda number: (len(number), number))
    return units[0] == units[1] and not (rising and kind(first[0]) is Kind.WORDS)


def _continues_header(above: Cells, row: Cells, below: Cells) -> bool:
    has_no_label = not row[0] or any(cell and merged(cell, other) for cell, other in zip(above, row, strict=False))
    groups = _groups(above, row)
    if groups and has_no_label:
        return True
    pairs = [(kind(cell), kind(at(below, column))) for column, cell in enumerate(row)]
    dated = pairs.count((Kind.PERIOD, Kind.PERIOD))
    if any(own is Kind.NUMBER for own, _ in pairs) or 2 * dated > sum(own is Kind.PERIOD for own, _ in pairs):
        return False
    over_numbers = any(own is not Kind.BLANK and under is Kind.NUMBER for own, under in pairs[1:])
    marked = stands_out(row, below)
    if groups or any(cell and not at(above, column) for column, cell in enumerate(row) if column):
        return has_no_label or not above[0] or over_numbers or marked or (groups and _repeats(row))
    # A row of units.
    return over_numbers and (has_no_label or (marked and len(filled(row)) > 1))


def stands_out(row: Cells, below: Cells) -> bool:
    return is_strong(row) and not is_strong(below)


def _groups(above: Cells, row: Cells) -> bool:
    """Whether a label covers several cells of the row below."""
    return any(
        left and left == right and one and other and not merged(one, other)
        for (left, right), (one, other) in zip(pairwise(above), pairwise(row), strict=False)
    )


def _repeats(row: Cells) -> bool:
    cells = filled(row)
    return len(cells) - len(set(cells)) > 1


def column_names(header: Sequence[Cells]) -> list[str]:
    width = max(map(len, header), default=0)
    rows = [[*row, *[""] * (width - len(row))] for row in header]
    for number, (row, below) in reversed(list(enumerate(pairwise(rows)))):
        if not any(cell and merged(cell, other) for cell, other in pairwise(row)):
            _widen_labels(row, below, rows[:number])
        row[:] = [shortened(cell, _MAX_GROUP_CHARACTERS) for cell in row]
    return [one_line(" ".join(dict.fromkeys(column))) for column in zip(*rows, strict=True)]


def _widen_labels(row: list[str], below: Cells, parents: Sequence[Cells]) -> None:
    """Without merged cells, as in CSV, a group's label stands above only one of its columns."""
    # Where the names below repeat, they show where each group starts, even if its label is centred.
    seen: dict[str, int] = {}
    again = next((name for column, name in enumerate(below) if name and seen.setdefault(name, column) < column), None)
    starts = [column for column, name in enumerate(below) if name == again]
    groups = [slice(start, start + starts[1] - starts[0]) for start in starts]
    if groups and all(len(filled(row[group])) == 1 for group in groups):
        for group in groups:
            row[group] = filled(row[group]) * len(row[group])
        return
    # The label over the first column names that column alone, and so does the first line of a wrapped name.
    labelled = [column for column in range(1, len(row)) if row[column]]
    for start, stop in pairwise([*labelled, len(row)]):
        ends = (i for i in range(start, stop) if not below[i] or any(up[i] not in ("", up[start]) for up in parents))
        width = next(ends, stop) - start
        if again or width <= _MAX_UNMARKED_GROUP:
            row[start : start + width] = [row[start]] * width
