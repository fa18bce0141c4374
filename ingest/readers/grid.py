"""Find the tables in a sheet or CSV file, which may have titles, blank rows and empty margins."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice

from ingest.readers.blocks import Block, Heading, Prose, Row, Table

_SAMPLE_ROWS = 30
_TITLE_LEVEL = 2
_NUMBER = re.compile(r"\W*\d[\d\W]*")
_DIGIT = re.compile(r"\d")


def grid_blocks(rows: Iterable[list[str]]) -> Iterator[Block]:
    for _, table in groupby(_by_table(rows), key=lambda pair: pair[0]):
        yield from _table(row for _, row in table)


def _by_table(rows: Iterable[list[str]]) -> Iterator[tuple[int, Row]]:
    """Number the rows that hold something, and pair each with a count of the tables before it."""
    table = 0
    previous: list[str] = []
    after_gap: list[Row] | None = None
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if not cells:
            after_gap = after_gap or []
        elif after_gap is not None and _filled(cells) == 1 and len(after_gap) < _SAMPLE_ROWS:
            # The next full row tells whether this is the title of a new table.
            after_gap.append((number, cells))
        else:
            if after_gap is not None:
                table += _is_new_header(cells, previous)
                yield from ((table, held) for held in after_gap)
            yield table, (number, cells)
            previous, after_gap = cells, None
    yield from ((table, held) for held in after_gap or [])


def _is_new_header(cells: list[str], previous: list[str]) -> bool:
    """Whether a row has only words, also where the row before the gap had numbers."""
    below_numbers = [cell for cell, above in zip(cells, previous, strict=False) if _NUMBER.fullmatch(above)]
    return bool(below_numbers) and all(below_numbers) and not _DIGIT.search("".join(cells))


def _table(rows: Iterator[Row]) -> Iterator[Block]:
    sample = list(islice(rows, _SAMPLE_ROWS))
    widest = max(_filled(cells) for _, cells in sample)
    # The header is the first row that is about as wide as the table. Its corner cell may be empty.
    at = next(i for i, (_, cells) in enumerate(sample) if _is_wide(cells, widest))
    yield Heading("", _TITLE_LEVEL)
    for i, (_, cells) in enumerate(sample[:at]):
        text = " ".join(filter(None, cells))
        yield Prose(text) if i else Heading(text, _TITLE_LEVEL)
    margin = min(_margin(cells) for _, cells in sample[at:])
    trimmed = ((number, _without_margin(cells, margin)) for number, cells in chain(sample[at:], rows))
    yield Table(next(trimmed), trimmed, "rows")


def _is_wide(cells: Sequence[str], widest: int) -> bool:
    return _filled(cells) > widest / 2 or (widest == 2 and len(cells) > 1)


def _without_margin(cells: Sequence[str], margin: int) -> Sequence[str]:
    # Far down, a row may use the margin after all. Its cells go last, so that the others stay under their names.
    return [*cells[margin:], *filter(None, cells[:margin])] if margin else cells


def _margin(cells: Sequence[str]) -> int:
    return next(column for column, cell in enumerate(cells) if cell)


def _filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")
