"""Markdown and plain text. Only the block structure is parsed, so that a quotation reads as the file does."""

import re
from collections.abc import Iterator
from pathlib import Path

from ingest.readers.blocks import Block, Code, Heading, Prose, Table
from ingest.readers.text import read_text
from rag_memory.text.sentences import LIST_MARK

_FRONT_MATTER = re.compile(r"---\n(?P<fields>[\w-]+:.*\n(?:.*\n){0,100}?)---[ \t]*(?:\n|\Z)")
_TITLE_FIELD = re.compile(r"""^title:[ \t]*+(?![>|])["']?(.+?)["']?$""", re.MULTILINE)
_BLOCK = re.compile(
    r"""^(?:
        [ \t]*+ (?:(?:[-*+]|\d{1,3}[.)])[ ]++)? (?P<fence>`{3,}+|~{3,}+) (?P<language>[^`\n]*) \n
            (?P<code>(?:.*\n)*?) (?:[ \t]*+ (?P=fence) [`~]* [ \t]* \n|\Z)
      | [ ]{0,3} (?P<hashes>\#{1,6}) (?:[ \t]+|(?=[\u4e00-\u9fff])) (?P<title>.*) \n
      | (?P<header>(?=.*\|).*) \n (?=.*\|) [ \t|:]*+ - [-:| \t]*+ \n (?P<rows>(?:(?=.*\|).*\n)*+)
      | (?<!.\n) (?:={3,}\n)? [ ]{0,3} (?P<underlined>[^\s>*+-].{0,200}) \n (?P<underline>={2,}|-{2,}|~{5,}) [ \t]* \n
      | [ ]{0,3} (?:-{3,}|\*{3,}|_{3,}|={3,}) [ \t]* \n
    )""",
    re.MULTILINE | re.VERBOSE,
)
_PARAGRAPH = re.compile(r"^(?:[^\S\n]*+\S.*\n?)++", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_EMBEDDED_DATA = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]+")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\((?:[^()]|\([^()]*\))*\)")
_HEADING_MARKUP = re.compile(r"\s#+$|\{\s?#[\w-]+\s?\}$|\*\*|`|¶|</?(?:a|span|img|br)\b[^<>]*>")
_NO_TITLE = re.compile(rf"""^(?:{LIST_MARK}|[<>|{{\[!])|[.,;:!?。，；：！？、…]["'”’」』]?$|^\W*$""")
_MAX_TITLE_CHARACTERS = 120


def read(path: Path) -> list[Block]:
    return with_title(list(parse(read_text(path))))


def parse(text: str, *, numbered: bool = True) -> Iterator[Block]:
    """Split Markdown into blocks. Text that was converted from another format is not `numbered` by line."""
    text = _EMBEDDED_DATA.sub("", text) + "\n"
    start, line = 0, 1 if numbered else None
    if front := _FRONT_MATTER.match(text):
        if title := _TITLE_FIELD.search(front["fields"]):
            yield Heading(title[1], 0, line)
        yield from paragraphs(_TITLE_FIELD.sub("", front["fields"], 1), line and 2)
        start, line = front.end(), line and line + front[0].count("\n")
    for match in _BLOCK.finditer(text, start):
        between = text[start : match.start()]
        yield from paragraphs(between, line)
        line = line and line + between.count("\n")
        if block := _block(match, line):
            yield block
        start, line = match.end(), line and line + match[0].count("\n")
    yield from paragraphs(text[start:], line)


def paragraphs(text: str, line: int | None = None) -> Iterator[Prose]:
    start = 0
    for match in _PARAGRAPH.finditer(text):
        line = line and line + text.count("\n", start, match.start())
        start = match.start()
        yield Prose(match[0].rstrip(), line)


def without_links(text: str) -> str:
    # Twice, because a link may hold an image.
    return _LINK.sub(r"\1", _LINK.sub(r"\1", text))


def with_title(blocks: list[Block]) -> list[Block]:
    """Make the first line the heading of a file that has none, if it looks like a title."""
    return blocks if any(isinstance(block, Heading) for block in blocks) else title_first(blocks)


def title_first(blocks: list[Block]) -> list[Block]:
    """Make the first line a heading above all others, if it looks like a title."""
    if not blocks or not isinstance(first := blocks[0], Prose):
        return blocks
    title, _, rest = first.text.partition("\n")
    # A hard-wrapped line is about as long as the next one, and a title is far shorter.
    stands_alone = not rest or (3 * len(title) < len(rest.partition("\n")[0]) and not rest[0].islower())
    title = _heading_text(title)
    if not stands_alone or len(title) > _MAX_TITLE_CHARACTERS or _NO_TITLE.search(title):
        return blocks
    return [Heading(title, 0, first.line), *paragraphs(rest, first.line and first.line + 1), *blocks[1:]]


def _block(match: re.Match[str], line: int | None) -> Block | None:
    if match["fence"] and not match["code"].strip():
        return Prose(match["language"], line)
    if match["fence"]:
        return Code(match["code"], match["language"].strip(), line and line + 1)
    if match["hashes"]:
        return Heading(_heading_text(match["title"]), len(match["hashes"]), line)
    if match["underline"]:
        return Heading(_heading_text(match["underlined"]), 1 if "=" in match["underline"] else 2, line)
    if match["header"]:
        rows = enumerate(match["rows"].split("\n")[:-1], 2)
        return Table((line, _cells(match["header"])), [(line and line + n, _cells(row)) for n, row in rows])
    return None


def _heading_text(title: str) -> str:
    return _HEADING_MARKUP.sub("", without_links(title).strip()).strip()


def _cells(row: str) -> list[str]:
    cells = _CELL_BORDER.split(row.strip().removeprefix("|"))
    return [cell.replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]
