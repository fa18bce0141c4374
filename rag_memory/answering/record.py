"""The last step of a turn: passes the answer on as it streams, and stores it only once it has ended well."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from typing import Any

from langchain_core.runnables import AddableDict, Runnable, RunnableGenerator

from rag_memory.memory.manager import MemoryManager
from rag_memory.request import turns_of

Piece = dict[str, Any]


def record_turn(memory: MemoryManager, *, with_draft: bool) -> Runnable[Any, Any]:
    """No step may follow it: LangChain reads a step's input to the end when its stream is abandoned."""

    def shown(piece: Piece) -> AddableDict:
        return AddableDict({key: value for key, value in piece.items() if with_draft or key != "draft"})

    def record(pieces: Iterator[Piece]) -> Iterator[Piece]:
        result: Piece = {}
        for piece in pieces:
            result |= piece
            yield shown(piece)
        _store(memory, result)

    async def arecord(pieces: AsyncIterator[Piece]) -> AsyncIterator[Piece]:
        result: Piece = {}
        async for piece in pieces:
            result |= piece
            yield shown(piece)
        await asyncio.to_thread(_store, memory, result)

    return RunnableGenerator(record, arecord, name="record_turn")


def _store(memory: MemoryManager, result: Piece) -> None:
    draft = result["draft"]
    if not draft.memory.reply:
        request, [turn] = draft.request, turns_of(result["messages"])
        turn = replace(turn, session=request.session or "", id=request.turn_id or turn.id, number=0)
        memory.record(request, turn, draft.memory.view, [passage.page_content for passage in result["citations"]])
