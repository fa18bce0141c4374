"""Turns to and from JSON Lines, one message a line."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import chardet
from pydantic import BaseModel, ValidationError, ValidationInfo, field_validator

from rag_memory.errors import InputError
from rag_memory.sessions.log import ANONYMOUS, LOCAL_USER, Citation, Turn, check_id, citations_in

EXPECTED = "Each line is a JSON object with session, role and content"


class Line(BaseModel):
    """One line. Keys that are not named here are passed over."""

    user: str | None = None
    session: str
    role: Literal["user", "assistant"]
    content: str
    name: str | None = None
    time: datetime | None = None
    turn_id: str | None = None
    depends_on: list[str] = []
    sources: list[str] = []
    citations: list[Citation] = []
    cut_off: bool = False
    repeats: frozenset[str] | None = None

    @field_validator("user", "session", "turn_id", mode="before")
    @classmethod
    def _id(cls, value: object, info: ValidationInfo) -> object:
        return value if value is None or (info.field_name, value) == ("user", ANONYMOUS) else check_id("it", value)

    @field_validator("time")
    @classmethod
    def _zoned(cls, time: datetime | None) -> datetime | None:
        if time is None:
            return None
        # At the ends of the calendar, a change of time zone overflows.
        if not datetime.min.year < time.year < datetime.max.year:
            raise ValueError("its year is out of range")
        return time if time.tzinfo else time.replace(tzinfo=UTC)


@dataclass
class _Pair:
    """The lines of one turn: a question, an answer, or both in that order."""

    first: Line
    second: Line | None = None

    def turn(self, turn_id: str, now: datetime) -> Turn:
        question, answer = (self.first, self.second) if self.first.role == "user" else (None, self.first)
        answered = answer.time if answer else None
        time = self.first.time or answered or now
        return Turn(
            session=self.first.session,
            question=question.content if question else "",
            answer=answer.content if answer else "",
            time=time,
            depends_on=frozenset(answer.depends_on if answer else ()),
            citations=tuple(answer.citations) or citations_in({"sources": answer.sources}) if answer else (),
            cut_off=bool(answer and answer.cut_off),
            repeats=answer.repeats if answer else None,
            asker=question.name if question else None,
            answerer=answer.name if answer else None,
            answer_time=None if answered == time else answered,
            id=turn_id,
        )


def write_turn(user: str, turn: Turn) -> Iterator[dict[str, Any]]:
    """The lines from which `read_turns` gets the turn back."""
    question = _filled(name=turn.asker, time=turn.time)
    answer = _filled(
        name=turn.answerer,
        time=turn.answer_time,
        depends_on=sorted(turn.depends_on),
        sources=list(turn.sources),
        citations=[citation.as_json() for citation in turn.citations],
        cut_off=turn.cut_off or None,
    )
    answered = bool(turn.answer or answer)
    answer |= {} if turn.repeats is None else {"repeats": sorted(turn.repeats)}
    where = {"user": user, "session": turn.session, "turn_id": turn.id}
    if turn.question or turn.asker is not None or turn.answer_time or not answered:
        yield where | {"role": "user", "content": turn.question} | question
    if answered:
        yield where | {"role": "assistant", "content": turn.answer} | _filled(time=turn.time) | answer


def read_turns(data: bytes, source: str, user: str | None = None) -> dict[str, list[Turn]]:
    """Each user's turns, in the order of the file. `user`, if given, replaces the one user that the file names."""
    messages: dict[str, list[Line]] = defaultdict(list)
    # str.splitlines also breaks at characters that a JSON string may hold, such as U+2028.
    for number, line in enumerate(_decode(data, source).split("\n"), 1):
        if line.strip():
            message = _parse(line, f"{source}, line {number}")
            messages[LOCAL_USER if message.user is None else message.user].append(message)
    if user is not None and len(messages) > 1:
        raise InputError(f"{source} holds the sessions of {len(messages)} users. Import it without naming a user.")
    return {owner if user is None else user: list(_turns(_pairs(each))) for owner, each in messages.items()}


def _filled(**fields: Any) -> dict[str, Any]:
    return {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in fields.items()
        if value not in (None, [])
    }


def _decode(data: bytes, source: str) -> str:
    # HZ and UTF-7 are made of ASCII, so ordinary JSON can look like them.
    found = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True, exclude_encodings=["hz", "utf-7"])
    try:
        return data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError:
        raise InputError(f"{source} is not readable text. Save it as UTF-8 JSON Lines.") from None


def _parse(line: str, place: str) -> Line:
    try:
        return Line.model_validate(json.loads(line))
    except ValidationError as error:
        found = error.errors()[0]
        reason = found["msg"].removeprefix("Value error, ").rstrip(".")
        problem = f"{found['loc'][0]}: {reason}" if found["loc"] else f"not an object. {EXPECTED}"
    except (ValueError, RecursionError):
        problem = f"not JSON. {EXPECTED}"
    raise InputError(f"{place}: {problem}. Nothing was imported.")


def _pairs(messages: Iterable[Line]) -> list[_Pair]:
    pairs: list[_Pair] = []
    unanswered: dict[str, _Pair] = {}
    for message in messages:
        pair = unanswered.pop(message.session, None)
        if pair and message.role == "assistant" and message.turn_id == pair.first.turn_id:
            pair.second = message
        else:
            pairs.append(_Pair(message))
            if message.role == "user":
                unanswered[message.session] = pairs[-1]
    return pairs


def _turns(pairs: Iterable[_Pair]) -> Iterator[Turn]:
    """A turn with no id gets one from its content, so that a second import finds it stored."""
    now = datetime.now(UTC)
    previous: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for pair in pairs:
        session = pair.first.session
        said = [(line.role, line.content, line.name, line.time) for line in (pair.first, pair.second) if line]
        # With no time, only what came before tells one "Thanks" from another.
        content = json.dumps([session, said, pair.first.time or previous.get(session)], default=datetime.isoformat)
        repeats[content] += 1
        previous[session] = (
            pair.first.turn_id or hashlib.sha256(f"{repeats[content]}{content}".encode()).hexdigest()[:32]
        )
        yield pair.turn(previous[session], now)
