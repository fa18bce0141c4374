import sqlite3
from contextlib import closing
from urllib.parse import quote

import openai
import pytest

from ingest import ingest
from rag_memory.sessions import LOCAL_USER, open_log
from rag_memory.settings import load_settings


def test_a_session_is_stored_paged_and_deleted(local):
    session, path = "团队/a b?", "/" + quote("团队/a b?", safe="")
    assert local.ask(session=session).choices[0].message.content == "It lasts 21 days [1]."
    ignored = [{"role": "user", "content": "Never stored."}]
    *_, ending = local.ask("And its price?", ignored, session=session, stream=True)
    assert [said["content"] for said in ending.turn["memory"]] == ["How long is the Otter trial?", "It lasts 21 days."]

    assert [(found["id"], found["turns"]) for found in local.listed()] == [(session, 2)]
    with closing(open_log(load_settings())) as log:
        assert len(log.turns(LOCAL_USER, session)) == 2
    first, second = local.listed(path)
    assert local.listed(path, limit=1) == [second] and local.listed(path, before=second["number"]) == [first]
    assert local.http.delete(f"/v1/sessions{path}").json() == {"id": session, "deleted": True}
    assert local.listed() == []


def test_a_stored_answer_shows_its_passage_until_that_changes(local, rewrite_otter):
    local.ask(session="s")
    (turn,) = local.listed("/s")
    assert "Its trial lasts 21 days." in turn["sources"][0]["text"] and not turn["outdated"]
    rewrite_otter()
    (turn,) = local.listed("/s")
    assert turn["sources"][0]["text"] is None and turn["outdated"]


def test_a_turn_that_cannot_be_stored_is_not_acknowledged(local, openai_server, home):
    openai_server.faults.append("pause")
    body = {"messages": [{"role": "user", "content": "How long is the trial?"}], "session_id": "s", "stream": True}
    with (
        local.http.stream("POST", "/v1/chat/completions", json=body) as reply,
        closing(sqlite3.connect(home / "sessions.db")) as other,
    ):
        other.execute("DROP TABLE rag_memory_turns")
        openai_server.resume.set()
        text = reply.read().decode()
    assert "store_unavailable" in text and "[DONE]" not in text and '"stop"' not in text


@pytest.mark.parametrize(
    ("store", "setting", "outage"),
    [
        ("postgres", "sessions_url", "stopped"),
        ("postgres", "sessions_url", "frozen"),
        ("postgres", "catalog_url", "stopped"),
        ("chroma", "chroma_url", "stopped"),
    ],
)
def test_a_store_that_is_down_gives_a_503_until_it_is_back(request, store, setting, outage, docs):
    server = request.getfixturevalue(store)
    where = {setting: server.fresh_url(), "collection": "shared"}
    ingest(docs, **where)
    ada = request.getfixturevalue("keyed")(store_timeout=2, **where)
    ada.ask(session="s")
    with getattr(server, outage)():
        with pytest.raises(openai.InternalServerError, match="databases is not answering") as failure:
            ada.ask(session="s", stream=True)
        assert failure.value.status_code == ada.http.get("/health").status_code == 503
        assert str(server.port) not in failure.value.message
    assert ada.ask(session="s").sources and ada.http.get("/health").is_success
    assert len(ada.listed("/s")) == 2
