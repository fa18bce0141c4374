"""Tables that only the alignment of their text shows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ingest.readers.pdf.page import Line, Rule, Span, is_figure
from ingest.readers.pdf.rows import Column, Grid, Slots, join_wrapped, text_of

_LIST_MARK = re.compile(r"\W{1,2}|\^\w{1,3}|[(\[（]?(?:[\d.]{1,10}|[a-zA-Z]|[ivx]{1,4})[.)\]）、]?|第\w{1,6}[章节条]")
_LEADER = re.compile(r"(?: ?[.·…]){5}")
_YEAR = re.compile(r"(?:19|20)\d\d")
_RECENT_LINES = 8
_MOSTLY = 0.7
_APART = 1.3
"""How much more than any gap within a table sets the next one apart."""

# Distances in ems.
_MAX_ROW_DROP = 5
_MAX_HEADER_DROP = 2.4
_MAX_LINE_DROP = 1.7
_ALIGNED = 0.3


def with_tables(lines: list[Line], rules: list[Rule], code_is_mono: bool, before: Grid | None) -> Iterator[Line | Grid]:
    """Replace the lines that make tables. `before` is the table that these lines may continue."""
    start = 0
    if before and (rest := _rest_of(before, lines, rules)):
        grid, start = rest
        yield grid
    done = start
    while start < len(lines):
        if len(lines[start].spans) < 2 or _is_numbered_heading(lines[start]):
            start += 1
            continue
        end = _end_of_run(lines, start)
        if start > done and _is_group_label(lines[start - 1], lines[start]):
            start -= 1
        later = (n for n in range(start + 1, min(end - 1, start + _RECENT_LINES)) if _may_be_header(lines, n))
        for first in (start, *later):
            if table := _table(lines[first:end], rules, code_is_mono):
                yield from lines[done:first]
                yield table
                done = end
                break
        start = end
    yield from lines[done:]


def _may_be_header(lines: list[Line], n: int) -> bool:
    """Text that only happens to line up, such as addresses side by side, may run straight into a table."""
    return len(lines[n].spans) > 2 and not _has_values(lines[n]) and _has_values(lines[n + 1])


def _is_numbered_heading(line: Line) -> bool:
    number, title, *others = line.spans
    return title.bold and not (others or is_figure(title.text)) and bool(_LIST_MARK.fullmatch(number.text))


def _end_of_run(lines: list[Line], start: int) -> int:
    """Where the lines that may share a table with the first one end."""
    rows, end, widest_drop = [lines[start]], start + 1, 0.0
    for n in range(start + 1, len(lines)):
        line, recent = lines[n], rows[-_RECENT_LINES:]
        drop = (line.y - lines[n - 1].y) / line.size
        if drop > _MAX_ROW_DROP or not 0.7 < line.size / rows[-1].size < 1.15:
            break
        if len(line.spans) == 1:
            cells = max(recent, key=lambda row: len(row.spans)).spans
            if len(_overlapped(line.spans[0], [(span.left, span.right) for span in cells])) > 1:
                break
            wraps = line.left > cells[0].right or line.text[0].islower() or drop < widest_drop - 0.2
            if end == n and wraps and drop < _MAX_LINE_DROP:
                end = n + 1
        else:
            apart = drop > max(_MAX_LINE_DROP, _APART * widest_drop)
            after_text = end < n and lines[n - 1].left < recent[-1].spans[1].left
            if _starts_another(line, lines[n + 1 : n + 2], recent, drop, apart or after_text):
                break
            rows.append(line)
            end = n + 1
        widest_drop = max(widest_drop, drop)
    return end


def _starts_another(line: Line, below: list[Line], rows: list[Line], drop: float, apart: bool) -> bool:
    """Whether the line has other columns than the rows above it, or is a new header."""
    # A header need not line up with its body.
    if len(rows) == 1 or (len(rows) == 2 and not any(map(_has_values, rows))):
        is_remark = ":" in rows[-1].text or "：" in rows[-1].text
        return (is_remark or drop > _MAX_HEADER_DROP) and _aligned_share(line.spans, rows) < _MOSTLY
    if apart and not (_aligned_share(line.spans, rows) >= _MOSTLY and _keeps_columns(line.spans, _columns(rows))):
        return True
    if len(line.spans) > 2 and len(rows) > 2 and _aligned_share(line.spans, rows) < 1 - _MOSTLY:
        return not _keeps_columns(line.spans, _columns(rows))
    # The first line of a row whose cells wrap has no values either, but the next line is drawn along with it.
    if _has_values(line) or any(other.spans[0].order < line.spans[-1].order for other in below):
        return False
    stands_out = (line.bold and not rows[-1].bold) or line.text == rows[0].text
    if apart:
        return stands_out or (all(map(_has_values, rows[-2:])) and any(map(_has_values, below)))
    return stands_out and drop > _MAX_LINE_DROP and len(rows) > 3


def _has_values(line: Line) -> bool:
    return any(map(_is_value, line.spans[1:]))


def _is_value(span: Span) -> bool:
    """Years often name columns."""
    return is_figure(span.text) and not _YEAR.fullmatch(span.text)


def _keeps_columns(spans: Iterable[Span], columns: Sequence[Column]) -> bool:
    return all(len(_overlapped(span, columns)) == 1 for span in spans)


def _is_group_label(line: Line, below: Line) -> bool:
    """Whether a lone span names some of the columns below it. A title is centred on all of them."""
    off_centre = line.left + line.right - below.left - below.right > 3 * line.size
    within = below.spans[0].right < line.left and line.right < below.right + line.size
    return len(below.spans) > 2 and within and off_centre and below.y - line.y < 2.2 * line.size <= 2.4 * below.size


def _aligned_share(spans: Sequence[Span], lines: Sequence[Line]) -> float:
    others = [other for line in lines for other in line.spans]
    return sum(any(other is not span and _are_aligned(span, other) for other in others) for span in spans) / len(spans)


def _are_aligned(one: Span, other: Span) -> bool:
    left, right, near = one.left - other.left, one.right - other.right, _ALIGNED * one.size
    return abs(left) < near or abs(right) < near or abs(left + right) < 2 * near


def _overlapped(span: Span, columns: Sequence[Column]) -> list[int]:
    return [n for n, (left, right) in enumerate(columns) if span.left < right and left < span.right]


def _table(lines: list[Line], rules: list[Rule], code_is_mono: bool) -> Grid | None:
    full = [line for line in lines if len(line.spans) > 1]
    if len(full) < 2 or _is_contents(lines):
        return None
    # Justified text has wide gaps too, but lines up only at its ends.
    inner = [span for line in full[-_RECENT_LINES:] for span in line.spans[1:-1] or line.spans[1:]]
    columns = _columns(lines)
    if len(columns) < 2 or _aligned_share(inner, lines[-3 * _RECENT_LINES :]) < 0.6:
        return None
    heights = _heights(rules, columns)
    slots = [_slots(line, columns) for line in lines]
    _spread_group_labels(slots, columns)
    underlined = any(lines[0].y < height < lines[1].y for height in heights)
    grid = Grid(columns, join_wrapped(slots, columns, heights), False, underlined, lines[0].y, lines[-1].y)
    return grid if len(grid.rows) > 1 and _reads_as_table(grid, code_is_mono) else None


def _is_contents(lines: list[Line]) -> bool:
    """Whether dots lead to page numbers. In accounts they lead to several figures."""
    led = [line for line in lines if _LEADER.search(line.text)]
    accounts = sum(len(line.spans) > 2 and all(is_figure(s.text) for s in line.spans[-2:]) for line in led)
    return len(led) > len(lines) / 5 and accounts < 0.8 * len(led)


def _reads_as_table(grid: Grid, code_is_mono: bool) -> bool:
    """Code, lists, numbered clauses and the labels of a diagram also line up."""
    cells = [cell for row in grid.rows for cell in row if cell]
    mono = sum(cell[0].mono for cell in cells) / len(cells)
    has_figures = any(is_figure(text_of(cell)) for row in grid.rows[1:] for cell in row[1:] if cell)
    is_list = bool(_LIST_MARK.fullmatch(text_of(grid.rows[0][0])))
    if (is_list and len(grid.columns) == 2) or (mono > 0.9 and (code_is_mono or not has_figures)):
        return False
    if grid.underlined or grid.is_styled():
        return True
    if mono >= 0.5 and code_is_mono:
        return False
    filled = len(cells) / len(grid.rows) / len(grid.columns)
    if grid.names_figures():
        return filled > 0.4
    return len(grid.rows) > 2 and filled > 0.7 and (has_figures or not is_list)


def _columns(lines: list[Line]) -> list[Column]:
    """The lines with the most cells set the columns, so that a cell which spans two does not fuse them."""
    columns: list[Column] = []
    for line in sorted(lines, key=lambda line: (-len(line.spans), -line.y)):
        for span in line.spans:
            hit = _overlapped(span, columns)
            if not hit:
                columns = sorted([*columns, (span.left, span.right)])
            elif len(hit) == 1:
                left, right = columns[hit[0]]
                columns[hit[0]] = min(left, span.left), max(right, span.right)
    # A name and its values may miss each other, when one is set to the left and the others to the right.
    used = [
        {n for n, line in enumerate(lines) for span in line.spans if _overlapped(span, [column])} for column in columns
    ]
    top = set(range(min(3, len(lines) - 1)))
    c = 0
    while c < len(columns) - 1:
        one, other = used[c], used[c + 1]
        name_only = (one <= top and min(other) > max(one)) or (other <= top and min(one) > max(other))
        if name_only or (not c and one.isdisjoint(other) and columns[1][0] - columns[0][1] < lines[0].size):
            columns[c : c + 2], used[c : c + 2] = [(columns[c][0], columns[c + 1][1])], [one | other]
        else:
            c += 1
    return columns


def _heights(rules: list[Rule], columns: list[Column]) -> list[float]:
    """Where rules cross most of the table. A shorter one underlines a word or a sum."""
    left, right = columns[0][0], columns[-1][1]
    lengths: dict[float, float] = {}
    for rule in rules:
        lengths[rule.at] = lengths.get(rule.at, 0) + max(0, min(rule.end, right) - max(rule.start, left))
    return [at for at, length in lengths.items() if length > 0.7 * (right - left)]


def _slots(line: Line, columns: list[Column]) -> Slots:
    slots: Slots = [[] for _ in columns]
    for span in line.spans:
        nearest = min(range(len(columns)), key=lambda n: abs(sum(columns[n]) / 2 - span.middle))
        slots[(_overlapped(span, columns) or [nearest])[0]].append(span)
    return slots


def _spread_group_labels(lines: list[Slots], columns: list[Column]) -> None:
    """Make a label that stands over several column names the merged cell of them all."""
    for line, below in pairwise([line for line in lines[:4] if any(line[1:])][:3]):
        labels = [span for cell in line[1:] for span in cell]
        named = [n for n in range(1, len(columns)) if below[n]]
        if len(labels) >= len(named) or any(_is_value(span) for cell in line[1:] + below[1:] for span in cell):
            return
        groups = [_group(label, labels, named, columns, below) for label in labels]
        if all(len(group) == 1 for group in groups):
            return
        line[1:] = [[] for _ in line[1:]]
        for label, group in zip(labels, groups, strict=True):
            cell = next((line[n] for n in group if line[n]), [])
            cell.append(label)
            for n in group:
                line[n] = cell


def _group(label: Span, labels: list[Span], named: list[int], columns: list[Column], below: Slots) -> list[int]:
    """The columns that a label names: those around which it is centred, or those that repeat under each label."""
    own = _overlapped(label, columns)
    names = [text_of(below[n]) for n in named]
    for start in range(len(named) - 2 * len(labels) + 1):
        width, rest = divmod(len(named) - start, len(labels))
        if len(labels) > 1 and not rest and names[start:] == names[start : start + width] * len(labels):
            first = start + labels.index(label) * width
            return named[first : first + width]
    if len(own) == 1 and (own[0] not in named or _are_aligned(label, below[own[0]][0])):
        return own
    others = [other.middle for other in labels if other is not label]
    runs = [
        (abs(columns[first][0] + columns[last][1] - 2 * label.middle) / 2, range(first, last + 1))
        for first in named
        for last in named
        if first <= last and columns[first][0] < label.right and label.left < columns[last][1]
        if not any(columns[first][0] < middle < columns[last][1] for middle in others)
    ]
    if not runs:
        return own or [min(named, key=lambda n: abs(sum(columns[n]) / 2 - label.middle))]
    best = min(offset for offset, _ in runs)
    return [*max([run for offset, run in runs if offset <= best + label.size], key=lambda run: len(run))]


def _rest_of(table: Grid, lines: list[Line], rules: list[Rule]) -> tuple[Grid, int] | None:
    """The first lines, if they stand in the columns of the table before them, as a table of those columns."""
    if not lines or len(lines[0].spans) < 2:
        return None
    end = _end_of_run(lines, 0)
    known = [Line([span for cell in row for span in cell]) for row in table.rows[-_RECENT_LINES:]]
    spans = [span for line in lines[:end] for span in line.spans]
    if _aligned_share(spans, known) < _MOSTLY or not _keeps_columns(spans, table.columns):
        return None
    rows = join_wrapped(
        [_slots(line, table.columns) for line in lines[:end]], table.columns, _heights(rules, table.columns)
    )
    return Grid(table.columns, rows, False, False, lines[0].y, lines[end - 1].y), end
