"""Source code, configuration and logs. A top-level definition names its chunks."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ingest.readers.blocks import Block, Code, Heading
from ingest.readers.text import read_text

_TOP_LEVEL = re.compile(r"(?<=\n\n)(?=[^\s})\]])")
_DEFINITION = re.compile(
    r"""^(?:(?:export|default|pub(?:\(\w+\))?|public|private|internal|abstract|final|static|async|data)[ ]){0,4}
        (?:def|class|function|func|fn|fun|interface|struct|enum|trait|impl|module|type)[ ]
        (?:\([^()\n]*\)[ ])? (?P<name>[\w$.:]*\w)""",
    re.MULTILINE | re.VERBOSE,
)
_SHORTEST_SECTION = 400
"""Definitions of fewer characters share a chunk with their neighbours."""


def read(path: Path) -> Iterator[Block]:
    language, line = path.suffix[1:].lower(), 1
    for name, parts in groupby(_TOP_LEVEL.split(read_text(path)), key=_name):
        text = "".join(parts)
        if text.strip():
            yield Heading(name, 1, line)
            yield Code(text, language, line)
        line += text.count("\n")


def _name(part: str) -> str:
    definition = _DEFINITION.search(part) if len(part) >= _SHORTEST_SECTION else None
    return definition["name"] if definition else ""
