"""Tables that only the alignment of their text shows."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ingest.readers.pdf_page import Line, Rule, Span, is_figure
from ingest.readers.pdf_rows import Column, Grid, Slots, count_header_rows, is_bold, join_wrapped, text_of

_LIST_MARK = re.compile(r"\W{1,2}|\^\w{1,3}|[(\[（]?(?:[\d.]{1,10}|[a-zA-Z]|[ivx]{1,4})[.)\]）、]?|第\w{1,6}[章节条]")
_LEADER = re.compile(r"(?: ?[.·…]){5}")
_RECENT_LINES = 8

# Distances in ems.
_MAX_ROW_DROP = 3.6
_MAX_LINE_DROP = 1.7
_ALIGNED = 0.3


def with_tables(lines: list[Line], rules: list[Rule], code_is_mono: bool, before: Grid | None) -> Iterator[Line | Grid]:
    """Replace the lines that make tables. `before` is the table that these lines may continue."""
    start = 0
    if before and not before.ruled and (rest := _rest_of(before, lines, rules)):
        grid, start = rest
        yield grid
    done = start
    while start < len(lines):
        if len(lines[start].spans) < 2:
            start += 1
            continue
        end = _end_of_run(lines, start)
        if start > done and _is_group_label(lines[start - 1], lines[start]):
            start -= 1
        run = lines[start:end]
        is_code = code_is_mono and 2 * sum(line.mono for line in run) > len(run)
        if not is_code and (table := _table(run, rules)):
            yield from lines[done:start]
            yield table
            done = end
        start = end
    yield from lines[done:]


def _end_of_run(lines: list[Line], start: int) -> int:
    """Where the lines that may share a table with the first one end."""
    rows, end, least_drop = [lines[start]], start + 1, _MAX_ROW_DROP
    for n in range(start + 1, len(lines)):
        line, recent = lines[n], rows[-_RECENT_LINES:]
        drop = (line.y - lines[n - 1].y) / line.size
        if drop > _MAX_ROW_DROP or not 0.7 < line.size / rows[-1].size < 1.15:
            break
        apart = drop > max(_MAX_LINE_DROP, 1.3 * least_drop)
        widest = max(recent, key=lambda row: len(row.spans))
        if len(line.spans) == 1:
            if len(_overlapped(line.spans[0], [(span.left, span.right) for span in widest.spans])) > 1:
                break
            wraps = line.left > widest.spans[0].right or not line.text[0].isupper()
            if end == n and wraps and drop < _MAX_LINE_DROP:
                end = n + 1
        else:
            fits = _aligned_share(line.spans, recent) > 0.6
            if (apart or end < n) and (_starts_table(line, recent) or not (fits or len(rows) == 1)):
                break
            if len(rows) == 1 and not fits and (drop > 2.4 or ":" in rows[0].text or "：" in rows[0].text):
                break
            rows.append(line)
            end = n + 1
        least_drop = min(least_drop, max(drop, 1))
    return end


def _starts_table(line: Line, rows: list[Line]) -> bool:
    """Whether the line is a header that follows rows of values."""
    has_figures = [any(is_figure(span.text) for span in row.spans[1:]) for row in (line, *rows[-2:])]
    repeats = line.spans[-1].text == rows[0].spans[-1].text and not has_figures[0]
    return len(rows) > 1 and (repeats or (not has_figures[0] and (line.bold or all(has_figures[1:]))))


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


def _table(lines: list[Line], rules: list[Rule]) -> Grid | None:
    full = [line for line in lines if len(line.spans) > 1]
    if len(full) < 2:
        return None
    sample = full[-_RECENT_LINES:]
    aligned = _aligned_share([span for line in sample for span in line.spans[1:]], lines[-3 * _RECENT_LINES :])
    columns = _columns(lines)
    if len(columns) < 2 or aligned < 0.6:
        return None
    heights = _heights(rules, columns)
    slots = [_slots(line, columns) for line in lines]
    _spread_group_labels(slots, columns)
    rows = join_wrapped(slots, columns, heights)
    underlined = any(lines[0].y < height < lines[1].y for height in heights)
    header_rows = count_header_rows(rows, underlined)
    has_figures = any(is_figure(span.text) for line in full[1:] for span in line.spans[1:])
    marked = underlined or is_bold(rows[0])
    if len(rows) < 2 or (len(rows) == 2 and not (header_rows and (marked or has_figures))):
        return None
    # Lists, numbered clauses and contents also line up.
    is_list = _LIST_MARK.fullmatch(text_of(rows[0][0])) and (len(columns) == 2 or not (marked or has_figures))
    if is_list or (len(columns) < 4 and not underlined and any(_LEADER.search(line.text) for line in lines)):
        return None
    if lines[0].mono and not has_figures:
        return None
    return Grid(columns, rows, False, header_rows, lines[0].y, lines[-1].y)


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
    for line, below in pairwise(lines[:3]):
        labels = [span for cell in line[1:] for span in cell]
        named = [n for n in range(1, len(columns)) if below[n]]
        if any(is_figure(span.text) and len(span.text) != 4 for cell in below[1:] for span in cell):
            return
        if not labels or len(labels) >= len(named):
            continue
        groups = [_group(label, labels, named, columns, below) for label in labels]
        if any(len(group) > 1 for group in groups):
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
    if _aligned_share(spans, known) < 0.7 or any(len(_overlapped(span, table.columns)) != 1 for span in spans):
        return None
    rows = join_wrapped(
        [_slots(line, table.columns) for line in lines[:end]], table.columns, _heights(rules, table.columns)
    )
    return Grid(table.columns, rows, False, count_header_rows(rows), lines[0].y, lines[end - 1].y), end
