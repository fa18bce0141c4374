import re
import threading

import pytest

from rag_memory import build_rag_chain
from rag_memory.memory import Note, View, wait_for_upkeep
from rag_memory.models.tokens import estimate_tokens
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings
from tests.doubles import ScriptedModel, session


def remarks(first, last):
    return [f"Crate c{n}x holds apples." for n in range(first, last)]


def crates(text):
    return [int(n) for n in re.findall(r"c(\d+)x", text)]


def listing_summariser():
    return ScriptedModel(summary=lambda prompt: " ".join(re.findall(r"c\d+x", prompt)))


@pytest.mark.parametrize(
    ("memory", "options", "shown"),
    [
        ("buffer", {}, range(9)),
        ("window", {"window": 2}, [7, 8]),
        ("tokens", {"memory_tokens": 100}, [6, 7, 8]),
        ("none", {}, []),
    ],
)
def test_verbatim_strategies_show_their_turns(talk, memory, options, shown):
    assert crates(talk(ScriptedModel(), memory, *remarks(0, 9), "Well?", **options)) == list(shown)


@pytest.mark.parametrize(
    ("memory", "options", "most_calls"),
    [("summary", {}, 6), ("summary-buffer", {"memory_tokens": 450}, 6), ("summary+window", {"window": 2}, 6)],
)
def test_summaries_show_every_turn_once_and_are_never_redone(talk, memory, options, most_calls):
    model = listing_summariser()
    talk(model, memory, *remarks(0, 13), **options)
    shown = talk(model, memory, *remarks(13, 29), "Well?", **options)
    assert "<summary>" in shown and sorted(crates(shown)) == list(range(29))
    summarised = [n for prompt in model.prompts("summary") for n in crates(prompt.rpartition("</summary>")[2])]
    assert summarised == list(range(len(summarised))) and len(model.prompts("summary")) <= most_calls


@pytest.mark.parametrize("failure", [lambda _: 1 / 0, "<think>Hm."], ids=["raises", "empty"])
def test_a_failed_summary_loses_nothing_and_is_made_up_later(talk, failure):
    assert crates(talk(ScriptedModel(summary=failure), "summary", *remarks(0, 8), "Well?")) == list(range(8))
    shown = talk(listing_summariser(), "summary", "Go on.", "Well?")
    assert "<summary>" in shown and crates(shown) == list(range(8))


def test_upkeep_never_delays_a_reply():
    release = threading.Event()
    chain = build_rag_chain(
        llm=ScriptedModel(summary=lambda _: str(release.wait(60))), memory="summary", retrieval=False, summary_every=1
    )
    results = [chain.invoke(remark, session()) for remark in remarks(0, 3)]
    assert not wait_for_upkeep(0) and crates(str(results[-1]["chat_history"])) == [0, 1]
    release.set()
    assert wait_for_upkeep(60)


@pytest.mark.parametrize("memory", ["buffer", "summary", "entity", "graph", "window+recall"])
def test_a_forgotten_turn_leaves_nothing_behind(talk, memory):
    model = listing_summariser()
    model.facts = lambda prompt: "crate | is | {0} | {0}".format(*re.findall(r"c\d+x", prompt)[-1:] or ["?"])
    talk(model, memory, *remarks(0, 7), window=1)
    log = open_log(load_settings())
    log.forget("ada", log.turns("ada")[1].number)
    model.calls.clear()
    talk(model, memory, "What is in crate one?", "And in each crate?", window=1)
    assert 6 in crates(str(model.calls)) and 1 not in crates(str(model.calls))


@pytest.mark.parametrize(("remember", "shown"), [("all", ["21 days", "Hello"]), ("cited", ["21 days"]), ("none", [])])
def test_a_setting_chooses_which_answers_are_remembered(home, talk, remember, shown):
    model = ScriptedModel(answer=lambda prompt: "21 days [1]" if "trial?\n</q" in prompt else "Hello")
    memory = talk(model, "window", "How long is the Otter trial?", "Hi", "Well?", retrieval=True, remember=remember)
    assert re.findall("21 days|Hello", memory) == shown and "Otter trial" in memory


def test_default_memory_stays_within_its_budget_and_calls_no_model(talk):
    turns = [Turn("s", remark * 8, f"The apples in c{n}x are ripe. " * 60) for n, remark in enumerate(remarks(0, 60))]
    open_log(load_settings()).append("ada", turns)
    model = ScriptedModel()
    shown = talk(model, None, "What does c7x hold?")
    assert estimate_tokens(shown) <= 1500 and {7, 55, 56, 57, 58, 59} <= set(crates(shown))
    assert len(model.calls) == 1


def test_a_user_can_write_a_strategy(talk):
    class Opening:
        def view(self, conversation):
            return View(notes=[Note("opening", turn.question) for turn in conversation.turns()[:1]])

    shown = talk(ScriptedModel(), ["window", Opening()], *remarks(0, 4), window=1)
    assert shown.startswith("<opening>") and crates(shown) == [0, 2]
