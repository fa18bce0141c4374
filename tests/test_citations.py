import random

import pytest

from rag_memory.citations import ReplyFilter, without_reasoning

CASES = [
    ("It is 21 days [1] or more [9].", "It is 21 days [1] or more.", [1]),
    ("Both [2, 1] and[3][7].", "Both [2][1] and[3].", [2, 1, 3]),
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


def test_how_a_reply_is_cut_into_pieces_changes_nothing():
    chance = random.Random(1)
    bits = [
        "[",
        "]",
        "1",
        "9",
        ",",
        " ",
        "\n",
        "`",
        "```",
        "word",
        "x",
        "<think>",
        "</think>",
        "[NO_ANSWER]",
        "[2]",
        ".",
    ]
    for _ in range(3000):
        reply = "".join(chance.choices(bits, k=chance.randint(1, 14)))
        cuts = sorted(chance.choices(range(len(reply) + 1), k=4))
        pieces = [reply[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert filtered(pieces) == filtered([reply]), pieces


@pytest.mark.parametrize("reply", ["<think>Hm.</think> Why?", "Hm.</think>\nWhy?", "Why? <think>Hm"])
def test_reasoning_is_stripped_even_with_a_tag_missing(reply):
    assert without_reasoning(reply) == "Why?"
