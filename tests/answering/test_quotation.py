import random

import pytest
from langchain_core.documents import Document

from rag_memory.answering.excerpts import excerpts_of
from rag_memory.answering.names import short_names
from rag_memory.answering.quotation import ROOM, Quotation


def excerpts(passages):
    return [excerpt for number, passage in enumerate(passages, 1) for excerpt in excerpts_of(passage, number)]


def quoted(passages, *best, question="Which?"):
    """The excerpts that start with the words in `best` share the chance of being the answer."""
    passages = [Document(passages)] if isinstance(passages, str) else passages
    found = excerpts(passages)
    shares = {excerpt: 1 / len(best) for start in best for excerpt in found if excerpt.text.startswith(start)}
    return Quotation(found, shares, question).text(passages)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            "It takes these\nvalues: on or off.\n\nName: Ada\nRole: cook",
            ["It takes these values: on or off.", "Name: Ada", "Role: cook"],
        ),
        ("|  | Tip |\n|-|-|\n|  | Oil the chain. Wipe it dry. |", ["Tip: Oil the chain.", "Wipe it dry."]),
        ("| A | B |\n|-|-|\n| x \\| y | |\n| 1 | 2 |", ["A: x | y", "A: 1; B: 2"]),
        ("See [the `map`](http://example.test/a_(b)) of <n> **now**.", ["See the `map` of <n> **now**."]),
        ("````md\n```\nA. B.\n```\n````", ["````md\n```\nA. B.\n```\n````"]),
        ("> 门票三十\n> 元。周一闭馆。", ["门票三十元。", "周一闭馆。"]),
    ],
)
def test_a_passage_is_cut_as_its_markdown_reads(text, wanted):
    assert [excerpt.text for excerpt in excerpts([Document(text)])] == wanted


@pytest.mark.parametrize(
    ("heading", "is_shown"),
    [
        ("Picnic on 9 May", True),
        ("Picnic: cancelled", True),
        ("Sale on 9 May", False),
        ("The picnic", False),
        ("4.2 Picnic", False),
        ("Part 4. Picnic", False),
    ],
)
def test_a_heading_that_may_be_the_answer_is_quoted_too(heading, is_shown):
    passage = Document("Bring a hat.", metadata={"heading": f"News > {heading}"})
    assert (
        quoted([passage], "Bring", question="When is the picnic?") == f"{heading}\n\n" * is_shown + "Bring a hat. [1]"
    )


def test_sentences_that_are_not_neighbours_are_set_apart():
    text = "North opens at nine. Dogs are not allowed in. South opens at ten."
    assert quoted(text, "North", "South") == "North opens at nine. … South opens at ten. [1]"


def test_a_sentence_keeps_its_exception_and_a_long_one_is_not_cut():
    rule = "Returns are free" + ", whether the goods were bought in a shop or by post" * 12 + "."
    text = f"We like you. {rule} However, food is never taken back. Ask at the desk."
    assert quoted(text, "Returns") == f"{rule} However, food is never taken back. [1]"


def test_a_list_keeps_its_nesting_numbers_and_code():
    steps = "4. Shut the valves:\n   - inlet\n   - outlet\n5. Run:\n\n   ```\n   drain --all\n   ```"
    assert quoted(f"To drain it:\n\n{steps}\n\nMop up.", "To drain") == f"To drain it:\n{steps}\n[1]"


def test_an_item_comes_with_the_items_above_it_and_says_that_there_are_more():
    text = "Never pack:\n\n- liquids\n  - paint\n  - fuel\n- knives"
    wanted = "Never pack:\n- liquids\n  - fuel [1]\n\n(The list has more items.)"
    assert quoted(text, "fuel", question="May I bring fuel?") == wanted
    assert "knives [1]" in quoted(text, "fuel", question="What must I never pack?")


def test_a_list_that_outruns_the_room_or_the_passage_says_so():
    steps = "".join(f"\n{n}. Turn valve {n} until the needle on its gauge rests." for n in range(1, 41))
    assert quoted(f"Do this:{steps}", "Do this").endswith("rests. [1]\n\n(The list has more items.)")
    cut = [Document("步骤如下：\n\n1. 关阀。", metadata={"list_continues": True})]
    assert quoted(cut, "步骤", question="怎么做？").endswith("（列表还有其他项。）")


def test_rivals_say_which_file_or_section_each_is_from():
    places = [
        ("/srv/hr/2023/leave.md", "Leave", "Ten"),
        ("/srv/hr/2025/leave.md", "Leave > Staff", "Twelve"),
        ("/srv/hr/2025/leave.md", "Leave > Interns", "Five"),
    ]
    passages = [Document(f"{h}\n{days} days.", metadata={"source": s, "heading": h}) for s, h, days in places]
    assert quoted(passages, "Ten", "Twelve", "Five").split("\n\n") == [
        "2023/leave.md: Ten days. [1]",
        "2025/leave.md > Staff: Twelve days. [2]",
        "2025/leave.md > Interns: Five days. [3]",
    ]


def test_a_documents_own_brackets_stay_and_cite_nothing():
    passages = [Document("It defaults to [30] unless `a[2]` is set [2]."), Document("Other.")]
    text = quoted(passages, "It defaults")
    assert text.startswith("It defaults to [30] unless `a[2]` is set \\[2") and text.endswith(" [1]")


def test_a_quotation_holds_the_best_excerpt_marks_what_it_cites_and_stays_short():
    chance = random.Random(3)
    pieces = [
        "Run step {}:",
        "```\nmake {}\n```",
        "- item {}",
        "  - sub {}",
        "Caption {}",
        "This takes {} hours." + " And more" * 9,
    ]
    for _ in range(100):
        passages = [Document("\n\n".join(chance.choice(pieces).format(n) for n in range(12))) for _ in range(3)]
        found = excerpts(passages)
        quotation = Quotation(found, {excerpt: chance.random() / len(found) for excerpt in found}, "step")
        text = quotation.text(passages)
        assert "".join(quotation.best.text.split()) in "".join(text.split())
        assert quotation.cited[0] == quotation.best.passage
        assert [n for n in (1, 2, 3) if f"[{n}]" in text] == sorted(quotation.cited)
        assert len(text) < 2.5 * ROOM


def test_different_files_never_get_the_same_name():
    chance = random.Random(4)
    for _ in range(200):
        sources = {chance.choice(["", "/"]) + "/".join(chance.choices("ab", k=chance.randint(1, 4))) for _ in range(5)}
        assert len(set(short_names(list(sources)))) == len(sources)
