"""Find the headings, code and tables of Markdown with markdown-it, and rules for what people type besides."""

import re
from collections.abc import Callable, Iterator
from itertools import count

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence
from markdown_it.rules_block.table import escapedSplit

from ingest.readers.blocks import Block, Code, Heading, Prose, Row, Table
from ingest.readers.tables import numbered_table

_UNDERLINE = re.compile(r"(?:={2,}|-{2,}|~{5,})[ \t]*+")
_UNDERLINED = re.compile(r" {0,3}[^\s>*+-].{0,200}")
_HEADER_RULE = re.compile(r"[ \t|:]*+-[-:| \t]*+")
_RULE = re.compile(r"={3,}[ \t]*+")
_UNSPACED = re.compile(r"(#{1,6})([\u4e00-\u9fff].*)")
_LIST_MARK = re.compile(r"(?:[-*+]|\d{1,3}[.)]) ++(?=```|~~~)")


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] : state.eMarks[number]] if 0 <= number < state.lineMax else ""


def _found(state: StateBlock, kind: str, start: int, stop: int, markup: str = "", content: str = "") -> bool:
    token = state.push(kind, "", 0)
    token.map, token.markup, token.content, state.line = [start, stop], markup, content, stop
    return True


def _title(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One underlined line, where CommonMark takes the whole paragraph, or #标题 without the space."""
    line = _line(state, start)
    if unspaced := _UNSPACED.fullmatch(line.lstrip()):
        return _found(state, "title", start, start + 1, unspaced[1], unspaced[2])
    overlined = bool(_RULE.fullmatch(line))
    title, underline = _line(state, start + overlined), _line(state, start + overlined + 1)
    if _UNDERLINE.fullmatch(underline) and _UNDERLINED.fullmatch(title) and not _line(state, start - 1):
        return _found(state, "title", start, start + overlined + 2, "#" if "=" in underline else "##", title)
    return overlined and _found(state, "hr", start, start + 1)


def _fence_in_item(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    mark = _LIST_MARK.match(state.src, state.bMarks[start] + state.tShift[start])
    shift = len(mark[0]) if mark else 0
    state.tShift[start] += shift
    found = fence(state, start, end, silent)
    state.tShift[start] -= shift
    return found


def _pipe_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser's own rule refuses a table whose dashes were miscounted, and drops cells past the header."""
    rule = _line(state, start + 1)
    if "|" not in rule or "|" not in _line(state, start) or not _HEADER_RULE.fullmatch(rule):
        return False
    return _found(state, "table", start, next(n for n in count(start + 2) if "|" not in _line(state, n)))


def _html_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if start < state.env.get("unclosed until", 0) or not _line(state, start).lstrip().lower().startswith("<table"):
        return False
    depth = 0
    for number in range(start, end):
        line = _line(state, number).lower()
        if not (depth := depth + line.count("<table") - line.count("</table")):
            return _found(state, "html", start, number + 1, content=state.getLines(start, number + 1, 0, True))
    state.env["unclosed until"] = end
    return False


def _text_line(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    state.line = start + 1
    return True


# Lists, quotations and paragraphs are left as the file has them.
_PARSER = MarkdownIt("zero").enable(["heading", "fence", "hr"]).disable(["inline", "text_join"])
_PARSER.block.ruler.at("fence", _fence_in_item)
_PARSER.block.ruler.at("paragraph", _text_line)
_PARSER.block.ruler.after("heading", "title", _title)
_PARSER.block.ruler.after("heading", "pipe_table", _pipe_table)
_PARSER.block.ruler.after("heading", "html_table", _html_table)


def find_blocks(text: str, line: int | None, shown: Callable[[str], str]) -> Iterator[tuple[int, int, list[Block]]]:
    """Each with its range of lines, from 0. The text starts on `line` of its file."""
    lines, tokens = text.split("\n"), _PARSER.parse(text)
    for i, token in enumerate(tokens):
        start, stop = token.map or (0, 0)
        here = line and line + start
        is_indented = lines[start].startswith(("    ", "\t"))
        match token.type:
            case "heading_open" if not is_indented and lines[start].lstrip(" ").strip("#"):
                yield start, stop, [Heading(shown(tokens[i + 1].content), len(token.markup), here)]
            case "title":
                yield start, stop, [Heading(shown(token.content), len(token.markup), here)]
            case "hr" if not is_indented and " " not in lines[start].strip():
                yield start, stop, []
            case "fence" if token.content.strip():
                code = "\n".join(lines[start + 1 : start + 1 + token.content.count("\n")])
                yield start, stop, [Code(code, token.info.strip(), here and here + 1)]
            case "fence":
                yield start, stop, [Prose(token.info, here)]
            case "html":
                from ingest.readers import html

                yield start, stop, html.parse(token.content)[1]
            case "table":
                rows: list[Row] = [
                    (line and line + n, _cells(lines[n], shown)) for n in [start, *range(start + 2, stop)]
                ]
                yield start, stop, _table(rows)


def _cells(row: str, shown: Callable[[str], str]) -> list[str]:
    cells = escapedSplit(row.strip().removeprefix("|"))
    return [shown(cell).strip() for cell in (cells if cells[-1] else cells[:-1])]


def _table(rows: list[Row]) -> list[Block]:
    # Gaps in the header show that it was converted from one of several rows.
    names = rows[0][1]
    return list(numbered_table(rows, "lines")) if any(names) and not all(names[1:]) else [Table(rows[0], rows[1:])]
