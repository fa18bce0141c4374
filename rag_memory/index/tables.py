"""The catalog's tables. A chunk never changes and its id is never reused, so `chunks` and `removals` are the log."""

from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, MetaData, Table, Text

FORMAT = 2
schema = MetaData()

facts = Table(
    "catalog_facts",
    schema,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
files = Table(
    "files",
    schema,
    Column("source", Text, primary_key=True),
    Column("hash", Text, nullable=False, index=True),
    Column("stamp", Text, nullable=False),
    Column("reader", Text, nullable=False),
    Column("chunks", Integer, nullable=False),
    Column("remark", Text, nullable=False),
    Column("metadata", Text, nullable=False, server_default="{}"),
)
names = Table(
    "file_names",
    schema,
    Column("key", Text, primary_key=True),
    Column("source", Text, nullable=False, index=True),
)
"""For each name that a file has had, the name that it had last. It ties an answer to its file through renames."""
chunks = Table(
    "chunks",
    schema,
    Column("id", Integer, primary_key=True),
    Column("source", ForeignKey(files.c.source), nullable=False, index=True),
    Column("hash", Text, nullable=False, index=True),
    Column("heading", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("place", Text, nullable=False),
    sqlite_autoincrement=True,
)
removals = Table(
    "removals",
    schema,
    Column("id", Integer, primary_key=True),
    Column("chunk", Integer, nullable=False),
    Column("hash", Text, nullable=False),
    sqlite_autoincrement=True,
)
vectors = Table(
    "vectors",
    schema,
    Column("hash", Text, primary_key=True),
    Column("space", Integer, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)
