import io

import pytest
from rich.console import Console

from rag_memory.chat.markdown import Unfinished, rendered


def shown(renderable, **options):
    console = Console(file=io.StringIO(), width=80, height=10, **options)
    console.print(renderable)
    return console.file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "Run quillmere limit <name> now",
        "<div>hidden</div>",
        "<!-- a comment -->",
        "[bold red]loud[/] :smile: {input}",
        "[safe](https://example.com/elsewhere) and ![picture](a.png)",
        "<https://example.com>",
        "[1]: plans.md",
        "&#27;[2J &amp;",
        "Define __init__, then compute 2*3*4 and 2**3**4",
    ],
)
def test_text_that_looks_like_markup_stays_as_written(text):
    assert shown(rendered(text), force_terminal=True).strip() == text


def test_terminal_escapes_are_spelled_out():
    assert shown(rendered("a\x1b]0;title\x07b")).strip() == "a\\x1b]0;title\\x07b"


def test_emphasis_lists_and_tables_are_rendered():
    text = shown(rendered("**bold** and *slanted*，有**十五**天\n\n- item\n\n| a | b |\n|-|-|\n| 1 | 2 |"))
    assert "bold and slanted，有十五天" in text and "• item" in text and "|" not in text


def test_an_unfinished_answer_never_outgrows_the_screen():
    answer = Unfinished()
    answer.add("\n".join(f"- line {number}" for number in range(50)))
    text = shown(answer)
    assert "line 49" in text and len(text.splitlines()) < 10
