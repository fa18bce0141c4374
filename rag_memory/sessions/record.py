"""What the back ends share: a turn's stored form, and the rules that do not depend on the store."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from rag_memory.errors import StoreError
from rag_memory.sessions.log import Session, Turn

FORMAT = 1
TITLE_LENGTH = 80
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def check_format(store: str, found: int) -> None:
    if found > FORMAT:
        raise StoreError(
            f"{store} holds sessions in format {found}, and this version reads format {FORMAT}. Upgrade rag-memory."
        )


def encode(turn: Turn) -> str:
    """The turn, less its number, as JSON that holds no NUL and no lone surrogate, which databases refuse."""
    fields = {
        "id": turn.id,
        "session": turn.session,
        "question": turn.question,
        "answer": turn.answer,
        "time": _zoned(turn.time).isoformat(),
        "answer_time": turn.answer_time and _zoned(turn.answer_time).isoformat(),
        "asker": turn.asker,
        "answerer": turn.answerer,
        "depends_on": sorted(turn.depends_on),
        "sources": turn.sources,
    }
    return json.dumps(fields, ensure_ascii=False).encode(errors="backslashreplace").decode()


def decode(number: int, record: str | bytes) -> Turn:
    fields = json.loads(record)
    fields.update(
        time=datetime.fromisoformat(fields["time"]),
        answer_time=fields["answer_time"] and datetime.fromisoformat(fields["answer_time"]),
        depends_on=frozenset(fields["depends_on"]),
        sources=tuple(fields["sources"]),
    )
    return Turn(**fields, number=number)


def microseconds(time: datetime) -> int:
    """A time in a form that every store compares exactly."""
    return (_zoned(time) - _EPOCH) // _MICROSECOND


def updated(turn: Turn) -> int:
    return max(microseconds(turn.time), microseconds(turn.answer_time or turn.time))


def unseen(turns: Iterable[Turn], known_ids: Iterable[str]) -> list[Turn]:
    """The first turn with each id that is not known yet."""
    known = set(known_ids)
    found: dict[str, Turn] = {}
    for turn in turns:
        if turn.id not in known:
            found.setdefault(turn.id, turn)
    return list(found.values())


def listing(rows: Iterable[tuple[str, str, str | bytes | None, int, int]]) -> list[Session]:
    """Sessions, newest first, from rows of user, id, record of the first question, turn count and update time."""
    found = [
        Session(user, session, _title(record), count, _EPOCH + latest * _MICROSECOND)
        for user, session, record, count, latest in rows
    ]
    return sorted(found, key=lambda session: (_EPOCH - session.updated, session.user, session.id))


def _title(record: str | bytes | None) -> str:
    return " ".join(decode(0, record).question.split())[:TITLE_LENGTH] if record else ""


def _zoned(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)
