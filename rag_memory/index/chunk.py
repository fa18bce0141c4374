"""The unit that the index stores."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

TRAIL_SEPARATOR = " > "
PLACE_KEYS = ("message", "attachment", "page", "slide", "sheet", "rows", "lines")
"""From the outermost to the innermost."""


def digest(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()


@dataclass(frozen=True, slots=True)
class Chunk:
    body: str
    """The text, without the headings above it."""
    heading: str = ""
    """The trail of headings above the body, joined by TRAIL_SEPARATOR."""
    place: dict[str, Any] = field(default_factory=dict)
    """Where the body stands: `page` or `slide` (from 1), `sheet`, `rows` or `lines` ("4-19"), and loader metadata."""

    @property
    def text(self) -> str:
        """What is embedded, searched and shown to the model."""
        return f"{self.heading}\n{self.body}" if self.heading else self.body

    @property
    def hash(self) -> str:
        return digest(self.text.encode())


def last_heading(trail: str) -> str:
    return trail.rpartition(TRAIL_SEPARATOR)[2]
