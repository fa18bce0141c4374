import pytest

from tests.doubles import write_files

NUMBER, BULLETS = "My employee number is 88213.", "Always answer in bullet points."


def found(caller, path, **params):
    data = caller.http.get(f"/v1/memory/{path}", params=params).raise_for_status().json()["data"]
    return [(each["turn"], each["role"], each["text"]) for each in data]


def test_a_caller_sees_and_deletes_only_their_own_memory(keyed, openai_server):
    ada = keyed(rewrite="never")
    bob, openai_server.reply = ada.with_key("key-of-bob"), "Sure."
    ada.ask(NUMBER, session="a")
    ada.ask(BULLETS, session="a")
    openai_server.reply = "It is 88213."
    ada.ask("What is my employee number?", session="b")
    assert found(ada, "requests") == [(2, "user", BULLETS)]
    assert {(1, "user", NUMBER), (3, "assistant", "It is 88213.")} <= set(found(ada, "messages", q="88213"))
    assert found(bob, "requests") == found(bob, "messages", q="88213") == []
    assert bob.http.delete("/v1/memory/turns/1").json()["error"]["code"] == "turn_not_found"

    for number in (1, 2):
        assert ada.http.delete(f"/v1/memory/turns/{number}").json() == {"turn": number, "deleted": True}
    assert found(ada, "requests") == []
    assert "88213" not in str(found(ada, "messages", q="employee number 88213")) + str(ada.listed("/b"))


def test_search_leaves_out_an_answer_from_a_file_that_was_closed_since(keyed, openai_server, tmp_path):
    def allow(members):
        write_files(tmp_path, {"access.toml": f'[groups]\nhr = {members}\n[paths]\n"docs/otter.md" = ["hr"]\n'})

    allow('["ada"]')
    ada, openai_server.reply = keyed(access=tmp_path / "access.toml"), "The Otter trial lasts 21 days [1]."
    ada.ask(session="a")
    assert "21 days" in str(found(ada, "messages", q="Otter trial"))
    allow("[]")
    assert [role for _, role, _ in found(ada, "messages", q="Otter trial")] == ["user"]


@pytest.mark.parametrize("path", ["messages", "messages?q=%20", "messages?q=x&limit=0", f"turns/{2**63}", "turns/x"])
def test_a_bad_request_is_refused(local, path):
    assert local.http.request("DELETE" if "turns" in path else "GET", f"/v1/memory/{path}").status_code == 400
