"""Headings, paragraphs and code, inferred from the size, font and spacing of lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import multimode

from ingest.readers.blocks import Code, Heading, Prose
from ingest.readers.pdf.page import BULLETS, IS_CJK, Line, Page
from rag_memory.text.sentences import LIST_MARK

_HEADING_SCALE = 1.15
_MAX_HEADING_CHARACTERS = 150
_MONO_WIDTH = 0.6
_MAX_INDENT = 200
_PARAGRAPH_GAP = 1.25
"""How much wider than the usual line spacing the gap before a paragraph is."""

_LETTERS = re.compile(r"[^\W\d]{2}")
_COMPOUND = re.compile(r"\b[^\W\d]++-[^\W\d]++")
_LAST_WORD = re.compile(r"\b\w{1,40}+-$")
_FIRST_WORD = re.compile(r"\w++")
_LIST_ITEM = re.compile(LIST_MARK)
_LEADER = re.compile(r"(?: ?[.·…]){5,}+")


@dataclass(frozen=True)
class Typography:
    """What is usual in a document."""

    size: float
    code_is_mono: bool
    compounds: Collection[str]
    """The words that it spells with a hyphen."""

    @classmethod
    def of(cls, pages: Sequence[Page]) -> "Typography":
        spans = [span for page in pages for span in page.spans]
        sizes: Counter[float] = Counter()
        for span in spans:
            sizes[span.size] += len(span.text)
        mono = sum(len(span.text) for span in spans if span.mono)
        compounds = {word.lower() for span in spans if "-" in span.text for word in _COMPOUND.findall(span.text)}
        return cls(max(sizes, key=sizes.__getitem__, default=10), mono < 0.85 * sizes.total(), compounds)


def text_blocks(lines: list[Line], usual: Typography) -> Iterator[Heading | Prose | Code]:
    for paragraph in _paragraphs(lines):
        flags = [usual.code_is_mono and _is_code(line, paragraph, usual.size) for line in paragraph]
        for is_code, run in groupby(zip(flags, paragraph, strict=True), key=itemgetter(0)):
            part = [line for _, line in run]
            yield _code(part) if is_code else _heading_or_prose(part, usual)


def _is_code(line: Line, paragraph: list[Line], body_size: float) -> bool:
    """A sentence may happen to wrap on a path or a command. Displayed code is indented, or stands alone."""
    if not line.mono or line.size >= _HEADING_SCALE * body_size:
        return False
    return all(other.mono or abs(other.left - line.left) > line.size for other in paragraph)


def unwrap(lines: Sequence[str]) -> str:
    """Join the lines of a table's cell. A hyphen at a line's end there is most often part of a name."""
    text = ""
    for line in lines:
        is_one_word = not text or _LAST_WORD.search(text[-42:]) or _continues_chinese(text, line)
        text += line if is_one_word else f" {line}"
    return text


def _joined(lines: list[Line], compounds: Collection[str]) -> str:
    """The lines of a paragraph. A word that is broken over two is made whole."""
    width = max(line.right - line.left for line in lines)
    parts = [_shown(lines[0])]
    for above, line in pairwise(lines):
        last, text = parts[-1], _shown(line)
        is_full = above.right - above.left > max(width - 3 * above.size, 9 * above.size)
        if last[-1] == "-" and (start := _LAST_WORD.search(last[-42:])) and (end := _FIRST_WORD.match(text)):
            if end[0].islower() and start[0][:-1].isalpha() and (start[0] + end[0]).lower() not in compounds:
                parts[-1] = last[:-1]
        elif not (is_full and _continues_chinese(last, text)):
            parts.append("\n")
        parts.append(text)
    return "".join(parts)


def _shown(line: Line) -> str:
    text = _LEADER.sub(" …", line.text)
    return f"- {text[1:].lstrip()}" if text[0] in BULLETS and len(text) > 1 else text


def _continues_chinese(text: str, line: str) -> bool:
    if text[-1] in "。！？：；" or _LIST_ITEM.match(line):
        return False
    return bool(IS_CJK.match(text[-1]) and IS_CJK.match(line))


def _paragraphs(lines: list[Line]) -> Iterator[list[Line]]:
    drops = [line.y - above.y for above, line in pairwise(lines)]
    usual = min(multimode(round(drop) for drop in drops if drop > 1), default=0)
    start = 0
    for i, drop in enumerate(drops, 1):
        above, line = lines[i - 1], lines[i]
        resized = max(above.size, line.size) >= _HEADING_SCALE * min(above.size, line.size)
        # A sentence may run on past a wide gap, or into the next column.
        unfinished = line.text[0].islower() or (drop < 0 and IS_CJK.match(above.text[-1]) and not resized)
        runs_on = unfinished and not above.text.endswith((".", ":", "。", "：")) and not (line.mono or above.mono)
        runs_on = runs_on and not (resized and above.size > line.size) and not (above.bold and not line.bold)
        if not runs_on and (resized or abs(drop) > _PARAGRAPH_GAP * max(usual, 1.2 * line.size)):
            yield lines[start:i]
            start = i
    if lines:
        yield lines[start:]


def _heading_or_prose(lines: list[Line], usual: Typography) -> Heading | Prose:
    joined = _joined(lines, usual.compounds)
    size = min(line.size for line in lines)
    stands_out = size >= _HEADING_SCALE * usual.size or (len(lines) == 1 and lines[0].bold and size >= usual.size)
    is_title = len(joined) <= _MAX_HEADING_CHARACTERS and joined[0].isalnum() and joined[-1] not in ".。,，:："
    # Larger type ranks higher.
    return Heading(joined, -round(size)) if stands_out and is_title and _LETTERS.search(joined) else Prose(joined)


def _code(lines: list[Line]) -> Code:
    left, texts = min(line.left for line in lines), []
    for line in lines:
        text = ""
        for span in line.spans:
            column = min(round((span.left - left) / (_MONO_WIDTH * span.size)), _MAX_INDENT)
            text = (text and f"{text} ").ljust(column) + span.text
        texts.append(text)
    return Code("\n".join(texts))
