"""Reads the catalog: files, chunks, vectors, and how far its log reaches."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Integer, Select, and_, func, inspect, select

from rag_memory.errors import NoIndexError, SettingsError, StoreError
from rag_memory.index.chunk import PLACE_KEYS, Chunk
from rag_memory.index.migrations import migrate
from rag_memory.index.tables import FORMAT, chunks, facts, files, names, removals, vectors
from rag_memory.settings import Settings
from rag_memory.sql import Database, batches
from rag_memory.threads import shared

FROM_PYTHON = "documents"
"""The reader of Documents given from Python. They have no file, so only --remove prunes them."""

_SCHEMA_PREFIX = "rag_memory_"
_RESERVED = frozenset({*PLACE_KEYS, "heading", "ocr"})


class File(NamedTuple):
    source: str
    hash: str
    stamp: str
    """Device, size and times, which spare reading an untouched file."""
    reader: str
    chunks: int = 0
    remark: str = ""
    """Why it has no chunks, or which of its parts have no text."""
    metadata: str = "{}"
    """A JSON object, which filters match and passages show."""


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
    file_metadata: str = "{}"

    @property
    def metadata(self) -> dict[str, Any]:
        """As its passage shows it. What a file says of itself cannot pass for a place in it."""
        described = {key: value for key, value in json.loads(self.file_metadata).items() if key not in _RESERVED}
        heading = {"heading": self.chunk.heading} if self.chunk.heading else {}
        return described | self.chunk.place | {"source": self.source} | heading


class Catalog:
    def __init__(self, settings: Settings, collection: str | None = None) -> None:
        self.settings = settings
        self.collection = collection or settings.collection
        self.folder = settings.home / "collections" / self.collection
        self.schema = _SCHEMA_PREFIX + self.collection if settings.catalog_url else None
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
            if (found := self.fact("format")) > FORMAT:
                raise StoreError(f"The catalog {self.database.name} has format {found}. Upgrade rag-memory to open it.")
            if found < FORMAT:
                with self.transaction() as connection:
                    migrate(connection, self.schema)
                self.database.settle()
            self._opened = inode
        return True

    def transaction(self) -> AbstractContextManager[Connection]:
        return self.database.writing(f"catalog {self.schema}")

    def collections(self) -> list[str]:
        """The names of all collections in the same home or database."""
        if not self.schema:
            return sorted(file.parent.name for file in self.folder.parent.glob("*/catalog.db"))
        with self.database.reading() as connection:
            schemas = inspect(connection).get_schema_names()
        return sorted(name.removeprefix(_SCHEMA_PREFIX) for name in schemas if name.startswith(_SCHEMA_PREFIX))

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

    def extents(self) -> list[tuple[File, int]]:
        """The files that have chunks, each with the id of its first, in that order."""
        firsts = select(chunks.c.source, func.min(chunks.c.id).label("id")).group_by(chunks.c.source).subquery()
        query = select(files, firsts.c.id).join(firsts, firsts.c.source == files.c.source).order_by(firsts.c.id)
        return [(File(*row[:-1]), row[-1]) for row in self._rows(query)]

    def place_values(self, key: str) -> dict[int, Any]:
        """The chunks that have a value of their own for a metadata key."""
        query = select(chunks.c.id, chunks.c.place).where(chunks.c.place.contains(json.dumps(key), autoescape=True))
        places = ((chunk, json.loads(place)) for chunk, place in self._rows(query))
        return {chunk: place[key] for chunk, place in places if key in place}

    def named(self, keys: Collection[str]) -> dict[str, str]:
        """The last source of the file that each name key stands for."""
        return dict(self._rows_with(select(names), names.c.key, keys))

    def get(self, ids: Collection[int]) -> list[Stored]:
        """Those of the chunks that still exist."""
        return [_stored(row) for row in self._rows(_CHUNKS.where(chunks.c.id.in_(ids)).order_by(chunks.c.id))]

    def with_hashes(self, hashes: Collection[str]) -> list[Stored]:
        rows = self._rows_with(_CHUNKS, chunks.c.hash, set(hashes))
        return sorted(map(_stored, rows), key=lambda stored: stored.id)

    def added(self, after: int, until: int, size: int = 1000) -> Iterator[list[Stored]]:
        query = _CHUNKS.where(chunks.c.id <= until).order_by(chunks.c.id).limit(size)
        while page := self._rows(query.where(chunks.c.id > after)):
            yield [_stored(row) for row in page]
            after = page[-1][0]

    def removed(self, after: int, until: int) -> list[int]:
        query = select(removals.c.chunk).where(removals.c.id > after, removals.c.id <= until)
        return [chunk for (chunk,) in self._rows(query)]

    def vectors(self, ids: Sequence[int]) -> Iterator[list[tuple[int, bytes]]]:
        """Pages of those of the chunks that still exist."""
        query = select(chunks.c.id, vectors.c.vector).join_from(chunks, vectors, _ITS_VECTOR)
        return filter(None, (self._rows(query.where(chunks.c.id.in_(some))) for some in batches(ids)))

    def holders(self, chunk_hashes: Collection[str], file_hashes: Collection[str]) -> dict[str, set[str]]:
        """The sources that have each hash, in a chunk or as a whole."""
        found: dict[str, set[str]] = {}
        for table, hashes in ((chunks, chunk_hashes), (files, file_hashes)):
            for key, source in self._rows_with(select(table.c.hash, table.c.source), table.c.hash, hashes):
                found.setdefault(key, set()).add(source)
        return found

    def hashes_of(self, sources: Collection[str]) -> tuple[dict[str, str], dict[str, set[str]]]:
        """The hash of each file, and those of its chunks."""
        of_chunks: dict[str, set[str]] = {}
        for source, key in self._rows_with(select(chunks.c.source, chunks.c.hash), chunks.c.source, sources):
            of_chunks.setdefault(source, set()).add(key)
        return dict(self._rows_with(select(files.c.source, files.c.hash), files.c.source, sources)), of_chunks

    def embedded(self, space: Space, hashes: Collection[str]) -> set[str]:
        query = select(vectors.c.hash).where(vectors.c.space == space.id)
        return {found for (found,) in self._rows_with(query, vectors.c.hash, hashes)}

    def _rows_with(self, query: Select[*tuple[Any, ...]], column: Column[Any], values: Collection[str]) -> list[Any]:
        return [row for some in batches(list(values)) for row in self._rows(query.where(column.in_(some)))]

    def _rows(self, query: Select[*tuple[Any, ...]]) -> list[Any]:
        with self.database.reading() as connection:
            return list(connection.execute(query))


def open_catalog(settings: Settings, collection: str) -> Catalog:
    """Shared by the whole process, unless a caller has made the name up."""
    usual = _shared_catalog(settings, settings.collection)
    if collection == usual.collection:
        return usual
    return (_shared_catalog if collection in usual.collections() else Catalog)(settings, collection)


@shared
def _shared_catalog(settings: Settings, collection: str) -> Catalog:
    return Catalog(settings, collection)


def _fact(name: str) -> ColumnElement[str]:
    return select(facts.c.value).where(facts.c.name == name).scalar_subquery()


def _stored(row: Any) -> Stored:
    chunk_id, source, file_hash, body, heading, place, vector, metadata = row
    return Stored(chunk_id, source, file_hash, Chunk(body, heading, json.loads(place)), vector, metadata)


_HEAD = select(_fact("epoch"), *(select(func.max(table.c.id)).scalar_subquery() for table in (chunks, removals)))
_ITS_VECTOR = and_(vectors.c.hash == chunks.c.hash, vectors.c.space == _fact("space id").cast(Integer))
_CHUNKS = (
    select(chunks.c.id, files.c.source, files.c.hash, chunks.c.body, chunks.c.heading, chunks.c.place, vectors.c.vector)
    .add_columns(files.c.metadata)
    .join_from(chunks, files)
    .join(vectors, _ITS_VECTOR)
)
