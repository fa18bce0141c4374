import random

import pytest

from rag_memory.text.sentences import split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rains. ", "Does it? ", 'He said "Yes!" ', "Good."],
        ["今天下雨。", "他说：“真的吗？”", "是的！"],
        ["真的吗?", "是的"],
        ["Dr. Lee met J. R. Smith, e.g. Monday. ", "See Fig. 3 and example.org for 3.5 more."],
        ["It was founded in 1990.[3] ", "It grew."],
        ["A line is wrapped\nHere and goes on.\n", "Next."],
        ["这一行在中间\n换行了。", "下一句。"],
        ["No full stop\n\n", "next paragraph"],
        ["Steps:\n", "1. Open it\n", "2. Shut it\n", "- done"],
        ["| a | b |\n", "|-|-|\n", "| One. Two. | 是。否。 |\n", "After."],
    ],
)
def test_text_splits_where_sentences_end(sentences):
    assert split_sentences("".join(sentences)) == sentences


def test_pieces_join_back_to_any_text():
    rng = random.Random(1)
    for _ in range(2000):
        text = "".join(rng.choices([*'.。!?…”"|-1 aA中\n\r\t', "\n\n", "Dr", "```"], k=rng.randrange(30)))
        pieces = split_sentences(text)
        assert "".join(pieces) == text
        assert all(piece.strip() for piece in pieces) or not text.strip()
