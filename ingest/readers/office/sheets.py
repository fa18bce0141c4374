"""What the spreadsheet formats share."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ingest.readers.blocks import Block, Heading, Place
from ingest.readers.cells import Cell, at
from ingest.readers.grid import grid_blocks
from ingest.readers.inline import Raised, joined
from ingest.readers.limits import MAX_TEXT_BYTES, check_cells, check_size
from ingest.readers.symbols import drawn

_DEFAULT_NAME = re.compile(r"(?:Sheet|工作表) ?\d*")


class Font(NamedTuple):
    name: str = ""
    bold: bool = False
    struck: bool = False
    raised: bool = False


Text = str | list[tuple[str, Font | None]]
"""Plain text, or runs. One without a font has the cell's."""


class Sheet:
    """Rows and columns count from 0."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._rows: dict[int, list[str]] = {}
        self._slots = self._characters = 0

    def put(self, row: int, column: int, text: Text, font: Font) -> None:
        if isinstance(text, str):
            text = "" if font.struck else drawn(text, font.name).strip()
        else:
            runs = [(run, own or font) for run, own in text]
            text = joined(Raised(run) if own.raised else drawn(run, own.name) for run, own in runs if not own.struck)
        if text:
            # Any number of cells can refer to one long text.
            self._characters += len(text)
            check_size(self._characters, MAX_TEXT_BYTES, "too much text")
            self._row(row, column + 1)[column] = Cell(text, strong=True) if font.bold else text

    def merge(self, top: int, left: int, bottom: int, right: int) -> None:
        if text := at(self._rows.get(top, []), left):
            cell = text if isinstance(text, Cell) else Cell(text)
            # A merge adds no rows of its own.
            rows = range(top, bottom + 1) if bottom - top < len(self._rows) else self._rows
            for row in [row for row in rows if top <= row <= bottom and row in self._rows]:
                self._slots += right + 1 - left
                check_cells(self._slots)
                self._row(row, right + 1)[left : right + 1] = [cell] * (right + 1 - left)

    def _row(self, number: int, width: int) -> list[str]:
        cells = self._rows.setdefault(number, [])
        if (missing := width - len(cells)) > 0:
            self._slots += missing
            check_cells(self._slots)
            cells += [""] * missing
        return cells

    def blocks(self) -> Iterator[Block]:
        if self._rows:
            yield Place({"sheet": self._name})
            yield Heading("" if _DEFAULT_NAME.fullmatch(self._name) else self._name, 1)
            yield from grid_blocks((number + 1, cells) for number, cells in sorted(self._rows.items()))
