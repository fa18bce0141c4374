import random

import pytest

from rag_memory.citations import ReplyFilter, escaped, rewritten, without_marks, without_reasoning

CASES = [
    ("It is 21 days [1] or more [9].", "It is 21 days [1] or more.", [1]),
    ("Both [2, 1], and more [3][7].", "Both [2][1], and more [3].", [2, 1, 3]),
    ("21 days【1†L1-L4】, 45 days [Source 2], none [citation:3].", "21 days[1], 45 days [2], none [3].", [1, 2, 3]),
    ("Both [1; 2]. Also [[3]] and [^1] and [来源2]", "Both [1][2]. Also [3] and [1] and [2]", [1, 2, 3]),
    ("价格为9.99[1]。It takes 21 days[2].", "价格为9.99[1]。It takes 21 days[2].", [1, 2]),
    ("According to [2], it is free **[9]**.", "According to [2], it is free.", [2]),
    ("**[NO_ANSWER]** I cannot tell [1].", "I cannot tell.", []),
    ("十八天【2】，另见[1-3]。", "十八天[2]，另见[1][2][3]。", [2, 1, 3]),
    ("<think>Is it [2]?</think>\n\nYes [1].\n", "Yes [1].", [1]),
    ("Use `items[2]` or sys.argv[1] or x[9].", "Use `items[2]` or sys.argv[1] or x[9].", []),
    ("```\nrows = [1]\n\nrows [2]\n```\nSee [3].", "```\nrows = [1]\n\nrows [2]\n```\nSee [3].", [3]),
    ("In [2024] it held [10, 20, 30] and [0, 1].", "In [2024] it held [10, 20, 30] and [0, 1].", []),
    ("A stray ` tick.\n\nThen [1] and [8].", "A stray ` tick.\n\nThen [1] and.", [1]),
    ("Models write `<think>` tags, a < b [", "Models write `<think>` tags, a < b [", []),
]


def filtered(pieces):
    reply = ReplyFilter(3)
    return "".join(map(reply.feed, pieces)) + reply.feed("", last=True), reply.cited


@pytest.mark.parametrize(("reply", "shown", "cited"), CASES)
def test_only_real_citations_remain(reply, shown, cited):
    assert filtered([reply]) == filtered(reply) == (shown, cited)


@pytest.mark.parametrize(
    "reply",
    [
        "The range is [1, 64], or the range is [1, 3].",
        "Pass [1, 2] as the shape, or pass [2, 9].",
        "Read items[9] or items[1] first, then grid[1][7] and items[9].",
        "It defaults to [30] unless set to [3]. The port [80].",
        "Press [7] to go on, or see [1](notes.md).",
        "取值范围为[1, 3]。",
    ],
)
def test_brackets_that_may_be_something_else_stay_and_cite_nothing(reply):
    assert filtered([reply]) == filtered(reply) == (reply, [])
    assert without_marks(f"{reply} Yes [1].", [1]) == f"{reply} Yes."


def test_a_documents_own_marks_never_pass_for_citations():
    text = escaped("  As shown [2], `a [1]` and hosts[1] default to [30] <think>.\n", 3)
    assert text == "  As shown \\[2\\], `a [1]` and hosts[1] default to [30] <think>.\n"
    assert filtered([text])[1] == []


def test_a_finished_answer_has_only_its_citations_rewritten():
    text = r"hosts[1] is \[1\] `a[1]` [7]. See [1][2], not [3]."
    assert rewritten(text, {1, 2, 4}, "<{}>".format) == text.replace("[1][2]", "<1><2>")


def test_how_a_reply_is_cut_into_pieces_changes_nothing():
    chance = random.Random(1)
    bits = [*"[]19, \n`x.*(†【】是", "```", "**", "word", "is", "Source ", "<think>", "</think>", "[NO_ANSWER]", "[2]"]
    for _ in range(10_000):
        reply = "".join(chance.choices(bits, k=chance.randint(1, 14)))
        cuts = sorted(chance.choices(range(len(reply) + 1), k=4))
        pieces = [reply[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert filtered(pieces) == filtered([reply]), pieces


@pytest.mark.parametrize("reply", ["<think>Hm.</think> Why?", "Hm.</think>\nWhy?", "Why? <think>Hm"])
def test_reasoning_is_stripped_even_with_a_tag_missing(reply):
    assert without_reasoning(reply) == "Why?"
