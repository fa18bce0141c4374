"""Reads the catalog: files, chunks, vectors, and how far its log reaches."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Integer, Select, and_, func, inspect, or_, select

from rag_memory.errors import NoIndexError, SettingsError, StoreError
from rag_memory.index.chunk import Chunk
from rag_memory.index.tables import FORMAT, chunks, facts, files, removals, vectors
from rag_memory.settings import Settings
from rag_memory.sql import Database, batches
from rag_memory.threads import shared


class File(NamedTuple):
    source: str
    hash: str
    stamp: str
    """Device, size and times, which spare reading an untouched file."""
    reader: str
    chunks: int = 0
    remark: str = ""
    """Why it has no chunks, or which of its parts have no text."""


class Cursor(NamedTuple):
    """A point in the log. A new epoch makes the followers start again."""

    epoch: str
    chunk: int
    removal: int


class Space(NamedTuple):
    """The embedder that the vectors come from, known by its name and by its vector for a fixed text."""

    id: int
    name: str
    probe: list[float]


@dataclass(frozen=True, slots=True)
class Stored:
    id: int
    source: str
    file_hash: str
    chunk: Chunk
    vector: bytes


class Catalog:
    def __init__(self, settings: Settings, collection: str | None = None) -> None:
        self.settings = settings
        self.collection = collection or settings.collection
        self.folder = settings.home / "collections" / self.collection
        self.schema = f"rag_memory_{self.collection}" if settings.catalog_url else None
        self._opened: int | None = None
        """The inode of the catalog whose format has been checked, or 0 on a server."""

    @cached_property
    def database(self) -> Database:
        url = self.settings.catalog_url
        where = url.get_secret_value() if url else self.folder / "catalog.db"
        database = Database(where, timeout=self.settings.store_timeout, schema=self.schema)
        if url and database.is_sqlite:
            raise SettingsError("catalog_url takes a postgresql:// URL. Leave it unset to keep the catalog in home.")
        return database

    def exists(self) -> bool:
        try:
            inode = 0 if self.schema else (self.folder / "catalog.db").stat().st_ino
        except (FileNotFoundError, NotADirectoryError):
            return False
        if inode != self._opened:
            if not self.schema:
                self.close()  # open connections go on reading a file that has been deleted or replaced
            with self.database.reading() as connection:
                if not inspect(connection).has_table(facts.name, self.schema):
                    return False
            if (found := self.fact("format")) != FORMAT:
                raise StoreError(f"The catalog {self.database.name} has format {found}. Upgrade rag-memory to open it.")
            self._opened = inode
        return True

    def close(self) -> None:
        """Give up the connections. The next use opens new ones."""
        self._opened = None
        self.database.engine.dispose()

    def missing(self) -> NoIndexError:
        named = "" if self.collection == "default" else f" --collection {self.collection}"
        where = self.database.name if self.schema else self.settings.home
        return NoIndexError(f"No index in {where}. Run `python -m ingest PATH{named}`, or set RAG_MEMORY_HOME.")

    def fact(self, name: str) -> Any:
        found = self._rows(select(facts.c.value).where(facts.c.name == name))
        return json.loads(found[0][0]) if found else None

    def space(self) -> Space | None:
        found = self.fact("space")
        return Space(*found) if found else None

    def head(self) -> Cursor:
        epoch, chunk, removal = self._rows(_HEAD)[0]
        return Cursor(json.loads(epoch), chunk or 0, removal or 0)

    def size(self) -> int:
        return int(self._rows(select(func.sum(files.c.chunks)))[0][0] or 0)

    def files(self) -> dict[str, File]:
        return {row[0]: File(*row) for row in self._rows(select(files).order_by(files.c.source))}

    def holds(self, path: str) -> bool:
        try:
            return bool(self._rows(select(files.c.source).where(self._beneath(path), files.c.chunks > 0).limit(1)))
        except UnicodeEncodeError:  # a name on disk that is not text, which no source is
            return False

    def get(self, ids: Collection[int]) -> list[Stored]:
        """Those of the chunks that still exist."""
        return [_stored(row) for row in self._rows(_CHUNKS.where(chunks.c.id.in_(ids)).order_by(chunks.c.id))]

    def with_hashes(self, hashes: Collection[str]) -> list[Stored]:
        rows = (
            row for some in batches(list(set(hashes))) for row in self._rows(_CHUNKS.where(chunks.c.hash.in_(some)))
        )
        return sorted(map(_stored, rows), key=lambda stored: stored.id)

    def added(self, after: int, until: int, size: int = 1000) -> Iterator[list[Stored]]:
        query = _CHUNKS.where(chunks.c.id <= until).order_by(chunks.c.id).limit(size)
        while page := self._rows(query.where(chunks.c.id > after)):
            yield [_stored(row) for row in page]
            after = page[-1][0]

    def removed(self, after: int, until: int) -> list[int]:
        query = select(removals.c.chunk).where(removals.c.id > after, removals.c.id <= until)
        return [chunk for (chunk,) in self._rows(query)]

    def vectors(self, after: int, paths: Collection[str] = ()) -> list[tuple[int, bytes]]:
        query = select(chunks.c.id, vectors.c.vector).join_from(chunks, vectors, _ITS_VECTOR).where(chunks.c.id > after)
        if paths:
            query = query.where(chunks.c.source.in_(select(files.c.source).where(or_(*map(self._beneath, paths)))))
        return self._rows(query)

    def present(self, chunk_hashes: Collection[str], file_hashes: Collection[str]) -> set[str]:
        """Those of the hashes that some chunk or file has."""
        return {
            found
            for column, hashes in ((chunks.c.hash, chunk_hashes), (files.c.hash, file_hashes))
            for some in batches(list(hashes))
            for (found,) in self._rows(select(column).where(column.in_(some)).distinct())
        }

    def embedded(self, space: Space, hashes: Collection[str]) -> set[str]:
        query = select(vectors.c.hash).where(vectors.c.space == space.id)
        return {
            found for some in batches(list(hashes)) for (found,) in self._rows(query.where(vectors.c.hash.in_(some)))
        }

    def _beneath(self, path: str) -> ColumnElement[bool]:
        source, folder = files.c.source, path.rstrip("/")
        if path == ".":
            return and_(func.substr(source, 1, 1) != "/", func.substr(source, 2, 2) != ":/")
        # LIKE would ignore case on SQLite, and scan. In the order of bytes, "0" comes right after "/".
        in_bytes = source.collate("C") if self.schema else source
        return or_(source == path, and_(in_bytes >= folder + "/", in_bytes < folder + "0"))

    def _rows(self, query: Select[*tuple[Any, ...]]) -> list[Any]:
        with self.database.reading() as connection:
            return list(connection.execute(query))


@shared
def open_catalog(settings: Settings, collection: str) -> Catalog:
    return Catalog(settings, collection)


def _fact(name: str) -> ColumnElement[str]:
    return select(facts.c.value).where(facts.c.name == name).scalar_subquery()


def _stored(row: Any) -> Stored:
    chunk_id, source, file_hash, body, heading, place, vector = row
    return Stored(chunk_id, source, file_hash, Chunk(body, heading, json.loads(place)), vector)


_HEAD = select(_fact("epoch"), *(select(func.max(table.c.id)).scalar_subquery() for table in (chunks, removals)))
_ITS_VECTOR = and_(vectors.c.hash == chunks.c.hash, vectors.c.space == _fact("space id").cast(Integer))
_CHUNKS = (
    select(chunks.c.id, files.c.source, files.c.hash, chunks.c.body, chunks.c.heading, chunks.c.place, vectors.c.vector)
    .join_from(chunks, files)
    .join(vectors, _ITS_VECTOR)
)
