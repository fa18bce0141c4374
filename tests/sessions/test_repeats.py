"""A deleted remark does not live on in a later answer, and other answers are left alone."""

from dataclasses import replace

import pytest

from rag_memory.sessions import ANONYMOUS, RUNNING, Citation, Turn, open_log
from rag_memory.sessions.log import ERASED
from rag_memory.sessions.repeats import append_with_repeats
from rag_memory.settings import load_settings

CODENAME, ASK = "My project codename is Bluebird.", "What is my project codename?"


def say(log, session, question, answer="", *, cited=(), user="u"):
    """Stores a turn whose author saw all earlier ones."""
    citations = (Citation(1, "plans.md"),) if cited else ()
    append_with_repeats(log, user, Turn(session, question, answer, citations=citations), log.turns(user), cited)


def answers(log, user="u"):
    return [turn.answer for turn in log.turns(user)]


@pytest.fixture
def sqlite():
    return open_log(load_settings())


@pytest.mark.parametrize("delete", [lambda log: log.forget("u", 1), lambda log: log.delete("u", "a")])
def test_every_store_erases_the_repeating_sentence_and_the_notes_that_held_it(log, delete):
    say(log, "a", CODENAME)
    say(log, "b", ASK, "Good question. It is Bluebird.\n\nAnything else?")
    say(log, "b", "Thanks", "Welcome.")
    for kind in ("vector", RUNNING):
        log.save_notes("u", kind, {2: b"Bluebird", 3: b"later"}, 0)
    delete(log)
    assert answers(log) == [f"Good question. {ERASED}\n\nAnything else?", "Welcome."]
    assert (log.notes("u", "vector"), log.notes("u", RUNNING)) == ([(3, b"later")], [])


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(
    ("remark", "question", "answer"),
    [
        (CODENAME, ASK, f"From our conversation (2026-05-04), you said: “{CODENAME}”"),
        (CODENAME, ASK, "Bluebird."),
        ("Please note that I am allergic to peanuts.", "What am I allergic to?", "You are allergic to peanuts."),
        ("Is the vault code still 4471?", "What did I just ask?", "You said: “Is the vault code still 4471?”"),
        ("I am Ann. " + "x" * 700, "Who am I?", "You said: “I am Ann. " + "x" * 590 + "…”"),
        ("我的项目代号是青鸟。", "我的项目代号是什么？", "你的项目代号是青鸟。"),
    ],
)
def test_quotations_and_paraphrases_are_erased_also_from_imported_turns(sqlite, remark, question, answer, recorded):
    say(sqlite, "a", remark)
    if recorded:
        say(sqlite, "b", question, answer)
    else:
        sqlite.append("u", [Turn("b", question, answer)])
    sqlite.delete("u", "a")
    assert answers(sqlite) == [ERASED]


def test_a_detail_is_erased_from_a_cited_answer_and_from_an_answer_that_repeats_that(sqlite):
    say(sqlite, "a", "For the record, my employee number is 88213.")
    say(sqlite, "b", "Draft a leave request", "Give two weeks' notice [1]. Sign it 88213.", cited=["two weeks' notice"])
    append_with_repeats(sqlite, "u", Turn("c", "Again?", "Sign it 88213."), sqlite.turns("u", "b"), ())
    sqlite.forget("u", 1)
    assert answers(sqlite) == [f"Give two weeks' notice [1]. {ERASED}", ERASED]


def test_an_answer_with_another_source_for_its_words_is_left_alone(sqlite):
    plan = "The Otter plan costs 14 euros."
    say(sqlite, "a", "I am on the Otter plan. How long is its trial?")
    say(sqlite, "b", "What do I pay?", f"{plan} [1]", cited=[plan])
    say(sqlite, "b", "Is the Otter plan good?", "The Otter plan is good.")
    say(sqlite, "b", "And Bison?", "Its trial is as long as any.")
    sqlite.append("u", [Turn("c", "Which is cheapest?", "The Otter plan is.")])
    before = sqlite.turns("u", after=1)
    sqlite.delete("u", "a")
    assert sqlite.turns("u") == before


def test_an_answer_that_was_being_written_during_the_deletion_is_erased_too(sqlite):
    say(sqlite, "a", CODENAME)
    shown = sqlite.turns("u")
    sqlite.delete("u", "a")
    append_with_repeats(sqlite, "u", Turn("b", ASK, "It is Bluebird."), shown, ())
    assert answers(sqlite) == [ERASED]


def test_two_deletions_at_once_restore_nothing_of_each_other(sqlite, monkeypatch):
    say(sqlite, "a", "My cat is Pim.")
    say(sqlite, "b", "My dog is Rex.")
    say(sqlite, "c", "My pets?", "Your cat is Pim. Well. Your dog is Rex.")
    rewrite = sqlite.rewrite

    def overtaken(*args):
        monkeypatch.setattr(sqlite, "rewrite", rewrite)
        sqlite.forget("u", 2)
        return rewrite(*args)

    monkeypatch.setattr(sqlite, "rewrite", overtaken)
    sqlite.forget("u", 1)
    assert answers(sqlite) == [f"{ERASED} Well. {ERASED}"]


def test_a_spared_session_and_another_anonymous_person_erase_nothing(sqlite):
    remark, reply = Turn("a", CODENAME, ""), Turn("b", ASK, "It is Bluebird.")
    sqlite.append("u", [remark, reply])
    sqlite.append(ANONYMOUS, [remark, reply, replace(reply, session="a", id="own")])
    sqlite.delete("u", "a", idle_since=remark.time.replace(year=2020))
    sqlite.forget(ANONYMOUS, 1)
    assert (answers(sqlite), answers(sqlite, ANONYMOUS)) == (["", reply.answer], [reply.answer, ERASED])
