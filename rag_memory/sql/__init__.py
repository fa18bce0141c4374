"""SQL connections for the catalog and the turn log, on SQLite or PostgreSQL."""

import logging
import os
import sqlite3
import time
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import URL, Connection, Table, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from rag_memory.errors import SettingsError, StoreError, missing_extra
from rag_memory.sql.timeout import limit_silence

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")
SQLITE_WAIT_SECONDS = 60
DISK_CURE = "Check the disk's free space and permissions"
SERVER_CURE = "Check the server and its URL"
# At a stricter level, a writer that has waited for its lock would not see what the last holder wrote.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"


def batches(items: Sequence[T], size: int = 2000) -> Iterator[Sequence[T]]:
    """Slices small enough for one statement's parameters."""
    return (items[at : at + size] for at in range(0, len(items), size))


def make_private_folder(folder: Path) -> None:
    """Create a folder for stored data that other accounts cannot read and git does not pick up."""
    if not folder.is_dir():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")


def store_failure(store: str, cause: str, cure: str = SERVER_CURE) -> StoreError:
    first_line = cause.partition("\n")[0].rstrip(". ")
    return StoreError(f"{store} failed: {first_line}. {cure}, then try again.")


@contextmanager
def disk_failures(store: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise store_failure(store, error.strerror or str(error), DISK_CURE) from error


class Database:
    """Transactions that raise StoreError, and reconnect by themselves after an outage."""

    def __init__(self, where: Path | str, *, timeout: float, schema: str | None = None) -> None:
        try:
            url = URL.create("sqlite", database=os.fspath(where)) if isinstance(where, Path) else make_url(where)
        except (ArgumentError, ValueError):
            url = None
        # The part of a password that follows an unescaped @ is taken for the host, which errors would then show.
        if url is None or "@" in f"{url.host}{url.database if url.host else ''}":
            raise SettingsError("The database URL cannot be read. Use postgresql://user:password@host/name.")
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            if url.host or url.database in (None, "", ":memory:"):
                raise SettingsError("The SQLite URL names no file. Use sqlite:///path/to/file.db.")
            self.name = str(url.database)
            self.engine = create_engine(
                url.set(drivername="sqlite"), connect_args={"timeout": SQLITE_WAIT_SECONDS}, max_overflow=-1
            )
            event.listen(self.engine, "connect", _prepare_sqlite)
            self._file_version: tuple[int, ...] | None = None
            _DATABASES.add(self)
            # Closing moves the write-ahead log into the file, and a process that exits may not get round to it.
            weakref.finalize(self, self.engine.dispose)
            return
        if url.get_backend_name() not in ("postgres", "postgresql"):
            raise SettingsError(f"{url.get_backend_name()} is not a supported database. Use a postgresql:// URL.")
        self.name = f"PostgreSQL at {url.host or 'localhost'}:{url.port or 5432}"
        try:
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg"),
                connect_args={
                    "connect_timeout": max(2, round(timeout)),
                    "client_encoding": "utf8",
                    # Behind a pooler such as PgBouncer, the next transaction may run where nothing was prepared.
                    "prepare_threshold": None,
                },
                execution_options={"schema_translate_map": {None: schema}},
                hide_parameters=True,
                # A read is one statement, and a transaction around it would double its round trips.
                isolation_level="AUTOCOMMIT",
                pool_pre_ping=True,
                pool_timeout=timeout,
            )
        except ImportError:
            raise missing_extra("postgres") from None
        limit_silence(self.engine, timeout)
        _DATABASES.add(self)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        if self.is_sqlite:
            self._reopen_if_changed()
        try:
            with self.engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            # SQLAlchemy's own message quotes the statement's parameters, which are users' text.
            cause = getattr(error, "orig", None) or type(error).__name__
            cure = DISK_CURE if self.is_sqlite else SERVER_CURE
            if getattr(cause, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                cure = "Restore the file from a backup, or move it away to start afresh"
            raise store_failure(self.name, str(cause), cure) from None

    @contextmanager
    def writing(self, lock: str) -> Iterator[Connection]:
        """One transaction. Writers that name the same `lock` take turns."""
        with self.reading() as connection:
            if self.is_sqlite:
                # A deferred transaction that has read fails at once, without waiting, when it tries to write.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(_BEGIN)
                connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(lock.encode()))))
            yield connection
            connection.commit()

    @contextmanager
    def holding(self, lock: str, on_wait: Callable[[], None]) -> Iterator[Callable[[], object]]:
        """A PostgreSQL lock for long work. It ends with its connection, and the yielded check then raises."""
        with self.reading() as connection:
            connection.exec_driver_sql(_BEGIN)
            take = partial(connection.scalar, select(func.pg_try_advisory_xact_lock(zlib.crc32(lock.encode()))))
            if not take():
                on_wait()
                # It is polled for, since waiting would look like a silent server.
                while not take():
                    time.sleep(0.2)
            yield take

    def checkpoint(self, patience: float = SQLITE_WAIT_SECONDS) -> None:
        """Move SQLite's write-ahead log (WAL) into the file and empty it, so that the file alone holds all data."""
        if not self.is_sqlite:
            return
        deadline = time.monotonic() + patience
        with self.reading() as connection:
            # Writers are held up while a checkpoint waits for a reader, so it waits in short turns.
            connection.exec_driver_sql("PRAGMA busy_timeout=20")
            try:
                while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    if time.monotonic() > deadline:
                        raise StoreError(f"{self.name} is being read by another program.")
                    time.sleep(0.1)
                self._file_version = _version_of(self.name)
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={SQLITE_WAIT_SECONDS * 1000}")

    def settle(self) -> None:
        """A checkpoint after work that is already committed, and so must not be reported as failed."""
        try:
            self.checkpoint()
        except StoreError as error:
            logging.getLogger(__name__).warning(
                "The change is stored, but deleted text may stay in the file and its -wal until the next one. %s", error
            )

    def insert(self, table: Table) -> "sqlite.Insert | postgresql.Insert":
        """An insert that offers the `on_conflict_*` clauses."""
        from sqlalchemy.dialects import postgresql, sqlite  # slow to import, and an idle ingest inserts nothing

        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def _reopen_if_changed(self) -> None:
        """SQLite does not notice a backup that is copied over its file, and would mix it with cached pages."""
        if (version := _version_of(self.name)) != self._file_version:
            self.engine.pool.dispose()
            self._file_version = version


def _version_of(file: str) -> tuple[int, ...] | None:
    try:
        status = Path(file).stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


_DATABASES: weakref.WeakSet[Database] = weakref.WeakSet()


def _close_files() -> None:
    """A child process inherits SQLite's record of its locks without the locks, and would corrupt the file."""
    for database in list(_DATABASES):
        if database.is_sqlite:
            database.engine.pool.dispose()


def _leave_connections_to_parent() -> None:
    for database in list(_DATABASES):
        database.engine.dispose(close=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_files, after_in_child=_leave_connections_to_parent)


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
    connection.execute("PRAGMA secure_delete=ON")
