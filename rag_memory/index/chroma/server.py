"""Chroma on a server."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from rag_memory.errors import SettingsError, StoreError
from rag_memory.index.catalog import Catalog, Cursor
from rag_memory.index.chroma.clients import load_chromadb, server_client
from rag_memory.index.chroma.requests import BATCH, CONFIGURATION, Nearest, query, steps
from rag_memory.index.chunk import digest
from rag_memory.index.progress import FORMAT, Progress
from rag_memory.threads import in_background

if TYPE_CHECKING:
    from chromadb import Collection

    from rag_memory.models.encoder import Floats

T = TypeVar("T")


class ChromaServer:
    """Progress is kept in the collection's metadata. Writes can be repeated, so a killed one needs no repair."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        try:
            self._url = urlsplit(catalog.settings.chroma_url or "")
            usual_port = {"http": 80, "https": 443}[self._url.scheme if self._url.hostname else ""]
            self._port = self._url.port or usual_port
        except (KeyError, ValueError):
            raise SettingsError("chroma_url cannot be read. Write it as in http://localhost:8000.") from None
        self._connect = partial(server_client, self._url, self._port, catalog.settings.chroma_token)

    def catch_up(self) -> None:
        # What is left from before the move to a server is never brought up to date.
        shutil.rmtree(self._catalog.folder / "chroma", ignore_errors=True)
        head, name = self._catalog.head(), self._name()
        collection, progress = self._call(lambda: self._find(name))
        if progress and progress.cursor == head:
            return
        if not collection or not progress or not progress.can_continue(head, self._catalog.size()):
            progress = Progress.start(head)
            if collection:
                self._call(lambda: self._connect().delete_collection(name))
            options: dict[str, Any] = {"configuration": CONFIGURATION, "metadata": _metadata(progress)}
            collection = self._call(lambda: self._connect().create_collection(name, embedding_function=None, **options))
        for step in steps(self._catalog, collection, progress, head):
            self._call(step)
        self._call(lambda: collection.modify(metadata=_metadata(progress._replace(cursor=head))))

    def nearest(self, queries: Floats, limit: int, head: Cursor) -> Nearest:
        name = self._name()

        def search() -> Nearest:
            from chromadb.errors import NotFoundError

            collection, progress = self._find(name)
            if not collection or not progress or not progress.follows(head) or not progress.cursor.chunk:
                return set(), 0
            try:
                return query(collection, queries, min(limit, BATCH)), progress.cursor.chunk
            except NotFoundError:  # an ingest has just begun a new build
                return set(), 0

        return self._call(search)

    def _name(self) -> str:
        # A copied home has the same catalog id, and would write other chunks under the same chunk ids.
        owner = self._catalog.fact("id"), self._catalog.schema or str(self._catalog.folder)
        return f"rag-memory-{self._catalog.collection}-{digest(json.dumps(owner).encode())[:8]}"

    def _find(self, name: str) -> tuple[Collection | None, Progress | None]:
        from chromadb.errors import NotFoundError

        client = self._connect()
        try:
            collection = client.get_collection(name, embedding_function=None)
        except NotFoundError:
            return None, None
        saved = collection.metadata
        return collection, Progress.parse(saved["progress"]) if saved.get("format") == FORMAT else None

    def _call(self, request: Callable[[], T]) -> T:
        load_chromadb()  # its slow import must not count against the timeout
        try:
            # Chroma's HTTP client has no timeout.
            return in_background(request).result(self._catalog.settings.store_timeout)
        except Exception as error:
            raise StoreError(
                f"The Chroma server at {self._url.hostname}:{self._port} failed "
                f"({type(error).__name__}). Check that it runs, and chroma_url and chroma_token."
            ) from None


def _metadata(progress: Progress) -> dict[str, str | int]:
    return {"format": FORMAT, "progress": json.dumps(progress)}
