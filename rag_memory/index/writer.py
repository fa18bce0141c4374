"""Changes the catalog. Each method is one transaction, and one writer works at a time."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from uuid import uuid4

from filelock import FileLock
from sqlalchemy import Connection, delete, exists, insert, select, update
from sqlalchemy.schema import CreateSchema

from rag_memory.index.catalog import Catalog, File, Space
from rag_memory.index.chunk import Chunk
from rag_memory.index.tables import FORMAT, chunks, facts, files, removals, schema, vectors
from rag_memory.sql import batches, make_private_folder


@contextmanager
def writing(catalog: Catalog) -> Iterator["Writer"]:
    """Wait for other writers, and create the catalog if need be. The lock ends with its process."""
    make_private_folder(catalog.settings.home)
    catalog.folder.mkdir(parents=True, exist_ok=True)
    with (
        catalog.database.holding(f"ingest {catalog.schema}")
        if catalog.schema
        else FileLock(catalog.folder / "ingest.lock")
    ):
        writer = Writer(catalog)
        if not catalog.exists():
            writer.create()
        yield writer


class Writer:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def create(self) -> None:
        with self._transaction() as connection:
            if self._catalog.schema:
                connection.execute(CreateSchema(self._catalog.schema, if_not_exists=True))
            schema.create_all(connection)
            self._set(connection, {"format": FORMAT, "id": uuid4().hex, "epoch": uuid4().hex})

    def set_fact(self, name: str, value: Any) -> None:
        with self._transaction() as connection:
            self._set(connection, {name: value})

    def add_vectors(self, space: Space, by_hash: Mapping[str, bytes]) -> None:
        rows = [{"hash": key, "space": space.id, "vector": vector} for key, vector in by_hash.items()]
        with self._transaction() as connection:
            connection.execute(self._catalog.database.insert(vectors).on_conflict_do_nothing(), rows)

    def replace(self, read: Sequence[tuple[File, Sequence[Chunk]]]) -> None:
        """Store files with their chunks, whose vectors are stored already."""
        rows = [
            {"source": file.source, "hash": c.hash, "heading": c.heading, "body": c.body, "place": json.dumps(c.place)}
            for file, its_chunks in read
            for c in its_chunks
        ]
        with self._transaction() as connection:
            self._remove(connection, [file.source for file, _ in read])
            connection.execute(insert(files), [file._asdict() for file, _ in read])
            for some in batches(rows):
                connection.execute(insert(chunks), some)

    def restamp(self, stamps: Mapping[str, str]) -> None:
        with self._transaction() as connection:
            for source, stamp in stamps.items():
                connection.execute(update(files).where(files.c.source == source).values(stamp=stamp))

    def remove(self, sources: Sequence[str]) -> None:
        with self._transaction() as connection:
            self._remove(connection, sources)

    def sweep(self, since_removal: int) -> None:
        """Drop the vectors of removed text. Those that an interrupted run paid for stay."""
        gone = select(removals.c.hash).where(removals.c.id > since_removal)
        with self._transaction() as connection:
            connection.execute(delete(vectors).where(vectors.c.hash.in_(gone), ~_IN_USE))

    def start_epoch(self, space: Space) -> None:
        """Switch to an embedder whose vectors are all stored, and have the followers rebuild."""
        with self._transaction() as connection:
            self._set(connection, {"space": space, "space id": space.id, "next space": None, "epoch": uuid4().hex})
            connection.execute(delete(vectors).where(vectors.c.space != space.id))

    def _transaction(self) -> AbstractContextManager[Connection]:
        return self._catalog.database.writing(f"catalog {self._catalog.schema}")

    def _set(self, connection: Connection, values: Mapping[str, Any]) -> None:
        connection.execute(delete(facts).where(facts.c.name.in_(values)))
        connection.execute(insert(facts), [{"name": name, "value": json.dumps(v)} for name, v in values.items()])

    def _remove(self, connection: Connection, sources: Sequence[str]) -> None:
        for some in batches(sources):
            theirs = chunks.c.source.in_(some)
            gone = select(chunks.c.id, chunks.c.hash).where(theirs)
            connection.execute(insert(removals).from_select(["chunk", "hash"], gone))
            connection.execute(delete(chunks).where(theirs))
            connection.execute(delete(files).where(files.c.source.in_(some)))


_IN_USE = exists().where(chunks.c.hash == vectors.c.hash)
