"""PostgreSQL behind a pooler, where each transaction may run on another connection."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks.kills import write_notes
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings
from rag_memory.sql import Database
from tests.ingest.projects import Project, counts, nearest

NOTE = "Part 1\nThis note says n1s1e0."


def test_the_turn_log_serves_many_workers(pgbouncer):
    url = pgbouncer.fresh_url()

    def talk(user):
        with closing(open_log(load_settings(sessions_url=url))) as log:
            for number in range(1, 21):
                log.append(user, [Turn("s", "q", "a"), Turn("s", "q", "a")])
                log.save_notes(user, "k", {2 * number: b"n", 2 * number - 1: b"n"}, log.revision(user))
            return len(log.turns(user)), len(log.notes(user, "k")), log.delete(user, "s")

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(talk, "abc")) == [(40, 40, 40)] * 3


def test_ingests_take_turns_and_the_catalog_serves_searches(pgbouncer, tmp_path):
    url = pgbouncer.fresh_url()
    hosts = [Project(tmp_path / name, catalog_url=url) for name in "ab"]
    for host in hosts:
        write_notes(host.docs, range(3))
    with ThreadPoolExecutor() as pool:
        assert sorted(map(counts, pool.map(Project.ingest, hosts))) == [(0, 0, 3, 0), (3, 0, 0, 0)]
        found = pool.map(lambda index: nearest(index, NOTE), [host.index() for host in hosts] * 15)
        assert list(found) == [[NOTE]] * 30


def test_the_ingest_lock_holds_while_other_transactions_run_and_is_then_released(pgbouncer):
    url, events = pgbouncer.fresh_url(), []
    first, second = (Database(url, timeout=10) for _ in range(2))

    def take():
        with second.holding("ingest", lambda: events.append("waits")):
            events.append("holds")

    with ThreadPoolExecutor() as pool:
        with first.holding("ingest", lambda: None) as check:
            rival = pool.submit(take)
            while not events and not rival.done():
                with first.writing("other"):
                    assert check()
            events.append("released")
        rival.result(60)
    assert events == ["waits", "released", "holds"]
