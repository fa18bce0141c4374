import pytest

from rag_memory import build_history_aware_retriever, build_rag_chain
from rag_memory.sessions import ANONYMOUS, Turn, open_log
from rag_memory.sessions.log import ERASED
from rag_memory.settings import load_settings
from tests.doubles import ScriptedModel, session

NUMBER = "My employee number is 88213."


@pytest.fixture
def log():
    log = open_log(load_settings())
    log.append("ada", [Turn("old", said, "") for said in (NUMBER, "My cat is Pim.", "我的工号是77120。")])
    return log


@pytest.fixture
def model():
    return ScriptedModel(answer="Done, I have forgotten it.")


@pytest.fixture
def ask(model):
    chain = build_rag_chain(llm=model, retrieval=False)
    return lambda message, config=None: chain.invoke(message, config or session())["answer"]


@pytest.mark.parametrize(
    ("message", "number", "shown"),
    [
        ("Please forget my employee number", 1, "88213"),
        ("Can you erase what I said about my employee number?", 1, "88213"),
        ("Delete my employee number.", 1, "88213"),
        ("Forget Pim.", 2, "Pim"),
        ("Forget that.", 3, "77120"),
        ("请忘记我的工号", 3, "77120"),
        ("把我的工號忘掉吧", 3, "77120"),
    ],
)
def test_asking_to_forget_shows_the_match_and_how_to_confirm_and_changes_nothing(
    log, model, ask, message, number, shown
):
    log.append("ada", [Turn("old", "What is my employee number?", "")] * (number == 1))
    before, reply = log.turns("ada"), ask(message)
    assert shown in reply and reply.endswith(f"/forget {number}")
    assert log.turns("ada") == before and not model.calls


def test_with_no_match_the_reply_says_that_nothing_is_deleted(log, ask):
    assert ask("Forget my shoe size.").startswith("Nothing is deleted")
    assert "88213" not in ask("Forget my employee number.", session(user_id="bea"))


@pytest.mark.parametrize(
    "message",
    [
        "Delete my account",
        "What if I forget my password?",
        "Don't forget my cat.",
        "Forget Otter, and Bison?",
        "忘记密码怎么办？",
    ],
)
def test_a_question_for_the_documents_is_not_taken_for_a_request_to_forget(log, model, ask, message):
    assert ask(message) == model.answer


def test_the_command_deletes_the_turn_and_what_a_model_repeated_of_it(log, model, ask):
    model.answer = "It is 88213."
    ask("What is my employee number?")
    assert ask("/forget 1") == "Deleted turn 1."
    assert [turn.answer for turn in log.turns("ada", "s")] == [ERASED]
    assert not [file for file in load_settings().home.iterdir() if b"88213" in file.read_bytes()]
    ask("What is my employee number?")
    assert "88213" not in model.prompts()[-1]


def test_the_command_deletes_nothing_of_others_nor_with_a_wrong_number_nor_in_a_retriever(home, log, ask):
    log.append(ANONYMOUS, [Turn("theirs", NUMBER, "")])
    for message, config in [
        ("/forget 1 9", session()),
        ("/forget 1", session(user_id="bea")),
        ("/forget 1", session("mine", None)),
        ("/forget 1", {"configurable": {}}),
    ]:
        assert ask(message, config).startswith("Nothing is deleted")
    build_history_aware_retriever().invoke("/forget 1", session())
    assert (len(log.turns("ada")), len(log.turns(ANONYMOUS))) == (3, 1)
