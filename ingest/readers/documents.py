"""LangChain documents, from a loader or from a caller."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ingest.readers import markdown
from ingest.readers.blocks import Block, Place
from ingest.readers.text import clean, json_safe

if TYPE_CHECKING:
    from langchain_core.documents import Document


def document_blocks(document: Document) -> Iterator[Block]:
    place = json_safe(document.metadata)
    # LangChain's `page` counts from 0, and the `page_number` of some loaders from 1.
    if type(place.get("page_number")) is int:
        place["page"] = place["page_number"]
    elif type(place.get("page")) is int:
        place["page"] += 1
    yield Place(place)
    yield from markdown.with_title(list(markdown.parse(clean(document.page_content), numbered=False)))
