import pytest

from ingest import ingest
from rag_memory import build_rag_chain
from tests.conftest import DOCUMENTS, ROOT
from tests.doubles import session, write_files

MORE = {
    "limits.md": "# Limits\n\n| Region | Seats | Storage |\n|-|-|-|\n| North | 40 | 2 TB |\n| South | 75 | 9 TB |\n",
    "install.md": "# Agent\n\n"
    "The agent is small. Install the agent with:\n\n```\nsetup --agent[0]\n```\n\nIt is free.\n",
    "visit.md": "# Visitors\n\n"
    "The lobby is blue. A visitor must bring:\n\n- a passport\n- an invitation\n\nParking is scarce.\n",
    "museum.md": "# 钟表馆\n地址：松林路八号\n门票：三十元\n开放时间：九点至十七点\n",
}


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
        ("How do I install the agent?", "Install the agent with:\n\n```\nsetup --agent[0]\n```\n[1]"),
        ("What must a visitor bring?", "A visitor must bring:\n- a passport\n- an invitation [1]"),
        ("钟表馆的门票多少钱？", "门票：三十元 [1]"),
        ("休假要提前多久申请？", "员工每年有十八天带薪年假。休假须提前两周申请。 [1]"),
    ],
)
def test_it_quotes_just_what_answers(ask, question, answer):
    result = ask(question)
    assert (result["answer"], result["citations"]) == (answer, result["context"][:1])


def test_follow_ups_find_their_row_in_the_sample_handbook():
    ingest(ROOT / "data" / "handbook")
    chain = build_rag_chain()
    for question, wanted in [
        ("How long is the free trial?", "21 days"),
        ("How much is the Grove plan?", "39 euros"),
        ("What about Forest?", "149 euros"),
        ("What does QM-2214 mean?", "storage is full"),
        ("How do I fix it?", "Delete old versions"),
        ("It says my clock is wrong", "automatic time"),
        ("QM-5230 是什么意思？", "代理服务器"),
        ("怎么解决？", "检查代理设置"),
    ]:
        assert wanted in chain.invoke(question, session())["answer"], question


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
    "question", ["Who wrote the opera Carmen?", "How tall is the Eiffel Tower?", "熊猫喜欢吃什么？", "今天天气怎么样？"]
)
def test_what_the_documents_do_not_cover_is_declined_at_any_point(ask, question):
    first = ask(question)
    ask("How much is the Bison plan?")
    for result in (first, ask(question)):
        assert (result["answered"], result["citations"]) == (False, [])


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("Can I get my money back?", "refunded in full"),
        ("How many devices does Grove allow?", "25"),
        ("怎么开发票？", "电子发票"),
        ("请假要提前多久说？", "两周"),
    ],
)
def test_a_first_question_in_the_users_own_words_is_not_declined_by_a_small_index(question, wanted):
    ingest(ROOT / "data" / "handbook")
    result = build_rag_chain().invoke(question)
    assert result["answered"] and any(wanted in passage.page_content for passage in result["context"])


@pytest.mark.parametrize("question", ["Write a poem about autumn", "Can you suggest a name for my puppy?"])
def test_chinese_documents_do_not_answer_an_english_question_by_chance(question):
    ingest(ROOT / "data" / "handbook")
    assert not build_rag_chain().invoke(question)["answered"]


def test_a_bare_command_name_is_found_in_a_chinese_document(docs):
    ingest(write_files(docs, {"任务.md": "# 计划任务\n\n要取消还没有执行的任务，可以运行 jobrm 并给出任务的编号。"}))
    assert "任务的编号" in build_rag_chain().invoke("jobrm")["answer"]


def test_an_options_description_is_quoted_with_its_name(docs):
    page = (
        "<h1>copy</h1><dl><dt>--rate &lt;n&gt;<dd><p>Limits the bandwidth to n kilobytes a second.<p>See also nice."
        "<dt>--retry<dd><p>Starts a failed transfer again.<p>It waits a minute first.</dl>"
    )
    ingest(write_files(docs, {"copy.html": page}))
    answer = build_rag_chain().invoke("How do I limit the bandwidth of copy?")["answer"]
    assert answer.startswith("--rate <n>: Limits the bandwidth")


def test_a_question_that_two_passages_answer_equally_gets_both(ask):
    result = ask("How long does the trial last?")
    assert "21 days" in result["answer"] and "45 days" in result["answer"] and len(result["citations"]) == 2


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
