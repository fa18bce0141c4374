"""/v1/chat/completions and /v1/models."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing
from typing import Annotated
from weakref import WeakValueDictionary

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from rag_memory.chain import assemble
from rag_memory.parts import Parts
from rag_memory.serve.answers import Answer
from rag_memory.serve.failures import Failure, report
from rag_memory.serve.protocol import MODEL, Ask, Completion, Json, event


def completion_routes(parts: Parts, max_turns: int) -> APIRouter:
    routes, chain, places = APIRouter(), assemble(parts, with_draft=True), asyncio.Semaphore(max_turns)
    keys_in_use: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
    model = {"id": MODEL, "object": "model", "created": int(time.time()), "owned_by": MODEL}
    model |= {"answers_with": parts.model.name if parts.model else None}

    async def admit() -> AsyncIterator[AsyncExitStack]:
        """A place for a turn, and a stack that is unwound when its response has ended in any way."""
        if places.locked():
            raise Failure(429, "overloaded", "The server is busy. Try again in a moment.")
        async with places, AsyncExitStack() as cleanup:
            yield cleanup

    async def events(answer: Answer, first: str, rest: AsyncIterator[str]) -> AsyncIterator[str]:
        completion = Completion()
        yield event(completion.piece(role="assistant", content=first))
        try:
            async for text in rest:
                yield event(completion.piece(content=text))
            yield event(completion.ending(answer.outcome))
        except Exception as error:
            yield event(report(error, parts.settings).body)
            return
        if answer.ask.stream_options and answer.ask.stream_options.include_usage:
            yield event(completion.usage(answer.outcome))
        yield "data: [DONE]\n\n"

    @routes.post("/chat/completions")
    async def complete(
        ask: Ask,
        request: Request,
        cleanup: Annotated[AsyncExitStack, Depends(admit)],
        idempotency_key: Annotated[str | None, Header()] = None,
    ) -> Response:
        answer = Answer(parts, chain, request.state.rag_user, ask, idempotency_key)
        if answer.key:
            # A retry that overtakes the end of its first attempt waits for that, and then finds the turn.
            await cleanup.enter_async_context(keys_in_use.setdefault((answer.user, answer.key), asyncio.Lock()))
        pieces = await cleanup.enter_async_context(aclosing(answer.pieces()))
        if not ask.stream:
            text = "".join([piece async for piece in pieces])
            return JSONResponse(Completion().whole(text, answer.outcome))
        # The status waits for the first words, so that most failures get their own.
        stream = events(answer, await anext(pieces), pieces)
        return StreamingResponse(stream, headers={"x-accel-buffering": "no"}, media_type="text/event-stream")

    @routes.get("/models")
    async def list_models() -> Json:
        return {"object": "list", "data": [model]}

    @routes.get(f"/models/{MODEL}")
    async def describe_model() -> Json:
        return model

    return routes
