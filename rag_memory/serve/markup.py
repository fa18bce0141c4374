"""Markdown as a tree that the page turns into DOM nodes. HTML, links and images stay the text that they were."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rag_memory.citations import rewritten

MAX_DEPTH = 40
"""Emphasis can nest without end, and whoever reads the tree recurses."""

_PARSER = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])
# Unicode reserves these for a program's own use. A citation passes through the parser between the first two.
_OPEN, _CLOSE, _FILLER = "\ufdd0", "\ufdd1", "\ufdd2"
_RESERVED = re.compile(f"[{_OPEN}-{_FILLER}\ud800-\udfff]")
_CITATION = re.compile(f"{_OPEN}([0-9]++){_CLOSE}")
_RUN = f"((?:{_OPEN}[0-9]++{_CLOSE}){{1,12}}+)"
_CITATIONS = re.compile(_RUN)
_AFTER_ROW = re.compile(rf"\| ?{_RUN}$", re.MULTILINE)
_AFTER_FENCE = re.compile(rf"``` ?{_RUN}$", re.MULTILINE)
_WIDE_PUNCTUATION = "[，。：；！？、“”（）《》「」]"
_BOLD_BY_PUNCTUATION = re.compile(rf"(?<={_WIDE_PUNCTUATION})(?=\*\*)|(?<=\*\*)(?={_WIDE_PUNCTUATION})")
_LINE_BREAK = re.compile("<br ?/?>")


@dataclass
class Node:
    tag: str
    """An HTML tag. `cite` holds the number of a source, and `mark` the words that an answer drew on."""
    children: list["Node | str"] = field(default_factory=list)
    start: int | None = None
    """The first number of an ordered list."""

    def leaves(self) -> Iterator[str]:
        for child in self.children:
            yield from [child] if isinstance(child, str) else child.leaves()


def parse(text: str, cited: Collection[int] = ()) -> Node:
    # After a table's row, a citation would be dropped as a spare cell. After a fence, it would keep that open.
    text = _AFTER_FENCE.sub(r"```\n\1", _AFTER_ROW.sub(r"\1 |", _with_citations(text, cited)))
    # CommonMark wants a space beside bold text that ends in punctuation, and Chinese writes none.
    text = _BOLD_BY_PUNCTUATION.sub(_FILLER, text)
    path, too_deep = [Node("div")], 0
    for token in (each for block in _PARSER.parse(text) for each in block.children or [block]):
        if not token.nesting:
            path[-1].children += _content(token, in_cell=path[-1].tag in ("th", "td"))
        elif too_deep or (token.nesting > 0 and len(path) == MAX_DEPTH):
            too_deep += token.nesting
        elif token.nesting > 0:
            node = Node(token.tag, start=int(token.attrs["start"]) if "start" in token.attrs else None)
            path[-1].children.append(node)
            path.append(node)
        else:
            path.pop()
    return path[0]


def claims_for(number: int, answer: str, cited: Collection[int]) -> list[str]:
    """The stretches of an answer that each end in a citation of that source."""
    parts = _CITATIONS.split(_with_citations(answer, cited))
    return [claim for claim, run in zip(parts[::2], parts[1::2], strict=False) if str(number) in _CITATION.findall(run)]


def _with_citations(text: str, cited: Collection[int]) -> str:
    text = _RESERVED.sub("\ufffd", text)
    return rewritten(text, cited, lambda number: f"{_OPEN}{number}{_CLOSE}") if cited else text


def _content(token: Token, in_cell: bool) -> list[Node | str]:
    text = "\n" if token.type == "softbreak" else token.content.replace(_FILLER, "")
    if token.type in ("fence", "code_block"):
        return [Node("pre", _text(text.removesuffix("\n")))]
    if token.type in ("code_inline", "hardbreak", "hr"):
        return [Node(token.tag, _text(text))]
    return _text(_LINE_BREAK.sub("\n", text) if in_cell else text)


def _text(text: str) -> list[Node | str]:
    return [Node("cite", [part]) if at % 2 else part for at, part in enumerate(_CITATION.split(text)) if part]
