from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from rag_memory import build_rag_chain, build_recall_retriever
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings
from tests.doubles import ScriptedModel, session

CAKE = "My sister graduates on Friday, so I am ordering a cake."
OTHERS = [f"Shelf {n} of the warehouse needs new bolts." for n in range(30)]


@pytest.fixture
def log():
    log = open_log(load_settings())
    log.append("ada", [Turn("may", CAKE, "Lovely.", time=datetime(2026, 5, 4, tzinfo=UTC))])
    log.append("ada", [Turn("june", remark, "") for remark in OTHERS])
    return log


def test_a_message_is_recalled_by_meaning_with_its_date_and_without_unrelated_ones(talk, log):
    shown = talk(ScriptedModel(), None, "Which dessert is for the graduation party?")
    assert f"2026-05-04 User: {CAKE}" in shown and "bolts" not in shown


def test_recall_never_crosses_users_or_anonymous_sessions(talk, log):
    assert not talk(ScriptedModel(), None, "Why a cake?", config=session("may", "bea"))
    talk(ScriptedModel(), None, CAKE, config=session("first", None))
    assert not talk(ScriptedModel(), None, "Why a cake?", config=session("second", None))
    assert CAKE in talk(ScriptedModel(), None, *OTHERS[:2], "Why a cake?", config=session("first", None), window=1)


def test_the_window_is_not_recalled_again(talk, log):
    assert talk(ScriptedModel(), None, "Why a cake?", config=session("may")).count(CAKE) == 1


def test_history_that_the_caller_keeps_is_recalled_beyond_the_window():
    history = [message for said in (CAKE, *OTHERS) for message in (("human", said), ("ai", "Noted."))]
    result = build_rag_chain(llm=ScriptedModel(), retrieval=False).invoke(
        {"input": "Why a cake?", "chat_history": history}
    )
    assert CAKE in result["chat_history"][0].text


def test_an_open_retriever_follows_new_and_deleted_sessions(log):
    retriever = build_recall_retriever(user_id="ada", k=2)
    first = retriever.invoke("cake")[0]
    assert (first.page_content, first.metadata["session"], first.metadata["role"]) == (CAKE, "may", "user")
    log.append("ada", [Turn("july", "我把备用钥匙放在花盆下面。", "好的。")])
    assert "花盆" in retriever.invoke("备用钥匙在哪里？")[0].page_content
    log.delete("ada", "may")
    assert "cake" not in str(retriever.invoke("cake"))


def test_each_message_is_embedded_once_across_restarts(log):
    class Counting(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            embedded.extend(texts)
            return super().embed_documents(texts)

    embedded = []
    for _ in range(2):
        build_recall_retriever(user_id="ada", embeddings=Counting(size=16)).invoke("cake")
    assert sorted(embedded) == sorted([CAKE, "Lovely.", *OTHERS])


def test_imported_text_that_is_not_valid_unicode_breaks_no_turn(home, log):
    log.append("ada", [Turn("s", "The trial\ud800?", "Soon\x00\ud800", asker="A\udfff")])
    assert "21 days" in build_rag_chain().invoke("How long is the Otter plan's trial?", session())["answer"]


@pytest.mark.parametrize("session_id", ["long", "other"])
@pytest.mark.parametrize(
    ("filler", "fact", "question"),
    [
        ("We went over item {} of the budget at some length. ", "The offsite is in Tromsø.", "Where is the offsite?"),
        ("我们详细讨论了预算的第{}项。", "年会定在丽江举行。", "年会在哪里举行？"),
    ],
)
def test_a_fact_at_the_end_of_a_long_message_is_shown_even_where_the_window_cuts_it(
    talk, log, filler, fact, question, session_id
):
    log.append("ada", [Turn("long", "".join(map(filler.format, range(100))) + fact, "")])
    assert fact in talk(ScriptedModel(), None, question, config=session(session_id))


def test_long_answers_leave_room_for_the_users_words_and_are_still_found(talk, log):
    advice = "A garden takes planning, water and patience in season {}. "
    answers = ["".join(advice.format(10 * n + m) for m in range(10)) for n in range(12)]
    log.append("ada", [Turn("garden", f"And step {n}?", answer) for n, answer in enumerate(answers)])
    log.append(
        "ada", [Turn("garden", "My plot gets only two hours of sun.", answers[0] * 4 + "Use copper tape on slugs.")]
    )
    assert "two hours of sun" in talk(ScriptedModel(), None, "What should I grow in my garden?", config=session("a"))
    assert "copper tape" in talk(ScriptedModel(), None, "What did you recommend for slugs?", config=session("b"))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What did we talk about yesterday?", "ladder"),
        ("我们昨天聊了什么？", "ladder"),
        ("What did we discuss last time?", "bolts"),
        ("What did I tell you in May 2026?", "cake"),
    ],
)
def test_a_question_about_a_time_finds_that_times_turns_and_no_others(talk, log, question, expected):
    log.append("ada", [Turn("eve", "Who has the ladder?", "", time=datetime.now(UTC) - timedelta(days=1))])
    shown = talk(ScriptedModel(), None, question)
    assert [word for word in ("ladder", "bolts", "cake") if word in shown] == [expected]


def test_a_model_sees_a_statement_and_its_change_in_order_with_their_dates(talk, log):
    said = {"2026-01-05": "I live in Tartu.", "2026-02-09": "Last week I moved to Ghent."}
    log.append("ada", [Turn(day, text, "", datetime.fromisoformat(f"{day}T12:00Z")) for day, text in said.items()])
    assert "\n".join(f"{day} User: {text}" for day, text in said.items()) in talk(
        ScriptedModel(), None, "Where do I live?"
    )
