"""The turn log on Redis. Each write is one Lua script, which the server runs whole.

A user's keys start with `rag-memory:USER:`. Ids and kinds are percent-encoded, so they hold no colon or space.

    head                      hash   the last number given, and the revision
    ids                       hash   turn id -> number
    facts                     hash   number -> "session id updated asked"
    turns, notes:KIND         hash   number -> record or note. Each of these *series* has two indexes:
    SERIES:all                zset   its numbers
    SERIES:in:SESSION         zset   its numbers in one session
    kinds:SESSION             set    the kinds of the session's notes
    across                    set    the kinds of the user's ACROSS notes
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote

from redis import BlockingConnectionPool, Redis, RedisError, ResponseError

from rag_memory.errors import SettingsError
from rag_memory.sessions import record
from rag_memory.sessions.log import ACROSS, RUNNING, Session, Turn, TurnLog
from rag_memory.sql import batches, store_failure

FORMAT_KEY = "rag-memory:format"
USERS_KEY = "rag-memory:users"
_EVICTION_CURE = "Set its maxmemory-policy to noeviction"

_PRELUDE = """
local function call(command, key, ...) return redis.call(command, KEYS[1] .. key, ...) end

local function facts(number) return string.match(call('HGET', 'facts', number) or '', '(%S*) (%S*) (%S*)') end

local function put(series, session, number, value)
  call('HSET', series, number, value)
  call('ZADD', series .. ':all', number, number)
  call('ZADD', series .. ':in:' .. session, number, number)
end

local function drop(series, session, first, last)
  local numbers = call('ZRANGEBYSCORE', series .. ':in:' .. session, first, last)
  for _, number in ipairs(numbers) do
    call('HDEL', series, number)
    call('ZREM', series .. ':all', number)
    call('ZREM', series .. ':in:' .. session, number)
  end
  return numbers
end

local function drop_notes(session, first, last, running)
  for _, kind in ipairs(call('SMEMBERS', 'kinds:' .. session)) do
    drop('notes:' .. kind, session, first, kind:sub(1, #running) == running and '+inf' or last)
  end
  for _, kind in ipairs(call('SMEMBERS', 'across')) do
    for _, number in ipairs(call('ZRANGEBYSCORE', 'notes:' .. kind .. ':all', first, '+inf')) do
      drop('notes:' .. kind, (facts(number)), number, number)
    end
    if call('EXISTS', 'notes:' .. kind) == 0 then call('SREM', 'across', kind) end
  end
  call('HINCRBY', 'head', 'revision', 1)
end

local function erase(session, first, last, running)
  local numbers = drop('turns', session, first, last)
  if #numbers > 0 then drop_notes(session, numbers[1], last, running) end
  for _, number in ipairs(numbers) do
    local _, id = facts(number)
    call('HDEL', 'ids', id)
    call('HDEL', 'facts', number)
  end
  if call('EXISTS', 'turns:in:' .. session) == 0 then call('DEL', 'kinds:' .. session) end
  return #numbers
end
"""

_APPEND = """
if tonumber(redis.call('GET', KEYS[2]) or 0) < tonumber(ARGV[1]) then redis.call('SET', KEYS[2], ARGV[1]) end
redis.call('SADD', KEYS[3], ARGV[2])
local added = 0
for at = 3, #ARGV, 2 do
  local session, id = string.match(ARGV[at], '(%S*) (%S*)')
  if call('HEXISTS', 'ids', id) == 0 then
    local number = call('HINCRBY', 'head', 'last_number', 1)
    call('HSET', 'ids', id, number)
    call('HSET', 'facts', number, ARGV[at])
    put('turns', session, number, ARGV[at + 1])
    added = added + 1
  end
end
return added
"""

_SAVE_NOTES = """
local kind, revision, is_across = unpack(ARGV, 1, 3)
if (call('HGET', 'head', 'revision') or '0') ~= revision then return end
for at = 4, #ARGV, 2 do
  local session = facts(ARGV[at])
  if session then
    call('SADD', 'kinds:' .. session, kind)
    if is_across == '1' then call('SADD', 'across', kind) end
    put('notes:' .. kind, session, ARGV[at], ARGV[at + 1])
  end
end
"""

_NEWEST_FIRST = """
local series, index, after, before, count = unpack(ARGV)
local found = {}
for at, number in ipairs(call('ZREVRANGEBYSCORE', series .. index, before, after, 'LIMIT', 0, count)) do
  found[at] = {number, call('HGET', series, number)}
end
return found
"""

_REWRITE = """
local running, revision, number, record = unpack(ARGV)
if (call('HGET', 'head', 'revision') or '0') ~= revision then return 0 end
local session = facts(number)
if session then
  call('HDEL', 'turns', number) -- a full server runs a script only if its first write frees memory
  call('HSET', 'turns', number, record)
  drop_notes(session, number, number, running)
end
return 1
"""

_FORGET = """
local running, number = unpack(ARGV)
local session = facts(number)
return session and erase(session, number, number, running) or 0
"""

_DELETE = """
local running, session, idle_since = unpack(ARGV)
for _, number in ipairs(idle_since and call('ZRANGE', 'turns:in:' .. session, 0, -1) or {}) do
  local _, _, updated = facts(number)
  if tonumber(updated) > tonumber(idle_since) then return 0 end
end
return erase(session, '-inf', '+inf', running)
"""


class RedisLog(TurnLog):
    """Lives on one Redis server."""

    def __init__(self, url: str, *, timeout: float) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                url, timeout=timeout, socket_timeout=timeout, socket_connect_timeout=timeout
            )
            pool.connection_kwargs["decode_responses"] = False  # notes are bytes, whatever the URL asks for
            # Only building a connection, which does not open it, finds unknown options in the URL.
            where = pool.connection_class(**pool.connection_kwargs)
        except (ValueError, TypeError, RedisError):
            raise SettingsError("The Redis URL cannot be read. Use redis://user:password@host:port/0.") from None
        self._name = f"Redis at {where.host}:{where.port}"
        self._redis: Any = Redis.from_pool(pool)
        self._ready = False

    def append(self, user: str, turns: Sequence[Turn]) -> int:
        added = 0
        # A script holds up the whole server, so a long import goes in parts.
        for batch in batches(turns):
            pairs = [value for turn in batch for value in (_facts(turn), record.encode(turn))]
            added += self._run(_APPEND, user, record.FORMAT, user, *pairs)
        return added

    def turns(
        self,
        user: str,
        session: str | None = None,
        *,
        after: int = 0,
        before: int | None = None,
        last: int | None = None,
    ) -> list[Turn]:
        return [record.decode(*row) for row in self._read(user, "turns", session, after, before, last)]

    def get(self, user: str, numbers: Iterable[int]) -> list[Turn]:
        return [record.decode(*row) for row in self._values(user, "turns", numbers).items()]

    def sessions(self, user: str | None = None) -> list[Session]:
        with self._server() as redis:
            users = [name.decode() for name in redis.smembers(USERS_KEY)] if user is None else [user]
        return record.listing(row for name in users for row in self._totals(name))

    def revision(self, user: str) -> int:
        with self._server() as redis:
            return int(redis.hget(_key(user, "head"), "revision") or 0)

    def save_notes(self, user: str, kind: str, notes: Mapping[int, bytes], revision: int) -> None:
        for batch in batches(sorted(notes.items())):
            pairs = (value for pair in batch for value in pair)
            self._run(_SAVE_NOTES, user, _escape(kind), revision, int(kind.startswith(ACROSS)), *pairs)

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
        return self._read(user, f"notes:{_escape(kind)}", session, after, before, last)

    def get_notes(self, user: str, kind: str, numbers: Iterable[int]) -> list[tuple[int, bytes]]:
        return list(self._values(user, f"notes:{_escape(kind)}", numbers).items())

    def rewrite(self, user: str, turn: Turn, revision: int) -> bool:
        return bool(self._run(_REWRITE, user, _escape(RUNNING), revision, turn.number, record.encode(turn)))

    def close(self) -> None:
        self._redis.close()

    def _forget(self, user: str, number: int) -> bool:
        return bool(self._run(_FORGET, user, _escape(RUNNING), number))

    def _delete(self, user: str, session: str, idle_since: datetime | None) -> int:
        limit = [record.microseconds(idle_since)] if idle_since else []
        return int(self._run(_DELETE, user, _escape(RUNNING), _escape(session), *limit))

    def _readable(self, user: str, session: str | None, after: int = 0) -> list[Turn]:
        rows = self._run(_NEWEST_FIRST, user, "turns", _index(session), f"({after}", "+inf", -1)
        return [record.decode(int(number), value) for number, value in reversed(rows) if value is not None]

    def _read(
        self, user: str, series: str, session: str | None, after: int, before: int | None, last: int | None
    ) -> list[tuple[int, bytes]]:
        bounds = f"({after}", "+inf" if before is None else f"({before}"
        rows = self._run(_NEWEST_FIRST, user, series, _index(session), *bounds, -1 if last is None else last)
        if any(value is None for _, value in rows):
            raise store_failure(
                self._name, "some of its keys are gone", f"{_EVICTION_CURE}, delete the user's sessions"
            )
        return [(int(number), value) for number, value in reversed(rows)]

    def _values(self, user: str, series: str, numbers: Iterable[int]) -> dict[int, bytes]:
        wanted = sorted(set(numbers))
        with self._server() as redis:
            found = redis.hmget(_key(user, series), wanted) if wanted else []
        return {number: value for number, value in zip(wanted, found, strict=True) if value is not None}

    def _totals(self, user: str) -> list[record.Totals]:
        with self._server() as redis:
            facts = {int(number): line.decode() for number, line in redis.hgetall(_key(user, "facts")).items()}
        times: dict[str, list[int]] = defaultdict(list)
        first_asked: dict[str, int] = {}
        for number in sorted(facts):
            session, _, updated, asked = facts[number].split(" ")
            times[session].append(int(updated))
            if asked == "1":
                first_asked.setdefault(session, number)
        records = self._values(user, "turns", first_asked.values())
        return [
            (user, unquote(session), records.get(first_asked.get(session, 0)), len(each), max(each))
            for session, each in times.items()
        ]

    def _run(self, script: str, user: str, *args: str | int | bytes) -> Any:
        with self._server() as redis:
            return redis.register_script(_PRELUDE + script)([_key(user, ""), FORMAT_KEY, USERS_KEY], args)

    @contextmanager
    def _server(self) -> Iterator[Any]:
        try:
            if not self._ready:
                record.check_format(self._name, int(self._redis.get(FORMAT_KEY) or record.FORMAT))
                self._warn_of_eviction()
                self._ready = True
            yield self._redis
        except RedisError as error:
            # A server that does not know a command quotes its arguments, which can be a password or users' text.
            raise store_failure(self._name, str(error).partition(", with args")[0]) from None

    def _warn_of_eviction(self) -> None:
        with suppress(ResponseError):  # an account may be denied INFO
            memory = self._redis.info("memory")
            # The volatile policies take only keys that expire, and none of these do.
            if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
                logging.getLogger(__name__).warning(
                    "%s drops sessions when it is full. %s.", self._name, _EVICTION_CURE
                )


def _escape(name: str) -> str:
    return quote(name, safe="")


def _index(session: str | None) -> str:
    return ":all" if session is None else f":in:{_escape(session)}"


def _key(user: str, name: str) -> str:
    return f"rag-memory:{_escape(user)}:{name}"


def _facts(turn: Turn) -> str:
    return f"{_escape(turn.session)} {_escape(turn.id)} {record.updated(turn)} {bool(turn.question):d}"
