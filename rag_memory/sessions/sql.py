"""The turn log on SQLite or PostgreSQL. Each write is one transaction under its user's lock.

Turns and notes are only ever inserted or erased: `sql.erasure` says why.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Select,
    Table,
    Text,
    case,
    func,
    inspect,
    select,
)

from rag_memory.errors import StoreError
from rag_memory.sessions import record
from rag_memory.sessions.log import ACROSS, RUNNING, Session, Turn, TurnLog
from rag_memory.sql import Database, batches, disk_failures, make_private_folder
from rag_memory.sql.erasure import erase, reclaim, rewrite

SCHEMA = MetaData()
FORMAT = Table("rag_memory_sessions_format", SCHEMA, Column("version", Integer, nullable=False))
USERS = Table(
    "rag_memory_users",
    SCHEMA,
    Column("user", Text, primary_key=True),
    Column("last_number", BigInteger, nullable=False, default=0),
    Column("revision", BigInteger, nullable=False, default=0),
)
TURNS = Table(
    "rag_memory_turns",
    SCHEMA,
    Column("user", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("session", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("updated", BigInteger, nullable=False),
    Column("asked", Boolean, nullable=False),
    Column("record", Text, nullable=False),
    Index("rag_memory_turns_by_id", "id", "user", unique=True),
    Index("rag_memory_turns_by_session", "user", "session", "number"),
)
NOTES = Table(
    "rag_memory_notes",
    SCHEMA,
    Column("user", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("session", Text, nullable=False),
    Column("note", LargeBinary, nullable=False),
    Index("rag_memory_notes_by_session", "user", "session", "kind", "number"),
)


class SqlLog(TurnLog):
    """Lives in a SQLite file, or at a SQLite or PostgreSQL URL."""

    def __init__(self, where: Path | str, *, timeout: float) -> None:
        self._database = Database(where, timeout=timeout)
        self._opened: int | None = None

    def append(self, user: str, turns: Sequence[Turn]) -> int:
        with self._writing(user) as sql:
            ids = select(TURNS.c.id).where(TURNS.c.user == user)
            known = [
                id_
                for batch in batches(turns)
                for id_ in sql.scalars(ids.where(TURNS.c.id.in_([turn.id for turn in batch])))
            ]
            if new := record.unseen(turns, known):
                first = self._advance(sql, user, "last_number", len(new)) - len(new) + 1
                sql.execute(TURNS.insert(), [record.row(user, number, turn) for number, turn in enumerate(new, first)])
        return len(new)

    def turns(
        self,
        user: str,
        session: str | None = None,
        *,
        after: int = 0,
        before: int | None = None,
        last: int | None = None,
    ) -> list[Turn]:
        with self._reading() as sql:
            rows = sql.execute(_newest_first(TURNS.c.record, user, session, after, before, last)).all()
        return [record.decode(*row) for row in reversed(rows)]

    def get(self, user: str, numbers: Iterable[int]) -> list[Turn]:
        with self._reading() as sql:
            return [record.decode(*row) for row in _numbered(sql, TURNS.c.record, user, numbers)]

    def sessions(self, user: str | None = None) -> list[Session]:
        totals = select(
            TURNS.c.user,
            TURNS.c.session,
            func.min(case((TURNS.c.asked, TURNS.c.number))).label("first_asked"),
            func.count().label("turns"),
            func.max(TURNS.c.updated).label("updated"),
        ).group_by(TURNS.c.user, TURNS.c.session)
        not_erased = TURNS.c.session != ""
        each = totals.where(not_erased if user is None else TURNS.c.user == user).subquery().c
        first = select(TURNS.c.record).where(TURNS.c.user == each.user, TURNS.c.number == each.first_asked)
        with self._reading() as sql:
            return record.listing(
                sql.execute(select(each.user, each.session, first.scalar_subquery(), each.turns, each.updated))
            )

    def revision(self, user: str) -> int:
        with self._reading() as sql:
            return _revision(sql, user)

    def save_notes(self, user: str, kind: str, notes: Mapping[int, bytes], revision: int) -> None:
        with self._writing(user) as sql:
            rows = [
                {"user": user, "kind": kind, "number": number, "session": session, "note": notes[number]}
                for number, session in _numbered(sql, TURNS.c.session, user, notes)
            ]
            if rows and _revision(sql, user) == revision:
                for numbers in batches(list(notes)):
                    _erase(sql, NOTES, user, NOTES.c.kind == kind, NOTES.c.number.in_(numbers))
                sql.execute(NOTES.insert(), rows)

    def notes(
        self,
        user: str,
        kind: str,
        session: str | None = None,
        *,
        after: int = 0,
        before: int | None = None,
        last: int | None = None,
    ) -> list[tuple[int, bytes]]:
        query = _newest_first(NOTES.c.note, user, session, after, before, last).where(NOTES.c.kind == kind)
        with self._reading() as sql:
            return [(number, note) for number, note in reversed(sql.execute(query).all())]

    def get_notes(self, user: str, kind: str, numbers: Iterable[int]) -> list[tuple[int, bytes]]:
        with self._reading() as sql:
            return _numbered(sql, NOTES.c.note, user, numbers, NOTES.c.kind == kind)

    def rewrite(self, user: str, turn: Turn, revision: int) -> bool:
        with self._writing(user, checkpoint=False) as sql:
            is_current = _revision(sql, user) == revision
            if is_current and self._erase_turn(sql, user, turn.number):
                sql.execute(TURNS.insert(), record.row(user, turn.number, turn))
        return is_current

    def close(self) -> None:
        self._database.engine.dispose()

    def _forget(self, user: str, number: int) -> bool:
        with self._writing(user, checkpoint=False) as sql:
            return self._erase_turn(sql, user, number)

    def _delete(self, user: str, session: str, idle_since: datetime | None) -> int:
        with self._writing(user, checkpoint=False) as sql:
            span = select(func.min(TURNS.c.number), func.max(TURNS.c.updated)).filter_by(user=user, session=session)
            first, latest = sql.execute(span).one()
            if latest is None or (idle_since and latest > record.microseconds(idle_since)):
                return 0
            _erase(sql, NOTES, user, NOTES.c.session == session)
            count = _erase(sql, TURNS, user, TURNS.c.session == session)
            self._revise(sql, user, first)
        return count

    def _erase_turn(self, sql: Connection, user: str, number: int) -> bool:
        session = sql.scalar(select(TURNS.c.session).filter_by(user=user, number=number))
        if session is None:
            return False
        derived = (NOTES.c.number == number) | (_kind_starts(RUNNING) & (NOTES.c.number > number))
        _erase(sql, TURNS, user, TURNS.c.number == number)
        _erase(sql, NOTES, user, NOTES.c.session == session, derived)
        self._revise(sql, user, number)
        return True

    def _revise(self, sql: Connection, user: str, first: int) -> None:
        # Bounds of letters alone let the index narrow the search, and hold in any collation.
        stem = ACROSS.rstrip(":")
        _erase(
            sql, NOTES, user, NOTES.c.kind.between(stem, stem[:-1] + "z"), _kind_starts(ACROSS), NOTES.c.number >= first
        )
        self._advance(sql, user, "revision", 1)

    def _finish_deletion(self) -> None:
        self._database.settle()
        # On a full disk, this is left to a later deletion.
        with suppress(StoreError), self._database.writing("sessions space") as sql:
            reclaim(sql, TURNS.c.user)
            reclaim(sql, NOTES.c.user)
        self._try_checkpoint()

    def _try_checkpoint(self) -> None:
        """Keeps a plain copy of the file whole. If the file is busy, the next write catches up."""
        with suppress(StoreError):
            self._database.checkpoint(patience=0)

    def _advance(self, sql: Connection, user: str, counter: str, step: int) -> int:
        insert = self._database.insert(USERS).values({"user": user, counter: step})
        upsert = insert.on_conflict_do_update(index_elements=USERS.primary_key, set_={counter: USERS.c[counter] + step})
        return int(sql.execute(upsert.returning(USERS.c[counter])).scalar_one())

    def _reading(self) -> AbstractContextManager[Connection]:
        self._prepare()
        return self._database.reading()

    @contextmanager
    def _writing(self, user: str, *, checkpoint: bool = True) -> Iterator[Connection]:
        self._prepare()
        with self._database.writing(f"sessions of {user}") as sql:
            yield sql
        if checkpoint:
            self._try_checkpoint()

    def _prepare(self) -> None:
        if self._opened is not None and self._opened == self._inode():
            return
        if self._database.is_sqlite:
            self.close()  # open connections go on writing to a file that has been deleted
            with disk_failures(self._database.name):
                make_private_folder(Path(self._database.name).parent)
        with self._database.writing("sessions schema") as sql:
            if not inspect(sql).has_table(FORMAT.name):
                SCHEMA.create_all(sql)
                sql.execute(FORMAT.insert().values(version=record.FORMAT))
            found = sql.execute(select(FORMAT.c.version)).scalar_one()
            record.check_format(self._database.name, found)
            if found < record.FORMAT:
                sql.execute(FORMAT.update().values(version=record.FORMAT))
                # Format 1 let rows move, and so may hold copies of them that an erasure would miss.
                rewrite(sql, TURNS.c.user)
                rewrite(sql, NOTES.c.user)
        self._try_checkpoint()
        self._opened = self._inode()

    def _inode(self) -> int | None:
        try:
            return Path(self._database.name).stat().st_ino if self._database.is_sqlite else 0
        except OSError:
            return None


def _erase(sql: Connection, table: Table, user: str, *where: ColumnElement[bool]) -> int:
    return erase(sql, table.c.user, table.c.user == user, *where)


def _kind_starts(prefix: str) -> ColumnElement[bool]:
    return func.substr(NOTES.c.kind, 1, len(prefix)) == prefix  # SQLite's LIKE ignores case


def _revision(sql: Connection, user: str) -> int:
    return sql.scalar(select(USERS.c.revision).filter_by(user=user)) or 0


def _numbered(
    sql: Connection, value: Column[Any], user: str, numbers: Iterable[int], *where: ColumnElement[bool]
) -> list[tuple[int, Any]]:
    number = value.table.c.number
    query = select(number, value).filter_by(user=user).where(*where).order_by(number)
    rows = (sql.execute(query.where(number.in_(batch))) for batch in batches(sorted(set(numbers))))
    return [(found, stored) for batch in rows for found, stored in batch]


def _newest_first(
    value: Column[Any], user: str, session: str | None, after: int, before: int | None, last: int | None
) -> Select[int, Any]:
    number = value.table.c.number
    query = select(number, value).filter_by(user=user).where(number > after).order_by(number.desc()).limit(last)
    if session is not None:
        query = query.filter_by(session=session)
    return query if before is None else query.where(number < before)
