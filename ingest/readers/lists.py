"""Lists, with the labels that the page shows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from textwrap import indent

from ingest.readers.blocks import Block, Heading, Prose

_MARKDOWN_LABEL = re.compile(r"-|\d{1,9}[.)]")


def list_blocks(items: Iterable[tuple[str, Iterable[Block]]]) -> Iterator[Block]:
    """Each item has its label and its blocks. Markdown has no labels such as 2.2 or (a), so these start paragraphs."""
    lines: list[str] = []
    for label, blocks in items:
        margin = " " * (len(label) + 1) if _MARKDOWN_LABEL.fullmatch(label) else ""
        for number, block in enumerate(blocks):
            if not number and label and isinstance(block, Prose | Heading):
                is_bulleted_heading = label == "-" and isinstance(block, Heading)
                text = indent(block.text, margin).lstrip()
                block = block if is_bulleted_heading else replace(block, text=f"{label} {text}")
            if isinstance(block, Prose) and margin and (lines or not number):
                gap = "" if _MARKDOWN_LABEL.fullmatch(block.text.partition(" ")[0]) else "\n"
                lines.append(gap + indent(block.text, margin) if number else block.text)
            else:
                yield from [Prose("\n".join(lines)), block] if lines else [block]
                lines = []
    if lines:
        yield Prose("\n".join(lines))
