"""Turn blocks into chunks: sections are broken into units, and units are packed up to the embedder's window."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from ingest.chunking.packing import pack
from ingest.chunking.sections import Section, sections
from ingest.chunking.tables import table_units, with_captions
from ingest.chunking.units import Cutter, Seam, Unit
from ingest.chunking.window import Window
from ingest.readers.blocks import Block, Body, Code, Heading, Prose, Table
from ingest.readers.documents import document_blocks
from rag_memory.index.chunk import Chunk
from rag_memory.text.sentences import LIST_MARK

if TYPE_CHECKING:
    from langchain_core.documents import Document

__all__ = ["Window", "chunk_blocks", "chunk_documents"]

_ITEM = re.compile(rf"^[ \t]*+{LIST_MARK}", re.MULTILINE)


def chunk_documents(documents: Iterable[Document], window: Window) -> list[Chunk]:
    """Chunk each LangChain document on its own, keeping its metadata in `place`."""
    return [chunk for document in documents for chunk in chunk_blocks(document_blocks(document), window)]


def chunk_blocks(blocks: Iterable[Block], window: Window) -> Iterator[Chunk]:
    for section, body in sections(blocks, window):
        room = window.tokens - (window.count(section.trail + "\n") if section.trail else 0)
        packed = pack(_units(body, Cutter(window, room)), room)
        yield from _marking_cut_lists(chunk for units in packed for chunk in _fitting_chunks(section, units, window))


def _marking_cut_lists(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Whoever quotes a list from one chunk needs to know that it has more items."""
    if chunk := next(chunks, None):
        for following in chunks:
            if _ITEM.match(following.body) and _ITEM.search(chunk.body.rpartition("\n\n")[2]):
                chunk.place["list_continues"] = True
            yield chunk
            chunk = following
        yield chunk


def _units(blocks: Iterable[Body | Heading], cutter: Cutter) -> Iterator[Unit]:
    seam = None
    for caption, block in with_captions(blocks):
        match block:
            case Table():
                units = table_units(block, caption, cutter)
            case Code():
                units = cutter.code(block)
            case _:
                units = cutter.prose(block.text, block.line, one_line=isinstance(block, Prose) and block.one_line)
        for unit in units:
            unit.seam, seam = seam or unit.seam, None
            yield unit
        if isinstance(block, Heading):
            seam = Seam.HEADING
        elif isinstance(block, Prose) and block.text.rstrip().endswith((":", "：")):
            seam = Seam.LEAD_IN


def _fitting_chunks(section: Section, units: list[Unit], window: Window) -> Iterator[Chunk]:
    chunk = Chunk(_body(units), section.trail, {**section.place, **_span(units)})
    # Joined text can have more tokens than its parts had, so the sum that packing went by is checked.
    if len(units) > 1 and window.count(chunk.text) > window.tokens:
        middle = len(units) // 2
        cut = min(range(1, len(units)), key=lambda i: (max(units[i].seam, Seam.SENTENCE), abs(i - middle)))
        yield from _fitting_chunks(section, units[:cut], window)
        yield from _fitting_chunks(section, units[cut:], window)
    elif chunk.body.strip():
        yield chunk


def _body(units: list[Unit]) -> str:
    return "\n\n".join(
        frame.opening + "".join([unit.text for unit in share]).rstrip() + frame.closing
        for frame, share in groupby(units, key=lambda unit: unit.frame)
    )


def _span(units: list[Unit]) -> dict[str, str]:
    numbered = [unit for unit in units if unit.first is not None]
    if not numbered:
        return {}
    first, last = numbered[0].first, numbered[-1].last
    return {numbered[-1].frame.numbered_by: str(first) if first == last else f"{first}-{last}"}
