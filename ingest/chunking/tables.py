"""Tables become Markdown pipe tables. A row is a unit, and the header is its frame."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ingest.chunking.packing import pack
from ingest.chunking.units import FRAME_SHARE, Cutter, Frame, Seam, Unit
from ingest.readers.blocks import Body, Heading, Prose, Table
from ingest.readers.text import clean, one_line, shortened

_Column = tuple[str, str]
"""A column's name, with its cell in one row."""

_KEY_SHARE = 1 / 4
_MAX_NAME_CHARACTERS = 120
"""A longer column name is shortened where it is repeated, and given whole once."""
_MAX_CAPTION_LINES = 3
# One short line, and no sentence or list item, unless it says that it is about the table.
_CAPTION = re.compile(r"(?:Table|表|All (?:amounts|figures)|Amounts|Figures).{0,150}|(?![-*+>] ).{0,120}[^\n.!?。！？]")


def with_captions(blocks: Iterable[Body | Heading]) -> Iterator[tuple[list[Prose], Body | Heading]]:
    """Pair each table with the short lines right above it, which give its title, period or unit."""
    held: list[Prose] = []
    for block in blocks:
        if isinstance(block, Table):
            yield held, block
            held = []
        elif isinstance(block, Prose) and _CAPTION.fullmatch(block.text):
            held.append(block)
            if len(held) > _MAX_CAPTION_LINES:
                yield [], held.pop(0)
        else:
            yield from (([], other) for other in [*held, block])
            held = []
    yield from (([], other) for other in held)


def table_units(table: Table, caption: list[Prose], cutter: Cutter) -> Iterator[Unit]:
    header_number, whole_names = table.header
    rows = [(number, cells) for number, cells in table.rows if "".join(cells).strip()]
    # Markdown drops the cells that reach past the header.
    width = max([len(whole_names), *(len(cells) for _, cells in rows)])
    header = [shortened(one_line(name), _MAX_NAME_CHARACTERS) for name in whole_names]
    header += [""] * (width - len(header))
    lead = "".join(f"{clean(line.text)}\n\n" for line in caption)
    frame = _frame(header, cutter, table.numbered_by, lead)
    if frame.tokens > cutter.room * FRAME_SHARE:
        frame, lead = _frame(header, cutter, table.numbered_by), ""

    units: list[Unit] = []
    unseen = {column for column, name in enumerate(header) if name}
    for number, cells in rows:
        fits = frame.tokens <= cutter.room * FRAME_SHARE
        row = _pipe_row([*cells, *[""] * (width - len(cells))]) if fits else ""
        if fits and frame.tokens + (tokens := cutter.window.count(row)) <= cutter.room:
            units.append(Unit(row, tokens, Seam.ITEM if units else Seam.BLOCK, frame, number, number))
            unseen.clear()
        else:
            columns = [(name, cell) for name, cell in zip(header, cells, strict=False) if cell.strip()]
            units += _numbered(_wide_row(columns, cutter), number, table)
            unseen -= {column for column, cell in enumerate(cells) if cell.strip()}

    if not (lead and units and units[0].frame is frame):
        for line in caption:
            yield from cutter.prose(line.text, line.line)
    elif caption[0].line and table.numbered_by == "lines":
        units[0].first = caption[0].line
    yield from units
    unseen |= {column for column, name in enumerate(whole_names) if len(one_line(name)) > _MAX_NAME_CHARACTERS}
    names = ", ".join(whole_names[column].strip() for column in sorted(unseen))
    yield from _numbered(cutter.prose(names), None if rows else header_number, table)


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


def _frame(header: Sequence[str], cutter: Cutter, numbered_by: str = "lines", lead: str = "") -> Frame:
    # Each hyphen of the rule is a token, so it has as few as Markdown allows.
    opening = lead + _pipe_row(header) + "|" + "-|" * len(header) + "\n"
    return Frame(opening, "", cutter.window.count(opening), numbered_by)


def _pipe_row(cells: Sequence[str]) -> str:
    return clean("| " + " | ".join([_escape(cell) for cell in cells]) + " |\n")


def _escape(cell: str) -> str:
    return one_line(cell).replace("|", "\\|")
