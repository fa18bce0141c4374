"""Break blocks into units: the pieces of text between which a chunk may end."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from ingest.chunking.window import Window
from ingest.readers.blocks import Body, Code, Heading, Prose, Table
from ingest.readers.text import clean, one_line
from rag_memory.sentences import split_sentences


class Seam(IntEnum):
    """What lies between two units, from the best place to end a chunk to the worst."""

    BLOCK = 0
    SENTENCE = 1
    LINE = 2
    CLAUSE = 3
    WORD = 4
    CHARACTER = 5
    HEADING = 6


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """What every chunk repeats around its share of a block: a table's header, or the fences of code."""

    opening: str = ""
    closing: str = ""
    tokens: int = 0
    numbered_by: str = "lines"


@dataclass(slots=True)
class Unit:
    text: str
    """Includes the white space up to the next unit of the block."""
    tokens: int
    seam: Seam
    """What comes before the unit."""
    frame: Frame
    """One object for all the units of a block."""
    first: int | None
    last: int | None
    """The lines or rows that it covers."""


_Splitters = Sequence[tuple[Seam, Callable[[str], Iterable[str]]]]
_WITHIN_LINE: _Splitters = (
    (Seam.CLAUSE, re.compile(r".+?(?:[,;:]\s+|[，；：、]\s*|\Z)", re.DOTALL).findall),
    (Seam.WORD, re.compile(r".{1,40}(?:\s+|\Z)|\S+\s*|\s+", re.DOTALL).findall),
    (Seam.WORD, re.compile(r"\S+\s*|\s+").findall),
    (Seam.CHARACTER, re.compile(r".{1,16}", re.DOTALL).findall),
    (Seam.CHARACTER, list),
)
_LINES = (Seam.LINE, re.compile(r".+\n*|\n+").findall)
_PROSE: _Splitters = ((Seam.SENTENCE, split_sentences), _LINES, *_WITHIN_LINE)
_CODE: _Splitters = ((Seam.SENTENCE, re.compile(r"(?:.+\n?)++\n*|\n+").findall), _LINES, *_WITHIN_LINE)
_BLANK_START = re.compile(r"(?:[^\S\n]*+\n)*+")
_BACKTICKS = re.compile(r"`{3,}")


@dataclass(frozen=True, slots=True)
class Cutter:
    window: Window
    room: int
    """The tokens that the trail leaves for a body."""

    def units(self, blocks: Iterable[Body | Heading]) -> Iterator[Unit]:
        after_heading = False
        for block in blocks:
            for unit in self._units(block):
                if after_heading:
                    unit.seam, after_heading = Seam.HEADING, False
                yield unit
            after_heading = isinstance(block, Heading)

    def _units(self, block: Body | Heading) -> Iterator[Unit]:
        if isinstance(block, Table):
            return self._table(block)
        if isinstance(block, Code):
            fence = max(_BACKTICKS.findall(block.text), key=len, default="``") + "`"
            frame = self._frame(f"{fence}{block.language}\n", f"\n{fence}")
            if frame is None:
                return self._text(f"{block.language}\n{block.text}", block.line and block.line - 1, Frame(), _CODE)
            return self._text(block.text, block.line, frame, _CODE)
        return self._text(block.text, block.line, Frame(), _PROSE, isinstance(block, Prose) and block.one_line)

    def _frame(self, opening: str, closing: str = "", numbered_by: str = "lines") -> Frame | None:
        """A frame, unless it would leave too little room for what it holds."""
        tokens = self.window.count(opening + closing)
        return Frame(opening, closing, tokens, numbered_by) if tokens <= self.room * 0.6 else None

    def _text(
        self, text: str, line: int | None, frame: Frame, splitters: _Splitters, one_line: bool = False
    ) -> Iterator[Unit]:
        text = clean(text).rstrip()
        blank = len(text) - len(text.lstrip("\n"))
        text, line = text[blank:], line and line + blank
        if not text:
            return
        room = self.room - frame.tokens
        # A block that would fill much of a chunk is split although it fits, so that chunks can come out even.
        for piece, tokens, seam in self._split(text, Seam.BLOCK, splitters, room // 2, room):
            if line is None or one_line:
                yield Unit(piece, tokens, seam, frame, line, line)
            else:
                yield Unit(piece, tokens, seam, frame, line, line + piece.rstrip().count("\n"))
                line += piece.count("\n")

    def _split(
        self, text: str, seam: Seam, splitters: _Splitters, limit: int, room: int
    ) -> Iterator[tuple[str, int, Seam]]:
        tokens = self.window.count(text)
        if tokens <= limit or not splitters:
            yield text, tokens, seam
            return
        inner_seam, split = splitters[0]
        for piece in split(text):
            yield from self._split(piece, seam, splitters[1:], room, room)
            seam = inner_seam

    def _table(self, table: Table) -> Iterator[Unit]:
        header_number, header = table.header
        heading_row = _pipe_row(header)
        frame = self._frame(heading_row + "|" + "-|" * len(header) + "\n", numbered_by=table.numbered_by)
        seam, empty = Seam.BLOCK, True
        for number, cells in table.rows:
            if not any(map(str.strip, cells)):
                continue
            empty = False
            row = _pipe_row([*cells, *[""] * (len(header) - len(cells))])
            if frame and (tokens := self.window.count(row)) <= self.room - frame.tokens:
                yield Unit(row, tokens, seam, frame, number, number)
            else:
                yield from self._record(header, cells, number, table.numbered_by)
            seam = Seam.SENTENCE
        if empty and any(map(str.strip, header)):
            yield from self._text(heading_row, header_number, Frame(numbered_by=table.numbered_by), _PROSE, True)

    def _record(self, header: Sequence[str], cells: Sequence[str], n: int | None, numbered_by: str) -> Iterator[Unit]:
        names = [*header, *[""] * (len(cells) - len(header))]
        text = "\n".join(f"- {one_line(k)}: {one_line(v)}" for k, v in zip(names, cells, strict=False) if v.strip())
        return self._text(text, n, Frame(numbered_by=numbered_by), _PROSE, True)


def _pipe_row(cells: Sequence[str]) -> str:
    return clean("| " + " | ".join([one_line(cell).replace("|", "\\|") for cell in cells]) + " |\n")
