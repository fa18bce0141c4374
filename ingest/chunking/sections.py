"""Group blocks by the headings above them and the place where they stand."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ingest.chunking.window import Window
from ingest.readers.blocks import Block, Body, Code, Heading, Place, Prose, Table
from ingest.readers.text import clean, one_line
from rag_memory.index.chunk import TRAIL_SEPARATOR

_TRAIL_SHARE = 1 / 4
"""The most of the window that a trail may take."""


@dataclass(frozen=True, slots=True)
class Section:
    trail: str
    place: dict[str, Any]


def sections(blocks: Iterable[Block], window: Window) -> Iterator[tuple[Section, Iterator[Body | Heading]]]:
    """Yield each section with its body. A heading is part of a body only if no trail shows it."""
    for section, pairs in groupby(_in_sections(blocks, window), key=lambda pair: pair[0]):
        yield section, (block for _, block in pairs)


def _in_sections(blocks: Iterable[Block], window: Window) -> Iterator[tuple[Section, Body | Heading]]:
    above: list[Heading] = []
    unshown: list[Heading] = []
    place: dict[str, Any] = {}
    section, moved = None, True
    for block in blocks:
        if isinstance(block, Place):
            place, moved = block.where, True
        elif isinstance(block, Heading):
            above, moved = [heading for heading in above if heading.level < block.level], True
            if text := one_line(clean(block.text)):
                above.append(Heading(text, block.level, block.line))
                unshown.append(above[-1])
        elif isinstance(block, Table) or (isinstance(block, Prose | Code) and block.text.strip()):
            if moved or section is None:
                titles = _fit_trail([heading.text for heading in above], window)
                section, moved = Section(TRAIL_SEPARATOR.join(titles), place), False
                yield from ((section, heading) for heading in unshown if heading.text not in titles)
                unshown = []
            yield section, block
    yield from ((section or Section("", place), heading) for heading in unshown)


def _fit_trail(titles: list[str], window: Window) -> list[str]:
    """Shorten a trail from its middle: the first title names the subject, and the last one the section."""
    titles = [title for title, _ in groupby(titles)]
    while titles and window.count(TRAIL_SEPARATOR.join(titles)) > window.tokens * _TRAIL_SHARE:
        if len(titles) > 1:
            del titles[1 if len(titles) > 2 else 0]
        elif len(titles[0]) > 4:
            titles = [titles[0][: len(titles[0]) * 3 // 4 - 1].rstrip() + "…"]
        else:
            return []
    return titles
