"""Read files and LangChain Documents into the index."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ingest.report import Report
from rag_memory.errors import InputError
from rag_memory.index.sources import resolved

if TYPE_CHECKING:
    from langchain_core.documents import Document
    from langchain_core.embeddings import Embeddings

    from ingest.loaders import Loader

__all__ = ["Report", "ingest", "remove"]

PathName = str | os.PathLike[str]


def ingest(
    sources: PathName | Document | Iterable[PathName | Document] = (),
    *,
    embeddings: Embeddings | str | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    loaders: Mapping[str, Loader] | None = None,
    metadata: Mapping[str, Any] | None = None,
    rebuild: bool = False,
    **settings: Any,
) -> Report:
    """Make the index match the given files and folders, and add the given Documents.

    Documents that share a `metadata["source"]` count as one file, and replace what that source held before.
    `metadata` stays with the given files and folders through later runs. A value of None takes its key away.
    A file that cannot be read raises nothing: the report names it.
    """
    from ingest.sync import Sync

    # A Document is iterable too, and is known by its shape because its class is slow to import.
    items: list[Any] = [sources] if _is_source(sources) or not isinstance(sources, Iterable) else list(sources)
    for item in items:
        if not _is_source(item):
            raise InputError(f"A {type(item).__name__} cannot be ingested. Give paths or LangChain Documents.")
    return Sync.configured(
        embeddings,
        settings,
        roots=[resolved(os.fspath(item)) for item in items if isinstance(item, str | os.PathLike)],
        documents=[item for item in items if not isinstance(item, str | os.PathLike)],
        include=[include] if isinstance(include, str) else include,
        exclude=[exclude] if isinstance(exclude, str) else exclude,
        loaders=loaders or {},
        metadata=metadata or {},
    ).run(rebuild=rebuild)


def remove(*sources: PathName, **settings: Any) -> Report:
    """Take files, folders or Documents' sources out of the index."""
    from ingest.sync import Sync

    return Sync.configured(None, settings).remove([os.fspath(source) for source in sources])


def _is_source(item: object) -> bool:
    return isinstance(item, str | os.PathLike) or hasattr(item, "page_content")
