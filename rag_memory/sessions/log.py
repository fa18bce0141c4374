"""The turn log: the truth about conversations, and the protocol that each back end follows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Protocol
from uuid import UUID, uuid4

from rag_memory.errors import InputError

RUNNING = "running:"
"""Starts the kind of a note that draws on all earlier turns of its session, as a summary does."""

ACROSS = "across:"
"""Starts the kind of a note that may draw on any earlier turns of its user, as an index does."""

ERASED = "(Erased: this repeated a deleted message.)"

ANONYMOUS = ""
"""The user of conversations that come with no `user_id`."""

LOCAL_USER = "local"
"""The user of the commands, unless they are given `--user`."""

MAX_ID_LENGTH = 200
_UNFIT_FOR_ID = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_SOURCE_LINE = re.compile(r"(?:\[([1-9][0-9]{0,2})\] )?(.*)", re.DOTALL)


def check_id(kind: str, value: object) -> str:
    """The value as an id that every store can hold. `kind` names it in the error, as in `user_id`."""
    if isinstance(value, bool) or not isinstance(value, str | int | UUID):
        raise InputError(f"{kind} must be text, an integer or a UUID, not {type(value).__name__}.")
    text = value if isinstance(value, str) else str(value)
    if not 0 < len(text) <= MAX_ID_LENGTH:
        raise InputError(f"{kind} must have 1 to {MAX_ID_LENGTH} characters, not {len(text)}.")
    if found := _UNFIT_FOR_ID.search(text):
        raise InputError(f"{kind} holds {found[0]!a}. Use an id with no control characters or lone surrogates.")
    return text


@dataclass(frozen=True, slots=True)
class Citation:
    number: int
    """The n of `[n]` in the answer, or 0 for an imported source that has none."""
    label: str
    """Where the passage stood at the time, such as `plans.md > Refunds`. It is only ever shown."""
    fingerprints: tuple[str, ...] = ()
    """Those of the passage's chunks, in order."""

    def __str__(self) -> str:
        return f"[{self.number}] {self.label}" if self.number else self.label

    def as_json(self) -> dict[str, object]:
        return {"number": self.number, "label": self.label, "fingerprints": list(self.fingerprints)}


def citations_in(fields: Mapping[str, Any]) -> tuple[Citation, ...]:
    """Those of a record or message. One from outside, or in format 1, has only their lines, as `sources`."""
    if cited := fields.get("citations"):
        return tuple(Citation(each["number"], each["label"], tuple(each["fingerprints"])) for each in cited)
    lines = (_SOURCE_LINE.fullmatch(str(line)) for line in fields.get("sources", ()))
    return tuple(Citation(int(line[1] or 0), line[2]) for line in lines if line)


@dataclass(frozen=True, slots=True)
class Turn:
    """A question with its answer. Imported history can lack either, which is then empty."""

    session: str
    question: str
    answer: str
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    depends_on: frozenset[str] = frozenset()
    """Fingerprints of the passages that the answer drew on. They are opaque to the log."""
    citations: tuple[Citation, ...] = ()
    asker: str | None = None
    answerer: str | None = None
    answer_time: datetime | None = None
    """Set only where imported history dates the answer apart from its question."""
    id: str = field(default_factory=lambda: uuid4().hex)
    number: int = 0
    """Given by the log. It grows across all of a user's sessions in the order of storing, and is never reused."""
    cut_off: bool = False
    """Whether the answer stops where the model reached its token limit."""
    repeats: frozenset[str] | None = None
    """The ids of the earlier turns whose questions the answer repeats. None if that was not recorded."""

    @property
    def sources(self) -> tuple[str, ...]:
        """A line for each citation, such as `[1] plans.md > Refunds`."""
        return tuple(map(str, self.citations))

    def is_before(self, time: datetime) -> bool:
        return max(self.time, self.answer_time or self.time).timestamp() <= time.timestamp()


@dataclass(frozen=True, slots=True)
class Session:
    user: str
    id: str
    title: str
    """The start of its first question that is still stored."""
    turns: int
    updated: datetime
    """The latest time among its turns."""


class TurnLog(Protocol):
    """Safe across threads and processes. Every failure of the store is a StoreError.

    A *note* is bytes that a memory strategy derives from a turn, filed under that turn's number and a *kind*.
    A user's *revision* changes whenever turns of theirs are deleted or rewritten, and never repeats.
    """

    def append(self, user: str, turns: Sequence[Turn]) -> int:
        """Store each turn whole, in order, skipping ids that the user already has. Returns how many were new.

        A reader that sees a turn also sees all of that user's turns with lower numbers.
        """

    def turns(
        self,
        user: str,
        session: str | None = None,
        *,
        after: int = 0,
        before: int | None = None,
        last: int | None = None,
    ) -> list[Turn]:
        """Turns of one session or of all, oldest first, numbered between the bounds; or only the `last` of those."""

    def get(self, user: str, numbers: Iterable[int]) -> list[Turn]:
        """Those of the numbered turns that exist, oldest first."""

    def sessions(self, user: str | None = None) -> list[Session]:
        """The sessions of one user or of all, most recently updated first."""

    def revision(self, user: str) -> int: ...

    def save_notes(self, user: str, kind: str, notes: Mapping[int, bytes], revision: int) -> None:
        """Add or replace notes. Does nothing unless `revision` is current, so deleted text cannot return in a note."""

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
        """Turn numbers with their notes, chosen and ordered as `turns` does."""

    def get_notes(self, user: str, kind: str, numbers: Iterable[int]) -> list[tuple[int, bytes]]:
        """Those of the numbered turns' notes that exist, oldest first."""

    def rewrite(self, user: str, turn: Turn, revision: int) -> bool:
        """Replace a stored turn's answer, and delete the notes that `forget` would. False if `revision` is old."""

    def forget(self, user: str, number: int) -> bool:
        """Delete a turn, and the sentences of later answers that repeat its question. False if there is none.

        Its notes go too, with the RUNNING notes of its session's later turns and the ACROSS notes of all later turns.
        """
        with self._erasing_repeats(user, self.get(user, [number])):
            found = self._forget(user, number)
        if found:
            self._finish_deletion()
        return found

    def delete(self, user: str, session: str, *, idle_since: datetime | None = None) -> int:
        """Delete a session as `forget` does a turn, unless updated after `idle_since`. Returns how many turns went."""
        return self.delete_many([(user, session)], idle_since=idle_since)[0]

    def delete_many(self, sessions: Iterable[tuple[str, str]], *, idle_since: datetime | None = None) -> list[int]:
        """`delete` for each user and session. It reads each user's turns, and tidies the store, only once."""
        places: dict[str, dict[int, str]] = defaultdict(dict)
        counts: dict[int, int] = {}
        for at, (user, session) in enumerate(sessions):
            places[user][at] = session
        for user, own in places.items():
            # Anonymous sessions know nothing of each other.
            each = [self._readable(user, session) for session in own.values()] if user != ANONYMOUS else []
            idle = (turns for turns in each if not idle_since or all(turn.is_before(idle_since) for turn in turns))
            with self._erasing_repeats(user, [turn for turns in idle for turn in turns]):
                counts |= {at: self._delete(user, session, idle_since) for at, session in own.items()}
        if any(counts.values()):
            self._finish_deletion()
        return [counts[at] for at in sorted(counts)]

    def close(self) -> None: ...

    def _forget(self, user: str, number: int) -> bool: ...

    def _delete(self, user: str, session: str, idle_since: datetime | None) -> int: ...

    def _readable(self, user: str, session: str | None, after: int = 0) -> list[Turn]:
        """`turns`, except that a store which has lost some gives the others, so that they can still be deleted."""
        return self.turns(user, session, after=after)

    def _finish_deletion(self) -> None:
        """For a store that has to tidy up."""
        return

    @contextmanager
    def _erasing_repeats(self, user: str, deleted: Sequence[Turn]) -> Iterator[None]:
        """Erases first, so that a deletion which is cut short can be repeated. Then again, in turns that came since."""
        if not deleted:
            yield
            return
        from rag_memory.sessions.repeats import erase_repeats

        session, numbers = deleted[0].session if user == ANONYMOUS else None, {turn.number for turn in deleted}
        turns = self._readable(user, session)
        erase_repeats(self, user, deleted, [turn for turn in turns if turn.number not in numbers])
        yield
        erase_repeats(self, user, deleted, self._readable(user, session, max(t.number for t in (*turns, *deleted))))
