"""Reading order: cuts a page into regions that each read from the top down."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from ingest.readers.pdf_page import BULLETS, IS_CJK, Span
from ingest.readers.pdf_rows import Grid

Item = Span | Grid

_CLOSED = re.compile(r"[.!?:;。！？：；]$")
_MAX_GUTTERS_TRIED = 8

# Distances in ems.
_MIN_GUTTER = 0.7
_MIN_COLUMN_WIDTH = 8


def regions(items: list[Item], em: float) -> Iterator[list[Item]]:
    for edge in _left_edges(items, em):
        for run in _uncrossed_runs(items, edge, em):
            if body := _columns_in(run, edge, em):
                inside, top = set(map(id, body)), min(item.top for item in body)
                outside = [item for item in items if id(item) not in inside]
                for part in (
                    [item for item in outside if item.top < top],
                    *_sides(body, edge),
                    [item for item in outside if item.top >= top],
                ):
                    yield from regions(part, em)
                return
    if items:
        yield items


def _left_edges(items: list[Item], em: float) -> list[float]:
    """Where a second column may start: the places at which most text does."""
    first = min((item.left for item in items), default=0)
    widths: Counter[int] = Counter()
    for item in items:
        if item.left > first + _MIN_COLUMN_WIDTH * em:
            widths[int(item.left)] += int(item.right - item.left) * (3 if isinstance(item, Grid) else 1)
    return [edge - 0.3 * em for edge, width in widths.most_common(_MAX_GUTTERS_TRIED) if width > _MIN_COLUMN_WIDTH * em]


def _uncrossed_runs(items: list[Item], edge: float, em: float) -> list[list[Item]]:
    """The stretches of the page in which a gutter lies free to the left of the edge."""
    crossing = [item for item in items if item.left < edge and item.right > edge + (0.3 - _MIN_GUTTER) * em]
    tops, bottoms = sorted(item.top for item in crossing), sorted(item.bottom for item in crossing)
    runs = defaultdict(list)
    for item in items:
        middle = (item.top + item.bottom) / 2
        if (above := bisect_right(tops, middle)) == bisect_left(bottoms, middle):
            runs[above].append(item)
    return [run for run in runs.values() if all(_sides(run, edge))]


def _sides(items: list[Item], edge: float) -> tuple[list[Item], list[Item]]:
    return [item for item in items if item.left < edge], [item for item in items if item.left >= edge]


def _columns_in(run: list[Item], edge: float, em: float) -> list[Item]:
    """The part of the run that is set in columns, and is no table."""
    bands = _bands(run, em)
    level = [_starts_level(*_sides(band, edge), em) for band in bands]
    if sum(level) >= 3 and sum(level) > 0.6 * len(bands) and not _drawn_in_turn(*_sides(run, edge)):
        return []
    # A title, a table or a footer may stand above or below the columns and leave their gutter free.
    kept = [n for n, band in enumerate(bands) if _are_columns(*_sides(band, edge), em)]
    if not kept:
        return run if _are_columns(*_sides(run, edge), em) else []
    start, end = kept[0], kept[-1] + 1
    while start and _are_in_turn(bands[start - 1 : end], edge):
        start -= 1
    while end < len(bands) and _are_in_turn(bands[start : end + 1], edge):
        end += 1
    return [item for band in bands[start:end] for item in band]


def _are_in_turn(bands: list[list[Item]], edge: float) -> bool:
    left, right = _sides([item for band in bands for item in band], edge)
    return max(item.order for item in left) < min(item.order for item in right)


def _bands(run: list[Item], em: float) -> list[list[Item]]:
    """Cut the run wherever both sides leave more than their usual space."""
    run = sorted(run, key=lambda item: item.top)
    gaps, bottom = [], run[0].bottom
    for item in run:
        gaps.append(item.top - bottom)
        bottom = max(bottom, item.bottom)
    between_lines = sorted(gap for gap in gaps if gap > -0.3 * em)
    usual = max(0, between_lines[len(between_lines) // 4]) if between_lines else 0
    bands: list[list[Item]] = []
    for item, gap in zip(run, gaps, strict=True):
        if not bands or gap > usual + 0.3 * em:
            bands.append([])
        bands[-1].append(item)
    return bands


def _starts_level(left: list[Item], right: list[Item], em: float) -> bool:
    return bool(left and right) and abs(left[0].top - right[0].top) < 0.3 * em


def _are_columns(left: list[Item], right: list[Item], em: float) -> bool:
    if not (left and right):
        return False
    flowing = _flows(left, em) + _flows(right, em)
    if flowing == 2:
        return True
    several = all(len(side) > 2 or isinstance(side[0], Grid) for side in (left, right))
    return several and _drawn_in_turn(left, right) and (flowing == 1 or not _share_lines(left, right, em))


def _flows(side: list[Item], em: float) -> bool:
    """Whether the side's first column holds running text, a list or whole tables."""
    edge = min(item.left for item in side)
    column = sorted((item for item in side if item.left < edge + 3 * em), key=lambda item: item.top)
    if any(isinstance(item, Grid) for item in column):
        return True
    lines = [item for item in column if isinstance(item, Span)]
    width = max(line.right for line in lines) - edge
    if sum(line.text[0] in BULLETS and len(line.text) > 2 for line in lines) >= max(2, len(lines) / 2):
        return True
    full = [(line, below) for line, below in pairwise(lines) if line.right - edge > 0.75 * width]
    run_on = sum(
        not _CLOSED.search(line.text[-1])
        and (below.text[0].islower() or bool(IS_CJK.match(line.text[-1]) and line.right - edge > width - 1.2 * em))
        and (" " in line.text or not line.text.isascii())
        for line, below in full
    )
    return width >= _MIN_COLUMN_WIDTH * em and run_on >= max(1, len(lines) / 5)


def _drawn_in_turn(left: list[Item], right: list[Item]) -> bool:
    """Whether one side was drawn before the other. Tables are drawn row by row."""
    sides = [side for _, side in sorted([(item.order, 0) for item in left] + [(item.order, 1) for item in right])]
    return sum(one != other for one, other in pairwise(sides)) <= 1 + len(sides) // 30


def _share_lines(left: list[Item], right: list[Item], em: float) -> bool:
    fewer, more = sorted((left, right), key=len)
    return median(min(abs(item.bottom - other.bottom) for other in more) for item in fewer) < 0.25 * em
