"""HTML, by way of Markdown."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

from ingest.readers import markdown
from ingest.readers.blocks import Block, Caveat, Code, Heading, Prose, Row, Table
from ingest.readers.html_definitions import Marker, with_entries, without_marks
from ingest.readers.text import read_text

_OPTIONS = ConversionOptions(
    # The library's own clean-up also drops forms and <header>, which hold the whole page or its title on many sites.
    preprocessing=PreprocessingOptions(enabled=False, remove_forms=False, remove_navigation=False),
    exclude_selectors=["nav", "[role=navigation]", ".navheader", ".navfooter", ".docnav", "a.headerlink", "svg"],
    # Addresses and emphasis marks use up the window and match no question.
    strip_tags=["a", "b", "strong", "em", "i", "mark", "iframe", "video", "audio"],
    include_blockquote_citations=False,
    hidden_content="reachable",
    inline_data_media="alt_text_only",
    compact_tables=True,
    bullets="-",
    sup_symbol="^",
)
# A page without metadata may start with a rule, which a blank line follows.
_METADATA = re.compile(r"\A---\n(?!\n).*?\n---\n", re.DOTALL)
_IMAGE = re.compile(r"!\[((?:[^\[\]]|\[[^\[\]]*\])*+)\]\((?:[^()\n]|\([^()\n]*\))*+\)")
# DocBook titles such a box with a heading, which would take over the rest of the section.
_ADMONITION = re.compile("Note|Tip|Warning|Caution|Important|注意|提示|警告|小心|重要")
_ESCAPED_MARK = re.compile(r"^(?:\d+(?=\\[.)])|(?=\\[-+*#>=`~]))\\", re.MULTILINE)


def read(path: Path) -> Iterator[Block]:
    result = convert(read_text(path), _OPTIONS, cast(Any, Marker()))
    yield from (Caveat(warning.message) for warning in result.warnings)
    parsed = markdown.parse(_METADATA.sub("", result.content or ""), numbered=False)
    blocks = [_plain(block) for block in with_entries(parsed)]
    title = result.metadata.document.title or ""
    if not any(isinstance(block, Heading) and block.level == 1 for block in blocks):
        yield Heading(title, 0)
    yield from blocks


def _plain(block: Block) -> Block:
    """Reduce images to their descriptions, and undo the escape in a line that starts like Markdown. Code stays."""

    def words(text: str) -> str:
        return _IMAGE.sub(r"\1", without_marks(text))

    def row(row: Row) -> Row:
        return row[0], list(map(words, row[1]))

    match block:
        case Prose():
            return replace(block, text=_ESCAPED_MARK.sub(lambda mark: mark[0][:-1], words(block.text)))
        case Heading(level=3) if _ADMONITION.fullmatch(block.text):
            return Prose(f"{block.text}:")
        case Heading():
            return replace(block, text=words(block.text))
        case Code():
            return replace(block, text=without_marks(block.text))
        case Table():
            return Table(row(block.header), map(row, block.rows))
    return block
