"""Read a slide's shapes in the order that their layout suggests, so that a label stays with its values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import log
from statistics import fmean

from ingest.readers.blocks import Block, Caveat, Heading, Picture, Place, Prose
from ingest.readers.cells import Cell
from ingest.readers.limits import check_cells
from ingest.readers.tables import as_text, table_blocks
from ingest.readers.text import number_ranges, one_line

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_X, _Y = 0, 1
_OVERLAP = 0.15
"""How much of a box, at each side, may lie over its neighbour. Boxes are drawn larger than their text."""
_MAX_LABEL_CHARACTERS = 80
_MAX_SHAPES = 500


@dataclass(frozen=True, slots=True)
class Shape:
    box: Box
    blocks: list[Block]


@dataclass(slots=True)
class Slide:
    title: str = ""
    shapes: list[Shape] = field(default_factory=list)
    notes: str = ""
    pictures: list[Picture] = field(default_factory=list)
    """Only if the slide has no text but its title."""


def slide_blocks(slides: Iterable[Slide]) -> Iterator[Block]:
    textless = []
    for number, slide in enumerate(slides, 1):
        shapes = [shape for shape in slide.shapes if shape.blocks]
        yield Place({"slide": number})
        yield Heading(slide.title, 0)
        yield from _in_order(shapes) if len(shapes) <= _MAX_SHAPES else _one_by_one(shapes)
        yield from slide.pictures
        if slide.notes:
            yield Prose(f"Notes: {slide.notes}")
        elif not (slide.title or shapes or slide.pictures):
            textless.append(number)
    if textless:
        yield Caveat(f"no text on {number_ranges('slide', textless)}")


def grid_of(shapes: Sequence[Shape]) -> list[list[str]]:
    """The cells of a table that is stored as one shape for each cell."""
    lefts, tops = (sorted({shape.box[axis] for shape in shapes}) for axis in (_X, _Y))
    check_cells(len(lefts) * len(tops))
    grid = [[""] * len(lefts) for _ in tops]
    for shape in shapes:
        left, top, right, bottom = shape.box
        cell, columns = Cell(as_text(shape.blocks)), [i for i, x in enumerate(lefts) if left <= x < right - 1]
        for row in (row for row, y in zip(grid, tops, strict=True) if top <= y < bottom - 1):
            for column in columns:
                row[column] = cell
    return grid


def _in_order(shapes: list[Shape]) -> Iterator[Block]:
    columns, rows = _split(shapes, _X), _split(shapes, _Y)
    if len(columns) > 1 and len(rows) > 1 and (grid := _grid(rows, columns)):
        if _is_table(grid):
            yield from table_blocks(grid, header_rows=1)
            return
        # Like things stand in line: prices beside each other belong to the names above them.
        if _contrast(grid) > _contrast(list(zip(*grid, strict=True))) + 0.2:
            yield from (Prose(" ".join(filter(None, row))) for row in grid)
            return
    if len(columns) > 1:
        for column in columns:
            yield from _together(list(_in_order(column)))
    elif len(rows) > 1:
        for band in _bands(rows):
            yield from _in_order(band)
    else:
        yield from _one_by_one(shapes)


def _one_by_one(shapes: list[Shape]) -> Iterator[Block]:
    return (block for shape in sorted(shapes, key=lambda shape: shape.box[1::-1]) for block in shape.blocks)


def _split(shapes: list[Shape], axis: int) -> list[list[Shape]]:
    """Groups of shapes with a clear gap between them."""

    def extent(shape: Shape) -> tuple[float, float]:
        start, stop = shape.box[axis], shape.box[axis + 2]
        return start + (stop - start) * _OVERLAP, stop - (stop - start) * _OVERLAP

    groups: list[list[Shape]] = []
    reach = float("-inf")
    for shape in sorted(shapes, key=extent):
        start, stop = extent(shape)
        if start > reach:
            groups.append([])
        groups[-1].append(shape)
        reach = max(reach, stop)
    return groups


def _bands(rows: list[list[Shape]]) -> list[list[Shape]]:
    """Join the rows that share their columns. A shape that spans those stands alone."""
    bands = rows[:1]
    for row in rows[1:]:
        columns = len(_split(bands[-1], _X))
        if columns > 1 and len(_split(bands[-1] + row, _X)) >= max(columns, len(_split(row, _X))):
            bands[-1] = bands[-1] + row
        else:
            bands.append(row)
    return bands


def _grid(rows: list[list[Shape]], columns: list[list[Shape]]) -> list[list[str]] | None:
    """The texts by row and column, if nearly every such place has one shape of plain text."""
    column_of = {id(shape): number for number, column in enumerate(columns) for shape in column}
    grid = [[""] * len(columns) for _ in rows]
    for cells, row in zip(grid, rows, strict=True):
        for shape in row:
            if cells[column_of[id(shape)]] or not all(isinstance(block, Prose) for block in shape.blocks):
                return None
            cells[column_of[id(shape)]] = one_line(as_text(shape.blocks))
    return grid if len(column_of) >= 0.75 * len(rows) * len(columns) else None


def _is_table(grid: list[list[str]]) -> bool:
    """Whether both the first row and the first column hold labels."""
    if len(grid) < 3 or not all(grid[0][1:]) or not all(row[0] for row in grid[1:]):
        return False
    figures = [[_has_digit(cell) for cell in row] for row in grid]
    has_figures = any(all(column) for column in list(zip(*figures[1:], strict=True))[1:])
    has_labels = not any(row[0] for row in figures) and not any(figures[0])
    return (not grid[0][0] and len(grid[0]) > 2) or (has_figures and has_labels)


def _contrast(lines: Sequence[Sequence[str]]) -> float:
    """How much neighbours within a line differ, in length and in being figures."""
    pairs = [(one, other) for line in lines for one, other in pairwise(line) if one and other]
    return fmean([abs(log(len(a) / len(b))) + (_has_digit(a) != _has_digit(b)) for a, b in pairs] or [0])


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _together(blocks: list[Block]) -> Iterator[Block]:
    """A column that starts with a label is one paragraph."""
    texts = [block.text for block in blocks if isinstance(block, Prose)]
    is_labelled = texts and len(texts) == len(blocks) and len(texts[0]) <= _MAX_LABEL_CHARACTERS
    yield from [Prose("\n".join(texts))] if is_labelled else blocks
