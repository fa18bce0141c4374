"""Changes the catalog. A file changes in one transaction, and one writer works at a time."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout
from sqlalchemy import Column, Connection, Executable, bindparam, delete, exists, insert, select, update
from sqlalchemy.schema import CreateSchema

from rag_memory.index.catalog import Catalog, File, Space
from rag_memory.index.chunk import Chunk
from rag_memory.index.renames import heirs_of
from rag_memory.index.sources import name_key
from rag_memory.index.tables import FORMAT, chunks, facts, files, names, removals, schema, vectors
from rag_memory.sql import batches, disk_failures, make_private_folder
from rag_memory.sql.erasure import erase, reclaim


@contextmanager
def writing(catalog: Catalog) -> Iterator["Writer"]:
    """Wait for other writers, and create the catalog if need be. The lock ends with its process."""
    with disk_failures(f"Writing {catalog.settings.home}"), closing(catalog):
        make_private_folder(catalog.settings.home)
        catalog.folder.mkdir(parents=True, exist_ok=True)
        with _turn(catalog) as check_lock:
            writer = Writer(catalog, check_lock)
            if not catalog.exists():
                writer.create()
            try:
                yield writer
            finally:
                catalog.database.settle()


@contextmanager
def _turn(catalog: Catalog) -> Iterator[Callable[[], object]]:
    announce = partial(logging.getLogger(__name__).warning, "Waiting for another ingest to finish.")
    if catalog.schema:
        with catalog.database.holding(f"ingest {catalog.schema}", announce) as check:
            yield check
        return
    lock = FileLock(catalog.folder / "ingest.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        announce()
        held = lock.acquire()
    with held:
        yield lambda: None


class Writer:
    def __init__(self, catalog: Catalog, check_lock: Callable[[], object]) -> None:
        self._catalog, self._check_lock = catalog, check_lock
        self._written: set[str] = set()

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
            connection.execute(self._upsert(vectors.c.vector), rows)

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
            # A name that is used again stands for the new file, even if the old one lives on under another.
            claimed = [{"key": name_key(file.source), "source": file.source} for file, _ in read]
            connection.execute(self._upsert(names.c.source), claimed)
        self._written.update(file.source for file, _ in read)

    def restamp(self, stamps: Mapping[str, str]) -> None:
        self._update(files.c.stamp, stamps)

    def describe(self, metadata: Mapping[str, str]) -> None:
        """Replace the metadata of files, given as JSON by source. Their chunks stay."""
        self._update(files.c.metadata, metadata)

    def remove(self, sources: Sequence[str]) -> None:
        """A file whose text this run has stored under another name counts as renamed."""
        rename = update(names).where(names.c.source == bindparam("old")).values(source=bindparam("new"))
        for some in batches(sources):
            heirs = heirs_of(self._catalog, some, self._written) if self._written else {}
            with self._transaction() as connection:
                if heirs:
                    connection.execute(rename, [{"old": old, "new": new} for old, new in heirs.items()])
                self._remove(connection, some)

    def sweep(self) -> None:
        """Drop the vectors of removed text. Those that an interrupted run paid for stay."""
        swept, last = self._catalog.fact("swept") or 0, self._catalog.head().removal
        if swept < last:
            gone = select(removals.c.hash).where(removals.c.id > swept)
            with self._transaction() as connection:
                connection.execute(delete(vectors).where(vectors.c.hash.in_(gone), ~_IN_USE))
                reclaim(connection, chunks.c.source)
                self._set(connection, {"swept": last})

    def start_epoch(self, space: Space) -> None:
        """Switch to an embedder whose vectors are all stored, and have the followers rebuild."""
        with self._transaction() as connection:
            self._set(connection, {"space": space, "space id": space.id, "next space": None, "epoch": uuid4().hex})
            connection.execute(delete(vectors).where(vectors.c.space != space.id))

    def _transaction(self) -> AbstractContextManager[Connection]:
        self._check_lock()
        return self._catalog.transaction()

    def _upsert(self, value: Column[Any]) -> Executable:
        add = self._catalog.database.insert(value.table)
        return add.on_conflict_do_update(index_elements=value.table.primary_key, set_={value: add.excluded[value.name]})

    def _update(self, column: Column[str], values: Mapping[str, str]) -> None:
        change = update(files).where(files.c.source == bindparam("name")).values({column: bindparam("new")})
        for some in batches([{"name": source, "new": value} for source, value in values.items()]):
            with self._transaction() as connection:
                connection.execute(change, some)
                if column is files.c.metadata:  # the log of chunks does not show this change
                    self._set(connection, {"described": uuid4().hex})

    def _set(self, connection: Connection, values: Mapping[str, Any]) -> None:
        connection.execute(delete(facts).where(facts.c.name.in_(values)))
        connection.execute(insert(facts), [{"name": name, "value": json.dumps(v)} for name, v in values.items()])

    def _remove(self, connection: Connection, sources: Sequence[str]) -> None:
        for some in batches(sources):
            theirs = chunks.c.source.in_(some)
            gone = select(chunks.c.id, chunks.c.hash).where(theirs)
            connection.execute(insert(removals).from_select(["chunk", "hash"], gone))
            erase(connection, chunks.c.source, theirs)
            connection.execute(delete(files).where(files.c.source.in_(some)))


_IN_USE = exists().where(chunks.c.hash == vectors.c.hash)
