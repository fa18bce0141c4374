import json

from rag_memory.serve.details import KIND
from rag_memory.sessions import open_log
from rag_memory.settings import load_settings
from tests.scope.company import PAY, write_rules

UNANSWERED = "Who designed the Otter plan?"


def details(caller, session):
    return caller.http.get(f"/v1/turns/{caller.listed(f'/{session}')[-1]['number']}").raise_for_status().json()


def test_a_stored_turn_has_its_details_until_what_they_name_is_erased(keyed, openai_server):
    ada = keyed(rewrite="always")
    openai_server.reply = lambda body: "Noted [1]." if "<passages>" in str(body) else "Is my locker code zebra-77?"
    ada.ask("My locker code is zebra-77.", session="first")
    ada.ask("I keep my bicycle in the yard.", session="s")
    live = ada.ask("What is the code of that locker?", session="s").turn
    stored = details(ada, "s")
    assert all("zebra" in str(told["remembered"]) and "bicycle" in str(told["remembered"]) for told in (live, stored))
    assert stored["remembered"][-1] == live["remembered"][-1] == {"label": "assistant", "text": "Noted."}
    assert (stored["usage"], stored["passages"]) == (live["usage"], live["passages"])
    assert "zebra" in live["standalone_question"] and stored["standalone_question"] is None
    notes = str(open_log(load_settings()).notes("ada", KIND))
    assert "usage" in notes and not any(word in notes for word in ("zebra", "bicycle", "otter", "Otter"))
    assert ada.with_key("key-of-bob").http.get("/v1/turns/3").status_code == 404
    ada.http.delete("/v1/sessions/first")
    assert "zebra" not in json.dumps(details(ada, "s"))


def test_details_and_search_results_leave_out_a_file_that_has_been_closed(access, keyed):
    ada = keyed(access=access, llm="none", remember="all")
    ada.ask(PAY, session="s")
    ada.ask("Summarize the wage of the harbour pilot.", session="s")

    def shown():
        return json.dumps(details(ada, "s")), json.dumps(ada.listed("/s")[-1]["closest"])

    assert all("73519" in text and "pay.md" in text for text in shown())
    write_rules([])
    assert not any("73519" in text or "pay.md" in text for text in shown())


def test_with_no_sure_answer_the_closest_passages_are_search_results(serve, rewrite_otter):
    local = serve(llm="none")
    assert local.ask().closest == []
    reply = local.ask(UNANSWERED, session="s")
    assert reply.sources == [] and reply.closest[0]["excerpt"] == "The Otter plan costs 14 euros a month."
    assert local.listed("/s")[0]["closest"] == reply.closest

    text = local.ask(UNANSWERED).choices[0].message.content
    assert "\n\nClosest passages:\n- `docs/otter.md > " in text and "14 euros" in text
    history = [{"role": "user", "content": UNANSWERED}, {"role": "assistant", "content": text}]
    assert "14 euros" not in str(local.ask("When do backups run?", history).turn["memory"])
    rewrite_otter("It is free.")
    assert "otter.md" not in str(local.listed("/s")[0]["closest"])


def test_the_page_is_offered_only_the_folders_that_its_user_may_read(access, keyed):
    ada = keyed(access=access, llm="none")
    folders = [caller.http.get("/v1/page/folders").json()["data"] for caller in (ada, ada.with_key("key-of-bob"))]
    assert folders == [["docs/hr"], []]
