"""DOCX and PPTX, from office-oxide's document tree. Its Markdown shifts the columns after a merged cell."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import Any, Literal

from office_oxide import Document, OfficeOxideError

from ingest.readers.archive import without_media
from ingest.readers.blocks import Block, Caveat, DamagedError, Heading, Place, Prose, Row, Table
from ingest.readers.markdown import title_first
from ingest.readers.text import number_ranges

_Node = dict[str, Any]
_MARGINS = [f"{pages}{margin}" for pages in ("", "first_page_", "even_page_") for margin in ("header", "footer")]
_EXPONENT = re.compile(r"[-−+]?\d")
_STAND_IN = "[unreadable slide "
"""How the text starts that office-oxide puts on a slide that it cannot parse."""


def read(path: Path) -> Iterator[Block]:
    kind: Literal["docx", "pptx"] = "docx" if path.suffix.lower() == ".docx" else "pptx"
    try:
        with Document.from_bytes(without_media(path).getvalue(), kind) as document:
            tree = document.to_ir()
    except OfficeOxideError as error:
        raise DamagedError(f"damaged, or not in {kind.upper()} format ({error})") from error
    if tree["metadata"].get("text_truncated"):
        yield Caveat("; ".join(["part of the file cannot be read", *tree["metadata"].get("warnings", [])]))
    yield from _document(tree["sections"]) if kind == "docx" else _slides(tree["sections"])


def _document(sections: list[_Node]) -> Iterator[Block]:
    # Word's Title style is no heading style.
    yield from title_first([block for section in sections for block in _blocks(section["elements"])])
    margins = (_text(section[margin]) for section in sections for margin in _MARGINS if section.get(margin))
    yield from (Prose(text) for text in dict.fromkeys(margins) if any(map(str.isalpha, text)))


def _slides(slides: list[_Node]) -> Iterator[Block]:
    textless = []
    for number, slide in enumerate(slides, 1):
        # The title names the whole slide, wherever it stands among the shapes.
        blocks = sorted(_blocks(slide["elements"]), key=lambda block: not isinstance(block, Heading))
        blocks = [block for block in blocks if not (isinstance(block, Prose) and block.text.startswith(_STAND_IN))]
        if notes := _lines(slide.get("speaker_notes") or []):
            blocks.append(Prose(f"Notes: {notes}"))
        if not blocks:
            textless.append(number)
        yield Place({"slide": number})
        yield Heading("", 0)
        yield from blocks
    if textless:
        yield Caveat(f"no text on {number_ranges('slide', textless)}")


def _blocks(nodes: Iterable[_Node]) -> Iterator[Block]:
    for node in nodes:
        match node.get("type"):
            case "table":
                yield from _table(node["rows"])
            case "text_box":
                yield from _blocks(node["content"])
            case "heading":
                if text := _text(node).strip():
                    yield Heading(text, node["level"])
            case _:
                if text := _text(node).strip():
                    yield Prose(text)


def _table(rows: list[_Node]) -> Iterator[Block]:
    # A table of one row or one column is a box or a page layout, and its cells hold ordinary text.
    if len(rows) < 2 or all(len(row["cells"]) < 2 for row in rows):
        for row in rows:
            for cell in row["cells"]:
                yield from _blocks(cell["content"])
    else:
        grid = _grid(rows)
        yield Table(next(grid), grid)


def _grid(rows: list[_Node]) -> Iterator[Row]:
    """Put each cell in its column. One that is merged downwards is repeated, since a chunk may start at any row."""
    reaching_down: dict[int, dict[int, str]] = {}
    for number, row in enumerate(rows):
        cells, column = reaching_down.pop(number, {}), 0
        for cell in row["cells"]:
            while column in cells:
                column += 1
            spanned = dict.fromkeys(range(column, column + cell["col_span"]), "") | {column: _lines(cell["content"])}
            cells |= spanned
            for below in range(number + 1, min(number + cell["row_span"], len(rows))):
                reaching_down.setdefault(below, {}).update(spanned)
        yield None, [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]


def _text(node: _Node) -> str:
    match node.get("type"):
        case "text":
            return str(node["text"])
        case "line_break":
            return "\n"
        case "image":
            return node.get("alt_text") or ""
        case "paragraph" | "heading":
            return "".join(_runs(node["content"]))
        case "table":
            return "\n".join("; ".join(filter(None, cells)) for _, cells in _grid(node["rows"]))
        case "list":
            return _list(node)
    content = node.get("content") or []
    return content if isinstance(content, str) else _lines(content)


def _runs(nodes: Iterable[_Node]) -> Iterator[str]:
    """A raised number gets a caret, or ten to the sixth would read as 106."""
    for raised, runs in groupby(nodes, lambda node: node.get("vertical_align") == "superscript"):
        text = "".join(map(_text, runs))
        yield f"^{text}" if raised and _EXPONENT.match(text) else text


def _lines(nodes: Iterable[_Node]) -> str:
    return "\n".join(filter(str.strip, map(_text, nodes)))


def _list(node: _Node) -> str:
    lines = []
    for number, item in enumerate(node["items"], node.get("start_number") or 1):
        if text := _lines(item["content"]):
            lines.append(f"{number}. {text}" if node.get("ordered") else f"- {text}")
        if item.get("nested"):
            lines.append(indent(_list(item["nested"]), "  "))
    return "\n".join(lines)
