"""How far a follower of the catalog has come, and when it should start again."""

import json
import os
import shutil
import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from filelock import FileLock

from rag_memory.index.catalog import Cursor

FORMAT = 2
"""A follower in another format is built again, and its old build is deleted."""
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

    def can_continue(self, head: Cursor, size: int) -> bool:
        return self.follows(head) and head.removal - self.built_at_removal <= WORN_SHARE * size


class ProgressFile:
    """Vouches for the files of a build. It is absent while they are unsafe, so a killed write shows."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = folder / "progress.json"
        self._locks: dict[int, FileLock] = {}

    @property
    def lock(self) -> FileLock:
        """Guards the folder. Each process has its own object, since filelock refuses one that came through a fork."""
        pid = os.getpid()
        return self._locks.get(pid) or self._locks.setdefault(pid, FileLock(self.folder.with_suffix(".lock")))

    def read(self) -> Progress | None:
        try:
            saved = json.loads(self._file.read_bytes())
            whole = (
                saved["format"] == FORMAT
                and all((self.folder / name).exists() for name in saved["files"])
                # Native code that reads damaged files may crash the process, or quietly find nothing.
                and all(_checksum(self.folder / name) == value for name, value in saved["checksums"].items())
            )
            return Progress.parse(saved["progress"]) if whole else None
        except (FileNotFoundError, KeyError, ValueError):
            return None

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)

    def begin(self, progress: Progress) -> Path:
        """The folder to write. Other builds go first, so that failed ones do not pile up on a full disk."""
        self.clear()
        build = self.folder / progress.build
        for other in set(self.folder.glob("*/")) - {build}:
            shutil.rmtree(other, ignore_errors=True)
        build.mkdir(parents=True, exist_ok=True)
        return build

    def write(self, progress: Progress, *, fixed: Iterable[Path], changing: Iterable[Path] = ()) -> None:
        """`changing` are the files that readers write to as well, which can only be checked for being there."""
        saved = {
            "format": FORMAT,
            "progress": json.dumps(progress),
            "files": [file.relative_to(self.folder).as_posix() for file in changing],
            "checksums": {file.relative_to(self.folder).as_posix(): _checksum(file) for file in fixed},
        }
        draft = self._file.with_suffix(".new")
        draft.write_text(json.dumps(saved), "utf-8")
        draft.replace(self._file)


def _checksum(file: Path) -> int:
    status = file.stat()
    return _checksum_of_version(file, status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns)


@lru_cache(maxsize=1024)
def _checksum_of_version(file: Path, *_: int) -> int:
    value = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            value = zlib.crc32(block, value)
    return value
