"""LangChain document loaders, plugged in by suffix. No other module imports langchain-community."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from rag_memory.errors import SettingsError

if TYPE_CHECKING:
    from langchain_core.document_loaders import BaseLoader
    from langchain_core.documents import Document

Loader: TypeAlias = "str | Callable[[str], BaseLoader]"
"""A class name in langchain_community.document_loaders, "module:Class", or a callable that takes the path."""


def check_loaders(loaders: Mapping[str, Loader]) -> None:
    """Raise SettingsError for a loader that cannot be used, before any file is read."""
    for suffix, loader in loaders.items():
        _resolve(loader)
        pack_loader(suffix, loader)


def pack_loader(suffix: str, loader: Loader) -> bytes:
    """Pickle a loader for the process that reads files."""
    # Plain pickle takes no lambda, and finds a script's own classes only by running the script again.
    import cloudpickle

    try:
        packed: bytes = cloudpickle.dumps(loader)
    except Exception as error:
        raise SettingsError(
            f"The loader for {suffix} cannot be sent to the process that reads files ({error}). "
            "Create its connections inside the loader, or run it yourself and ingest its documents."
        ) from error
    return packed


def load(loader: Loader, path: Path) -> Iterable[Document]:
    instance = _resolve(loader)(str(path))
    return instance.lazy_load() if hasattr(instance, "lazy_load") else instance.load()


def _resolve(loader: Loader) -> Callable[[str], BaseLoader]:
    found: object = loader
    if isinstance(loader, str):
        try:
            found = pkgutil.resolve_name(loader if ":" in loader else f"langchain_community.document_loaders:{loader}")
        except Exception as error:
            raise SettingsError(
                f"Cannot find the loader {loader!r} ({error}). "
                "Name a class of langchain_community.document_loaders, or write module:Class."
            ) from error
    if not callable(found):
        raise SettingsError(f"The loader {loader!r} cannot be called with a path. Give its class, not an instance.")
    return found
