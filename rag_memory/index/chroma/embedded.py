"""Chroma in a folder of the home."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rag_memory.errors import RagMemoryError, StoreError
from rag_memory.index.catalog import Catalog, Cursor
from rag_memory.index.chroma.clients import embedded_client
from rag_memory.index.chroma.requests import CONFIGURATION, Nearest, query, steps
from rag_memory.index.progress import Progress, ProgressFile
from rag_memory.sql import DISK_CURE, store_failure
from rag_memory.threads import shared

if TYPE_CHECKING:
    from chromadb import Collection

    from rag_memory.models.encoder import Floats

_NAME = "chunks"


class EmbeddedChroma:
    """Two processes inside one Chroma folder silently lose vectors, so every use of it holds a file lock."""

    READER_PATIENCE_SECONDS = 0.25

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._progress = ProgressFile(catalog.folder / "chroma")
        self._client = _client_of(catalog.folder)

    def catch_up(self) -> None:
        head, progress = self._catalog.head(), self._progress.read()
        if (progress and progress.cursor == head) or _Client.broken_by_fork:
            return
        with self._progress.lock, self._client.lock:
            progress = self._progress.read()  # a reader may have found damage meanwhile
            if progress and progress.can_continue(head, self._catalog.size()):
                with suppress(StoreError):  # damaged files, which a new build replaces
                    return self._write(progress, head)
            self._write(Progress.start(head), head)

    def nearest(self, queries: Floats, limit: int, head: Cursor) -> Nearest:
        if _Client.broken_by_fork:
            return set(), 0
        with (
            suppress(OSError),  # the lock's timeout, or a folder that cannot be used
            self._progress.lock.acquire(self.READER_PATIENCE_SECONDS, poll_interval=0.002),
            self._client.lock,
        ):
            progress = self._progress.read()
            if progress and progress.follows(head) and progress.cursor.chunk:
                try:
                    with self._using(progress):
                        collection = self._client.open(self._progress.folder, progress)
                        return query(collection, queries, limit), progress.cursor.chunk
                except StoreError:  # damaged files, which the next ingest replaces
                    self._progress.clear()
        return set(), 0

    def _write(self, progress: Progress, head: Cursor) -> None:
        build = self._progress.begin(progress)
        with self._using(progress), closing(self._client):
            for step in steps(self._catalog, self._client.open(self._progress.folder, progress), progress, head):
                step()
        # Until Chroma first flushes its graph and leaves a pickle, every reader writes the graph's files anew.
        flushed = [file for pickle in build.glob("*/*.pickle") for file in pickle.parent.iterdir()]
        self._progress.write(progress._replace(cursor=head), fixed=flushed, changing=build.glob("*.sqlite3"))

    @contextmanager
    def _using(self, progress: Progress) -> Iterator[None]:
        try:
            yield
        except (RagMemoryError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in Rust is no Exception
            raise store_failure(f"Chroma in {self._progress.folder}", str(error), DISK_CURE) from error
        finally:
            _empty_unflushed_graph(self._progress.folder / progress.build)


def _empty_unflushed_graph(build: Path) -> None:
    """Chroma fills a new graph's files with uninitialised memory, which can hold text or keys, and never reads them."""
    for file in build.glob("*/*.bin"):
        with suppress(OSError):
            if not any(file.parent.glob("*.pickle")) and file.stat().st_size:
                os.truncate(file, 0)


class _Client:
    """The one client that a process may have on a folder."""

    opened: ClassVar[set[_Client]] = set()
    broken_by_fork = False
    """Chroma starts threads once in a process. The child of one that has used it has none, and would wait for good."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._open: tuple[Progress, Any, Collection] | None = None

    def open(self, folder: Path, progress: Progress) -> Collection:
        # An open client never sees another process's vectors, so reopen it when the follower has moved on.
        if not self._open or self._open[0] != progress:
            self.close()
            self.opened.add(self)
            client: Any = embedded_client(folder / progress.build)
            try:
                # Chroma starts afresh on an emptied database, which must not pass for a collection with no hits.
                collection: Collection = (
                    client.get_collection(_NAME, embedding_function=None)
                    if progress.cursor.chunk
                    else client.get_or_create_collection(_NAME, configuration=CONFIGURATION, embedding_function=None)
                )
            except BaseException:
                client.close()
                raise
            self._open = progress, client, collection
        return self._open[2]

    def close(self) -> None:
        if self._open:
            client, self._open = self._open[1], None
            client.close()


@shared
def _client_of(folder: Path) -> _Client:
    return _Client()


def _before_fork() -> None:
    for client in list(_Client.opened):
        # A child that inherits an open client hangs on exit. One that is in use is not waited for.
        if client.lock.acquire(timeout=1):
            try:
                client.close()
            finally:
                client.lock.release()


def _in_child() -> None:
    _Client.broken_by_fork |= bool(_Client.opened)
    _Client.opened.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
