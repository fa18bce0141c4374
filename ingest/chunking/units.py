"""Units: the pieces of text between which a chunk may end."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from ingest.chunking.window import Window
from ingest.readers.blocks import Code
from ingest.readers.text import clean
from rag_memory.text.sentences import LIST_MARK, split_sentences

FRAME_SHARE = 0.6
"""The most of a chunk's room that a frame may take."""


class Seam(IntEnum):
    """What lies between two units, from the best place to end a chunk to the worst."""

    BLOCK = 0
    ITEM = 1
    SENTENCE = 2
    LEAD_IN = 3
    """A paragraph that ends in a colon introduces what follows."""
    LINE = 4
    CLAUSE = 5
    WORD = 6
    CHARACTER = 7
    HEADING = 8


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
    first: int | None = None
    last: int | None = None
    """The lines or rows that it covers."""


_Splitters = Sequence[tuple[Seam, Callable[[str], Iterable[str]]]]
_BELOW_SENTENCES: _Splitters = (
    (Seam.LINE, re.compile(r".+\n*|\n+").findall),
    (Seam.CLAUSE, re.compile(r".+?(?:[,;:]\s+|[，；：、]\s*|\Z)", re.DOTALL).findall),
    # Several words or characters at a time come first, because every unit costs a call to the tokenizer.
    (Seam.WORD, re.compile(r".{1,80}(?:\s+|\Z)|\S+\s*|\s+", re.DOTALL).findall),
    (Seam.WORD, re.compile(r"\S+\s*|\s+").findall),
    (Seam.CHARACTER, re.compile(r".{1,32}", re.DOTALL).findall),
    (Seam.CHARACTER, list),
)
_PROSE: _Splitters = (
    (Seam.ITEM, re.compile(rf"(?<=\n)(?=[ \t]*+{LIST_MARK})").split),
    (Seam.SENTENCE, split_sentences),
    *_BELOW_SENTENCES,
)
_CODE: _Splitters = ((Seam.ITEM, re.compile(r"(?:.+\n?)++\n*|\n+").findall), *_BELOW_SENTENCES)
_BACKTICKS = re.compile(r"`{3,}")


@dataclass(frozen=True, slots=True)
class Cutter:
    """Cuts text into units that fit a chunk."""

    window: Window
    room: int
    """The tokens that the trail leaves for a body."""

    def prose(self, text: str, line: int | None = None, *, one_line: bool = False) -> Iterator[Unit]:
        return self._units(text, line, Frame(), _PROSE, one_line)

    def code(self, code: Code) -> Iterator[Unit]:
        fence = max(_BACKTICKS.findall(code.text), key=len, default="``") + "`"
        opening, closing = f"{fence}{clean(code.language)}\n", f"\n{fence}"
        tokens = self.window.count(opening + closing)
        if tokens > self.room * FRAME_SHARE:
            return self._units(f"{code.language}\n{code.text}", code.line and code.line - 1, Frame(), _CODE)
        return self._units(code.text, code.line, Frame(opening, closing, tokens), _CODE)

    def _units(
        self, text: str, line: int | None, frame: Frame, splitters: _Splitters, one_line: bool = False
    ) -> Iterator[Unit]:
        text = clean(text).rstrip()
        blank_lines = len(text) - len(text.lstrip("\n"))
        text, line = text[blank_lines:], line and line + blank_lines
        if not text:
            return
        for piece, tokens, seam in self._split(text, Seam.BLOCK, splitters, self.room - frame.tokens):
            if line is None or one_line:
                yield Unit(piece, tokens, seam, frame, line, line)
            else:
                yield Unit(piece, tokens, seam, frame, line, line + piece.rstrip().count("\n"))
                line += piece.count("\n")

    def _split(
        self, text: str, seam: Seam, splitters: _Splitters, room: int, tokens: int | None = None
    ) -> Iterator[tuple[str, int, Seam]]:
        tokens = tokens or self.window.count(text)
        # Sentences of a paragraph that would fill much of a chunk are units too, so that chunks can come out even.
        if not splitters or tokens <= (room // 2 if splitters[0][0] <= Seam.SENTENCE else room):
            yield text, tokens, seam
            return
        inner_seam, split = splitters[0]
        for piece in split(text):
            yield from self._split(piece, seam, splitters[1:], room, tokens if len(piece) == len(text) else None)
            seam = inner_seam
