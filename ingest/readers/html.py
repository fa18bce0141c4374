"""HTML."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from textwrap import indent

from lxml import etree

from ingest.readers.blocks import ENTRY_LEVEL, Block, Caveat, Code, Heading, Prose, Table
from ingest.readers.cells import Cell, is_strong, spread
from ingest.readers.html_cleanup import FOOTNOTE, clean_up
from ingest.readers.inline import Note, Raised, description, joined
from ingest.readers.lists import list_blocks
from ingest.readers.mathml import mathml
from ingest.readers.numerals import numeral
from ingest.readers.package import Element, empty
from ingest.readers.symbols import box
from ingest.readers.tables import as_text, boxed_table
from ingest.readers.text import one_line, read_text

_PARAGRAPHS = {"p", "div", "section", "article", "aside", "header", "footer", "main", "figure", "figcaption", "address"}
_PARAGRAPHS |= {"form", "fieldset", "legend", "details", "summary", "center", "hr", "li", "dt", "dd", "tr", "td", "th"}
_WHITE_SPACE = re.compile(r"[ \t\n\r\f\xa0]+")
_INTEGER = re.compile(r"-?\d{1,9}")
# DocBook titles such a box with a heading, which would take over the rest of the section.
_ADMONITION = re.compile("Note|Tip|Warning|Caution|Important|注意|提示|警告|小心|重要")
_SIGNATURE = re.compile(r"(?<![\w.])[\w.]++(?=\()")
_ARGUMENTS = re.compile(r"[ =][\[<(]|\[=")
_SHORT_ENTRY = 100
"""Characters. A shorter description stays on the line of its term, so that such a list is read as a whole."""
_MAX_DEPTH = 120
_MAX_SPAN = 1000


def read(path: Path) -> Iterator[Block]:
    title, blocks = parse(read_text(path))
    if not any(isinstance(block, Heading) and block.level == 1 for block in blocks):
        yield Heading(title, 0)
    yield from blocks


def parse(text: str, styles: str = "") -> tuple[str, list[Block]]:
    """A page's title and blocks. `styles` are style sheets from outside the page."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser ignores what follows the end of the page, where mail programs and browsers show it.
    root = etree.fromstring(text.replace("</html>", "").replace("</body>", "").encode(), parser)
    if root is None:
        return "", []
    title = one_line(root.findtext(".//title") or "")
    clean_up(root, styles)
    blocks = _blocks(root, 0)
    if parser.error_log.filter_from_fatals():
        blocks.append(Caveat("the page is nested too deeply, and its end is not read"))
    return title, blocks


def _blocks(node: Element, depth: int) -> list[Block]:
    return _grouped(_content(node, depth))


def _grouped(content: Iterable[str | Block | None]) -> list[Block]:
    blocks: list[Block] = []
    for is_text, items in groupby(content, lambda item: isinstance(item, str)):
        if not is_text:
            blocks += (item for item in items if not isinstance(item, str | None))
        elif text := joined(item for item in items if isinstance(item, str)):
            blocks.append(Prose(text))
    return blocks


def _content(node: Element, depth: int) -> list[str | Block | None]:
    """Runs of text and whole blocks. None ends a paragraph."""
    if depth > _MAX_DEPTH:
        return [one_line(" ".join(map(str, node.itertext())))]
    items: list[str | Block | None] = [_WHITE_SPACE.sub(" ", node.text or "")]
    for child in node:
        items += _element(child, depth + 1)
        items.append(_WHITE_SPACE.sub(" ", child.tail or ""))
    return items


def _element(node: Element, depth: int) -> Iterable[str | Block | None]:
    match node.tag:
        case "br":
            return ["\n"]
        case "img":
            return [description(node.get("alt", ""))]
        case "input":
            kind = node.get("type", "text").lower()
            is_box = kind in ("checkbox", "radio")
            return [f"{box('checked' in node.attrib)} " if is_box else node.get("value", "") * (kind == "text")]
        case "sup":
            return [Raised(_text(node, depth))]
        case "math":
            return [mathml(node)]
        case "code" | "kbd" | "samp" if node.find(".//pre") is None:
            text = _WHITE_SPACE.sub(" ", _verbatim(node))
            return [text.replace(text.strip(), f"`{text.strip()}`") if text.strip() and "`" not in text else text]
        case "pre":
            names = " ".join(part.get("class", "") for part in [node, *node.findall("code")]).split()
            language = next((name.removeprefix("language-") for name in names if name.startswith("language-")), "")
            return [Code(_verbatim(node), language)]
        case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
            text = one_line(_text(node, depth)).replace("`", "")
            is_box = node.tag == "h3" and bool(_ADMONITION.fullmatch(text))
            return [Prose(f"{text}:") if is_box else Heading(text, int(node.tag[1])) if text else None]
        case "ul" | "ol":
            return [None, *list_blocks(_items(node, depth))]
        case "dl":
            return [None, *_definitions(node, depth)]
        case "table":
            return [None, *_table(node, depth)]
        case "blockquote":
            return [None, *(Prose(indent(b.text, "> ")) if isinstance(b, Prose) else b for b in _blocks(node, depth))]
    if node.tag == FOOTNOTE:
        return [Note(_text(node, depth))]
    return [None, *_content(node, depth), None] if node.tag in _PARAGRAPHS else _content(node, depth)


def _text(node: Element, depth: int) -> str:
    return as_text(_blocks(node, depth))


def _verbatim(node: Element) -> str:
    for line_break in node.iter("br"):
        line_break.text = "\n"
    return "".join(map(str, node.itertext()))


def _integer(node: Element, attribute: str, default: int) -> int:
    return int(found[0]) if (found := _INTEGER.match(node.get(attribute, "").strip())) else default


def _items(node: Element, depth: int) -> Iterator[tuple[str, list[Block]]]:
    number = _integer(node, "start", 1) - 1
    yield "", [Prose(text)] if (text := one_line(node.text or "")) else []
    for item in node:
        if item.tag == "li":
            number = _integer(item, "value", number + 1)
            yield "-" if node.tag == "ul" else f"{numeral(number, node.get('type', ''))}.", _blocks(item, depth + 1)
        else:
            yield "", _grouped(_element(item, depth + 1))
        yield "", [Prose(text)] if (text := one_line(item.tail or "")) else []


def _definitions(node: Element, depth: int) -> Iterator[Block]:
    """Manuals describe their options and functions in such lists. Each long entry becomes a section."""
    terms: list[str] = []
    level = ENTRY_LEVEL + depth
    for item in (part for child in node for part in (child if child.tag == "div" and len(child) else [child])):
        if item.tag == "dt":
            terms += filter(None, [one_line(_text(item, depth + 1))])
            continue
        blocks = _grouped(_element(item, depth + 1))
        lead = ", ".join(terms)
        lead += ":" * (bool(lead) and not lead.endswith((":", "：", "?", "？")))
        is_plain = len(blocks) < 2 and next(item.iter("pre", "table", "dl"), None) is None
        if is_plain and len(as_text(blocks)) < _SHORT_ENTRY:
            yield Prose(one_line(f"{lead} {as_text(blocks)}"))
        elif terms:
            yield from [
                Heading(", ".join(dict.fromkeys(map(_name, terms))), level),
                Prose(lead),
                *blocks,
                Heading("", level),
            ]
        else:
            yield from blocks
        terms = []
    yield from map(Prose, terms)  # with no description, as in a table of contents


def _name(term: str) -> str:
    term = term.replace("`", "")[:200]
    if term.endswith(("?", "？")):
        return term
    return found[0] if (found := _SIGNATURE.search(term)) else _ARGUMENTS.split(term)[0]


def _table(node: Element, depth: int) -> Iterator[Block]:
    grid: list[list[str]] = []
    contents: list[list[Block]] = []
    # A footer is shown last, and a cell spans only rows of its own group.
    for _, group in groupby(sorted(_rows(node), key=lambda row: _group(row).tag == "tfoot"), _group):
        rows = []
        for row in group:
            rows.append(cells := list[tuple[Cell, int, int]]())
            for cell in row.iterchildren("td", "th"):
                contents.append(_blocks(cell, depth + 3))
                text = as_text(contents[-1])
                bold = "".join(_verbatim(part) for part in cell.iter("b", "strong")).split()
                strong = cell.tag == "th" or _group(row).tag == "thead" or bold == text.split()
                height, width = _integer(cell, "rowspan", 1) or _MAX_SPAN, _integer(cell, "colspan", 1)
                cells.append((Cell(text, strong), max(height, 1), min(max(width, 1), _MAX_SPAN)))
                empty(cell)
        grid += spread(rows)
    # The caption, and what a browser moves out of the table because it is in no cell.
    yield from _blocks(node, depth)
    is_layout = node.get("role") == "presentation" or any(
        isinstance(block, Table) for blocks in contents for block in blocks
    )
    if is_layout and not is_strong(next(iter(grid), [])):
        yield from (block for blocks in contents for block in blocks)
    else:
        yield from boxed_table(grid, contents)


def _rows(node: Element) -> Iterator[Element]:
    for child in node:
        if child.tag == "tr":
            yield child
        elif child.tag in ("thead", "tbody", "tfoot", "form"):
            yield from child.iterchildren("tr")


def _group(row: Element) -> Element:
    return next(row.iterancestors())
