"""Finds the passages that a stored answer cites. The turn log keeps their labels and fingerprints, never their text."""

import re

from langchain_core.documents import Document

from rag_memory.citations import source_label
from rag_memory.index.catalog import open_catalog
from rag_memory.memory.staleness import drawn_on
from rag_memory.serve.protocol import Json
from rag_memory.sessions import Turn
from rag_memory.settings import Settings

_SOURCE = re.compile(r"\[(\d{1,3})\] (.*)", re.DOTALL)
_RANGE = re.compile(r" \((?:line|row)s? [\d-]+\)$|, (?:line|row)s? [\d-]+")
"""Left out when labels are compared: a passage can join several chunks, and an edit above it moves its lines."""


def stored_sources(turn: Turn, settings: Settings) -> list[Json]:
    """A source's text is None once the catalog no longer has it under that label."""
    cited = [found.groups() for found in map(_SOURCE.fullmatch, turn.sources) if found]
    bodies: dict[str, list[str]] = {}
    catalog = open_catalog(settings, settings.collection)
    for stored in drawn_on(catalog, turn.depends_on) if cited and catalog.exists() else ():
        metadata = stored.chunk.place | {"source": stored.source, "heading": stored.chunk.heading}
        bodies.setdefault(_RANGE.sub("", source_label(Document("", metadata=metadata))), []).append(stored.chunk.body)
    return [
        {"number": int(number), "label": label, "text": "\n\n".join(bodies.get(_RANGE.sub("", label), ())) or None}
        for number, label in cited
    ]
