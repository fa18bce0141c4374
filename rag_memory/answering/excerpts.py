"""Cuts a passage into what can be quoted: sentences, table rows, labelled lines and code blocks."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from langchain_core.documents import Document

from rag_memory.language import UNSPACED
from rag_memory.sentences import LIST_MARK, split_sentences

_BLOCK = re.compile(r"(^[ \t]*(?:```|~~~).*?(?:\n[ \t]*(?:```|~~~)[ \t]*$|\Z)|(?:^\|[^\n]*\n?){2,})", re.M | re.S)
_BEFORE_LABEL = re.compile(r"\n(?=[^\W\d][^:：\n.,，。]{0,24}(?:：|: ))")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LIST_ITEM = re.compile(rf"\s*{LIST_MARK}")
_WRAP = re.compile(rf"(?<=[{UNSPACED}，。])\s*\n\s*(?=[{UNSPACED}])")
_LINK = re.compile(r"!?\[([^\]\n]*)\]\([^)\s]*\)")
_FOOTNOTE = re.compile(r"(?<![\w\]])\[\d{1,3}\]|(?<=[^\x00-\x7f])\[\d{1,3}\]")


@dataclass(frozen=True)
class Excerpt:
    passage: int
    """Its passage's number, from 1."""
    text: str
    kind: Literal["sentence", "item", "row", "code"] = "sentence"
    opens_paragraph: bool = False


def excerpts_of(passage: Document, number: int) -> list[Excerpt]:
    heading = passage.metadata.get("heading")
    body = passage.page_content.removeprefix(f"{heading}\n") if heading else passage.page_content
    found: list[Excerpt] = []
    for at, block in enumerate(_BLOCK.split(body)):
        if at % 2 == 0:
            found += _prose(block, number)
        elif block.startswith("|"):
            found += (Excerpt(number, row, "row", True) for row in _rows(block))
        else:
            found.append(Excerpt(number, textwrap.dedent(block), "code"))
    return found


def _prose(block: str, number: int) -> Iterator[Excerpt]:
    opens = True
    for part in _BEFORE_LABEL.split(block):
        for sentence in split_sentences(part):
            # The document's own footnote marks would read as citations.
            text = " ".join(_FOOTNOTE.sub("", _LINK.sub(r"\1", _WRAP.sub("", sentence))).split())
            if re.search(r"\w", text):
                yield Excerpt(number, text, "item" if _LIST_ITEM.match(sentence) else "sentence", opens)
            opens = bool(re.search(r"\n\s*\n\s*\Z", sentence))
        opens = True


def _rows(table: str) -> Iterator[str]:
    """Each row with its column names, since a row means little without them."""
    header, *rows = (
        [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(line.strip())[1:-1]]
        for line in table.splitlines()
    )
    for cells in rows:
        if "".join(cells).strip(":- "):
            named = zip_longest(header, cells, fillvalue="")
            yield "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)
