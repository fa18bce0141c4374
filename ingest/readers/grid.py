"""Find the tables on a sheet or in a CSV file: stacked or side by side, each under its own title, period and unit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from ingest.readers.blocks import Block, Heading, Prose
from ingest.readers.cells import Cell, Cells, Kind, at, filled, kind, merged
from ingest.readers.headers import SAMPLE_ROWS, count_header_rows, count_titles, is_remark, stands_out
from ingest.readers.tables import line_of, numbered_table

_Row = tuple[int, Cells]
"""A row that holds something, with its number. Blank rows show as gaps in the numbers."""

_TOP_LEVEL = 2
_MAX_TITLES, _MAX_TITLE_CHARACTERS = 5, 120
_MAX_TRAIL_BYTES, _MAX_LABEL_BYTES = 120, 50
_MAX_SPLITS = 3
"""How often an area is split into stacked parts, and those into parts that stand side by side."""


def grid_blocks(rows: Iterable[_Row]) -> Iterator[Block]:
    return _area(_trimmed(rows), _TOP_LEVEL, _MAX_SPLITS)


def _area(rows: list[_Row], level: int, splits: int) -> Iterator[Block]:
    stack = list(_stacked(rows))
    for part in stack:
        yield Heading("", level)
        titles = _count_titles(part)
        if part is stack[0] and len(stack) > 1:
            # What a blank row parts from the first table's own title is the title of all tables.
            shared = max((i for i in range(1, titles) if _after_gap(part, i)), default=0)
            yield from _titles(part[:shared], level)
            part, titles, level = part[shared:], titles - shared, level + _MAX_TITLES
        gaps = _edges(part, titles) if splits else []
        if not (edges := gaps or (_touching_edges(part[titles:]) if splits else [])):
            yield from _table(part, titles, level)
            continue
        shared = next((i for i in range(titles) if gaps and _reaches(part[i][1], gaps[0])), titles)
        yield from _titles(part[:shared], level)
        for start, stop in pairwise([0, *edges, None]):
            side = _trimmed((number, cells[start:stop]) for number, cells in part[shared:])
            yield from _area(side, level + _MAX_TITLES, splits - 1)


def _table(rows: list[_Row], titles: int, level: int) -> Iterator[Block]:
    yield from _titles(rows[:titles], level, _MAX_TRAIL_BYTES)
    rows = _trimmed(rows[titles:])
    end = len(rows)
    while end and _is_line(rows[end - 1][1]):
        end -= 1
    notes = next((i for i in range(end, len(rows)) if end and _is_note(rows, i)), len(rows))
    # A line after a blank row heads the rows below it, as a bold one does.
    table = [
        (number, [Cell(cells[0], strong=True)] if len(cells) == 1 and _after_gap(rows, i) else cells)
        for i, (number, cells) in enumerate(rows[:notes])
    ]
    # A blank row closes a header of several rows, even if figures stand in its last.
    gap = next((i for i in range(min(notes, SAMPLE_ROWS)) if _after_gap(rows, i)), 0)
    is_closed = gap > 2 and count_header_rows([cells for _, cells in table[:SAMPLE_ROWS]]) == gap - 1
    yield from numbered_table(table, "rows", gap if is_closed and _after_gap(rows, gap + 1) else None)
    yield from (Prose(line_of(cells)) for _, cells in rows[notes:])


def _is_note(rows: list[_Row], i: int) -> bool:
    cells = rows[i][1]
    return _after_gap(rows, i) or is_remark(cells) or len(line_of(cells).encode()) > _MAX_LABEL_BYTES


def _titles(rows: list[_Row], level: int, room: int = _MAX_TITLES * _MAX_TITLE_CHARACTERS) -> Iterator[Block]:
    """Short lines become headings as far as there is `room`, in bytes. The others are the caption of the table."""
    lines = list(dict.fromkeys(line_of(cells) for _, cells in rows))
    short = [line for line in lines if len(line) <= _MAX_TITLE_CHARACTERS]
    sizes = accumulate(len(line.encode()) for line in short[:_MAX_TITLES])
    headings = short[: max(1, sum(size <= room for size in sizes))]
    yield from (Heading(line, level + i) for i, line in enumerate(headings))
    yield from (Prose(line) for line in lines if line not in headings)


def _count_titles(rows: list[_Row]) -> int:
    grid = [cells for _, cells in _trimmed(rows[:SAMPLE_ROWS])]
    widest = max(len(filled(cells)) for cells in grid)
    # Narrow rows that a blank row parts from the table are no part of its header.
    narrow = next(i for i, cells in enumerate(grid) if len(filled(cells)) > widest / 2)
    apart = max((i for i in range(1, narrow + 1) if _after_gap(rows, i)), default=0)
    return apart + count_titles([cells for _, cells in _trimmed(rows[apart:SAMPLE_ROWS])])


def _stacked(rows: list[_Row]) -> Iterator[list[_Row]]:
    start = 0
    last = header = None  # The latest row of the table, and its first.
    for i, (_, cells) in enumerate(rows):
        if _is_line(cells):
            continue
        if header is None or last is None:
            header = i
        elif _starts_table(rows, i, last, header, titled=header > start):
            # Lines that touch the table above are its notes.
            cut = next((j for j in range(last + 1, i + 1) if _after_gap(rows, j)), last + 1)
            yield rows[start:cut]
            start, header = cut, i
        last = i
    if rows:
        yield rows[start:]


def _starts_table(rows: list[_Row], i: int, last: int, header: int, titled: bool) -> bool:
    cells, above, names = rows[i][1], rows[last][1], rows[header][1]
    has_title = i > last + 1
    if last == header or not (has_title or rows[i][0] > rows[last][0] + 1) or i + 1 == len(rows):
        return False
    if 2 * sum(map(_is_placeholder, cells)) >= len(cells):
        return False
    if cells == names:
        return has_title
    below = rows[i + 1][1]
    kinds = [kind(cell) for cell in cells]
    if stands_out(cells, below) and Kind.NUMBER not in kinds:
        return True
    if filled(cells)[0] == filled(names)[0] and count_header_rows([cells, below]):
        return True
    periods = {cell for cell in cells if kind(cell) is Kind.PERIOD}
    if Kind.NUMBER in kinds or (len(periods) == 1 and not has_title):
        return False
    if any(own is Kind.PERIOD is kind(at(below, column)) for column, own in enumerate(kinds)):
        return False
    figures = [column for column, cell in enumerate(above) if kind(cell) in (Kind.NUMBER, Kind.PERIOD)]
    words = [at(cells, column) for column in figures if any(map(str.isalnum, at(cells, column)))]
    over_figures = any(cell and kind(at(below, column)) is Kind.NUMBER for column, cell in enumerate(cells))
    if over_figures or words:
        # "n/a" and the like stand in for a figure, and repeat or leave the columns as they were.
        return has_title or len(cells) != len(names) or not any(map(_is_placeholder, cells))
    same_width = len(cells) == len(names)
    return len(cells) > len(names) or (has_title and (not same_width or (titled and not _is_line(rows[header + 1][1]))))


def _is_placeholder(cell: str) -> bool:
    return cell.lower() in ("n/a", "na", "tbd", "tbc", "none", "无", "待定") or (bool(cell) and not cell.strip("-–—."))


def _edges(rows: list[_Row], titles: int) -> list[int]:
    """The columns at which another table starts. Blank columns can also be spacers within one table."""
    heights = Counter(column for _, cells in rows[titles:] for column, cell in enumerate(cells) if cell)
    runs = [[column for _, column in run] for _, run in groupby(enumerate(sorted(heights)), lambda x: x[1] - x[0])]
    if len(runs) < 2:
        return []
    sides = [_trimmed((n, cells[run[0] : run[-1] + 1]) for n, cells in rows if len(cells) > run[0]) for run in runs]
    edges, left = [], sides[0]
    for run, side in zip(runs[1:], sides[1:], strict=True):
        if len(run) > 1 and run[0] > runs[0][0] + 2 and _stands_alone(side, left):
            edges.append(run[0])
            left = side
    return edges


def _touching_edges(rows: list[_Row]) -> list[int]:
    """The two sides of a balance sheet have no gap, but each has labels of its own, and the same names follow them."""
    rows, margin = rows[:SAMPLE_ROWS], next(i for i, cell in enumerate(rows[0][1]) if cell)
    names = rows[0][1][margin:]
    half = len(names) // 2
    if half < 2 or not all(names) or names[1:half] != names[half + 1 :] or merged(names[0], names[1]):
        return []
    labels = {kind(at(cells, margin + half)) for _, cells in rows[1:]}
    return [margin + half] if labels - {Kind.BLANK} == {Kind.WORDS} else []


def _stands_alone(right: list[_Row], left: list[_Row]) -> bool:
    titles, left_titles = _count_titles(right), _count_titles(left)
    (top, names), *body = right[titles:]
    (left_top, left_names), *left_body = left[left_titles:]
    if not body or not left_body:
        return bool(body)
    if names[0] and names[0] == left_names[0] and len(left_names) > 1:
        return True
    is_offset = (top, body[-1][0]) != (left_top, left_body[-1][0])
    if titles and left_titles and is_offset:
        return True
    labels = Counter(kind(cells[0]) for _, cells in body[:SAMPLE_ROWS])
    if labels.most_common(1)[0][0] in (Kind.NUMBER, Kind.BLANK):
        return top > left_body[0][0] or body[-1][0] > left_body[-1][0] + 1
    has_figures = [
        any(Kind.NUMBER in map(kind, cells[1:]) for _, cells in side[:SAMPLE_ROWS]) for side in (body, left_body)
    ]
    return bool(titles) or is_offset or all(has_figures)


def _reaches(cells: Cells, column: int) -> bool:
    """Whether a title of its own starts at or after the column."""
    return any(cell and not merged(before, cell) for before, cell in pairwise(cells[column - 1 :]))


def _is_line(cells: Cells) -> bool:
    count = len(filled(cells))
    return count == 1 or (count <= 3 and is_remark(cells))


def _after_gap(rows: Sequence[_Row], i: int) -> bool:
    return 0 < i < len(rows) and rows[i][0] > rows[i - 1][0] + 1


def _trimmed(rows: Iterable[_Row]) -> list[_Row]:
    """Without blank rows, the left margin, and the blank cells that end a row."""
    result = []
    for number, cells in rows:
        end = len(cells)
        while end and not cells[end - 1]:
            end -= 1
        if end:
            result.append((number, cells if end == len(cells) else cells[:end]))
    margin = min((next(i for i, cell in enumerate(cells) if cell) for _, cells in result), default=0)
    return [(number, cells[margin:]) for number, cells in result] if margin else result
