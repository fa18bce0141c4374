"""Give a table of any format one header row of whole column names, and each row its label."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal

from ingest.readers.blocks import Block, Code, Heading, Prose, Row, Table
from ingest.readers.cells import Cell, Cells, Kind, at, distinct, filled, kind, merged
from ingest.readers.forms import form_lines
from ingest.readers.headers import column_names, count_header_rows, count_titles, stands_out
from ingest.readers.text import shortened

__all__ = ["Cell", "as_text", "boxed_table", "line_of", "numbered_table", "table_blocks"]

_MAX_GROUP_CHARACTERS = 80
_MAX_REPEATED_CHARACTERS = 300
_TOTAL = re.compile(r"(?:sub-?)?total\b|[合小共]\s?[计計]|(?=grand total|[总總]\s?[计計])", re.IGNORECASE)


def table_blocks(rows: Iterable[Cells], header_rows: int | None = None) -> Iterator[Block]:
    """The blocks of a grid. Unless the file tells its number of `header_rows`, the cells do."""
    grid = [(None, [cell if isinstance(cell, Cell) else cell.strip() for cell in row]) for row in rows]
    return numbered_table(grid, "lines", header_rows)


def boxed_table(grid: Sequence[Cells], contents: Sequence[Sequence[Block]]) -> Iterator[Block]:
    """A table whose cells hold blocks. If it is only a box or a page layout, these stand for themselves."""
    rows = list(filter(None, map(filled, grid)))
    is_layout = len(rows) < 2 or len(contents) < 4 or all(len(cells) < 2 for cells in rows)
    blocks = [block for content in contents for block in content]
    if len(rows) == 1 and len(blocks) == len(rows[0]) and all(len(cell) <= _MAX_GROUP_CHARACTERS for cell in rows[0]):
        yield from [Prose(line_of(rows[0]))] if len(blocks) > 1 else blocks
    elif is_layout or (len(rows) < 4 and any(isinstance(block, Heading) for block in blocks[len(rows[0]) :])):
        yield from blocks
    else:
        # Rows whose borders were dragged a little apart are stored as if their cells were merged.
        cells = [distinct(row) for row in grid]
        is_ragged = len({len(row) for row in cells if len(row) > 1}) == 1
        yield from table_blocks(
            [row * max(map(len, cells)) if len(row) == 1 else row for row in cells] if is_ragged else grid
        )


def numbered_table(
    rows: Sequence[Row], numbered_by: Literal["lines", "rows"], header_rows: int | None = None
) -> Iterator[Block]:
    rows = [row for (_, above), row in pairwise([(None, []), *rows]) if _adds_text(row[1], above)]
    if rows and header_rows is None:
        titles = count_titles([cells for _, cells in rows])
        yield from (Prose(line_of(cells)) for _, cells in rows[:titles])
        rows = rows[titles:]
    if not rows:
        return
    rows = _without_spare_columns(rows)
    rows = [rows[0], *_unstacked(rows[1:])]
    grid = [cells for _, cells in rows]
    if header_rows is None and (entries := form_lines(grid)):
        yield Prose("\n".join(entries))
        return
    depth = count_header_rows(grid) if header_rows is None else header_rows
    # A table that was laid out for print repeats its header.
    body = [row for row in rows[depth:] if depth == 0 or row[1] != grid[0] or len(filled(row[1])) < 2]
    end = len(body)
    while end and _spans_table(body[end - 1][1], len(grid[0])):
        end -= 1
    labelled = _with_groups(_with_labels(body[:end]), len(grid[0]))
    yield Table((rows[0][0], column_names(grid[:depth])), list(_unmerged(labelled)), numbered_by)
    yield from (Prose(line_of(cells)) for _, cells in body[end:])


def line_of(cells: Cells) -> str:
    return " ".join(filled(cells))


def as_text(blocks: Iterable[Block]) -> str:
    """Blocks where only text can stand, as in a cell or a footnote."""
    lines = []
    for block in blocks:
        if isinstance(block, Table):
            names = [shortened(name, _MAX_GROUP_CHARACTERS) for name in block.header[1]]
            rows = [
                ", ".join(f"{at(names, column)}: {cell}".removeprefix(": ") for column, cell in enumerate(row) if cell)
                for _, row in block.rows
            ]
            lines.append(";\n".join(rows) or line_of(block.header[1]))
        elif isinstance(block, Prose | Heading | Code):
            lines.append(block.text)
    return "\n".join(filter(None, lines))


def _adds_text(cells: Cells, above: Cells) -> bool:
    return any(cell and not merged(cell, at(above, column)) for column, cell in enumerate(cells))


def _without_spare_columns(rows: Sequence[Row]) -> Sequence[Row]:
    """Drop margins, spacers, and columns that only widen the merged cells of another."""
    used: set[int] = set()
    unsure = set(range(max(len(cells) for _, cells in rows)))
    for _, cells in rows:
        if not unsure:
            return rows
        columns = unsure if len(unsure) < len(cells) else range(len(cells))
        found = {i for i in columns if at(cells, i) and not (i and merged(cells[i - 1], cells[i]))}
        used |= found
        unsure -= found
    kept = sorted(used)
    return [(number, [cells[i] for i in kept[: len(cells)] if i < len(cells)]) for number, cells in rows]


def _unstacked(rows: Iterable[Row]) -> Iterator[Row]:
    """Split a row in which several were typed, one below the other, with a line in each cell."""
    for number, cells in rows:
        count = cells[0].count("\n") + 1
        columns = [cell.split("\n") for cell in cells] if count > 1 else []
        # A column of figures may start with its unit.
        if all(len(lines) - count in (0, 1) for lines in columns) and any(map(_are_figures, columns[1:])):
            units = [lines.pop(0) if len(lines) > count else "" for lines in columns]
            if all(len(unit) < 4 and kind(unit) is not Kind.NUMBER for unit in units):
                yield from ((number, row) for row in [units, *zip(*columns, strict=True)] if any(row))
                continue
        yield number, cells


def _are_figures(lines: list[str]) -> bool:
    return all(kind(line) is Kind.NUMBER for line in lines[1:])


def _spans_table(cells: Cells, width: int) -> bool:
    return len(cells) >= max(width, 2) and all(merged(cells[0], cell) for cell in cells)


def _with_labels(rows: Sequence[Row]) -> Sequence[Row]:
    """Fill in the labels of a pivot table, which names each group only in its first row."""
    if not rows or not rows[0][1][0] or all(cells[0] for _, cells in rows):
        return rows
    inner = [at(cells, 1) for _, cells in rows if not cells[0]]
    firsts = [at(cells, 1) for _, cells in rows if cells[0]]
    # Only if the same items come back under each label. Otherwise a blank may be a value that is missing.
    repeated = len(set(firsts)) < len(firsts) and not set(firsts) & set(inner)
    if not repeated or any(kind(cell) in (Kind.BLANK, Kind.NUMBER) for cell in inner):
        return rows
    label, result = "", []
    for number, cells in rows:
        label = shortened(cells[0], _MAX_REPEATED_CHARACTERS) or label
        result.append((number, cells if cells[0] else [label, *cells[1:]]))
    return result


def _with_groups(rows: Sequence[Row], width: int) -> Iterator[Row]:
    """A row such as "Europe" that heads the rows below becomes part of their labels, since a chunk may start at any."""
    group, members, has_subtotals = "", 0, False
    for (number, cells), (following, below) in pairwise([*rows, (None, [])]):
        label, alone = cells[0], len(filled(cells)) == 1
        if alone and label and width > 1 and (_spans_table(cells, width) or stands_out(cells, below)):
            group, members = label if len(label) <= _MAX_GROUP_CHARACTERS and len(filled(below)) > 1 else "", 0
            if group:
                continue
        is_total = _TOTAL.match(label)
        # A total that ends the table, or has a name of its own, may be that of several groups.
        in_group = (bool(below) or has_subtotals) and _TOTAL.fullmatch(label) if is_total else True
        if group and in_group and not alone and not (members and stands_out(cells[:1], below[:1]) and not is_total):
            labelled = Cell(f"{group.rstrip(':：')} / {label}" if label else group)
            cells = [labelled, *(labelled if merged(cell, label) else cell for cell in cells[1:])]
            members, has_subtotals = members + 1, has_subtotals or bool(is_total)
        elif not alone:
            group = ""
        if is_total or (number and following and following > number + 1):
            group = ""
        yield number, cells


def _unmerged(rows: Iterable[Row]) -> Iterator[Row]:
    """A merged value holds for each row and column that it covers. A label is given once in a row."""
    above: Cells = []
    for number, cells in rows:
        texts = list(cells)
        for column, cell in enumerate(cells):
            if column and merged(cell, cells[0]):
                texts[column] = ""
            elif len(cell) > _MAX_GROUP_CHARACTERS and column and merged(cell, cells[column - 1]):
                texts[column] = shortened(cell, _MAX_GROUP_CHARACTERS)
            elif len(cell) > _MAX_REPEATED_CHARACTERS and merged(cell, at(above, column)):
                texts[column] = shortened(cell, _MAX_REPEATED_CHARACTERS)
        above = cells
        yield number, texts
