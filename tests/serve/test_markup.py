import random

import pytest

from rag_memory.serve.highlights import excerpt, highlight
from rag_memory.serve.markup import MAX_DEPTH, claims_for, parse


def html(node):
    return node if isinstance(node, str) else f"<{node.tag}>{''.join(map(html, node.children))}</{node.tag}>"


def nodes(node, depth=0):
    yield node, depth
    for child in node.children:
        yield from () if isinstance(child, str) else nodes(child, depth + 1)


def texts(tree, tag):
    return ["".join(node.leaves()) for node, _ in nodes(tree) if node.tag == tag]


def marked(passage, answer, number=1, cited=(1, 2)):
    tree = parse(passage)
    highlight(tree, claims_for(number, answer, cited))
    return texts(tree, "mark")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            r"hosts[1] is \[1\], `a[1]` or [7]. See [1].",
            "<p>hosts[1] is [1], <code>a[1]</code> or [7]. See <cite>1</cite>.</p>",
        ),
        ("```\nrun [1]\n``` [1]\nNext.", "<pre>run [1]</pre><p><cite>1</cite>\nNext.</p>"),
        ("|a|\n|-|\n|b<br>c| [1]", "<td>b\nc<cite>1</cite></td>"),
        ("**注意：**先备份。", "<p><strong>注意：</strong>先备份。</p>"),
        (
            "<b>x</b> ![a](/p) [b](/p) <http://p>\n\n[c]: /p",
            "<p><b>x</b> ![a](/p) [b](/p) <http://p></p><p>[c]: /p</p>",
        ),
        ("\ufdd01\ufdd1 &#xFDD0;1&#xFDD1; \ud83d", "<p>\ufffd1\ufffd \ufffd1\ufffd \ufffd</p>"),
    ],
)
def test_what_is_a_citation_and_what_stays_text(text, shown):
    assert shown in html(parse(text, {1}))


def test_a_numbered_list_keeps_its_first_number():
    assert parse("4. four\n5. five").children[0].start == 4


def test_any_text_gives_a_shallow_tree_whose_words_a_highlight_keeps():
    chance = random.Random(0)
    bits = [
        "*",
        "**",
        "`",
        "```",
        "\n",
        "\n\n",
        "> ",
        "- ",
        "1. ",
        "|",
        "|-|",
        "# ",
        "[1]",
        "<i>",
        "otter ",
        "Trial. ",
        "年假。",
    ]
    for text in ["*" * 4000 + "a" + "*" * 4000, *("".join(chance.choices(bits, k=40)) for _ in range(200))]:
        tree = parse(text, {1})
        before = "".join(tree.leaves())
        assert max(depth for _, depth in nodes(tree)) <= MAX_DEPTH
        highlight(tree, [text])
        assert "".join(tree.leaves()) == before


def test_the_words_that_each_citation_follows_are_marked():
    passage = "The **Otter** trial lasts 21 days. The Bison trial lasts 45 days. Refunds take a week."
    answer = "Otter's trial runs for 21 days [1]. The Bison trial lasts 45 days [2]."
    assert "".join(marked(passage, answer)) == "The Otter trial lasts 21 days."
    assert marked(passage, answer, 2) == ["The Bison trial lasts 45 days."]
    assert marked(passage, "Penguins cannot fly [1].") == []
    assert marked("Dogs are not allowed. Dogs are allowed.", "Dogs are allowed. [1]") == ["Dogs are allowed."]
    assert marked("员工每年有十八天年假。休假须提前申请。", "休假须提前申请。[1]") == ["休假须提前申请。"]


def test_a_row_or_a_line_of_code_is_marked_alone():
    head = "| Plan | Days |\n|---|---|\n"
    assert marked(f"{head}| Otter | 21 |\n| Bison | 45 |", f"{head}| Bison | 45 |\n\n[1]") == ["Bison", "45"]
    assert marked("```\ncd kiln\nfire --hot\n```", "Run `fire --hot` [1].") == ["fire --hot"]


def test_an_excerpt_is_the_closest_sentence_as_plain_text():
    assert (
        excerpt("It costs 14 euros. The *trial*\nlasts 21 days.", "Who pays for a trial?") == "The trial lasts 21 days."
    )
    assert excerpt("", "Who?") == ""
