"""Choosing a store, and what is particular to each."""

import random
import re
import sys
from uuid import UUID

import pytest

from rag_memory.errors import InputError, SettingsError, StoreError
from rag_memory.sessions import ACROSS, RUNNING, Turn, check_id


def test_ids_can_be_text_integers_or_uuids():
    assert [check_id("id", value) for value in ("用户:1", 0, UUID(int=1))] == ["用户:1", "0", str(UUID(int=1))]


@pytest.mark.parametrize("value", ["", "x" * 201, "a\0", "a\n", "\x9b", "\ud800", None, True, 1.5, b"a"])
def test_an_unfit_id_is_refused_by_name(value):
    with pytest.raises(InputError, match=r"^user_id "):
        check_id("user_id", value)


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "mysql://u:hunter2@127.0.0.1/x",
        "sqlite://",
        "sqlite://folder/hunter2.db",
        "postgresql://u:hunter2@127.0.0.1:port/x",
        "postgresql://u:a@hunter2@127.0.0.1/x",
        "redis://u:hunter2/@127.0.0.1",
        "redis://u:hunter2@127.0.0.1?unknown=1",
        "mongodb://u:hunter2@@127.0.0.1",
        "mongodb://u:hunter2@127.0.0.1/x?tlsCAFile=missing.pem",
    ],
)
def test_a_bad_url_is_refused_without_being_shown(connect, url):
    with pytest.raises(SettingsError) as caught:
        connect(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(("extra", "driver"), [("postgres", "psycopg"), ("redis", "redis"), ("mongodb", "pymongo")])
def test_a_missing_driver_names_its_extra(connect, monkeypatch, extra, driver):
    monkeypatch.setitem(sys.modules, driver, None)
    monkeypatch.delitem(sys.modules, f"rag_memory.sessions.{extra}", raising=False)
    with pytest.raises(SettingsError, match=rf"pip install .*\[{extra}\]"):
        connect(f"{extra}://127.0.0.1/x")


def test_the_default_store_is_made_on_first_use_in_a_private_folder(connect, tmp_path):
    log = connect(None)
    assert not (tmp_path / "home").exists()
    log.append("u", [Turn("s", "q", "a")])
    assert (tmp_path / "home" / "sessions.db").is_file()
    assert (tmp_path / "home").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", ["home", "home/sessions.db"])
def test_a_foreign_file_in_the_way_is_reported_and_left_alone(connect, tmp_path, name):
    file = tmp_path / name
    file.parent.mkdir(exist_ok=True)
    file.write_text("something else")
    with pytest.raises(StoreError, match=r"sessions\.db failed"):
        connect(None).turns("u")
    assert file.read_text() == "something else"


def test_deleted_text_leaves_the_sqlite_file_and_its_wal(connect, tmp_path):
    rng = random.Random(0)
    log, bystander = connect(None), connect(None)
    numbers = range(1, 2001)
    log.append("u", [Turn(str(rng.randrange(20)), f"<<{n}>>" * rng.randrange(1, 40), "") for n in numbers])
    log.save_notes("u", "k", {n: f"<<{n}>>".encode() * rng.randrange(1, 60) for n in numbers}, 0)
    for session in range(19):
        log.delete("u", str(session))
        if session % 2:
            log.forget("u", log.turns("u")[0].number)
        stored = b"".join((tmp_path / "home" / name).read_bytes() for name in ("sessions.db", "sessions.db-wal"))
        assert set(map(int, re.findall(rb"<<(\d+)>>", stored))) == {turn.number for turn in bystander.turns("u")}


def test_redis_keeps_only_counters_of_deleted_sessions(redis, connect):
    from redis import Redis

    url = redis.fresh_url()
    log = connect(url)
    log.append("u", [Turn("s", "q", "a"), Turn("t", "q", "a")])
    log.save_notes("u", "k", {1: b"n", 2: b"n"}, 0)
    log.forget("u", 1)
    log.delete("u", "t")
    with Redis.from_url(url) as client:
        assert sorted(client.keys()) == [b"rag-memory:format", b"rag-memory:u:head", b"rag-memory:users"]


def test_a_sqlite_url_may_name_another_programs_driver(connect):
    assert connect("sqlite+aiosqlite:///sessions.db").append("u", [Turn("s", "q", "a")]) == 1


def test_redis_keeps_notes_as_bytes_though_the_url_asks_for_text(redis, connect):
    log = connect(redis.fresh_url() + "?decode_responses=True")
    log.append("u", [Turn("s", "q", "a")])
    log.save_notes("u", "k", {1: b"\xff"}, 0)
    assert (log.notes("u", "k"), log.sessions()[0].title) == ([(1, b"\xff")], "q")


@pytest.fixture
def redis_admin(redis):
    """An empty database's URL, and a client that may set the server's memory limit."""
    from redis import Redis

    url = redis.fresh_url()
    with Redis.from_url(url) as client:
        yield url, client
        client.config_set("maxmemory", 0, "maxmemory-policy", "noeviction")


def test_a_full_redis_refuses_a_turn_whole_and_still_reads_and_deletes(redis_admin, connect):
    url, admin = redis_admin
    log = connect(url)
    log.append("u", [Turn("s", "q", "a")])
    admin.config_set("maxmemory", 1)
    with pytest.raises(StoreError, match="maxmemory"):
        log.append("u", [Turn("s", "q", "a")])
    assert (len(log.turns("u")), log.delete("u", "s")) == (1, 1)


@pytest.mark.parametrize(("policy", "warned"), [("allkeys-lru", True), ("volatile-lru", False)])
def test_a_redis_that_would_evict_sessions_gets_a_warning(redis_admin, connect, caplog, policy, warned):
    url, admin = redis_admin
    admin.config_set("maxmemory", "1gb", "maxmemory-policy", policy)
    connect(url).turns("u")
    assert ("noeviction" in caplog.text) == warned


def test_turns_that_redis_evicted_are_reported_and_their_session_can_be_deleted(redis_admin, connect):
    url, admin = redis_admin
    log = connect(url)
    log.append("u", [Turn("s", "q", "a")])
    admin.delete("rag-memory:u:turns")
    with pytest.raises(StoreError, match="noeviction"):
        log.turns("u")
    assert (log.delete("u", "s"), log.turns("u")) == (1, [])


def test_mongodb_reads_from_the_primary_though_the_url_asks_for_a_secondary(replica_set, connect):
    log = connect(replica_set.fresh_url() + "?replicaSet=tests&readPreference=secondary")
    log.append("u", [Turn("s", "secret", ""), Turn("s", "kept", "")])
    log.forget("u", 1)
    assert [session.title for session in log.sessions()] == ["kept"]


def before_write(monkeypatch, method, count, action):
    """Runs `action` just before the driver's `count`-th call of a method, as a death or a rival would."""
    from pymongo.collection import Collection

    real, calls = getattr(Collection, method), []

    def interrupted(*args, **kwargs):
        calls.append(None)
        if len(calls) == count:
            action()
        return real(*args, **kwargs)

    monkeypatch.setattr(Collection, method, interrupted)


@pytest.mark.parametrize(
    ("method", "count"), [("update_many", 1), ("update_many", 2), ("update_many", 3), ("update_one", 2)]
)
def test_mongodb_finishes_the_deletion_of_a_writer_that_died(mongodb, connect, monkeypatch, method, count):
    url = mongodb.fresh_url()
    dying, other = connect(url), connect(url)
    dying.append("u", [Turn("s", "secret", ""), Turn("s", "kept", "")])
    dying.save_notes("u", RUNNING, {2: b"secret"}, 0)
    before_write(monkeypatch, method, count, sys.exit)
    with pytest.raises(SystemExit):
        dying.forget("u", 1)
    assert [session.title for session in other.sessions()] == ["kept"]
    assert (other.notes("u", RUNNING), other.revision("u")) == ([], 1)


@pytest.mark.parametrize(("kind", "session"), [(RUNNING, "s"), (ACROSS, "other")])
def test_mongodb_drops_notes_whose_writer_stalled_through_a_deletion(mongodb, connect, monkeypatch, kind, session):
    log = connect(mongodb.fresh_url())
    log.append("u", [Turn("s", "secret", ""), Turn(session, "kept", "")])
    before_write(monkeypatch, "bulk_write", 1, lambda: log.forget("u", 1))
    log.save_notes("u", kind, {1: b"secret", 2: b"secret, kept"}, 0)
    assert log.notes("u", kind) == []


def test_mongodb_gives_a_stalled_writer_a_number_that_was_never_used(mongodb, connect, monkeypatch):
    log = connect(mongodb.fresh_url())
    before_write(monkeypatch, "insert_many", 1, lambda: (log.append("u", [Turn("s", "rival", "")]), log.forget("u", 1)))
    log.append("u", [Turn("s", "stalled", "")])
    assert [(turn.number, turn.question) for turn in log.turns("u")] == [(2, "stalled")]
