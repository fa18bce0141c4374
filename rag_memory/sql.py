"""SQL connections for the catalog and the turn log, on SQLite or PostgreSQL."""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Table, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from rag_memory.errors import SettingsError, StoreError, missing_extra

T = TypeVar("T")
SQLITE_WAIT_SECONDS = 60


def batches(items: Sequence[T], size: int = 2000) -> Iterator[Sequence[T]]:
    """Slices small enough for one statement's parameters."""
    return (items[at : at + size] for at in range(0, len(items), size))


def make_private_folder(folder: Path) -> None:
    """Create a folder for stored data that other accounts cannot read and git does not pick up."""
    if not folder.is_dir():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")


class Database:
    """Transactions that raise StoreError, and reconnect by themselves after an outage."""

    def __init__(self, where: Path | str, *, timeout: float, schema: str | None = None) -> None:
        try:
            url = URL.create("sqlite", database=os.fspath(where)) if isinstance(where, Path) else make_url(where)
        except (ArgumentError, ValueError):
            raise SettingsError("The database URL cannot be read. Use postgresql://user:password@host/name.") from None
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self.name = str(url.database)
            self.engine = create_engine(url, connect_args={"timeout": SQLITE_WAIT_SECONDS}, max_overflow=-1)
            event.listen(self.engine, "connect", _prepare_sqlite)
            return
        if url.get_backend_name() not in ("postgres", "postgresql"):
            raise SettingsError(f"{url.get_backend_name()} is not a supported database. Use a postgresql:// URL.")
        self.name = f"PostgreSQL at {url.host or 'localhost'}:{url.port or 5432}"
        try:
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": max(2, round(timeout)), "tcp_user_timeout": round(timeout * 1000)},
                execution_options={"schema_translate_map": {None: schema}},
                hide_parameters=True,
                pool_pre_ping=True,
                pool_timeout=timeout,
            )
        except ImportError:
            raise missing_extra("postgres") from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            # SQLAlchemy's own message quotes the statement's parameters, which are users' text.
            cause = str(getattr(error, "orig", None) or type(error).__name__).splitlines()[0]
            cure = "Check the disk's free space and permissions" if self.is_sqlite else "Check the server and its URL"
            raise StoreError(f"{self.name} failed: {cause}. {cure}, then try again.") from None

    @contextmanager
    def writing(self, lock: str) -> Iterator[Connection]:
        """One transaction. Writers that name the same `lock` take turns."""
        with self.reading() as connection:
            if self.is_sqlite:
                # A deferred transaction that has read fails at once, without waiting, when it tries to write.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(lock.encode()))))
            yield connection
            connection.commit()

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that offers the `on_conflict_*` clauses."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)


def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    # Switching a new file to WAL ignores the busy timeout, so processes that create it together must retry.
    deadline = time.monotonic() + SQLITE_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA secure_delete=ON")
