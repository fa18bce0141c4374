"""The scope of a request. Its user comes from the key alone, and what it asks for can only narrow."""

from collections.abc import Mapping
from typing import Any

from rag_memory.errors import InputError
from rag_memory.index.catalog import open_catalog
from rag_memory.parts import Parts
from rag_memory.scope import Scope
from rag_memory.scope.wish import refuse_keys


def scope_for(parts: Parts, user: str, asked: Mapping[str, Any]) -> Scope:
    refuse_keys(asked, {"groups"}, "A caller's groups come from their key.")
    if (collection := asked.get("collection")) is not None and not _is_offered(parts, collection):
        raise InputError("This server offers no such collection.")
    return parts.scope(user, asked, confined=True)


def _is_offered(parts: Parts, collection: str) -> bool:
    settings = parts.settings
    if collection == settings.collection:
        return True
    listed = [name.strip() for name in (settings.server_collections or "").split(",")]
    is_open = collection in listed or not (settings.server_keys or "collection" in settings.model_fields_set)
    return is_open and collection in open_catalog(settings, settings.collection).collections()
