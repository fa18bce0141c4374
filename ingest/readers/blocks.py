"""What every reader yields: the structure of a file, whatever its format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

ENTRY_LEVEL = 100
"""Where the headings of a reference's entries, such as functions and options, start: beneath any of the file's own."""


@dataclass(frozen=True, slots=True)
class Heading:
    """Ends the sections at its level and deeper. Unless its text is empty, it starts a new one."""

    text: str
    level: int
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Prose:
    """A paragraph, a list or a record."""

    text: str
    line: int | None = None
    """The line of the file on which the text starts."""
    one_line: bool = False
    """Whether all of the text comes from that line, although it has line breaks."""


@dataclass(frozen=True, slots=True)
class Code:
    text: str
    language: str = ""
    line: int | None = None


Row = tuple[int | None, Sequence[str]]
"""A row's number in the file, if it has one, and its cells."""


@dataclass(frozen=True, slots=True)
class Table:
    header: Row
    rows: Iterable[Row]
    numbered_by: Literal["lines", "rows"] = "lines"


@dataclass(frozen=True, slots=True)
class Place:
    """The page, slide or sheet of the blocks that follow. No chunk spans two places."""

    where: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Caveat:
    """Tells the user that part of the file could not be read as intended."""

    text: str


@dataclass(frozen=True, slots=True)
class Metadata:
    """What a file says about itself, as JSON scalars or lists of them. It is no part of any chunk."""

    values: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Picture:
    """An image file that stands where text would: its words can only be had by OCR."""

    data: bytes


Body = Prose | Code | Table
Block = Body | Heading | Place | Caveat | Metadata | Picture


class RefusedError(Exception):
    """The file holds nothing to index, or is refused by design. The message is the reason."""


class EmptyError(RefusedError):
    """The file reads well, and has no text."""


class DamagedError(Exception):
    """The file is not what its name says, or is broken. The message is the reason."""
