"""Markdown and plain text. Only headings, code and tables are parsed, so that a quotation reads as the file does."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ingest.readers.blocks import Block, Heading, Prose
from ingest.readers.front_matter import split_front_matter
from ingest.readers.markdown_inline import Inline
from ingest.readers.text import read_text
from rag_memory.text.sentences import LIST_MARK

_MAY_HAVE_STRUCTURE = re.compile(r"```|~~~|<table|\n[ \t|:>]*+(?:#|-[-|: \t]*+\n|==|\*\*\*|___)", re.IGNORECASE)
_PARAGRAPH = re.compile(r"^(?:[^\S\n]*+\S.*\n?)++", re.MULTILINE)
_EMBEDDED_DATA = re.compile(r"data:[\w/+.-]{1,100};base64,[\w+/=]+")
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\((?:[^()]|\([^()]*+\)){0,2000}+\)")
_HEADING_MARKUP = re.compile(r"\s#++$|\{\s?#[\w-]++\s?\}$|\*\*|`|¶|</?(?:a|span|img|br)\b[^<>]*+>")
_NO_TITLE = re.compile(rf"""^(?:{LIST_MARK}|[<>|{{\[!])|[.,;:!?。，；：！？、…]["'”’」』]?$|^\W*$""")
_MAX_TITLE_CHARACTERS = 120
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")


def read(path: Path) -> list[Block]:
    return with_title(list(parse(read_text(path), inline_markup=path.suffix.lower() in _MARKDOWN_SUFFIXES)))


def parse(text: str, *, numbered: bool = True, inline_markup: bool = True) -> Iterator[Block]:
    """Split Markdown into blocks. Text that was converted from another format is not `numbered` by line.

    In plain text, which has no `inline_markup`, tildes strike nothing out.
    """
    front, text, line = split_front_matter(_EMBEDDED_DATA.sub("", text) + "\n", 1 if numbered else None)
    for block in front:
        yield from paragraphs(block.text, block.line) if isinstance(block, Prose) else [block]
    shown = Inline(text).shown if inline_markup else str
    lines, start = text.split("\n"), 0
    for first, stop, blocks in _structure(text, line, shown):
        yield from paragraphs(shown("\n".join(lines[start:first])), line and line + start)
        yield from (replace(b, text=_heading_text(b.text)) if isinstance(b, Heading) else b for b in blocks)
        start = stop
    yield from paragraphs(shown("\n".join(lines[start:])), line and line + start)


def _structure(text: str, line: int | None, shown: Callable[[str], str]) -> Iterable[tuple[int, int, list[Block]]]:
    # Plain prose is spared the parser, which takes longer than all else in reading it.
    if not _MAY_HAVE_STRUCTURE.search(f"\n{text}"):
        return []
    from ingest.readers.markdown_blocks import find_blocks

    return find_blocks(text, line, shown)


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


def _heading_text(title: str) -> str:
    return _HEADING_MARKUP.sub("", without_links(title).strip()).strip()
