"""LangChain documents, from a loader or from a caller."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from datetime import date
from os import PathLike
from typing import TYPE_CHECKING, Any

from ingest.readers import markdown
from ingest.readers.blocks import Block, Place
from ingest.readers.text import clean

if TYPE_CHECKING:
    from langchain_core.documents import Document


def document_blocks(document: Document) -> Iterator[Block]:
    place = _json_safe(document.metadata)
    # LangChain's `page` counts from 0, and the `page_number` of some loaders from 1.
    if type(place.get("page_number")) is int:
        place["page"] = place["page_number"]
    elif type(place.get("page")) is int:
        place["page"] += 1
    yield Place(place)
    yield from markdown.with_title(list(markdown.parse(clean(document.page_content), numbered=False)))


def _json_safe(value: object) -> Any:
    """The value as JSON can hold it, or None."""
    match value:
        case str() | PathLike() | date():
            return clean(str(value))
        case int():
            return value
        case float() if math.isfinite(value):
            return float(value)
        case list() | tuple():
            return [_json_safe(item) for item in value]
        case Mapping():
            return {clean(str(key)): safe for key, item in value.items() if (safe := _json_safe(item)) is not None}
    return None
