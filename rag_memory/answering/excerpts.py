"""Cuts a passage into what can be quoted: sentences, table rows, labelled lines and code blocks."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal

from langchain_core.documents import Document

from rag_memory.index.chunk import TRAIL_SEPARATOR
from rag_memory.text.scripts import UNSPACED
from rag_memory.text.sentences import LIST_MARK, split_sentences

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
    kind: Literal["sentence", "item", "row", "code", "term"] = "sentence"
    """A term opens an entry of a reference, such as an option's."""
    opens_paragraph: bool = False

    @property
    def is_caption(self) -> bool:
        """Such as a signature or a table's title: it names what follows, and says nothing by itself."""
        return self.kind == "sentence" and len(self.text) < 120 and not re.search(r"[:：。！？]|[.!?]\W*$", self.text)


def excerpts_of(passage: Document, number: int) -> list[Excerpt]:
    heading = passage.metadata.get("heading")
    body = passage.page_content.removeprefix(f"{heading}\n") if heading else passage.page_content
    found: list[Excerpt] = []
    for at, block in enumerate(_BLOCK.split(body)):
        if at % 2 == 0:
            found += _prose(block, number)
        elif block.startswith("|"):
            rows = list(_rows(block))
            # Pages draw a box, such as a tip, as a table of one cell.
            header = block.partition("\n")[0].replace("|", " ").split()
            is_box = len(rows) == 1 and header == [rows[0].partition(":")[0]]
            found += _prose(rows[0], number) if is_box else (Excerpt(number, row, "row", True) for row in rows)
        else:
            found.append(Excerpt(number, textwrap.dedent(block), "code"))
    if heading and found and _is_term(found[0].text, heading):
        found[0] = replace(found[0], kind="term")
    return found


def _is_term(text: str, heading: str) -> bool:
    """Whether it spells out the entry's name, as in `--depth <n>:` or `run(args)`."""
    name, text = heading.rpartition(TRAIL_SEPARATOR)[2].partition(",")[0], text.replace("`", "")
    is_signature = text.startswith(name.rpartition(".")[2] + "(") and not text.endswith(".")
    return is_signature or (text.endswith(":") and name in text[: len(name) + 12])


def _labelled_parts(block: str) -> list[str]:
    """Each labelled line starts a part, unless it only continues a wrapped sentence."""
    parts: list[str] = []
    for part in _BEFORE_LABEL.split(block):
        above = parts[-1].rpartition("\n")[2] if parts else ""
        if part[:1].islower() and above and ":" not in above:
            parts[-1] += f"\n{part}"
        else:
            parts.append(part)
    return parts


def _prose(block: str, number: int) -> Iterator[Excerpt]:
    opens = True
    for part in _labelled_parts(block):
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
