"""HTML, by way of Markdown."""

import re
from collections.abc import Iterator
from pathlib import Path

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

from ingest.readers import markdown
from ingest.readers.blocks import Block, Caveat, Heading
from ingest.readers.text import read_text

_OPTIONS = ConversionOptions(
    # The library's own clean-up also drops forms and <header>, which hold the whole page or its title on many sites.
    preprocessing=PreprocessingOptions(enabled=False, remove_forms=False, remove_navigation=False),
    exclude_selectors=["nav", "[role=navigation]", "a.headerlink", "svg"],
    # Addresses and emphasis marks use up the window and match no question.
    strip_tags=["a", "b", "strong", "em", "i"],
    hidden_content="reachable",
    inline_data_media="alt_text_only",
    compact_tables=True,
    bullets="-",
    sup_symbol="^",
)
_METADATA = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_IMAGE = re.compile(r"!\[\[?([^\[\]]*)\]?\]\([^()\n]*\)")


def read(path: Path) -> Iterator[Block]:
    result = convert(read_text(path), _OPTIONS)
    yield from (Caveat(warning.message) for warning in result.warnings)
    text = _IMAGE.sub(r"\1", _METADATA.sub("", result.content or ""))
    blocks = list(markdown.parse(text, numbered=False))
    title = result.metadata.document.title or ""
    if not any(isinstance(block, Heading) and block.level == 1 for block in blocks):
        yield Heading(title, 0)
    yield from blocks
