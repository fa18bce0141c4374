"""Headings, paragraphs and code, inferred from the size, font and spacing of lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import multimode

from ingest.readers.blocks import Code, Heading, Prose
from ingest.readers.pdf_page import BULLETS, IS_CJK, Line, Page
from rag_memory.text.sentences import LIST_MARK

_HEADING_SCALE = 1.15
_MAX_HEADING_CHARACTERS = 150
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
        # A last line that is all in a fixed-width font, such as an address, may only be the end of a sentence.
        code = [usual.code_is_mono and line.mono and line.size < _HEADING_SCALE * usual.size for line in paragraph]
        for is_code, run in groupby(
            zip(code, paragraph, strict=True), key=lambda pair: pair[0] and _is_set_off(pair[1], paragraph)
        ):
            part = [line for _, line in run]
            yield _code(part) if is_code else _heading_or_prose(part, usual)


def _is_set_off(line: Line, paragraph: list[Line]) -> bool:
    """Whether a line of code is displayed, and is not a path or a command on which a sentence happens to wrap."""
    return all(other.mono or abs(other.left - line.left) > line.size for other in paragraph)


def unwrap(lines: Sequence[str]) -> str:
    """Join the lines of a table's cell."""
    return (
        "".join(line + _joint(line, following, (), " ", full=True) for line, following in pairwise([*lines, ""]))
        .replace("-\b", "")
        .strip()
    )


def _joint(line: str, following: str, compounds: Collection[str], otherwise: str, full: bool) -> str:
    """What joins two lines. A backspace stands for taking the hyphen back."""
    if not following:
        return ""
    if line[-1] == "-" and (start := _LAST_WORD.search(line[-42:])) and (end := _FIRST_WORD.match(following)):
        broken = end[0].islower() and start[0][:-1].isalpha() and (start[0] + end[0]).lower() not in compounds
        return "\b" if broken and otherwise == "\n" else ""
    if full and IS_CJK.match(line[-1]) and IS_CJK.match(following) and not _LIST_ITEM.match(following):
        return otherwise if line[-1] in "。！？：；" else ""
    return otherwise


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
    width = max(line.right - line.left for line in lines)
    texts = [_LEADER.sub(" …", line.text) for line in lines]
    texts = [f"- {text[1:].lstrip()}" if text[0] in BULLETS and len(text) > 1 else text for text in texts]
    joined = "".join(
        text
        + _joint(
            text,
            following,
            usual.compounds,
            "\n",
            full=line.right - line.left > max(width - 3 * line.size, 9 * line.size),
        )
        for line, (text, following) in zip(lines, pairwise([*texts, ""]), strict=True)
    ).replace("-\b", "")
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
            text = (
                text.ljust(min(round((span.left - left) / (0.6 * span.size)), 200) - 1)
                + " " * bool(text or span.left > left + 1)
                + span.text
            )
        texts.append(text)
    return Code("\n".join(texts))
