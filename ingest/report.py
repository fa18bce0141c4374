"""What a run did."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypedDict

from rag_memory.text.scripts import without_surrogates

if TYPE_CHECKING:
    from rag_memory.index.catalog import File


class Problem(TypedDict):
    path: str
    reason: str


def problem(path: str, reason: str) -> Problem:
    return {"path": without_surrogates(path), "reason": reason}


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

    def note(self, file: File, old: File | None) -> None:
        """Count a file that has been read."""
        had_text = bool(old and old.chunks)
        if not file.chunks:
            self.removed += had_text
        elif had_text:
            self.updated += 1
        else:
            self.added += 1
        self.pass_on_remark(file)

    def pass_on_remark(self, file: File) -> None:
        if file.remark:
            (self.warnings if file.chunks else self.skipped).append(problem(file.source, file.remark))
