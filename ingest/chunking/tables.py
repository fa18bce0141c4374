"""Tables become Markdown pipe tables. A row is a unit, and the header is its frame."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from ingest.chunking.packing import pack
from ingest.chunking.units import FRAME_SHARE, Cutter, Frame, Seam, Unit
from ingest.readers.blocks import Table
from ingest.readers.text import clean

_Column = tuple[str, str]
"""A column's name, with its cell in one row."""

_KEY_SHARE = 1 / 4


def table_units(table: Table, cutter: Cutter) -> Iterator[Unit]:
    header_number, header = table.header
    frame = _frame(header, cutter, table.numbered_by)
    unseen = {column for column, name in enumerate(header) if name.strip()}
    seam = Seam.BLOCK
    for number, cells in table.rows:
        if not "".join(cells).strip():
            continue
        row = _pipe_row([*cells, *[""] * (len(header) - len(cells))])
        tokens = cutter.window.count(row)
        if frame.tokens <= cutter.room * FRAME_SHARE and frame.tokens + tokens <= cutter.room:
            yield Unit(row, tokens, seam, frame, number, number)
            unseen.clear()
        else:
            columns = [(name, cell) for name, cell in zip_longest(header, cells, fillvalue="") if cell.strip()]
            yield from _numbered(_wide_row(columns, cutter), number, table)
            unseen = {column for column in unseen if column >= len(cells) or not cells[column].strip()}
        seam = Seam.ITEM
    if unseen:
        names = ", ".join(header[column].strip() for column in sorted(unseen))
        yield from _numbered(cutter.prose(names), header_number if seam is Seam.BLOCK else None, table)


def _numbered(units: Iterable[Unit], number: int | None, table: Table) -> Iterator[Unit]:
    frames: dict[Frame, Frame] = {}
    for unit in units:
        frame = frames.setdefault(unit.frame, replace(unit.frame, numbered_by=table.numbered_by))
        yield replace(unit, frame=frame, first=number, last=number)


def _wide_row(columns: list[_Column], cutter: Cutter) -> Iterator[Unit]:
    """Split a row that fits no chunk into narrower tables. Each repeats the first cell, which says what it is about."""

    def cost(column: _Column) -> int:
        return cutter.window.count(f"{_escape(column[0])} | -| {_escape(column[1])} | ")

    key = columns[:1] if len(columns) > 1 and cost(columns[0]) <= cutter.room * _KEY_SHARE else []
    room = cutter.room - sum(map(cost, key)) - cutter.window.count("| \n|\n| \n")
    group: list[_Column] = []
    used = 0
    for column in columns[len(key) :]:
        tokens = cost(column)
        if group and used + tokens > room:
            yield from _one_row_table(key + group, cutter)
            group, used = [], 0
        name, cell = column
        if tokens > room and (cell_room := room - cost((name, ""))) > room * (1 - FRAME_SHARE):
            for units in pack(Cutter(cutter.window, cell_room).prose(cell), cell_room):
                yield from _one_row_table([*key, (name, "".join(unit.text for unit in units))], cutter)
        else:
            group.append(column)
            used += tokens
    if group:
        yield from _one_row_table(key + group, cutter)


def _one_row_table(columns: list[_Column], cutter: Cutter) -> Iterable[Unit]:
    frame, row = _frame([name for name, _ in columns], cutter), _pipe_row([cell for _, cell in columns])
    tokens = cutter.window.count(row)
    if cutter.window.count(frame.opening + row) <= cutter.room:
        return [Unit(row, tokens, Seam.BLOCK, frame)]
    return cutter.prose("\n".join(f"{name}: {cell}" for name, cell in columns))


def _frame(header: Sequence[str], cutter: Cutter, numbered_by: str = "lines") -> Frame:
    # Each hyphen of the rule is a token, so it has as few as Markdown allows.
    opening = _pipe_row(header) + "|" + "-|" * len(header) + "\n"
    return Frame(opening, "", cutter.window.count(opening), numbered_by)


def _pipe_row(cells: Sequence[str]) -> str:
    return clean("| " + " | ".join([_escape(cell) for cell in cells]) + " |\n")


def _escape(cell: str) -> str:
    return " ".join(cell.split()).replace("|", "\\|")
