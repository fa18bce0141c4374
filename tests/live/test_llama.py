"""A real server proves the protocol, the budget and the guards. No test judges what the model says."""

import pytest

from rag_memory.chain import assemble
from rag_memory.memory import wait_for_upkeep
from rag_memory.memory.manager import NAMES
from rag_memory.models.meter import Meter
from rag_memory.parts import Parts
from rag_memory.prompts import REFUSAL_MARKER
from rag_memory.sessions import open_log
from tests.doubles import session
from tests.live.conftest import CONTEXT_TOKENS

pytestmark = pytest.mark.live

QUESTIONS = [
    "How much does the Otter plan cost?",
    "How long is its trial?",
    "And the Bison plan?",
    "Which of them is cheaper?",
    "Thanks!",
    "When do backups run?",
    "What does BK-4012 mean?",
    "员工有几天年假？",
    "What was my first question?",
    "Who won the World Cup?",
]


def converse(parts, questions):
    chain, results = assemble(parts), []
    for question in questions:
        results.append(chain.invoke(question, session()))
        assert wait_for_upkeep(120)
    stored = [(turn.question, turn.answer) for turn in open_log(parts.settings).turns("ada")]
    assert stored == [(result["input"], result["answer"]) for result in results]
    for result in results:
        assert 0 < result["usage"]["answer"]["input_tokens"] <= parts.model.prompt_tokens
        assert REFUSAL_MARKER not in result["answer"]
        assert all(passage in result["context"] for passage in result["citations"])
    return results


def test_ten_turns_keep_to_the_budget_that_the_server_tells(home, live):
    parts = Parts(**live, k=2)
    results = converse(parts, QUESTIONS)
    assert parts.model.limits().context == CONTEXT_TOKENS
    assert any("rewrite" in result["usage"] for result in results)
    assert all("\n" not in result["standalone_question"] for result in results)


@pytest.mark.parametrize("memory", NAMES)
def test_each_strategy_carries_a_conversation(live, memory, caplog):
    parts, meter = Parts(**live, memory=memory, retrieval=False, memory_tokens=150, summary_every=2), Meter()
    meter.watch(parts.model)
    results = converse(parts, ["My cat is called Pim.", "I live in Ghent.", "What is my cat called?"])
    assert "upkeep failed" not in caplog.text
    assert bool(results[-1]["chat_history"]) == (memory != "none")
    if memory in ("summary", "entity", "graph"):
        assert meter.usage["upkeep"]["output_tokens"]


def test_an_answer_that_is_cut_off_is_kept_and_marked(live):
    options = live | {"reply_tokens": 16, "system_prompt": "You write long stories."}
    assert converse(Parts(**options, retrieval=False), ["Tell me a long story about an otter."])[0]["cut_off"]
