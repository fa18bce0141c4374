import pytest

from rag_memory.errors import StoreError
from rag_memory.sessions import Turn
from rag_memory.sql import Database

TIMEOUT = 1.5


def assert_fails_in_one_discreet_line(log):
    with pytest.raises(StoreError, match=r"at 127\.0\.0\.1:\d+ failed: .+ try again\.$") as caught:
        log.append("other", [Turn("s", "private words", "")])
    assert not any(part in str(caught.value) for part in ("\n", "private", "hunter2"))


def test_a_log_reports_a_stopped_server_and_carries_on_after_its_restart(server, connect):
    url = server.fresh_url()
    idle = connect(url)
    idle.append("u", [Turn("s", "kept", ""), Turn("s", "forgotten", "")])
    idle.forget("u", 2)
    idle.save_notes("u", "k", {1: b"note"}, 1)
    with server.stopped():
        failing = connect(url, store_timeout=TIMEOUT)
        assert_fails_in_one_discreet_line(failing)
    idle.append("u", [Turn("s", "new", "")])
    assert [(turn.number, turn.question) for turn in failing.turns("u")] == [(1, "kept"), (3, "new")]
    assert (failing.notes("u", "k"), failing.revision("u")) == ([(1, b"note")], 1)


def test_a_log_gives_up_on_a_frozen_server_and_carries_on_after_it_thaws(server, connect):
    url = server.fresh_url()
    connect(url).append("u", [Turn("s", "before", "")])
    log = connect(url, store_timeout=TIMEOUT)
    log.turns("u")
    with server.frozen():
        assert_fails_in_one_discreet_line(log)
    log.append("u", [Turn("s", "after", "")])
    assert [turn.question for turn in log.turns("u")] == ["before", "after"]


def test_a_refused_login_does_not_show_the_password(server, connect):
    assert_fails_in_one_discreet_line(
        connect(server.fresh_url().replace("postgres@", "").replace("//", "//x:hunter2@"))
    )


def test_a_postgres_transaction_gives_up_when_the_server_freezes_in_its_middle(postgres):
    database = Database(postgres.fresh_url(), timeout=TIMEOUT)
    with pytest.raises(StoreError, match="no reply"), database.writing("lock") as sql, postgres.frozen():
        sql.exec_driver_sql("SELECT 1")
    with database.writing("lock") as sql:
        assert sql.exec_driver_sql("SELECT 1").scalar() == 1
    database.engine.dispose()


def test_the_chroma_server_empties_itself_and_keeps_its_data_across_a_restart(chroma):
    import httpx

    with httpx.Client(
        base_url=f"{chroma.fresh_url()}/api/v2/tenants/default_tenant/databases", trust_env=False
    ) as http:
        http.post("default_database/collections", json={"name": "kept"}).raise_for_status()
        chroma.stop()
        chroma.start()
        assert http.get("default_database/collections_count").json() == 1
        chroma.fresh_url()
        assert http.get("default_database/collections_count").json() == 0
