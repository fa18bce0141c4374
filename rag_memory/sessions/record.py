"""What the back ends share: a turn's stored form, and the rules that do not depend on the store."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from rag_memory.errors import StoreError
from rag_memory.sessions.log import Session, Turn, citations_in

Totals = tuple[str, str, str | bytes | None, int, int]
"""A session's user, id, record of its first question, count of turns, and latest time in microseconds."""

FORMAT = 2
"""Format 2 holds citations as data. Records of format 1 stay as they are, and `decode` upgrades each that it reads.

So a store migrates in one write, by raising its version. That keeps out programs which cannot read the new records.
"""

TITLE_LENGTH = 80
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def check_format(store: str, found: int) -> None:
    if found > FORMAT:
        raise StoreError(
            f"{store} holds sessions in format {found}, and this version reads format {FORMAT}. Upgrade rag-memory."
        )


def fields(turn: Turn) -> dict[str, object]:
    """The turn, less its number, as JSON values."""
    return {
        "id": turn.id,
        "session": turn.session,
        "question": turn.question,
        "answer": turn.answer,
        "time": _zoned(turn.time).isoformat(),
        "answer_time": turn.answer_time and _zoned(turn.answer_time).isoformat(),
        "asker": turn.asker,
        "answerer": turn.answerer,
        "depends_on": sorted(turn.depends_on),
        "citations": [citation.as_json() for citation in turn.citations],
        "cut_off": turn.cut_off,
        "repeats": None if turn.repeats is None else sorted(turn.repeats),
    }


def encode(turn: Turn) -> str:
    """JSON that holds no NUL and no lone surrogate, which databases refuse."""
    return json.dumps(fields(turn), ensure_ascii=False).encode(errors="backslashreplace").decode()


def decode(number: int, record: str | bytes) -> Turn:
    stored = json.loads(record)
    stored.update(
        time=datetime.fromisoformat(stored["time"]),
        answer_time=stored["answer_time"] and datetime.fromisoformat(stored["answer_time"]),
        depends_on=frozenset(stored["depends_on"]),
        citations=citations_in(stored),
        repeats=None if stored.get("repeats") is None else frozenset(stored["repeats"]),
    )
    stored.pop("sources", None)
    return Turn(**stored, number=number)


def microseconds(time: datetime) -> int:
    """A time in a form that every store compares exactly."""
    return (_zoned(time) - _EPOCH) // _MICROSECOND


def updated(turn: Turn) -> int:
    return max(microseconds(turn.time), microseconds(turn.answer_time or turn.time))


def row(user: str, number: int, turn: Turn) -> dict[str, object]:
    """The record, beside the fields that a database searches by."""
    return {
        "user": user,
        "number": number,
        "session": turn.session,
        "id": turn.id,
        "updated": updated(turn),
        "asked": bool(turn.question),
        "record": encode(turn),
    }


def unseen(turns: Iterable[Turn], known_ids: Iterable[str]) -> list[Turn]:
    """The first turn with each id that is not known yet."""
    known = set(known_ids)
    found: dict[str, Turn] = {}
    for turn in turns:
        if turn.id not in known:
            found.setdefault(turn.id, turn)
    return list(found.values())


def listing(rows: Iterable[Totals]) -> list[Session]:
    """Sessions, newest first."""
    found = [
        Session(user, session, _title(record), count, _EPOCH + latest * _MICROSECOND)
        for user, session, record, count, latest in rows
    ]
    return sorted(found, key=lambda session: (_EPOCH - session.updated, session.user, session.id))


def _title(record: str | bytes | None) -> str:
    return " ".join(decode(0, record).question.split())[:TITLE_LENGTH] if record else ""


def _zoned(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)
