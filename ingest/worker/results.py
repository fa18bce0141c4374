"""What the child tells its parent."""

from dataclasses import dataclass, field

from ingest.fingerprint import Fingerprint
from rag_memory.index.chunk import Chunk

READY = b"ready\n"
"""What the child writes once it has started."""


@dataclass(frozen=True, slots=True)
class Reading:
    chunks: list[Chunk]
    warnings: list[str] = field(default_factory=list)
    seen: Fingerprint | None = field(default=None, compare=False)
    """The state of the file that was read, which may be later than the one that the run was planned by."""


@dataclass(frozen=True, slots=True)
class Unreadable:
    reason: str
    failed: bool
    """False if the file holds nothing to index or is refused by design; True if reading it went wrong."""
    empty: bool = False
    """True if it was read and has no text, so that what it held before is out of date."""
    seen: Fingerprint | None = field(default=None, compare=False)
