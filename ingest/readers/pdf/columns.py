"""Reading order: cuts a page into regions that each read from the top down."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from statistics import median

from ingest.readers.pdf.page import BULLETS, IS_CJK, Span, is_figure
from ingest.readers.pdf.rows import Grid

Item = Span | Grid

_CLOSED = re.compile(r"[.!?:;。！？：；]$")
_MAX_GUTTERS_TRIED = 8
_MIN_BAND_LINES = 10
"""Fewer, on both sides together, may be the wrapped cells of one row."""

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
    in_turn = _drawn_in_turn(*_sides(run, edge))
    # The cells of a row start level, as paragraphs do only by chance.
    if sum(level) >= 3 and sum(level) > 0.6 * len(bands) and not (in_turn or _runs_on(*_sides(run, edge), em)):
        return []
    # A title, a table or a footer may stand above or below the columns and leave their gutter free.
    kept = [
        n
        for n, band in enumerate(bands)
        if (in_turn or len(band) >= _MIN_BAND_LINES or (sum(level) < 2 and not any(map(_is_figure, band))))
        and _are_columns(*_sides(band, edge), em)
    ]
    if not kept:
        return run if _are_columns(*_sides(run, edge), em) else []
    start, end = kept[0], kept[-1] + 1
    while start and _belongs(bands[start - 1], bands[start:end], edge, em):
        start -= 1
    while end < len(bands) and _belongs(bands[end], bands[start:end], edge, em):
        end += 1
    return [item for band in bands[start:end] for item in band]


def _belongs(band: list[Item], bands: list[list[Item]], edge: float, em: float) -> bool:
    """Whether a band next to the columns is more of them."""
    body = [item for its_band in bands for item in its_band]
    if _left_comes_first(body, edge):
        return _left_comes_first(band + body, edge)
    gap = max(band[0].top - max(item.bottom for item in body), body[0].top - max(item.bottom for item in band))
    starts = {round(item.left) for item in body}
    in_line = all(any(abs(item.left - start) < 2.5 * em for start in starts) for item in band)
    is_heading = isinstance(band[0], Span) and (band[0].bold or band[0].size > 1.1 * em)
    return gap < 2.5 * em and in_line and (all(_sides(band, edge)) or not is_heading)


def _left_comes_first(items: list[Item], edge: float) -> bool:
    left, right = _sides(items, edge)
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


def _is_figure(item: Item) -> bool:
    return isinstance(item, Span) and is_figure(item.text)


def _runs_on(left: list[Item], right: list[Item], em: float) -> bool:
    """Whether the right side, and only its top, starts in the middle of a sentence."""
    tops = [band[0] for band in _bands(right, em)]
    lower = [isinstance(top, Span) and top.text[0].islower() for top in tops]
    return lower[0] and not any(lower[1:]) and _flows(left, em)


def _starts_level(left: list[Item], right: list[Item], em: float) -> bool:
    return bool(left and right) and abs(left[0].top - right[0].top) < 0.3 * em


def _are_columns(left: list[Item], right: list[Item], em: float) -> bool:
    if not (left and right):
        return False
    flowing = _flows(_last_column(left, em), em) + _flows(right, em)
    if flowing == 2:
        return True
    if sum(map(_is_figure, left + right)) > len(left + right) / 4 and _share_lines(left, right, em):
        return False
    several = all(len(side) > 2 or isinstance(side[0], Grid) for side in (left, right))
    return several and _drawn_in_turn(left, right) and (flowing == 1 or not _share_lines(left, right, em))


def _last_column(side: list[Item], em: float) -> list[Item]:
    """The items to the right of the side's last free gutter."""
    side = sorted(side, key=lambda item: item.left)
    reach = list(accumulate((item.right for item in side), max))
    return side[max((n for n in range(1, len(side)) if side[n].left > reach[n - 1] + _MIN_GUTTER * em), default=0) :]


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
    full = [
        (line, below)
        for line, below in pairwise(lines)
        if line.right - edge > 0.8 * width and line.left < edge + 2.5 * em
    ]
    run_on = sum(
        not _CLOSED.search(line.text[-1])
        and (below.text[0].islower() or bool(IS_CJK.match(line.text[-1]) and line.right - edge > width - 1.2 * em))
        and (line.text.count(" ") > 1 or not line.text.isascii())
        for line, below in full
    )
    return width >= _MIN_COLUMN_WIDTH * em and run_on >= max(1, len(lines) / 4)


def _drawn_in_turn(left: list[Item], right: list[Item]) -> bool:
    """Whether one side was drawn before the other. Tables are drawn row by row."""
    sides = [side for _, side in sorted([(item.order, 0) for item in left] + [(item.order, 1) for item in right])]
    return sum(one != other for one, other in pairwise(sides)) <= 1 + len(sides) // 30


def _share_lines(left: list[Item], right: list[Item], em: float) -> bool:
    fewer, more = sorted((left, right), key=len)
    return median(min(abs(item.bottom - other.bottom) for other in more) for item in fewer) < 0.25 * em
