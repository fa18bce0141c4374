"""What the child tells its parent."""

from dataclasses import dataclass, field
from typing import Any

from ingest.file_state import FileState
from rag_memory.index.chunk import Chunk

READY = b"ready\n"
"""What the child writes once it has started."""
SCANNED = "scanned"
"""What it sends, ahead of the file's result, for each image that OCR has read."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Outcome:
    seen: FileState | None = field(default=None, compare=False)
    """The state of the file that was read, which may be later than the one that the run was planned by."""
    scans: int = 0
    """How many images were left unread for want of OCR."""


@dataclass(frozen=True, slots=True)
class Reading(_Outcome):
    chunks: list[Chunk]
    warnings: list[str] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Unreadable(_Outcome):
    reason: str
    failed: bool
    """False if the file holds nothing to index or is refused by design; True if reading it went wrong."""
    empty: bool = False
    """True if it was read and has no text, so that what it held before is out of date."""


Result = Reading | Unreadable
