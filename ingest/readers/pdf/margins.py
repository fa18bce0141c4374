"""Running heads, footers and page numbers."""

import re
from collections import defaultdict

from ingest.readers.pdf.page import Page, Span, level_groups

_NUMBER = re.compile(r"(?<!\d)\d{1,5}(?!\d)")
_PAGE_NUMBER = re.compile(
    r"[-–— ]{0,3}(?:Page |第 ?)?(\w{1,5}?) ?页?(?:(?: ?/ ?| of |，? ?共 ?)\d{1,5} ?页?)?[-–— ]{0,3}"
)
_MARGIN_SHARE = 0.085
_MAX_FRONT_PAGES = 50
_MIN_REPEATS = 3
_TITLE_SCALE = 1.3


def in_margin(page: Page, span: Span) -> bool:
    margin = (page.bottom - page.top) * _MARGIN_SHARE
    return not page.top + margin < span.y < page.bottom - margin


def drop_running_heads(pages: list[Page], body_size: float) -> list[list[Span]]:
    """Take page numbers, and lines that return in the margin of many pages, out of the pages.

    Returns for each page the lines that appear there for the first time, which are worth keeping once.
    """
    lines = [
        [(line, _forms(line, number)) for line in _outer_lines(page, body_size)] for number, page in enumerate(pages, 1)
    ]
    pages_with = defaultdict(list)
    for number, its_lines in enumerate(lines, 1):
        for form in {form for _, forms in its_lines for form in forms}:
            pages_with[form].append(number)
    running = {form for form, found in pages_with.items() if _runs(found, len(pages))}
    firsts: list[list[Span]] = []
    seen: set[str] = set()
    for number, (page, its_lines) in enumerate(zip(pages, lines, strict=True), 1):
        firsts.append([])
        dropped: set[int] = set()
        for line, forms in its_lines:
            text = " ".join(span.text for span in line)
            bare = _PAGE_NUMBER.fullmatch(text)
            is_running = not running.isdisjoint(forms)
            if is_running or (bare and bare[1] in (str(number), page.label)):
                dropped.update(map(id, line))
                words = _NUMBER.sub("", text).strip()
                if words not in seen and not (bare and (bare[1].isdigit() or not is_running)):
                    firsts[-1] += line
                seen.add(words)
        page.spans = [span for span in page.spans if id(span) not in dropped]
    return firsts


def _runs(found: list[int], pages: int) -> bool:
    """Whether the pages are all there are, or follow each other closely, as a chapter's do."""
    close = any(
        later - page <= 2 * (_MIN_REPEATS - 1) for page, later in zip(found, found[_MIN_REPEATS - 1 :], strict=False)
    )
    return close or len(found) == pages > 1


def _outer_lines(page: Page, body_size: float) -> list[list[Span]]:
    """The lines in the margins that stand apart from the body, as a table's repeated header does not."""
    lines = [sorted(line, key=lambda span: span.left) for line in level_groups(page.spans)]
    outer: list[list[Span]] = []
    for inwards in (lines, lines[::-1]):
        depth = 0
        for n, line in enumerate(inwards[:3]):
            # Books set their page numbers further in.
            is_numbered = not n and len(line) < 3 and any(span.text.isdigit() for span in line)
            if len(line) > 3 or not (is_numbered or in_margin(page, line[0])):
                break
            if line[0].size > _TITLE_SCALE * body_size:  # "Step 1", "Step 2" and "Step 3" may head three pages
                break
            following = inwards[n + 1] if n + 1 < len(inwards) else None
            if not following or abs(following[0].y - line[0].y) > (1.6 if len(line) == 1 else 2.1) * line[0].size:
                depth = n + 1
        outer += [line for line in inwards[:depth] if line not in outer]
    return outer


def _forms(line: list[Span], page: int) -> list[tuple[object, ...]]:
    """What another page's line must share to be the same: all its text, or its text around the page number."""
    text = " ".join(span.text for span in line)
    forms: list[tuple[object, ...]] = [(text,)]
    for number in _NUMBER.finditer(text):
        if 0 <= (offset := page - int(number[0])) <= _MAX_FRONT_PAGES:
            forms.append((text[: number.start()], offset, text[number.end() :]))
            if any(span.text == number[0] for span in (line[0], line[-1])):
                # A chapter's head changes its words, but has its page number standing alone at one height.
                forms.append((offset, round(line[0].y)))
    return forms
