"""Chooses the embedder: a local model, an OpenAI-compatible service, or any LangChain `Embeddings`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rag_memory.models.embedder import Embedder
from rag_memory.models.local_embeddings import LocalEmbedder
from rag_memory.models.multilingual import MultilingualEmbedder
from rag_memory.settings import DEFAULT_EMBEDDINGS, Settings, load_settings

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings


def load_embedder(settings: Settings, given: Embeddings | None = None) -> Embedder:
    provider, colon, _ = settings.embeddings.partition(":")
    if given is None and not settings.embeddings_base_url and not (colon and len(provider) > 1):  # not C:\models
        if Path(settings.embeddings).name == Path(DEFAULT_EMBEDDINGS).name:
            return MultilingualEmbedder(settings.embeddings, settings.multilingual_embeddings)
        return LocalEmbedder(settings.embeddings)
    from rag_memory.models.remote_embeddings import RemoteEmbedder

    return RemoteEmbedder(settings, given)


def configure(embeddings: Embeddings | str | None, given: Mapping[str, Any]) -> tuple[Settings, Embedder]:
    """Settings and their embedder, from the arguments of a public function."""
    name, instance = (embeddings, None) if isinstance(embeddings, str) else (None, embeddings)
    settings = load_settings(**{"embeddings": name, **given})
    return settings, load_embedder(settings, instance)
