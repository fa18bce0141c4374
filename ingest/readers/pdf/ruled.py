"""Tables whose cells are drawn."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from ingest.readers.pdf.drawings import joined
from ingest.readers.pdf.page import Page, Rule, Span, is_figure, level_groups, lines_of
from ingest.readers.pdf.rows import Grid, Slots, join_wrapped

_SNAP = 3.0
"""Rules this many points apart are one, as a double rule is."""
_MAX_SLOTS = 20_000
_MIN_FILLED_SHARE = 0.15
"""A chart's grid is emptier."""
_MAX_CELL_LINES = 30
"""A frame around a page's columns holds more."""


def ruled_tables(page: Page) -> tuple[list[Grid], list[Span]]:
    """The page's ruled tables, and the spans that lie outside them."""
    grids, spans = [], page.spans
    snapped = joined(page.horizontals, _SNAP, _SNAP), joined(page.verticals, _SNAP, _SNAP)
    for horizontals, verticals in _networks(*snapped):
        xs = _edges(verticals, horizontals)
        horizontals += _implied_rules(xs, _edges(horizontals, verticals), verticals)
        ys = _edges(horizontals, verticals)
        inside = [span for span in spans if xs[0] < _anchor(span) < xs[-1] and ys[0] < _level(span) < ys[-1]]
        if len(xs) > 2 and inside and len(xs) * len(ys) < _MAX_SLOTS:
            rows = _empty_rows(xs, ys, horizontals, verticals)
            if grid := _fill(rows, xs, ys, inside):
                grids.append(grid)
                taken = set(map(id, inside))
                spans = [span for span in spans if id(span) not in taken]
    return grids, spans


def _anchor(span: Span) -> float:
    """Text that overflows belongs to the cell in which it starts."""
    return min(span.middle, span.left + 1.5 * span.size)


def _level(span: Span) -> float:
    return span.y - 0.3 * span.size


def _networks(horizontals: list[Rule], verticals: list[Rule]) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """The sets of rules that touch each other, the small ones first, since a frame may hold a table."""
    touching = defaultdict(list)
    for v, vertical in enumerate(verticals, len(horizontals)):
        for h in range(
            bisect_left(horizontals, (vertical.start - _SNAP,)), bisect_left(horizontals, (vertical.end + _SNAP,))
        ):
            if horizontals[h].start - _SNAP <= vertical.at <= horizontals[h].end + _SNAP:
                touching[v].append(h)
                touching[h].append(v)
    rules, networks = horizontals + verticals, []
    while touching:
        members, reached = set(), [next(iter(touching))]
        for n in reached:
            members.add(n)
            reached += touching.pop(n, [])
        across = [rules[n] for n in sorted(members) if n < len(horizontals)]
        networks.append((across, [rules[n] for n in sorted(members) if n >= len(horizontals)]))
    yield from sorted(networks, key=lambda network: max(rule.end - rule.start for rule in network[1]))


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """Where the rules lie. A table that is open at a side ends where the crossing rules do."""
    edges = sorted({rule.at for rule in rules})
    start, end = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    return [start] * (start < edges[0] - 2 * _SNAP) + edges + [end] * (end > edges[-1] + 2 * _SNAP)


def _implied_rules(xs: list[float], ys: list[float], verticals: list[Rule]) -> list[Rule]:
    """Below a label that covers several columns, the rules between them may start with no rule across."""
    implied = []
    for rule in verticals:
        n = xs.index(rule.at)
        loose_ends = [end for end in (rule.start, rule.end) if min(abs(end - y) for y in ys) > 2 * _SNAP]
        implied += [Rule(end, xs[max(n - 1, 0)], xs[min(n + 1, len(xs) - 1)]) for end in loose_ends]
    return joined(implied, _SNAP, 0)


def _empty_rows(xs: list[float], ys: list[float], horizontals: list[Rule], verticals: list[Rule]) -> list[Slots]:
    """Slots with no rule between them share one cell."""

    def drawn(rules: list[Rule], edges: list[float]) -> set[tuple[float, int]]:
        middles = [(one + other) / 2 for one, other in pairwise(edges)]
        return {(r.at, n) for r in rules for n in range(bisect_left(middles, r.start), bisect_right(middles, r.end))}

    tops, lefts = drawn(horizontals, xs), drawn(verticals, ys)
    rows: list[Slots] = []
    for r, y in enumerate(ys[:-1]):
        row: Slots = []
        for c, x in enumerate(xs[:-1]):
            row.append(row[-1] if c and (x, r) not in lefts else rows[-1][c] if r and (y, c) not in tops else [])
        rows.append(row)
    return rows


def _fill(rows: list[Slots], xs: list[float], ys: list[float], spans: list[Span]) -> Grid | None:
    for span in spans:
        rows[bisect_right(ys, _level(span)) - 1][bisect_right(xs, _anchor(span)) - 1].append(span)
    cells = {id(cell): cell for row in rows for cell in row}.values()
    if sum(map(bool, cells)) < max(2, _MIN_FILLED_SHARE * len(cells)) or _is_diagram(rows):
        return None
    columns = list(pairwise(xs))
    lines = [_lines(row, top, bottom) for row, (top, bottom) in zip(rows, pairwise(ys), strict=True)]
    total = sum(map(len, lines))
    split: list[Slots] = []
    for row, its_lines in zip(rows, lines, strict=True):
        if _holds_several_rows(its_lines, total, first=not split):
            split += join_wrapped(its_lines, columns, [])
        elif its_lines or not split:
            split += [row] * any(row)
    if any(len(level_groups(cell)) > _MAX_CELL_LINES for row in split for cell in row if len(cell) > _MAX_CELL_LINES):
        return None
    started = [[row[c] for row in split if not c or row[c] is not row[c - 1]] for c in range(len(columns))]
    if sum(map(any, started)) < 2 or _hides_columns(split):
        return None
    # An empty column may be full on the page before, unless it is only a margin.
    used = [
        c for c, (left, right) in enumerate(columns) if any(started[c]) or (started[c] and right - left > 6 * _SNAP)
    ]
    split = [[row[c] for c in used] for row in split]
    columns = list(pairwise([xs[0], *(xs[c] for c in used[1:]), xs[-1]]))
    only_header_is_ruled = len(split) > len(rows) and len(lines[0]) < 3
    return Grid(columns, split, True, only_header_is_ruled, ys[0], ys[-1])


def _is_diagram(rows: list[Slots]) -> bool:
    """Boxes that arrows join enclose areas that are not rectangles."""
    places: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for r, row in enumerate(rows):
        for c, cell in enumerate(row):
            places[id(cell)] += [(r, c)] * bool(cell)
    return any(len({r for r, _ in slots}) * len({c for _, c in slots}) != len(slots) for slots in places.values())


def _lines(row: Slots, top: float, bottom: float) -> list[Slots]:
    """The lines of text between two rules, each with its spans by column."""
    column_of = {id(span): c for c, cell in reversed(list(enumerate(row))) for span in cell}
    spans = {id(span): span for cell in row for span in cell if top <= _level(span) < bottom}
    lines: list[Slots] = []
    for group in level_groups(spans.values()):
        lines.append([[] for _ in row])
        for span in group:
            lines[-1][column_of[id(span)]].append(span)
    return lines


def _holds_several_rows(lines: list[Slots], lines_in_table: int, first: bool) -> bool:
    """Many tables rule their columns, but not each row."""
    records = [line for line in lines if line[0] and any(line[1:])]
    with_figures = sum(any(is_figure(span.text) for cell in line[1:] for span in cell) for line in records)
    return with_figures > 1 or (len(records) > (3 if first else 2) and len(lines) > 0.6 * lines_in_table)


def _hides_columns(rows: list[Slots]) -> bool:
    """Whether cells hold columns of figures that no rule parts. Their alignment then says more than the rules."""
    cells = {id(cell): cell for row in rows for cell in row if len(cell) > 1}.values()
    lines = [line for cell in cells for line in lines_of(cell) if len(line.spans) > 1]
    return sum(is_figure(line.spans[-1].text) for line in lines) > max(2, len(rows) / 2)
