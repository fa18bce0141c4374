"""The backup file: a ZIP archive of SQLite files under their names in a home, with a manifest that lists them."""

import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel

from rag_memory.errors import InputError, StoreError

FORMAT = 1
MANIFEST = "rag-memory-backup.json"
MAX_MANIFEST_BYTES = 1 << 20
SESSIONS = "sessions.db"
STORE_NAME = re.compile(r"sessions\.db|collections/[a-z0-9_-]{1,40}/catalog\.db")
"""All that a backup can hold. No other name is ever made into a path."""


class Manifest(BaseModel):
    format: int
    created: AwareDatetime
    stores: list[str]
    left_out: list[str]
    """The settings, such as `catalog_url`, that named a server at the time."""

    @property
    def has_sessions(self) -> bool:
        return SESSIONS in self.stores

    @property
    def collections(self) -> list[str]:
        return [name.split("/")[1] for name in self.stores if name != SESSIONS]

    @property
    def contents(self) -> str:
        return ", ".join([*(f"collection {name}" for name in self.collections), *["sessions"] * self.has_sessions])


def pack(file: Path, folder: Path, stores: Sequence[str], left_out: Sequence[str]) -> Manifest:
    manifest = Manifest(format=FORMAT, created=datetime.now(UTC), stores=list(stores), left_out=list(left_out))
    with file.open("wb") as stream:
        # Vectors hardly compress, so a higher level only takes longer.
        with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
            for name in stores:
                archive.write(folder / name, name)
        stream.flush()
        os.fsync(stream.fileno())
    return manifest


def read_manifest(file: Path) -> Manifest:
    with _opened(file) as archive:
        if MANIFEST not in archive.namelist():
            raise InputError(f"{file} is not a backup of rag-memory. Give a file that `save` wrote.")
        with archive.open(MANIFEST) as stream:
            fields: Any = json.loads(stream.read(MAX_MANIFEST_BYTES))
        check_format(file, fields["format"], FORMAT)
        manifest = Manifest.model_validate(fields)
        listed = manifest.stores and all(map(STORE_NAME.fullmatch, manifest.stores))
        if not listed or sorted(archive.namelist()) != sorted({MANIFEST, *manifest.stores}):
            raise damaged(file)
        return manifest


def unpack(file: Path, manifest: Manifest, folder: Path) -> None:
    with _opened(file) as archive:
        # ZipFile yields no more than an entry's stated size, and checks its CRC at the end.
        size = sum(entry.file_size for entry in archive.infolist())
        if size > shutil.disk_usage(folder).free:
            raise StoreError(f"{file} holds {size / 1e6:,.0f} MB, which is more than the disk has free.")
        for name in manifest.stores:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(name) as packed, (folder / name).open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
                unpacked.flush()
                os.fsync(unpacked.fileno())


def check_format(file: Path, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(f"{file} was saved by a newer version. Upgrade rag-memory to restore it.")


def damaged(file: Path) -> InputError:
    return InputError(f"{file} is damaged, or is not a backup of rag-memory. Use another copy.")


@contextmanager
def _opened(file: Path) -> Iterator[ZipFile]:
    if not file.is_file():
        raise InputError(f"{file} is not a file. Name a backup that `save` wrote.")
    try:
        with ZipFile(file) as archive:
            # These would fail with errors that look like the disk's.
            if any(entry.header_offset < 0 or entry.compress_type > ZIP_DEFLATED for entry in archive.infolist()):
                raise damaged(file)
            yield archive
    except InputError:
        raise
    except (BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError):
        raise damaged(file) from None
