"""Tells one state of a file from another."""

import hashlib
import os
import time
from pathlib import Path
from typing import NamedTuple

from ingest.readers.limits import MAX_FILE_BYTES

CLOCK_TICK_SECONDS = 2
"""A file system may date two writes this close together alike."""

_RECENT = "recent"


class FileState(NamedTuple):
    hash: str
    status: os.stat_result
    stamp: str

    @classmethod
    def of(cls, path: Path, status: os.stat_result) -> "FileState":
        stamp = stamp_of(status)
        if status.st_size > MAX_FILE_BYTES:
            return cls(f"size-{status.st_size}", status, stamp)
        with path.open("rb") as file:
            return cls(hashlib.file_digest(file, "sha256").hexdigest()[:24], status, stamp)

    def still_fits(self, path: Path) -> bool:
        """Whether nothing has written to the file since. A write that was undone shows only in its times."""
        status = path.stat()
        if _last_write(status) != _last_write(self.status):
            return False
        return is_settled(self.stamp) or self.of(path, status).hash == self.hash


def stamp_of(status: os.stat_result) -> str:
    settled = abs(time.time() - max(status.st_mtime, status.st_ctime)) > CLOCK_TICK_SECONDS
    return f"{status.st_dev} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns if settled else _RECENT}"


def is_settled(stamp: str) -> bool:
    """Whether any later write is sure to give another stamp."""
    return not stamp.endswith(_RECENT)


def modified_ns(stamp: str) -> int:
    return int(stamp.split()[2])


def _last_write(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
