"""What a front end shows under an answer. It imports nothing heavy, since the chat loads it before its first prompt."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langchain_core.documents import Document

    from rag_memory.answering.draft import RagOutput


def source_lines(result: RagOutput) -> list[str]:
    return list(result["messages"][-1].response_metadata["sources"])


def closest_passages(result: RagOutput) -> list[Document]:
    """Those to offer as search results, when there is no sure answer."""
    return [] if result["answered"] else result["context"]
