import threading
import time
from collections import deque

import pytest
from langchain_core.runnables import RunnableLambda

from rag_memory import build_history_aware_retriever, build_rag_chain
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.retrieval.rewrite import PAUSE_SECONDS, usable_rewrite
from rag_memory.retrieval.search import Search
from rag_memory.sessions import Turn
from tests.doubles import ScriptedModel, session

TURNS = [Turn("", "How much is the Otter plan?", "It costs 14 euros.")]
HISTORY = [("human", TURNS[0].question), ("ai", TURNS[0].answer)]
GOOD = "How long is the Otter plan's trial?"


@pytest.mark.parametrize("reply", [GOOD, f'Standalone question: "{GOOD}"', f"<think>It means Otter.\n</think>\n{GOOD}"])
def test_a_rewrite_is_unwrapped(reply):
    assert usable_rewrite(reply, Inquiry("And its trial?", TURNS)) == GOOD


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("And its trial?", " "),
        ("And its trial?", "The Otter plan's trial lasts 30 days."),
        ("And its trial?", "User: And its trial? Assistant: Which plan?"),
        ("And its trial?", f"{GOOD}\nIt is 30 days."),
        ("And its trial?", "Otter 套餐的试用期有多长？"),
        ("And its trial?", "Quelle est la durée de la période d'essai ?"),
        ("And its trial?", "Sorry, which trial do you mean?"),
        ("它的试用期呢？", GOOD),
        ("它的试用期呢？", "Otter 的试用期是三十天。"),
    ],
)
def test_a_reply_that_is_no_rewrite_is_dropped(question, reply):
    assert usable_rewrite(reply, Inquiry(question, TURNS)) is None


def test_a_chinese_rewrite_may_borrow_an_english_name():
    assert usable_rewrite("Otter plan 的试用期多长？", Inquiry("它的试用期呢？", TURNS))


@pytest.mark.parametrize(
    ("mode", "question", "history", "calls"),
    [
        ("auto", "And its trial?", HISTORY, 1),
        ("auto", "那试用期呢？", HISTORY, 1),
        ("auto", "When do the nightly backups run?", HISTORY, 0),
        ("always", "When do the nightly backups run?", HISTORY, 1),
        ("always", "And its trial?", [], 0),
        ("never", "And its trial?", HISTORY, 0),
    ],
)
def test_the_rewriter_is_called_only_when_needed(home, mode, question, history, calls):
    model = ScriptedModel()
    assert build_history_aware_retriever(llm=model, rewrite=mode).invoke({"input": question, "chat_history": history})
    assert len(model.calls) == calls


@pytest.mark.parametrize("message", ["Thanks a lot!", "ok, great", "谢谢你！", "Good morning"])
def test_small_talk_costs_no_rewrite_and_no_search(home, message):
    result = build_rag_chain(llm=ScriptedModel(), rewrite="always").invoke({"input": message, "chat_history": HISTORY})
    assert result["usage"].keys() == {"memory", "answer"}


def test_the_search_runs_while_the_rewrite_is_in_flight_and_then_uses_it(home, monkeypatch):
    searched, start = threading.Event(), Search.start
    monkeypatch.setattr(Search, "start", lambda *given: (start(*given), searched.set())[0])
    model = ScriptedModel(rewrite=lambda _: searched.wait(60) and "How long is the Bison plan's trial?")
    history = [("human", "Compare the Bison plan with the Otter plan."), ("ai", "The first is dearer.")]
    retriever = build_history_aware_retriever(llm=model, rewrite_timeout=90)
    assert (
        retriever.invoke({"input": "And its trial?", "chat_history": history})[0].metadata["source"] == "docs/bison.md"
    )


def test_the_rewriter_sees_the_window_and_what_is_recalled_from_beyond_it(home):
    model = ScriptedModel()
    chain = build_rag_chain(llm=model, window=1)
    for said in ("The plan for our Lisbon office is Bison.", "When do backups run?", "What is error BK-4012?"):
        chain.invoke(said, session())
    chain.invoke("And the Lisbon one?", session())
    assert "BK-4012" in model.prompts("rewrite")[-1] and "is Bison" in model.prompts("rewrite")[-1]


def test_a_model_that_keeps_missing_rewrites_is_left_alone_for_a_while(openai_server, monkeypatch, caplog):
    options = {"llm": "m", "base_url": openai_server.url, "retries": 0, "rewrite_timeout": 60}
    retriever = build_history_aware_retriever(retriever=RunnableLambda(lambda _: []), **options)

    def calls(*faults):
        openai_server.requests.clear()
        openai_server.faults = deque(faults)
        for _ in faults:
            retriever.invoke({"input": "And its trial?", "chat_history": HISTORY})
        return len(openai_server.requests)

    assert calls(500, "length", None, 500, 500, None) == 6 and not caplog.text
    assert calls(500, "length", "cut", None, None) == 3
    monkeypatch.setattr("rag_memory.retrieval.rewrite.monotonic", lambda: time.monotonic() + PAUSE_SECONDS)
    assert calls(500, None) == 1
    assert caplog.text.count("rewrites in a row") == 1


def test_a_late_rewrite_is_hung_up_on(openai_server):
    options = {"llm": "m", "base_url": openai_server.url, "rewrite_timeout": 0.01}
    openai_server.reply = "Hm. " * 200_000
    retriever = build_history_aware_retriever(retriever=RunnableLambda(lambda _: []), **options)
    retriever.invoke({"input": "And its trial?", "chat_history": HISTORY})
    assert openai_server.hung_up.wait(30)


@pytest.mark.parametrize(
    ("question", "rewrite"),
    [
        ("Und wie lange dauert seine Testphase?", "Wie lange dauert die Testphase des Otter-Tarifs?"),
        ("Kann man ihn auch jährlich statt monatlich bezahlen?", "Kann man den Otter-Tarif jährlich bezahlen?"),
        ("Et combien de temps dure sa période d'essai ?", "Combien de temps dure la période d'essai du Otter-Tarif ?"),
    ],
)
def test_a_follow_up_in_another_latin_language_is_rewritten(question, rewrite):
    history = [("human", "Was kostet der Otter-Tarif?"), ("ai", "Er kostet 14 Euro im Monat.")]
    chain = build_rag_chain(llm=ScriptedModel(rewrite=rewrite), retriever=RunnableLambda(lambda _: []))
    assert chain.invoke({"input": question, "chat_history": history})["standalone_question"] == rewrite
