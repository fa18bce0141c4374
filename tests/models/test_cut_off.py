"""Replies that reach their token limit."""

import pytest

from rag_memory.memory import wait_for_upkeep
from tests.doubles import session


def shown_after(chain, *messages):
    for message in messages:
        result = chain.invoke(message, session())
        assert wait_for_upkeep(60)
    return "\n".join(message.text for message in result["chat_history"])


def is_summary(body):
    return body["messages"][0]["content"].startswith("Extend the summary")


@pytest.mark.parametrize("fault", ["length", "cut"])
def test_half_a_summary_never_replaces_its_turns(chain_for, openai_server, fault):
    openai_server.reply = lambda body: "The user has a" if is_summary(body) else "Noted."
    openai_server.rule = lambda body: is_summary(body) and fault
    shown = shown_after(chain_for(memory="summary", summary_every=1), "My cat is Pim.", "Well?")
    assert "My cat is Pim." in shown and "The user has a" not in shown


@pytest.mark.parametrize(
    ("second", "kept"), [("The cat is Pim.", "The cat is Pim."), ("Long. " * 999, "My cat is")], ids=["mended", "not"]
)
def test_a_summary_that_is_too_long_is_asked_for_again_and_never_cut(chain_for, openai_server, second, kept):
    summaries = ["Long. " * 999]
    openai_server.reply = lambda body: (summaries.pop() if summaries else second) if is_summary(body) else "Noted."
    shown = shown_after(chain_for(memory="summary", summary_every=1), "My cat is Pim.", "Well?")
    assert kept in shown and "Long." not in shown


def test_half_a_list_of_facts_is_not_trusted_or_asked_for_again(chain_for, openai_server):
    def is_extraction(body):
        return body["messages"][0]["content"].startswith("List the facts")

    openai_server.reply = lambda body: "user | cat | Pim | My cat is Pim" if is_extraction(body) else "Noted."
    openai_server.rule = lambda body: is_extraction(body) and "length"
    shown = shown_after(chain_for(memory="entity"), "My cat is Pim and my dog is Rex.", "What is my dog called?")
    assert "my dog is Rex" in shown and "| Pim" not in shown
    assert sum(map(is_extraction, openai_server.requests)) == 1
