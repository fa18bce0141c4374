"""What the child tells its parent."""

from dataclasses import dataclass, field

from rag_memory.index.chunk import Chunk

READY = b"ready\n"
"""What the child writes once it has started."""


@dataclass(frozen=True, slots=True)
class Reading:
    chunks: list[Chunk]
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Unreadable:
    reason: str
    failed: bool
    """False if the file holds nothing to index or is refused by design; True if reading it went wrong."""
    empty: bool = False
    """True if it was read and has no text, so that what it held before is out of date."""
