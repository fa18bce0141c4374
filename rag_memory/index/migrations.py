"""Brings an older catalog to the present format.

All steps run in one transaction under the writers' lock. So a kill leaves the old format whole, and of two processes
that start together, the second finds nothing to do.
"""

import json
from collections.abc import Callable

from sqlalchemy import Connection, func, insert, select, update

from rag_memory.index.sources import name_key
from rag_memory.index.tables import FORMAT, chunks, facts, files, names
from rag_memory.sql import batches
from rag_memory.sql.erasure import rewrite


def add_file_metadata(connection: Connection, schema: str | None) -> None:
    table = f'"{schema}".files' if schema else "files"
    connection.exec_driver_sql(f"ALTER TABLE {table} ADD COLUMN metadata TEXT NOT NULL DEFAULT '{{}}'")


def add_file_names(connection: Connection, schema: str | None) -> None:
    names.create(connection)
    sources = connection.scalars(select(files.c.source)).all()
    # A fingerprint of that time has no name, but its file's hash serves as one wherever the file has no copy.
    unique = select(files.c.hash, func.min(files.c.source)).group_by(files.c.hash).having(func.count() == 1)
    keys = [*((name_key(source), source) for source in sources), *connection.execute(unique)]
    for some in batches(keys):
        connection.execute(insert(names), [{"key": key, "source": source} for key, source in some])


def clear_removed_text(connection: Connection, schema: str | None) -> None:
    rewrite(connection, chunks.c.source)


STEPS: dict[int, list[Callable[[Connection, str | None], None]]] = {
    2: [add_file_metadata, add_file_names, clear_removed_text]
}
"""What leads to each format from the one before it."""


def migrate(connection: Connection, schema: str | None) -> None:
    is_format = facts.c.name == "format"
    found = json.loads(connection.execute(select(facts.c.value).where(is_format)).scalar_one())
    for version in range(found + 1, FORMAT + 1):
        for step in STEPS[version]:
            step(connection, schema)
        connection.execute(update(facts).where(is_format).values(value=json.dumps(version)))
