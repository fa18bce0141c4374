"""PDF. A page holds only placed lines of text, so headings and paragraphs are inferred from their size and spacing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import multimode

from ingest.readers.blocks import Block, Caveat, Heading, Place, Prose, RefusedError
from ingest.readers.pdf_lines import LINE_END_HYPHEN, Line, read_pages
from ingest.readers.text import number_ranges
from rag_memory.text.sentences import LIST_MARK, split_sentences

_HEADING_SCALE = 1.15
_MAX_HEADING_CHARACTERS = 150
_PARAGRAPH_GAP = 1.25
"""How much wider than the usual line spacing the gap before a paragraph is."""

_TITLE = re.compile(r"(?=\w).*[^\W\d]{2}.*(?<![.。,，:：])", re.DOTALL)
_COMPOUND = re.compile(r"\b[^\W\d]++-[^\W\d]+")
_BROKEN_WORD = re.compile(rf"\b(\w++){LINE_END_HYPHEN}\s*(\w+)")
_WRAPPED_CHINESE = re.compile(rf"(?<=.{{20}}[\u4e00-\u9fff，、])\n(?!{LIST_MARK})(?=[\u4e00-\u9fff])")
# Fonts map some glyphs to ligatures and to Kangxi radicals, which look right and match no search.
_LOOK_ALIKES = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5]")


def read(path: Path) -> Iterator[Block]:
    pages = read_pages(path)
    if not any(pages):
        raise RefusedError("no text layer, so probably a scan; run OCR on it first")
    if textless := [number for number, lines in enumerate(pages, 1) if not lines]:
        yield Caveat(f"no text on {number_ranges('page', textless)}")

    sizes: Counter[float] = Counter()
    for lines in pages:
        for line in lines:
            sizes[line.size] += len(line.text)
    body_size = sizes.most_common(1)[0][0]
    compounds = {word.lower() for lines in pages for line in lines for word in _COMPOUND.findall(line.text)}
    blocks = [[_block(paragraph, body_size, compounds) for paragraph in _paragraphs(lines)] for lines in pages]
    for page, following in pairwise([*blocks, []]):
        _finish_sentence(page, following)
    for number, page in enumerate(blocks, 1):
        yield Place({"page": number})
        yield from page


def _paragraphs(lines: list[Line]) -> Iterator[list[Line]]:
    drops = [above.last_baseline - line.baseline for above, line in pairwise(lines)]
    usual = min(multimode(round(drop) for drop in drops if drop > 1), default=0)
    start = 0
    for i, drop in enumerate(drops, 1):
        above, line = lines[i - 1], lines[i]
        resized = max(above.size, line.size) >= _HEADING_SCALE * min(above.size, line.size)
        # A sentence may run on past a wide gap, or into the next column.
        runs_on = line.text[0].islower() and not above.text.endswith(".")
        if not runs_on and (resized or abs(drop) > _PARAGRAPH_GAP * max(usual, 1.2 * line.size)):
            yield lines[start:i]
            start = i
    if lines:
        yield lines[start:]


def _block(lines: list[Line], body_size: float, compounds: set[str]) -> Heading | Prose:
    def mend(word: re.Match[str]) -> str:
        compound = f"{word[1]}-{word[2]}"
        return compound if compound.lower() in compounds or not word[2].islower() else word[1] + word[2]

    text = "\n".join(line.text for line in lines)
    if LINE_END_HYPHEN in text:
        text = _BROKEN_WORD.sub(mend, text).replace(LINE_END_HYPHEN, "-")
    text = _LOOK_ALIKES.sub(lambda glyph: unicodedata.normalize("NFKC", glyph[0]), text)
    text = _WRAPPED_CHINESE.sub("", text)
    size = min(line.size for line in lines)
    stands_out = size >= _HEADING_SCALE * body_size > 0 or (len(lines) == 1 and lines[0].bold and size >= body_size)
    reads_as_title = len(text) <= _MAX_HEADING_CHARACTERS and _TITLE.fullmatch(text)
    # Larger type ranks higher.
    return Heading(text, -round(size)) if stands_out and reads_as_title else Prose(text)


def _finish_sentence(page: list[Heading | Prose], following: list[Heading | Prose]) -> None:
    """Move the end of a sentence that runs over the page to the page where it starts."""
    if not (page and following and isinstance(last := page[-1], Prose) and isinstance(first := following[0], Prose)):
        return
    end, *rest = split_sentences(first.text)
    unfinished = last.text[-1].islower() or last.text[-1] in ",，、"
    continues = end[0].islower() or last.text[-1] in "，、"
    if unfinished and continues and end.rstrip().endswith((".", "?", "!", "。")):
        page[-1] = Prose(f"{last.text}\n{end}")
        following[:1] = [Prose("".join(rest))] if rest else []
