"""What an answer depends on, and whether memory may still show it.

A dependency is a fingerprint of one of these forms:

    COLLECTION:CHUNK:FILE:NAME    A passage. It holds while the file that had that name has the chunk's hash or the
                                  file's hash, so neither an edit elsewhere in it, a rename nor re-chunking outdates it.
                                  Turn log format 1 has no NAME. Unless FILE tells which it was, any file counts.
    COLLECTION:*:STATE:READER     Anything that the caller could read. It holds until something is removed.
    COLLECTION:+:STATE:SCOPE      That the scope held no answer. It holds until something is added.
    !FINGERPRINT                  That an answer was left out. It holds while FINGERPRINT is out of scope.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from rag_memory.index.catalog import Catalog, Cursor, Stored, open_catalog
from rag_memory.index.sources import name_key
from rag_memory.scope import Scope
from rag_memory.settings import Settings

MOST_FINGERPRINTS = 400
"""Uncited answers inherit from each other, so their sets would grow without end."""

ANYTHING, NOTHING, LEFT_OUT = "*", "+", "!"
_FINGERPRINT = re.compile(r"([a-z0-9_-]{1,40}):(\w{1,64}|[*+]):([\w-]{1,64})(?::(\w{0,64}))?", re.ASCII)


class _Parsed(NamedTuple):
    text: str
    collection: str
    chunk: str
    file: str
    name: str | None

    @property
    def is_passage(self) -> bool:
        return self.chunk not in (ANYTHING, NOTHING)


def fingerprint(collection: str, stored: Stored) -> str:
    return f"{collection}:{stored.chunk.hash}:{stored.file_hash}:{name_key(stored.source)}"


def no_answer_in(scope: Scope) -> set[str]:
    """What a reply that declines depends on."""
    return {f"{scope.collection}:{NOTHING}:{_growth(scope.head)}:{scope.key}"} if scope.head else set()


def listing_of(settings: Settings, scope: Scope) -> frozenset[str]:
    """What a list of the scope's files depends on."""
    if not scope.head:
        return frozenset()
    return frozenset({*no_answer_in(scope), _anything(open_catalog(settings, scope.collection), scope)})


def drawn_on(catalog: Catalog, fingerprints: Iterable[str]) -> dict[str, Stored]:
    """The chunk of each fingerprint whose file still has it."""
    marks = _by_collection(fingerprints).get(catalog.collection, [])
    sources = _sources(catalog, marks)
    found: dict[tuple[str, str | None], Stored] = {}
    for stored in catalog.with_hashes([mark.chunk for mark in marks]):
        found.setdefault((stored.chunk.hash, stored.source), stored)
        found.setdefault((stored.chunk.hash, None), stored)
    keys = {mark.text: (mark.chunk, sources.get(mark)) for mark in marks}
    return {text: found[key] for text, key in keys.items() if key in found}


def drawn_on_anywhere(settings: Settings, fingerprints: Collection[str]) -> dict[str, Stored]:
    catalogs = (open_catalog(settings, collection) for collection in _by_collection(fingerprints))
    return {k: v for catalog in catalogs if catalog.exists() for k, v in drawn_on(catalog, fingerprints).items()}


def outdated(settings: Settings, fingerprints: Iterable[str]) -> set[str]:
    """Those of the fingerprints whose sources have changed."""
    stale = {text for text in fingerprints if not text.startswith(LEFT_OUT)}
    for collection, marks in _by_collection(stale).items():
        if (catalog := open_catalog(settings, collection)).exists():
            stale -= {mark.text for mark, holders in _holders(catalog, marks).items() if holders}
            if wholes := [mark for mark in marks if not mark.is_passage]:
                states = {ANYTHING: _wear(catalog), NOTHING: _growth(catalog.head())}
                stale -= {mark.text for mark in wholes if mark.file == states[mark.chunk]}
    return stale


def forbidden(settings: Settings, scope: Scope, fingerprints: Iterable[str]) -> set[str]:
    """Those of the fingerprints that are not known to come from files which the caller may read."""
    if not (permissions := scope.permissions):
        return set()
    closed = {text for text in fingerprints if not text.startswith(LEFT_OUT)}
    for collection, marks in _by_collection(closed).items():
        if not (catalog := open_catalog(settings, collection)).exists():
            continue
        sources = _sources(catalog, marks)
        holders = _holders(catalog, [mark for mark in marks if mark not in sources])
        holders |= {mark: {source} - {""} for mark, source in sources.items()}
        readable = set(filter(permissions.may_read, set().union(*holders.values())))
        for mark in marks:
            if mark.is_passage:
                is_open = not readable.isdisjoint(holders[mark])
            else:
                is_open = mark.chunk == NOTHING or (mark.name, mark.file) == (permissions.key, _wear(catalog))
            if is_open:
                closed.remove(mark.text)
    return closed


def out_of_scope(settings: Settings, scope: Scope, fingerprints: Iterable[str]) -> set[str]:
    """Those that belong to another collection, to a file that is closed to the caller, or to another search."""
    given = set(fingerprints)
    plain = {text.removeprefix(LEFT_OUT) for text in given}
    # No other collection is opened, since a history that the caller keeps can name any number of them.
    outside = {
        mark.text
        for collection, marks in _by_collection(plain).items()
        for mark in marks
        if collection != scope.collection or (mark.chunk == NOTHING and mark.name != scope.key)
    }
    outside |= forbidden(settings, scope, plain - outside)
    return {text for text in given if (text.removeprefix(LEFT_OUT) in outside) != text.startswith(LEFT_OUT)}


def combined(settings: Settings, sets: Iterable[Iterable[str]], scope: Scope) -> frozenset[str]:
    """The union, or something smaller that fails to hold whenever the union would."""
    union = frozenset().union(*sets)
    passages = [mark for marks in _by_collection(union).values() for mark in marks if mark.is_passage]
    if len(passages) <= MOST_FINGERPRINTS:
        return union
    catalogs = [open_catalog(settings, collection) for collection in {mark.collection for mark in passages}]
    wholes = [_anything(catalog, scope) for catalog in catalogs if catalog.exists()]
    # Checked after the states are read, so that a removal in between shows in one or the other.
    stale = sorted(outdated(settings, union))[:1]
    return union.difference(mark.text for mark in passages).union(wholes, stale)


def _holders(catalog: Catalog, marks: list[_Parsed]) -> dict[_Parsed, set[str]]:
    """For each passage, the files that vouch for it."""
    marks = [mark for mark in marks if mark.is_passage]
    sources = _sources(catalog, marks)
    having = catalog.holders({mark.chunk for mark in marks}, {mark.file for mark in marks})
    found = {mark: having.get(mark.chunk, set()) | having.get(mark.file, set()) for mark in marks}
    return {mark: files & {sources[mark]} if mark in sources else files for mark, files in found.items()}


def _sources(catalog: Catalog, marks: list[_Parsed]) -> dict[_Parsed, str]:
    """The present name of the file that each passage is tied to, which is empty if the catalog never had it."""
    keys = {mark: mark.name or mark.file for mark in marks if mark.is_passage}
    named = catalog.named(set(keys.values()))
    return {mark: named.get(key, "") for mark, key in keys.items() if mark.name or key in named}


def _anything(catalog: Catalog, scope: Scope) -> str:
    return f"{catalog.collection}:{ANYTHING}:{_wear(catalog)}:{scope.permissions.key if scope.permissions else ''}"


def _wear(catalog: Catalog) -> str:
    return f"{catalog.fact('id')[:8]}-{catalog.head().removal}"


def _growth(head: Cursor) -> str:
    return f"{head.epoch[:8]}-{head.chunk}"


def _by_collection(fingerprints: Iterable[str]) -> dict[str, list[_Parsed]]:
    grouped: dict[str, list[_Parsed]] = {}
    for found in filter(None, map(_FINGERPRINT.fullmatch, fingerprints)):
        grouped.setdefault(found[1], []).append(_Parsed(found[0], *found.groups()))
    return grouped
