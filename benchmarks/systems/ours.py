"""rag-memory under its default settings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.sets import Task, history_of


def index(folder: Path, store: Path) -> int:
    from ingest import ingest

    return ingest(folder, home=store).chunks


class Assistant:
    def __init__(self, store: Path, model: Any, k: int) -> None:
        from rag_memory import build_history_aware_retriever, build_rag_chain

        options = {"home": store, "llm": model or "none", "k": k}
        self._retriever, self._chain = build_history_aware_retriever(**options), build_rag_chain(**options)

    def search(self, task: Task) -> list[str]:
        passages = self._retriever.invoke({"input": task["question"], "chat_history": history_of(task)})
        return [passage.metadata["source"] for passage in passages]

    def stream(self, task: Task) -> Iterator[str]:
        pieces = self._chain.stream({"input": task["question"], "chat_history": history_of(task)})
        return (piece.get("answer", "") for piece in pieces)
