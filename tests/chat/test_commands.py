import re
from textwrap import indent

import pytest

from rag_memory.chat.commands import COMMANDS, is_command

TRIAL = "How long is the Otter plan's trial?"


def test_help_lists_every_command_and_exit_ends_the_chat(chat):
    run = chat(lines=["/help", "/exit", TRIAL])
    assert all(name in run.out for name in COMMANDS) and "21 days" not in run.out


@pytest.mark.parametrize("line", ["/etc/hosts is what?", " /tmp is what?", "/v1 or /v2?"])
def test_a_question_may_start_with_a_path(line):
    assert not is_command(line)


def test_sources_shows_the_cited_passage(chat):
    assert "costs 14 euros" in chat(lines=[TRIAL, "/sources"]).out


def test_sources_shows_the_closest_passages_of_a_reply_that_declines(chat, model, openai_server):
    openai_server.reply = "[NO_ANSWER] The documents do not say."
    assert "costs 14 euros" in chat(*model, lines=["Who designed the Otter plan?", "/sources"]).out


def test_debug_shows_the_prompts_exactly_as_they_were_sent(chat, model, openai_server):
    out = chat(*model, "--rewrite", "always", lines=[TRIAL, "Is that long?", "/debug"]).out
    rewrite, answer = openai_server.requests[-2:]
    assert all(indent(message["content"], "  ") in out for message in rewrite["messages"] + answer["messages"])
    assert "Prompt for the rewrite" in out and "docs/otter.md" in out.partition("Passages")[2]


def test_tokens_counts_the_turn_and_the_session_with_its_upkeep(chat, model):
    flags = ["--rewrite", "never", "--memory", "summary", "--summary-every", "2"]
    out = chat(*model, *flags, lines=[TRIAL, TRIAL, "/memory", "/tokens", "/new", "/tokens"]).out
    assert "Last turn:     1 model call, 111 tokens in, 7 out" in out
    assert "This session:  3 model calls, 333 tokens in, 21 out" in out
    assert "This session:  0 model calls" in out


def test_memory_switches_strategy_and_a_bad_choice_changes_nothing(chat):
    run = chat(lines=[TRIAL, "/memory none", "/memory", "/memory window", "/memory graph", "/memory"])
    assert "Memory: none. It shows nothing." in run.out
    assert f"Memory: window.\nhuman:\n  {TRIAL}" in run.out and "needs a chat model" in run.err


def test_forget_drops_the_last_or_a_numbered_turn(chat):
    run = chat(lines=["My cat is Pim.", TRIAL, "My dog is Rex.", "/forget", "/forget 1", "/history", "/debug"])
    assert run.out.endswith(f"Forgot turn 1.\n\n   2  {TRIAL}\n\n") and "no answer to look into" in run.err


def test_forget_reaches_another_session_only_by_number_and_never_another_user(chat):
    run = chat(lines=[TRIAL, TRIAL, "/new", "/forget", "/forget 1", "/forget 1", "/forget one"])
    assert run.out.count("Forgot") == 1 and "This session has no turn" in run.err
    assert "no turn 1." in run.err and "no turn one." in run.err
    assert "no turn 2." in chat("--user", "bea", lines=["/forget 2"]).err


def test_requests_and_messages_of_other_sessions_are_listed_with_the_numbers_that_delete_them(chat):
    chat(lines=["My cat is Pim.", "Always answer in bullet points."])
    out = chat(lines=["/requests", "/recall cat", "/forget 1", "/forget 2", "/requests", "/recall cat"]).out
    assert re.search(r" 2  \S+  User: Always answer in bullet points", out)
    assert re.search(r" 1  \S+  User: My cat is Pim", out)
    assert out.endswith("You have no standing requests.\n\nNo remembered message matches.\n\n")


def test_graph_draws_the_sessions_facts(chat, model, openai_server, tmp_path):
    openai_server.reply = "我 | 住在 | 苏州 | 我住在苏州"
    lines = ["/graph a.svg", "我住在苏州。", "/graph a.png", "/graph nowhere/a.svg", "/graph a.svg"]
    _, empty, wrong_kind, no_folder = chat(*model, "--memory", "graph", lines=lines).err.splitlines()
    assert "no facts" in empty and "Name an SVG file" in wrong_kind and "Cannot write" in no_folder
    assert ">苏州<" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_path_and_filter_narrow_the_search_until_they_are_reset(chat):
    for narrow in ("/path docs/backups.md", '/filter {"type": "pdf"}'):
        narrowed, _, reset = chat(lines=[narrow, TRIAL, "/history", narrow.split()[0], TRIAL]).out.partition(
            f"  {TRIAL}"
        )
        assert "21 days" not in narrowed and "21 days" in reset
