import pytest

from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.retrieval.subject import Lead, resolve
from rag_memory.sessions import Turn


def resolved(*messages, leads=()):
    """The messages are questions and answers in turn, and last the follow-up."""
    turns = [Turn("", *exchange) for exchange in zip(messages[:-1:2], messages[1::2], strict=True)]
    return resolve(Inquiry(messages[-1], turns), leads)


@pytest.mark.parametrize(
    ("first", "answer", "follow_up", "whole"),
    [
        ("Who runs Larch?", "Ida runs Larch.", "When does it open?", "When does Larch"),
        ("What is max_depth?", "A setting.", "What's the default?", "max_depth What's the default?"),
        ("What is the fare to North Quay?", "Two euros.", "And to Elm Park?", "Elm Park"),
        ("What is the fare to North Quay?", "Two euros.", "What about Elm Park?", "What is the fare to Elm Park?"),
        ("王小川的工号是多少？", "王小川的工号是 77。", "他在哪个车间？", "王小川"),
        ("北京的补贴是多少？", "每天八十元。", "那上海呢？", "上海的补贴是多少？"),
    ],
)
def test_a_follow_up_gets_what_it_leaves_out(first, answer, follow_up, whole):
    assert whole in resolved(first, answer, follow_up)


@pytest.mark.parametrize(
    "question", ["When does the Elm Park pool open?", "Is it safe to swim?", "How many lanes are there?"]
)
def test_a_question_that_names_its_subject_is_left_alone(question):
    assert resolved("Who runs Larch?", "Ida does.", question, leads=[Lead("Larch", "Ida runs Larch.")]) is None


def test_a_subject_outlasts_follow_ups_and_small_talk():
    messages = ["Who runs Larch?", "Ida does.", "When does it open?", "At nine.", "Thanks!", "", "Is it heated?"]
    assert "Larch" in resolved(*messages, leads=[Lead("Larch", "The Larch pool is heated.")])
