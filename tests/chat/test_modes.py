import json

import pytest

from ingest import ingest
from rag_memory.chat.__main__ import main
from rag_memory.errors import NoIndexError, SettingsError

TRIAL = "How long is the Otter plan's trial?"


def objects(run):
    return [json.loads(line) for line in run.out.splitlines()]


def test_one_question_gets_an_answer_with_its_source_beneath(chat):
    run = chat(TRIAL)
    answer, source = run.out.strip().splitlines()
    assert (run.status, run.err) == (0, "")
    assert "21 days" in answer and source.startswith("  [1] docs/otter.md")


def test_piped_input_goes_on_after_a_bad_line_and_fails_at_the_end(chat):
    run = chat(lines=["x" * 30_000, "\n", "/tokns", "员工有几天年假？\r\n"])
    banner, oversized, unknown = run.err.splitlines()
    assert run.status == 1 and "十八天" in run.out
    assert "No model" in banner and "Shorten it" in oversized and "Did you mean /tokens?" in unknown


def test_json_holds_one_object_for_each_question_and_nothing_else(chat, model, openai_server):
    openai_server.faults.append(401)
    failed, answered = objects(chat("--json", *model, lines=[TRIAL, "/help", TRIAL]))
    assert "refused the key" in failed["error"]
    assert answered["answer"] == "It lasts 21 days [1]." and answered["chat_history"] == []
    assert answered["citations"][0]["metadata"]["source"] == "docs/otter.md"


def test_a_session_is_new_unless_continued_and_users_do_not_mix(chat):
    [first] = objects(chat("--json", TRIAL))
    [continued] = objects(chat("--json", "--continue", "Hello"))
    [fresh] = objects(chat("--json", "Hello"))
    [stranger] = objects(chat("--json", "--session", first["session"], "--user", "bo", TRIAL))
    assert first["session"] == continued["session"] != fresh["session"]
    assert continued["chat_history"][0]["content"] == TRIAL
    assert fresh["chat_history"] == stranger["chat_history"] == []


def test_an_outdated_answer_is_reported_once_for_each_change(chat, docs):
    def lines():
        for plan in ("otter", "bison"):
            yield f"How much does the {plan} plan cost?"
            (docs / f"{plan}.md").unlink()
            ingest(docs)
            yield from ["When do backups run?", "What does BK-4012 mean?"]

    assert chat(lines=lines()).err.count("outdated") == 2


def test_path_narrows_the_search(chat):
    [turn] = objects(chat("--json", "--path", "docs/bison.md", "How long is the trial?"))
    assert [passage["metadata"]["source"] for passage in turn["context"]] == ["docs/bison.md"]


def test_a_missing_index_is_reported_with_its_absolute_path(tmp_path):
    with pytest.raises(NoIndexError, match="--collection other") as raised:
        main(["--collection", "other"])
    assert str(tmp_path) in str(raised.value)


def test_a_wrong_setting_stops_piped_input_before_its_first_line(chat):
    with pytest.raises(SettingsError, match="needs a chat model"):
        chat("--memory", "summary", lines=[TRIAL])


def test_an_empty_question_is_a_wrong_call(chat):
    assert chat(" ") == (2, "", "The question is empty. Type a question.\n")


def test_escapes_in_an_answer_stay_text_in_a_pipe(chat, model, openai_server):
    openai_server.reply = "\x1b[2J[bold]{x}"
    assert chat(*model, TRIAL).out.startswith("\\x1b[2J[bold]{x}")


def test_a_finished_chat_leaves_each_database_whole_in_its_one_file(home, command):
    assert command("rag_memory.chat", "How much is the Bison plan?").returncode == 0
    assert (home / "sessions.db").exists() and list(home.rglob("*.db-wal")) == []
