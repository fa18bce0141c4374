"""Hold a conversation about a folder of documents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rag_memory.errors import RagMemoryError

if TYPE_CHECKING:
    from rag_memory.answering.draft import RagOutput
    from rag_memory.chain import build_history_aware_retriever, build_rag_chain, build_recall_retriever
    from rag_memory.citations import source_label
    from rag_memory.request import RagInput
    from rag_memory.tool import build_search_tool

__all__ = [
    "RagInput",
    "RagMemoryError",
    "RagOutput",
    "build_history_aware_retriever",
    "build_rag_chain",
    "build_recall_retriever",
    "build_search_tool",
    "source_label",
]

_MODULES = {
    "RagInput": "request",
    "RagOutput": "answering.draft",
    "build_search_tool": "tool",
    "source_label": "citations",
}


def __getattr__(name: str) -> Any:
    # LangChain takes a second to import, which `--help` and ingest should not pay.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'chain')}"), name)
