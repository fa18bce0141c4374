"""Cuts a passage into what can be quoted: sentences, table rows and code blocks."""

import re
from dataclasses import dataclass
from itertools import count
from typing import Literal

from langchain_core.documents import Document
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from rag_memory.text.scripts import UNSPACED
from rag_memory.text.sentences import split_sentences

MAX_PASSAGE_CHARACTERS = 20_000
MAX_EXCERPT_CHARACTERS = 2500
"""What is read of a passage, and what can be quoted in one piece. Only a user's own retriever gives more."""

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_BEFORE_LABEL = re.compile(r"\n(?=[^\W\da-z][^:：\n.,，。]{0,24}(?:：|: ))")
_LABELLED_LINE = re.compile(r"[^:：\n.,，。]{1,25}(?:：|: )\S")
_WRAP_IN_UNSPACED = re.compile(rf"(?<=[{UNSPACED}，。])\n(?=[{UNSPACED}])")
_CLOSED = re.compile(r"[.!,。！，][\W_]{0,4}\Z")

Kind = Literal["sentence", "row", "code"]


@dataclass(frozen=True, eq=False)
class Excerpt:
    passage: int
    """Its passage's number, from 1."""
    paragraph: int
    """The same for the sentences of one paragraph, and for nothing else in the passage."""
    kind: Kind
    text: str
    lead_in: "Excerpt | None" = None
    """What introduces its list, code block or paragraph. For a nested item, that is the item above."""
    list_number: int | None = None
    """The same throughout one list, at every depth."""
    margin: str = ""
    """In a list, the indentation and bullet before its paragraph."""

    @property
    def lead_ins(self) -> list["Excerpt"]:
        """The outermost first."""
        return [*self.lead_in.lead_ins, self.lead_in] if self.lead_in else []


def excerpts_of(passage: Document, number: int) -> list[Excerpt]:
    heading, text = passage.metadata.get("heading"), passage.page_content[:MAX_PASSAGE_CHARACTERS]
    cutter = _Cutter(number)
    cutter.add_blocks(SyntaxTreeNode(_PARSER.parse(text.removeprefix(f"{heading}\n") if heading else text)))
    whole = cutter.excerpts[:-1] if len(passage.page_content) > len(text) else cutter.excerpts
    return [excerpt for excerpt in whole if len(excerpt.text) <= MAX_EXCERPT_CHARACTERS]


class _Cutter:
    def __init__(self, passage: int) -> None:
        self.excerpts: list[Excerpt] = []
        self._passage, self._numbers = passage, count()

    def add_blocks(
        self, parent: SyntaxTreeNode, outer: Excerpt | None = None, list_number: int | None = None, margin: str = ""
    ) -> None:
        previous = None
        for block in parent.children:
            lead_in = previous if previous and _introduces(previous, block) else outer
            if block.type.endswith("_list"):
                number = next(self._numbers) if list_number is None else list_number
                for item in block.children:
                    self.add_blocks(item, lead_in, number, f"{margin}{item.info}{item.markup} ")
                    margin = " " * len(margin)
            elif block.type == "blockquote":
                self.add_blocks(block, lead_in, list_number, margin)
            before = len(self.excerpts)
            for kind, texts in _paragraphs(block):
                paragraph = next(self._numbers)
                self.excerpts += (
                    Excerpt(self._passage, paragraph, kind, text, lead_in, list_number, margin) for text in texts
                )
                margin = " " * len(margin)
            is_prose = block.type in ("paragraph", "heading") and len(self.excerpts) > before
            previous = self.excerpts[-1] if is_prose else None


def _introduces(last: Excerpt, block: SyntaxTreeNode) -> bool:
    """A list or code follows from any sentence. A paragraph follows from a colon, a question or a caption."""
    if block.type != "paragraph":
        return block.type not in ("heading", "table")
    is_open = not (_CLOSED.search(last.text) or _LABELLED_LINE.match(last.text))
    return is_open and len(last.lead_ins) < 2


def _paragraphs(block: SyntaxTreeNode) -> list[tuple[Kind, list[str]]]:
    if block.type in ("fence", "code_block"):
        fence = block.markup or "```"
        return [("code", [f"{fence}{block.info}\n{block.content.rstrip()}\n{fence}"])]
    if block.type == "table":
        names, *rows = ([_inline(cell) for cell in row.children] for part in block.children for row in part.children)
        # A row means little without its column names.
        named = [[f"{n}: {cell}" if n else cell for n, cell in zip(names, row, strict=True) if cell] for row in rows]
        if len(named) == 1 and len(named[0]) == 1:  # pages draw a box, such as a tip, as a table of one cell
            return [("sentence", _sentences(named[0][0]))]
        return [("row", ["; ".join(cells)]) for cells in named if cells]
    if block.type in ("paragraph", "heading"):
        return [("sentence", _sentences(part)) for part in _BEFORE_LABEL.split(_inline(block))]
    return []


def _sentences(text: str) -> list[str]:
    sentences = split_sentences(_WRAP_IN_UNSPACED.sub("", text))
    return [" ".join(sentence.split()) for sentence in sentences if any(map(str.isalnum, sentence))]


def _inline(node: SyntaxTreeNode) -> str:
    """The text, with its code and emphasis marked, and without links' addresses."""
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    text = "".join(map(_inline, node.children)) if node.children else node.content if node.token else ""
    return f"{node.markup}{text}{node.markup}" if node.type in ("code_inline", "strong", "em") else text
