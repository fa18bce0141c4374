"""How far a follower of the catalog has come, and when it should start again."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from rag_memory.index.catalog import Cursor

WORN_SHARE = 0.2
"""Removals leave holes in Chroma's graph and skew keyword statistics. Past this share, a follower is rebuilt."""


class Progress(NamedTuple):
    build: str
    """Names the folder of this build. A new build gets a new one, because other processes may hold the old open."""
    built_at_removal: int
    cursor: Cursor

    @classmethod
    def start(cls, head: Cursor) -> "Progress":
        return cls(uuid4().hex[:12], head.removal, Cursor(head.epoch, 0, head.removal))

    @classmethod
    def parse(cls, text: str) -> "Progress":
        build, built_at_removal, cursor = json.loads(text)
        return cls(build, built_at_removal, Cursor(*cursor))

    def follows(self, head: Cursor) -> bool:
        """False for another catalog's follower, or one that is ahead of a catalog restored from a backup."""
        cursor = self.cursor
        return (
            cursor.epoch == head.epoch
            and cursor.removal <= head.removal
            and (cursor.chunk <= head.chunk or cursor.removal < head.removal)
        )

    def can_continue(self, head: Cursor, size: Callable[[], int]) -> bool:
        return self.follows(head) and head.removal - self.built_at_removal <= WORN_SHARE * size()


class ProgressFile:
    """Vouches for the files of a build. It is absent while they are unsafe, so a killed write shows."""

    FORMAT = 1

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = folder / "progress.json"

    def read(self) -> Progress | None:
        try:
            saved = json.loads(self._file.read_bytes())
            whole = saved["format"] == self.FORMAT and all((self.folder / name).exists() for name in saved["files"])
            return Progress.parse(saved["progress"]) if whole else None
        except (FileNotFoundError, ValueError):
            return None

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)

    def write(self, progress: Progress, patterns: tuple[str, ...]) -> None:
        build = self.folder / progress.build
        names = [file.relative_to(self.folder).as_posix() for pattern in patterns for file in build.rglob(pattern)]
        draft = self._file.with_suffix(".new")
        draft.write_text(json.dumps({"format": self.FORMAT, "progress": json.dumps(progress), "files": names}), "utf-8")
        draft.replace(self._file)
        for other in self.folder.iterdir():
            if other.is_dir() and other != build:
                shutil.rmtree(other, ignore_errors=True)
