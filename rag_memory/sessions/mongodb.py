"""The turn log on MongoDB. It needs no transaction and no lock, so a writer can stall or die at any point.

- A turn is one document, notes included, whose `_id` is its user and number. Writers race for the next number and
  the loser tries again, so a user's numbers appear in order.
- A deleted turn leaves its bare `_id`, which keeps the number from being used again.
- A deletion takes effect in one step, by raising the user's revision and recording what must go. Every call first
  carries out such a record, so nobody meets half a deletion. A rewrite is recorded and carried out the same way.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from bson.errors import BSONError
from pymongo import IndexModel, MongoClient, ReadPreference, UpdateOne
from pymongo.errors import BulkWriteError, OperationFailure, PyMongoError

from rag_memory.errors import SettingsError
from rag_memory.sessions import record
from rag_memory.sessions.log import ACROSS, ANONYMOUS, RUNNING, Session, Turn, TurnLog
from rag_memory.sql import batches, store_failure

Document = dict[str, Any]

_DUPLICATE_KEY = 11000
_INDEXES = [
    IndexModel(["id", "user"], unique=True, sparse=True),
    IndexModel(["user", "number"]),
    IndexModel(["user", "session", "number"]),
    IndexModel(["user", "notes.kind", "number"]),
    IndexModel(["user", "session", "notes.kind", "number"]),
]


class MongoLog(TurnLog):
    """Lives in the database that the URL names, or else in `rag_memory`."""

    def __init__(self, url: str, *, timeout: float) -> None:
        try:
            self._client: MongoClient[Document] = MongoClient(
                url, connect=False, journal=True, timeoutMS=max(1, round(timeout * 1000))
            )
            # A secondary may lack the last turn, or still hold a deleted one.
            database = self._client.get_default_database("rag_memory", read_preference=ReadPreference.PRIMARY)
        except OSError as error:
            raise SettingsError(f"The MongoDB URL names a TLS file that cannot be used: {error.strerror}.") from None
        except (ValueError, PyMongoError):
            raise SettingsError("The MongoDB URL cannot be read. Use mongodb://user:password@host/name.") from None
        servers = self._client.topology_description.server_descriptions()
        self._name = "MongoDB at " + ", ".join(f"{host}:{port or 27017}" for host, port in servers)
        self._format = database["rag_memory_sessions_format"]
        self._users = database["rag_memory_users"]
        self._turns = database["rag_memory_turns"]
        self._ready = False

    def append(self, user: str, turns: Sequence[Turn]) -> int:
        with self._settled(user) as revision:
            return sum(self._insert(user, batch, revision) for batch in batches(turns))

    def turns(
        self,
        user: str,
        session: str | None = None,
        *,
        after: int = 0,
        before: int | None = None,
        last: int | None = None,
    ) -> list[Turn]:
        found = self._read({"user": user, "session": session}, {"record": True}, after, before, last)
        return [record.decode(turn["number"], turn["record"]) for turn in found]

    def get(self, user: str, numbers: Iterable[int]) -> list[Turn]:
        with self._settled(user):
            found = self._find({"user": user, "number": {"$in": list(numbers)}}, {"record": True})
        return [record.decode(turn["number"], turn["record"]) for turn in found]

    def sessions(self, user: str | None = None) -> list[Session]:
        # Documents compare field by field, and $min passes over null.
        first_asked = {"$min": {"$cond": ["$asked", {"number": "$number", "record": "$record"}, None]}}
        totals = {"first": first_asked, "turns": {"$sum": 1}, "updated": {"$max": "$updated"}}
        pipeline: list[Document] = [
            {"$match": {"user": {"$type": "string"} if user is None else user}},
            {"$group": {"_id": {"user": "$user", "session": "$session"}, **totals}},
            {"$project": {"totals": ["$_id.user", "$_id.session", "$first.record", "$turns", "$updated"]}},
        ]
        with self._settled(user or ANONYMOUS):
            for head in self._users.find({"deleting": {"$exists": True}}) if user is None else ():
                self._carry_out(head)
            return record.listing(row["totals"] for row in self._turns.aggregate(pipeline))

    def revision(self, user: str) -> int:
        with self._settled(user) as revision:
            return revision

    def save_notes(self, user: str, kind: str, notes: Mapping[int, bytes], revision: int) -> None:
        others = _notes_where({"$ne": ["$$this.kind", {"$literal": kind}]})
        # A deletion can still come between the check below and the write. It stamps the turns whose notes it affects.
        unstamped = {"revision": {"$lte": revision}}
        updates = [
            UpdateOne(
                {"_id": _place(user, number), "user": user, **unstamped},
                [{"$set": {"notes": {"$concatArrays": [others, {"$literal": [{"kind": kind, "note": note}]}]}}}],
            )
            for number, note in sorted(notes.items())
        ]
        with self._settled(user) as current:
            for batch in batches(updates) if current == revision else ():
                self._turns.bulk_write(batch)
        if kind.startswith(ACROSS) and current == revision:
            with self._settled(user) as latest:
                if latest != revision:
                    self._drop_across(user, min(notes, default=0))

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
        match = {"user": user, "session": session, "notes.kind": kind}
        return _notes_in(self._read(match, {"notes": {"$elemMatch": {"kind": kind}}}, after, before, last))

    def get_notes(self, user: str, kind: str, numbers: Iterable[int]) -> list[tuple[int, bytes]]:
        match = {"user": user, "notes.kind": kind, "number": {"$in": list(numbers)}}
        with self._settled(user):
            return _notes_in(self._find(match, {"notes": {"$elemMatch": {"kind": kind}}}))

    def rewrite(self, user: str, turn: Turn, revision: int) -> bool:
        change = {"session": turn.session, "first": turn.number, "last": turn.number, "record": record.encode(turn)}
        with self._settled(user):
            return self._claim(user, revision, change)

    def close(self) -> None:
        self._client.close()

    def _forget(self, user: str, number: int) -> bool:
        return bool(self._erase(user, {"number": number}, None))

    def _delete(self, user: str, session: str, idle_since: datetime | None) -> int:
        return self._erase(user, {"session": session}, idle_since)

    def _insert(self, user: str, turns: Sequence[Turn], revision: int) -> int:
        added = 0
        same_ids = {"id": {"$in": [turn.id for turn in turns]}, "user": user}
        all_places = {"_id": {"$gt": _place(user, 0), "$lt": _place(user, 2**62)}}
        while new := record.unseen(turns, (turn["id"] for turn in self._find(same_ids, {"id": True}))):
            newest = self._turns.find_one(all_places, ["_id"], sort=[("_id", -1)])
            first = newest["_id"]["number"] + 1 if newest else 1
            try:
                self._turns.insert_many(_document(user, *pair, revision) for pair in enumerate(new, first))
                return added + len(new)
            except BulkWriteError as error:
                if [problem["code"] for problem in error.details["writeErrors"]] != [_DUPLICATE_KEY]:
                    raise
                added += error.details["nInserted"]
                turns = new[error.details["nInserted"] :]
        return added

    def _read(
        self, match: Document, fields: Document, after: int, before: int | None, last: int | None
    ) -> list[Document]:
        query = {name: value for name, value in match.items() if value is not None}
        query["number"] = {"$gt": after} if before is None else {"$gt": after, "$lt": before}
        with self._settled(match["user"]):
            # To MongoDB, a limit of 0 is no limit.
            return [] if last == 0 else self._find(query, fields, last=last or 0)

    def _find(self, query: Document, fields: Document, *, last: int = 0) -> list[Document]:
        """The matching turns, oldest first, by way of the index whose fields start with those of the query."""
        index = next(model for model in _INDEXES if list(model.document["key"])[: len(query)] == list(query))
        wanted = {"_id": False, "number": True, **fields}
        newest_first = self._turns.find(query, wanted, sort=[("number", -1)], limit=last, hint=index.document["name"])
        return list(newest_first)[::-1]

    def _erase(self, user: str, match: Document, idle_since: datetime | None) -> int:
        while True:
            with self._settled(user) as revision:
                turns = self._find({"user": user, **match}, {"session": True, "updated": True})
                if not turns or (
                    idle_since and max(turn["updated"] for turn in turns) > record.microseconds(idle_since)
                ):
                    return 0
                deleting = {"session": turns[0]["session"], "first": turns[0]["number"], "last": turns[-1]["number"]}
                if self._claim(user, revision, deleting):
                    return len(turns)

    def _claim(self, user: str, revision: int, deleting: Document) -> bool:
        """Record a deletion and carry it out, unless another came first."""
        head = {"_id": user, "revision": revision + 1, "deleting": deleting}
        self._users.update_one({"_id": user}, {"$setOnInsert": {"revision": 0}}, upsert=True)
        if not self._users.replace_one({"_id": user, "revision": revision}, head).matched_count:
            return False
        self._carry_out(head)
        return True

    def _carry_out(self, head: Document) -> None:
        """Safe to repeat, also late and from several processes at once."""
        user, revision, deleting = head["_id"], head["revision"], head["deleting"]
        session = {"user": user, "session": deleting["session"]}
        turns = session | {"number": {"$gte": deleting["first"], "$lte": deleting["last"]}}
        if "record" in deleting:
            rewritten = {"record": deleting["record"], "notes": [], "revision": revision}
            self._turns.update_many(turns | {"revision": {"$lt": revision}}, {"$set": rewritten})
        else:
            self._turns.update_many(turns, [{"$project": {"_id": True}}])
        self._drop_across(user, deleting["first"])
        not_running = _notes_where({"$ne": [{"$indexOfCP": ["$$this.kind", RUNNING]}, 0]})
        self._turns.update_many(
            session | {"number": {"$gt": deleting["last"]}, "revision": {"$lt": revision}},
            [{"$set": {"notes": not_running, "revision": revision}}],
        )
        self._users.update_one({"_id": user, "revision": revision}, {"$unset": {"deleting": True}})

    def _drop_across(self, user: str, first: int) -> None:
        across = {"$regex": f"^{ACROSS}"}
        later = {"user": user, "notes.kind": across, "number": {"$gte": first}}
        self._turns.update_many(later, {"$pull": {"notes": {"kind": across}}})

    @contextmanager
    def _settled(self, user: str) -> Iterator[int]:
        """The user's revision, once no deletion is left half done."""
        try:
            self._prepare()
            head = self._users.find_one({"_id": user}) or {"revision": 0}
            if "deleting" in head:
                self._carry_out(head)
            yield head["revision"]
        except (PyMongoError, BSONError) as error:
            # The driver's messages can quote whole documents.
            details = error.details if isinstance(error, OperationFailure) else None
            raise store_failure(self._name, (details or {}).get("codeName", type(error).__name__)) from None

    def _prepare(self) -> None:
        if not self._ready:
            raised = {"$max": {"version": record.FORMAT}}
            if stored := self._format.find_one_and_update({"_id": "format"}, raised, upsert=True):
                record.check_format(self._name, stored["version"])
            self._turns.create_indexes(_INDEXES)
            self._ready = True


def _place(user: str, number: int) -> Document:
    return {"user": user, "number": number}


def _document(user: str, number: int, turn: Turn, revision: int) -> Document:
    return {"_id": _place(user, number), **record.row(user, number, turn), "notes": [], "revision": revision}


def _notes_in(turns: Iterable[Document]) -> list[tuple[int, bytes]]:
    return [(turn["number"], turn["notes"][0]["note"]) for turn in turns]


def _notes_where(condition: Document) -> Document:
    return {"$filter": {"input": "$notes", "cond": condition}}
