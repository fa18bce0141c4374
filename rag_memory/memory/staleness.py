"""Whether the texts that an answer drew on are still in the catalog.

A fingerprint is `collection:chunk hash:file hash`, and holds while either hash exists: so neither an edit elsewhere
in the file, nor a rename, nor re-chunking outdates it. `collection:*:mark` stands for a whole collection, and holds
until anything is removed from that.
"""

import re
from collections.abc import Iterable

from rag_memory.index.catalog import Catalog, Stored, open_catalog
from rag_memory.settings import Settings

MOST_FINGERPRINTS = 400
"""Uncited answers inherit from each other, so their sets would grow without end."""

_FINGERPRINT = re.compile(r"([a-z0-9_-]{1,40}):([\w*]+):([\w-]+)", re.ASCII)


def fingerprint(collection: str, stored: Stored) -> str:
    return f"{collection}:{stored.chunk.hash}:{stored.file_hash}"


def drawn_on(catalog: Catalog, fingerprints: Iterable[str]) -> list[Stored]:
    """The chunks that still have the fingerprints' texts."""
    return catalog.with_hashes([mark[2] for mark in _by_collection(fingerprints).get(catalog.collection, ())])


def outdated(settings: Settings, fingerprints: Iterable[str]) -> set[str]:
    """Those of the fingerprints that no longer hold."""
    stale = set(fingerprints)
    for collection, marks in _by_collection(stale).items():
        catalog = open_catalog(settings, collection)
        if catalog.exists():
            present = catalog.present({mark[2] for mark in marks}, {mark[3] for mark in marks})
            if any(mark[2] == "*" for mark in marks):
                present.add(_state(catalog))
            stale -= {mark[0] for mark in marks if mark[2] in present or mark[3] in present}
    return stale


def combined(settings: Settings, sets: Iterable[Iterable[str]]) -> frozenset[str]:
    """The union, or something smaller that is outdated whenever the union would be."""
    union = frozenset().union(*sets)
    if len(union) <= MOST_FINGERPRINTS:
        return union
    catalogs = [open_catalog(settings, collection) for collection in _by_collection(union)]
    wholes = [f"{catalog.collection}:*:{_state(catalog)}" for catalog in catalogs if catalog.exists()]
    # Checked after the states are read, so that a removal in between shows in one or the other.
    return frozenset([*wholes, *sorted(outdated(settings, union))[:1]])


def _state(catalog: Catalog) -> str:
    return f"{catalog.fact('id')[:8]}-{catalog.head().removal}"


def _by_collection(fingerprints: Iterable[str]) -> dict[str, list[re.Match[str]]]:
    grouped: dict[str, list[re.Match[str]]] = {}
    for mark in filter(None, map(_FINGERPRINT.fullmatch, fingerprints)):
        grouped.setdefault(mark[1], []).append(mark)
    return grouped
