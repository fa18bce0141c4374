"""What the SQLite file holds on disk: after deletions, on a full disk, and when it is copied."""

import random
import re
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from rag_memory.errors import StoreError
from rag_memory.sessions import Turn

PAGE = 4096


@pytest.fixture
def file(tmp_path):
    return tmp_path / "home" / "sessions.db"


def on_disk(file):
    return b"".join(part.read_bytes() for part in file.parent.glob("sessions.db*") if part.suffix != ".db-shm")


def many_sessions(log, count=100):
    log.append("u", [Turn(str(s), f"<<{s}>>" * 100, "") for s in range(count) for _ in range(10)])


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("seed", range(2))
def test_only_live_text_is_on_disk_whatever_the_order_of_writes_and_deletions(connect, file, seed):
    rng, log = random.Random(seed), connect(None)

    def text(number):
        return f"<<{number}>>" * rng.choice([1, 5, 20, 60, 900] if rng.random() < 0.1 else [1, 5, 20, 60])

    for first in range(1, 3000, 200):
        log.append("u", [Turn(str(rng.randrange(12)), text(n), "") for n in range(first, first + 200)])
        noted = rng.sample([turn.number for turn in log.turns("u")], 150)
        log.save_notes("u", "k", {n: text(n).encode() for n in noted}, log.revision("u"))
        log.forget("u", noted[0])
        log.delete_many([("u", str(session)) for session in rng.sample(range(12), 2)])
        live = log.turns("u")
        assert set(map(int, re.findall(rb"<<(\d+)>>", on_disk(file)))) == {turn.number for turn in live}
        assert sum(session.turns for session in log.sessions()) == len(live)


def test_deleting_one_session_writes_only_a_few_pages(connect, file):
    log = connect(None)
    many_sessions(log)
    before = file.read_bytes()
    assert log.delete("u", "3") == 10
    after = file.read_bytes()
    changed = sum(before[at : at + PAGE] != after[at : at + PAGE] for at in range(0, len(after), PAGE))
    assert changed < 40 < len(before) / PAGE / 5


def test_the_space_of_deleted_sessions_is_used_again(connect, file):
    log, sizes = connect(None), []
    for _ in range(4):
        many_sessions(log, 20)
        log.delete_many([("u", str(session)) for session in range(20)])
        sizes.append(file.stat().st_size)
    assert sizes[-1] < 1.2 * sizes[0]


@pytest.mark.parametrize("deleted", [1, 51], ids=["one", "enough to reclaim space"])
def test_a_deletion_on_a_nearly_full_disk_reports_what_happened(connect, file, caplog, deleted):
    log = connect(None)
    many_sessions(log)
    log.delete_many([("u", str(session)) for session in range(1, min(deleted, 50))])
    with files_limited_to(200_000):
        assert log.delete("u", "0") == 10
    assert log.turns("u", "0") == [] and "The change is stored" in caplog.text
    log.append("u", [Turn("s", "q", "a")])
    assert b"<<0>>" not in on_disk(file)
    with files_limited_to(1000), pytest.raises(StoreError, match="free space"):
        log.delete("u", "99")
    assert len(log.turns("u", "99")) == 10


def test_a_long_read_holds_up_no_write(connect, file):
    log = connect(None)
    log.append("u", [Turn("s", "first", "")])
    with closing(sqlite3.connect(file)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM rag_memory_turns").fetchall()
        assert [log.append("u", [Turn("s", "more", "")]) for _ in range(2)] == [1, 1]


def test_a_plain_copy_of_an_open_log_is_whole_and_can_be_copied_back(connect, file, tmp_path):
    log = connect(None)
    for name in ("small", "large"):
        many_sessions(log, 20)
        shutil.copy(file, tmp_path / name)
        assert connect(f"sqlite:///{tmp_path / name}").turns("u") == log.turns("u")
    for name, turns in (("small", 200), ("large", 400)):
        shutil.copy(tmp_path / name, file)
        log.append("u", [Turn("s", "q", "a")])
        assert len(log.turns("u")) == turns + 1
    with closing(sqlite3.connect(file)) as check:
        assert check.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
