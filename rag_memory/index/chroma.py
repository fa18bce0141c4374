"""Chroma as a follower of the catalog, embedded or on a server. Only the holder of the ingest lock writes to it."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from filelock import FileLock, Timeout

from rag_memory.errors import RagMemoryError, SettingsError, StoreError
from rag_memory.index.catalog import Catalog, Cursor
from rag_memory.index.progress import Progress, ProgressFile
from rag_memory.sql import batches
from rag_memory.threads import in_background, shared

if TYPE_CHECKING:
    from chromadb import Collection
    from chromadb.api import ClientAPI

    from rag_memory.models.encoder import Floats

T = TypeVar("T")
Nearest = tuple[set[int], int]
"""The ids that Chroma found, and the last chunk id that it covers. Later chunks must be searched in the catalog."""

BATCH = 300  # the hosted service's limit, for writes and for results
_CONFIGURATION: Any = {"hnsw": {"space": "cosine"}}


def chroma_for(catalog: Catalog) -> EmbeddedChroma | ChromaServer:
    return ChromaServer(catalog) if catalog.settings.chroma_url else EmbeddedChroma(catalog)


class EmbeddedChroma:
    """Two processes inside one Chroma folder silently lose vectors, so every use of it holds a file lock."""

    NAME = "chunks"
    READER_PATIENCE_SECONDS = 0.25

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._progress = ProgressFile(catalog.folder / "chroma")
        self._lock = FileLock(catalog.folder / "chroma.lock")
        self._client = _client_of(catalog.folder)

    def catch_up(self) -> None:
        head, progress = self._catalog.head(), self._progress.read()
        if progress and progress.cursor == head:
            return
        with self._lock, self._client.lock:
            if progress and progress.can_continue(head, self._catalog.size):
                try:
                    return self._write(progress, head)
                except StoreError:
                    pass  # damaged files, which a new build replaces
            self._write(Progress.start(head), head)

    def nearest(self, queries: Floats, limit: int, head: Cursor) -> Nearest:
        try:
            with self._lock.acquire(self.READER_PATIENCE_SECONDS, poll_interval=0.002), self._client.lock:
                progress = self._progress.read()
                if not progress or not progress.follows(head):
                    return set(), 0
                try:
                    return _query(
                        self._client.open(self._progress.folder, progress), queries, limit
                    ), progress.cursor.chunk
                except Exception:  # damaged files, which the next ingest replaces
                    self._progress.clear()
                    return set(), 0
        except Timeout:
            return set(), 0

    def _write(self, progress: Progress, head: Cursor) -> None:
        self._progress.clear()
        try:
            collection = self._client.open(self._progress.folder, progress)
            for step in _steps(self._catalog, collection, progress, head):
                step()
        except RagMemoryError:
            raise
        except Exception as error:
            raise StoreError(f"Could not write {self._progress.folder}: {error}. Check the disk's space.") from error
        finally:
            self._client.close()
        self._progress.write(progress._replace(cursor=head), ("*.sqlite3", "*.bin", "*.pickle"))


class _Client:
    """The one client that a process may have on a folder."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._open: tuple[Progress, Any, Collection] | None = None

    def open(self, folder: Path, progress: Progress) -> Collection:
        import chromadb.config

        # An open client never sees another process's vectors, so reopen it when the follower has moved on.
        if not self._open or self._open[0] != progress:
            self.close()
            # Chroma reads the environment and .env, where another program may have pointed it at a server.
            settings = chromadb.config.Settings(
                anonymized_telemetry=False, chroma_api_impl="chromadb.api.rust.RustBindingsAPI"
            )
            client = chromadb.PersistentClient(folder / progress.build, settings)
            collection = client.get_or_create_collection(
                EmbeddedChroma.NAME, configuration=_CONFIGURATION, embedding_function=None
            )
            self._open = progress, client, collection
        return self._open[2]

    def close(self) -> None:
        if self._open:
            client, self._open = self._open[1], None
            client.close()


@shared
def _client_of(folder: Path) -> _Client:
    return _Client()


class ChromaServer:
    """Progress is kept in the collection's metadata. Writes can be repeated, so a killed one needs no repair."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._url = urlsplit(catalog.settings.chroma_url or "")
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise SettingsError("chroma_url starts with http:// or https://, as in http://localhost:8000.")
        self._connect = shared(self._new_client)

    def catch_up(self) -> None:
        head, name = self._catalog.head(), self._name()
        collection, progress = self._call(lambda: self._find(name))
        if progress and progress.cursor == head:
            return
        if not collection or not progress or not progress.can_continue(head, self._catalog.size):
            progress = Progress.start(head)
            if collection:
                self._call(lambda: self._connect().delete_collection(name))
            options: dict[str, Any] = {"configuration": _CONFIGURATION, "metadata": {"progress": json.dumps(progress)}}
            collection = self._call(lambda: self._connect().create_collection(name, embedding_function=None, **options))
        for step in _steps(self._catalog, collection, progress, head):
            self._call(step)
        self._call(lambda: collection.modify(metadata={"progress": json.dumps(progress._replace(cursor=head))}))

    def nearest(self, queries: Floats, limit: int, head: Cursor) -> Nearest:
        from chromadb.errors import NotFoundError

        name = self._name()

        def search() -> Nearest:
            collection, progress = self._find(name)
            if not collection or not progress or not progress.follows(head) or not progress.cursor.chunk:
                return set(), 0
            try:
                return _query(collection, queries, min(limit, BATCH)), progress.cursor.chunk
            except NotFoundError:  # an ingest has just begun a new build
                return set(), 0

        return self._call(search)

    def _name(self) -> str:
        return f"rag-memory-{self._catalog.collection}-{self._catalog.fact('id')[:8]}"

    def _find(self, name: str) -> tuple[Collection | None, Progress | None]:
        from chromadb.errors import NotFoundError

        client = self._connect()
        try:
            collection = client.get_collection(name, embedding_function=None)
        except NotFoundError:
            return None, None
        return collection, Progress.parse(collection.metadata["progress"])

    def _new_client(self) -> ClientAPI:
        import chromadb.config

        url, token = self._url, self._catalog.settings.chroma_token
        secret = token.get_secret_value() if token else None
        place = dict(parse_qsl(url.query))
        return chromadb.HttpClient(
            host=url._replace(query="").geturl(),
            port=url.port or (443 if url.scheme == "https" else 80),
            ssl=url.scheme == "https",
            headers={"x-chroma-token": secret, "authorization": f"Bearer {secret}"} if secret else None,
            settings=chromadb.config.Settings(anonymized_telemetry=False),
            tenant=place.get("tenant", chromadb.config.DEFAULT_TENANT),
            database=place.get("database", chromadb.config.DEFAULT_DATABASE),
        )

    def _call(self, request: Callable[[], T]) -> T:
        import chromadb  # noqa: F401  (its slow import must not count against the timeout)

        try:
            # Chroma's HTTP client has no timeout.
            return in_background(request).result(self._catalog.settings.store_timeout)
        except Exception as error:
            raise StoreError(
                f"The Chroma server at {self._url.hostname}:{self._url.port or self._url.scheme} failed "
                f"({type(error).__name__}). Check that it runs, and chroma_url and chroma_token."
            ) from None


def _query(collection: Collection, queries: Floats, limit: int) -> set[int]:
    return {int(found) for row in collection.query(queries, n_results=limit, include=[])["ids"] for found in row}


def _steps(catalog: Catalog, collection: Collection, progress: Progress, head: Cursor) -> Iterator[Callable[[], Any]]:
    """The requests that take a collection from its progress to the head."""
    import numpy as np

    for gone in batches(catalog.removed(progress.cursor.removal, head.removal), BATCH):
        yield partial(collection.delete, [str(chunk) for chunk in gone])
    for page in catalog.added(progress.cursor.chunk, head.chunk, BATCH):
        yield partial(
            collection.upsert,
            ids=[str(stored.id) for stored in page],
            embeddings=np.stack([np.frombuffer(stored.vector, np.float32) for stored in page]),
            documents=[stored.chunk.text for stored in page],
            metadatas=[{"source": stored.source} for stored in page],
        )
