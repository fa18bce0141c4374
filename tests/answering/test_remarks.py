"""Replies with no model from the user's own words."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from ingest import ingest
from rag_memory import build_rag_chain
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings
from tests.doubles import session, write_files

DOCUMENTS = {
    "tools.md": "# Tools\n\nThe package manager lists what is installed.\n",
    "printer.md": "# Printer\n\nTo reset the printer, hold its green button for ten seconds.\n",
    "leave.md": "# Leave\n\nStaff get 25 days of annual leave.\n",
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Asks as a new user, who said the other messages yesterday."""
    home = tmp_path_factory.mktemp("home")
    ingest(write_files(tmp_path_factory.mktemp("docs"), DOCUMENTS), home=home)
    chain, log, users = build_rag_chain(home=home, llm="none"), open_log(load_settings(home=home)), count()

    def ask(*messages):
        user, yesterday = str(next(users)), datetime.now(UTC) - timedelta(days=1)
        log.append(user, [Turn("old", said, "", yesterday) for said in messages[:-1]])
        return chain.invoke(messages[-1], session("new", user))

    return ask


@pytest.mark.parametrize(
    ("remark", "question"),
    [
        ("My manager is Noor Haddad.", "Who is my manager?"),
        ("The retreat is in Bergen.", "Where is the retreat?"),
        ("I am allergic to sesame.", "What did I say about allergies?"),
        ("我的工号是77120。", "我的工号是多少？"),
    ],
)
def test_the_users_own_fact_answers_with_no_citation(ask, remark, question):
    result = ask("My bike is red.", remark, question)
    assert f"“{remark}”" in result["answer"] and result["answered"] and not result["citations"]


@pytest.mark.parametrize(
    ("remark", "question", "answer"),
    [
        ("I need to reset the printer.", "How do I reset the printer?", "green button"),
        ("I took 3 days of annual leave in May.", "How many days of annual leave do I get?", "25 days"),
        ("I am new to the printer.", "I told you that I am new, how do I reset the printer?", "green button"),
        ("I think staff get 40 days of annual leave.", "How much annual leave do staff get?", "25 days"),
    ],
)
def test_a_remark_on_the_subject_does_not_displace_the_documents(ask, remark, question, answer):
    assert answer in ask(remark, question)["answer"]


@pytest.mark.parametrize(
    ("remark", "question"),
    [
        ("My dog is called Rex.", "What is my cat called?"),
        ("My sister lives in Oslo.", "Where do I live?"),
        ("My bike is red.", "Who is my manager?"),
    ],
)
def test_what_is_about_something_else_does_not_answer(ask, remark, question):
    assert not ask(remark, question)["answered"]


@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        ("I live in Porto.", "Last month I moved to Lyon.", "Where do I live?"),
        ("My desk is number 12.", "My desk is number 40.", "What is my desk number?"),
        ("我住在苏州。", "上周我搬到了成都。", "我住在哪里？"),
    ],
)
def test_the_newest_statement_leads(ask, old, new, question):
    assert new in ask(old, new, "I switched to oat milk.", question)["answer"].splitlines()[0]


def test_a_question_about_a_time_lists_what_was_said_then(ask):
    assert "“My bike is red.”" in ask("My bike is red.", "What did we talk about yesterday?")["answer"]
    assert "no conversation" in ask("My bike is red.", "What did we talk about today?")["answer"]


def test_a_standing_request_and_its_withdrawal_are_acknowledged(ask):
    assert "Noted as a standing request" in ask("Always answer in bullet points.")["answer"]
    assert "no longer applies" in ask("Always answer in bullet points.", "Stop using bullet points.")["answer"]
