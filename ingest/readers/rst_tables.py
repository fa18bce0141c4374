"""The tables of reStructuredText: grid, simple and list."""

import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from unicodedata import east_asian_width

from ingest.readers.blocks import Code, Row, Table
from ingest.readers.rst_inline import plain

_BORDER = re.compile(r"\+[-=+]+\+|[= ]+|-+(?: +-+)+")
_ROW_START = re.compile(r"^(?=[*-] )", re.MULTILINE)
_CELL_START = re.compile(r"^[*\- ] {1,3}[-*](?: |$)", re.MULTILINE)
_COLUMN_START = re.compile(r"\+|=+")
_Lines = list[tuple[int, list[str]]]


def drawn_table(text: str, line: int) -> Table | Code:
    """A grid or simple table. One whose cells span columns stays as it is drawn."""
    rows = list(_drawn_rows(text.rstrip().split("\n"), line))
    if not rows or not all(cells for row in rows for _, cells in row):
        return Code(text, "", line)
    header, *body = map(_joined, rows)
    return Table(header, body)


def list_table(text: str, line: int) -> Table | None:
    rows: list[Row] = []
    for row in _ROW_START.split(text):
        if row.strip():
            before, *cells = _CELL_START.split(row)
            if before.strip():
                return None
            rows.append((line, [plain(cell) for cell in cells]))
        line += row.count("\n")
    return Table(rows[0], rows[1:]) if rows else None


def _drawn_rows(lines: list[str], first_line: int) -> Iterator[_Lines]:
    is_grid = lines[0].startswith("+")
    starts = [column.start() for column in _COLUMN_START.finditer(lines[0])]
    row: _Lines = []
    for number, text in enumerate(lines, first_line):
        is_border = _BORDER.fullmatch(text)
        if row and (is_border or (not is_grid and text[: starts[1]].strip())):
            yield row
            row = []
        if text and not is_border:
            row.append((number, _cells(text, starts, is_grid)))
    if row:
        yield row


def _cells(text: str, starts: list[int], is_grid: bool) -> list[str]:
    """The line cut at the columns' starts, or nothing if a cell crosses one."""
    if not text.isascii():
        # A Chinese character is drawn two columns wide. The padding goes when the text is cleaned.
        text = "".join(f"{c}\0" if east_asian_width(c) in "WF" else c for c in text)
    if is_grid:
        aligned = len(text) == starts[-1] + 1 and all(text[start] == "|" for start in starts)
        return [text[start + 1 : stop] for start, stop in pairwise(starts)] if aligned else []
    aligned = all(not text[start - 1 : start].strip() for start in starts[1:])
    return [text[start:stop] for start, stop in pairwise([*starts, len(text)])] if aligned else []


def _joined(row: _Lines) -> Row:
    columns = zip_longest(*(cells for _, cells in row), fillvalue="")
    return row[0][0], [plain(" ".join(map(str.strip, column))) for column in columns]
