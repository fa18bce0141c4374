"""What a run did."""

from dataclasses import dataclass, field
from typing import TypedDict


class Problem(TypedDict):
    path: str
    reason: str


@dataclass
class Report:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    chunks: int = 0
    """How many the collection holds after the run."""
    embedded: int = 0
    """How many texts this run embedded."""
    skipped: list[Problem] = field(default_factory=list)
    failed: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    """Files that were read, but have parts with no text."""
