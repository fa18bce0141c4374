"""What one call asks to see. Whatever could be meant to restrict it is either obeyed or refused."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rag_memory.errors import InputError
from rag_memory.settings import Settings

KEYS = frozenset({"path", "filter", "collection", "groups"})
LOOK_ALIKES = frozenset(
    """
    search_kwargs where where_document filters metadata_filter metadata_filters paths folder folders directory
    collections collection_name collection_id namespace tenant tenant_id group roles permissions access acl
    document_ids doc_ids file_ids
    """.split()  # noqa: SIM905
)
MOST_PATHS = 1000
_COLLECTION = re.compile(r"[a-z0-9_-]{1,40}")


@dataclass(frozen=True)
class Wish:
    paths: tuple[str, ...] = ()
    filter: Mapping[str, Any] | None = None
    collection: str | None = None
    groups: frozenset[str] | None = None
    """The caller's groups, where a service knows them better than the access file."""

    @classmethod
    def read(cls, options: Mapping[str, Any]) -> "Wish":
        refuse_keys(options, LOOK_ALIKES, "It takes path, filter and collection.")
        path, given_filter, collection, groups = map(options.get, ("path", "filter", "collection", "groups"))
        paths = () if path in (None, "") else _names("path", path)
        # An empty list of allowed folders must not mean all of them.
        if path not in (None, "") and not 0 < len(paths) <= MOST_PATHS:
            raise InputError(f"path takes 1 to {MOST_PATHS:,} files or folders. Leave it out to search everything.")
        if not isinstance(given_filter, Mapping | None):
            raise InputError('filter is a mapping, such as {"year": 2025}.')
        if collection is not None and not (isinstance(collection, str) and _COLLECTION.fullmatch(collection)):
            raise InputError("A collection's name has up to 40 lower-case letters, digits, - and _.")
        return cls(paths, given_filter, collection, None if groups is None else frozenset(_names("groups", groups)))

    def check(self, settings: Settings) -> None:
        if self.groups is not None and not settings.access:
            raise InputError("groups restricts nothing without an access file. Name one with the access setting.")


def refuse_keys(given: Iterable[str], keys: Collection[str], cure: str) -> None:
    for key in given:
        if key in keys:
            raise InputError(f"{key} would not limit what this call searches. {cure}")


def _names(key: str, given: object) -> tuple[str, ...]:
    items: list[Any] = list(given) if isinstance(given, list | tuple | set | frozenset) else [given]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        raise InputError(f"{key} takes a name, or a list of names.")
    return tuple(map(os.fspath, items))
