"""The YAML at the top of a Markdown file."""

import re
from datetime import date
from typing import Any

from ingest.readers.blocks import Block, Caveat, Heading, Metadata, Prose
from ingest.readers.text import json_safe

_FRONT_MATTER = re.compile(
    r"---[ \t]*+\n(?P<fields>(?:#.*+\n){0,9}[\w-]++:.*+\n(?:.*+\n){0,300}?)(?:---|\.\.\.)[ \t]*+\n"
)
_TITLE_FIELD = re.compile(r"""^title:[ \t]*+(?![>|])["']?(.+?)["']?$""", re.MULTILINE)
_MAX_CHARACTERS = 50_000
_MAX_ITEMS = 100


def split_front_matter(text: str, line: int | None) -> tuple[list[Block], str, int | None]:
    """The blocks of the front matter, the text after it, and that text's line."""
    if not (front := _FRONT_MATTER.match(text)):
        return [], text, line
    fields = front["fields"]
    headings = [Heading(title[1], 0, line)] if (title := _TITLE_FIELD.search(fields)) else []
    blocks: list[Block] = [_metadata(fields), *headings, Prose(_TITLE_FIELD.sub("", fields, 1), line and line + 1)]
    return blocks, text[front.end() :], line and line + front[0].count("\n")


def _metadata(fields: str) -> Metadata | Caveat:
    import yaml

    try:
        values = yaml.safe_load(fields) if len(fields) <= _MAX_CHARACTERS else None
    except (yaml.YAMLError, ValueError, RecursionError):
        values = None
    if not isinstance(values, dict):
        return Caveat("the front matter is not valid YAML, so it gives no metadata")
    return Metadata({json_safe(str(key)): flat for key, value in values.items() if (flat := _flat(value)) is not None})


def _flat(value: Any, nested: bool = False) -> Any:
    """A scalar or a list of them, or None."""
    if isinstance(value, list | dict | set):
        items = value[:_MAX_ITEMS] if isinstance(value, list) and not nested else []
        return [flat for item in items if (flat := _flat(item, nested=True)) is not None] or None
    return value.isoformat()[:10] if isinstance(value, date) else json_safe(value)
