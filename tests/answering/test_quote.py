"""None of these questions or documents is among those that the weights were fitted on."""

import pytest
from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.runnables import RunnableLambda

from ingest import ingest
from rag_memory import build_rag_chain, prompts
from rag_memory.models.rerankers import CrossEncoder
from rag_memory.settings import Settings
from tests.conftest import DOCUMENTS
from tests.doubles import ScriptedModel, session, write_files

MORE = {
    "limits.md": "# Limits\n\n| Region | Seats | Storage |\n|-|-|-|\n| North | 40 | 2 TB |\n| South | 75 | 9 TB |\n",
    "install.md": "# Agent\n\n"
    "The agent is small. Install the agent with:\n\n```\nsetup --agent[0]\n```\n\nIt is free.\n",
    "visit.md": "# Visitors\n\n"
    "The lobby is blue. A visitor must bring:\n\n- a passport\n- an invitation\n\nParking is scarce.\n",
    "museum.md": "# 钟表馆\n地址：松林路八号\n门票：三十元\n开放时间：九点至十七点\n",
    "vault.md": "# Encryption\n\nUploads are encrypted with a key that only you hold.\n",
    "rota.csv": "Date,Porter\n2024-02-09,Imre\n2024-03-09,Wanda\n2024-03-10,Silas\n",
    "drinks.csv": "Drink,Unit price\nGreen tea,2.10\nBlack coffee,2.60\nApple juice,3.20\n",
    "staff/Noor Halim.md": "Pager: 7741\n\nWard: East",
    "2022/lockers.md": "# Lockers\n\nThe deposit for a locker is 10 euros.\n",
    "2024/lockers.md": "# Lockers\n\nThe deposit for a locker is 25 euros.\n",
    "copy.html": "<h1>copy</h1><dl><dt>--rate &lt;n&gt;<dd><p>Limits the bandwidth to n kilobytes a second."
    "<p>See also nice.<dt>--retry<dd><p>Starts a failed transfer again.<p>It waits a minute first.</dl>",
}
PLANS = [Document("Bison plan. The Bison plan costs 80 euros a month."), Document("Backups run every night at 02:00.")]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    ingest(write_files(folder / "docs", DOCUMENTS | MORE), home=folder / "home")
    return folder / "home"


@pytest.fixture
def ask(library, tmp_path):
    chain = build_rag_chain(home=library, sessions_url=f"sqlite:///{tmp_path}/log.db", window=2)
    return lambda question, name="s": chain.invoke(question, session(name))


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How much is the Bison plan?", "The Bison plan costs 80 euros a month. [1]"),
        ("BK-4012", "Error BK-4012 means that the disk is full. [1]"),
        ("How much storage does the South region have?", "Region: South; Seats: 75; Storage: 9 TB [1]"),
        ("Who was the porter on 9 March 2024?", "Date: 2024-03-09; Porter: Wanda [1]"),
        ("What must a visitor bring?", "A visitor must bring:\n- a passport\n- an invitation [1]"),
        ("What was the deposit for a locker in 2022?", "The deposit for a locker is 10 euros. [1]"),
        ("钟表馆的门票多少钱？", "门票：三十元 [1]"),
        ("休假要提前多久申请？", "休假须提前两周申请。 [1]"),
        ("Bison 套餐每月多少钱？", "The Bison plan costs 80 euros a month. [1]"),
    ],
)
def test_it_quotes_just_what_answers(ask, question, answer):
    result = ask(question)
    assert (result["answer"], result["citations"], result["answered"]) == (answer, result["context"][:1], True)


def test_a_command_is_quoted_with_its_lead_in(ask):
    assert "Install the agent with:\n\n```\nsetup --agent[0]\n```" in ask("How do I install the agent?")["answer"]


def test_an_options_description_is_quoted_with_its_name(ask):
    assert " ".join(ask("How do I limit the bandwidth of copy?")["answer"].split()).startswith("--rate <n>: Limits the")


def test_two_files_that_disagree_are_both_quoted_by_name(ask):
    result = ask("How big is the deposit for a locker?")
    assert "2022/lockers.md: The deposit for a locker is 10" in result["answer"] and len(result["citations"]) == 2
    assert "2024/lockers.md: The deposit for a locker is 25" in result["answer"]


def test_follow_ups_keep_the_subject_until_it_changes_and_can_return(ask):
    for question, wanted in [
        ("How much is the Bison plan?", "80 euros"),
        ("Thanks!", "Glad to help"),
        ("And its trial?", "45 days"),
        ("When do backups run?", "02:00"),
        ("How long is the Otter plan's trial?", "21 days"),
        ("How much does it cost?", "14 euros"),
        ("Back to Bison: how long was the trial?", "45 days"),
        ("How long is the Bison plan's trial?", "45 days"),
        ("What about Otter?", "21 days"),
        ("钟表馆在什么地址？", "松林路"),
        ("它的开放时间呢？", "九点"),
        ("年假有多少天？", "十八天"),
    ]:
        assert wanted in ask(question)["answer"], question


@pytest.mark.parametrize(
    ("question", "closest"),
    [
        ("Who came up with the Bison plan?", "Bison"),
        ("How many seats does the West region have?", "Seats"),
        ("What was the deposit for a locker in 2019?", "locker"),
        ("钟表馆是谁创办的？", "钟表馆"),
    ],
)
def test_a_question_that_is_on_topic_but_unanswered_gets_the_closest_passages(ask, question, closest):
    result = ask(question)
    assert (result["answer"], result["answered"], result["citations"]) == (prompts.UNSURE.like(question), False, [])
    assert closest in result["context"][0].page_content


def test_a_question_that_shares_no_word_with_its_passage_is_still_offered_it(ask):
    assert any("encrypted" in passage.page_content for passage in ask("Is my data safe?")["context"])


@pytest.mark.parametrize(
    "question",
    [
        "Who wrote the opera Carmen?",
        "How tall is the Eiffel Tower?",
        "熊猫喜欢吃什么？",
        "富士山の高さはどのくらいですか？",
    ],
)
def test_what_is_off_topic_is_declined_at_any_point(ask, question):
    first = ask(question)
    ask("How much is the Bison plan?")
    for result in (first, ask(question)):
        assert (result["answered"], result["citations"]) == (False, [])
        assert result["answer"].isascii() == (question != "熊猫喜欢吃什么？")


@pytest.mark.parametrize(
    "question",
    [
        "Summarise the Bison plan.",
        "What is the difference between the Otter and Bison plans?",
        "帮我总结一下年假的规定",
    ],
)
def test_summing_up_or_comparing_needs_a_model_and_offers_the_passages(ask, question):
    result = ask(question)
    assert result["answer"] == prompts.NEEDS_MODEL_FOR_PASSAGES.like(question)
    assert result["context"] and not result["answered"] and not result["citations"]


@pytest.mark.parametrize("llm", ["none", ScriptedModel()], ids=["no model", "a model"])
@pytest.mark.parametrize("question", ["What documents do you have?", "List your files", "你有哪些文檔？"])
def test_the_catalog_says_which_files_are_in_scope(library, llm, question):
    chain = build_rag_chain(home=library, llm=llm, memory="none")
    assert all(name in chain.invoke(question)["answer"] for name in DOCUMENTS | MORE)
    narrowed = chain.invoke(question, {"configurable": {"path": "docs/2022"}})
    assert narrowed["answer"].splitlines()[1:] == ["- `docs/2022/lockers.md`"] and narrowed["answered"]


def test_a_question_about_documents_is_no_request_for_the_list(ask):
    assert "otter.md" not in ask("What documents do I need as a visitor?")["answer"]


class Rescaled(BaseDocumentCompressor):
    """The usual cross-encoder on another scale or, with no `unit`, giving only an order."""

    unit: float = 0

    def compress_documents(self, documents, query, callbacks=None):
        logits = CrossEncoder(Settings().reranker).score(query, [document.page_content for document in documents])
        return [
            Document(
                d.page_content, metadata=d.metadata | ({"relevance_score": 50 + self.unit * x} if self.unit else {})
            )
            for x, d in sorted(zip(logits, documents, strict=True), key=lambda pair: -pair[0])
        ]


@pytest.mark.parametrize("reranker", [None, "none", Rescaled(unit=0.1), Rescaled(unit=30), Rescaled()])
def test_it_answers_and_declines_with_a_retriever_and_a_reranker_of_your_own(reranker):
    chain = build_rag_chain(retriever=RunnableLambda(lambda _: PLANS), reranker=reranker, memory="none")
    assert "02:00. [2]" in chain.invoke("When do backups run?")["answer"]
    assert not chain.invoke("Who wrote the opera Carmen?")["context"]


@pytest.mark.parametrize("reranker", [None, Rescaled(unit=0.1), Rescaled(unit=30)])
def test_a_reranker_on_any_scale_tells_an_answer_from_a_sentence_on_the_subject(reranker):
    chain = build_rag_chain(retriever=RunnableLambda(lambda _: PLANS), reranker=reranker, memory="none")
    assert chain.invoke("What does the Bison plan cost?")["answered"]
    assert not chain.invoke("Who first designed the Bison plan?")["answered"]


@pytest.mark.parametrize("text", ["", "---", "x" * 30_000, "> " * 500 + "deep", "| a |\n|-|"], ids=range(5))
def test_a_passage_with_nothing_to_quote_is_declined(text):
    chain = build_rag_chain(retriever=RunnableLambda(lambda _: [Document(text)]), memory="none")
    assert not chain.invoke("Where is the ladder?")["answered"]


@pytest.mark.parametrize(
    ("remark", "question", "mark"),
    [
        ("My sister graduates on Friday, so I am ordering a cake.", "Why was I ordering a cake?", "our conversation"),
        ("我姐姐周五毕业，我想订一个蛋糕。", "还记得我为什么要订蛋糕吗？", "我们的对话"),
    ],
)
def test_what_the_user_said_in_another_session_is_quoted_as_from_the_conversation(ask, remark, question, mark):
    for said in (remark, "How much is the Bison plan?", "When do backups run?"):
        ask(said, "monday")
    result = ask(question, "tuesday")
    assert remark in result["answer"] and mark in result["answer"] and not result["citations"]


def test_the_users_words_do_not_outrank_the_documents(ask):
    ask("I think the Bison plan costs 5 euros.")
    assert "80 euros" in ask("How much does the Bison plan cost me?")["answer"]
    assert "cost me?" in ask("What did I just ask?")["answer"]
    assert "45 days" in ask("You mentioned the Bison plan. Remind me how long its trial is?")["answer"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the price of green tea?", "2.10"),
        ("What is the current price of black coffee?", "2.60"),
        ("What is the price of black tea?", None),
        ("What is the price of orange juice?", None),
        ("What is Noor Halim's pager?", "7741"),
        ("What is Noor Haliim's pager?", "7741"),
        ("What is Noor Berg's pager?", None),
    ],
)
def test_nothing_stands_in_for_a_thing_that_shares_half_of_its_name(ask, question, answer):
    result = ask(question)
    assert result["answered"] == bool(answer)
    assert (answer or "") in result["answer"]


@pytest.mark.parametrize(
    ("question", "text"),
    [("Who wrote Moby Dick?", "本手册由王敏撰写。"), ("How long should I boil an egg?", "休息时间为十分钟。")],
)
def test_across_languages_an_answer_of_the_right_form_must_also_be_on_the_subject(question, text):
    chain = build_rag_chain(retriever=RunnableLambda(lambda _: [Document(text)]), memory="none")
    assert not chain.invoke(question)["answered"]
