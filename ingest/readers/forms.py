"""Forms: tables whose labels stand beside their values, and whose first row names no columns."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from ingest.readers.cells import Cells, Kind, at, distinct, filled, is_strong, kind, merged
from ingest.readers.headers import COLONS, SAMPLE_ROWS, stands_out
from ingest.readers.text import one_line


def form_lines(rows: Sequence[Cells]) -> list[str]:
    """A form's entries as list items. Nothing, if the table is no form."""
    sample = rows[:SAMPLE_ROWS]
    if _has_labels(sample):
        return [line for row in _without_repeats(rows) for line in _entries(row)]
    if _is_irregular(sample):
        return [one_line(f"- {' '.join(filled(row))}") for row in _without_repeats(rows)]
    return []


def _has_labels(rows: Sequence[Cells]) -> bool:
    lines = [filled(row) for row in rows]
    first = lines[0]
    if len(first) % 2 or not rows[0][0] or max(map(len, lines)) > len(first) + 2:
        return False
    labels, values = [cell for line in lines for cell in line[::2]], [cell for line in lines for cell in line[1::2]]
    if first[0].endswith(COLONS) and not first[1].endswith(COLONS):
        return 2 * sum(label.endswith(COLONS) for label in labels) > len(labels)
    if is_strong(labels) and not any(is_strong([value]) for value in values):
        return True
    kinds = [set(map(kind, column)) for column in zip_longest(*lines, fillvalue="")]
    if stands_out(rows[0], rows[min(1, len(rows) - 1)]) or any(
        column - {Kind.WORDS, Kind.BLANK} for column in kinds[::2]
    ):
        return False
    # Where most rows hold two or three entries, a long value has a row to itself.
    long_values = sum(len(distinct(row)) == 2 < len(row) and merged(row[1], row[-1]) for row in rows)
    has_own_labels = len(rows) > 1 and rows[1][0] not in ("", rows[0][0])
    if max(map(len, lines)) in (4, 6) and 3 * long_values >= len(rows) and has_own_labels:
        return True
    # A header has no figures, and a column of data does not mix them with words.
    has_figure = any(kind(cell) is Kind.NUMBER or (kind(cell) is Kind.PERIOD and len(cell) > 7) for cell in first)
    return has_figure and (len(kinds) == 2 or all(Kind.WORDS in column for column in kinds[1::2]))


def _is_irregular(rows: Sequence[Cells]) -> bool:
    """Whether cells are merged anew in most rows, so that there are no columns to name."""
    layouts = [tuple(merged(*pair) for pair in pairwise(row)) for row in rows if len(distinct(row)) > 1]
    kinds = [kind(cell) for row in rows for cell in filled(row)]
    merging = [layout for layout in layouts if any(layout)]
    return (
        len(set(merging)) > max(2, len(layouts) / 3)
        and 4 * len(merging) > 3 * len(layouts)
        and 2 * kinds.count(Kind.NUMBER) < len(kinds)
    )


def _without_repeats(rows: Sequence[Cells]) -> Iterator[Cells]:
    """A cell that is merged downwards is given once, unless it labels the rows."""
    for above, row in pairwise([[], *rows]):
        own = ["" if merged(cell, at(above, column)) else cell for column, cell in enumerate(row)]
        if any(own):
            yield [row[0], *own[1:]]


def _entries(row: Cells) -> Iterator[str]:
    cells = distinct(row)[::-1]
    while cells:
        if label := cells.pop():
            value = cells.pop() if cells and not cells[-1].endswith(COLONS) else ""
            yield one_line(f"- {label.rstrip(':：')}: {value}" if value else f"- {label}")
