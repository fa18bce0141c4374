"""/v1/chat/completions and /v1/models."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing
from typing import Annotated, cast

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from rag_memory.answering.draft import RagOutput
from rag_memory.chain import assemble
from rag_memory.parts import Parts
from rag_memory.serve.failures import Failure, report
from rag_memory.serve.footer import write_footer
from rag_memory.serve.protocol import MODEL, Ask, Completion, Json, event
from rag_memory.serve.scopes import scope_for

SEARCH_SECONDS = 60
"""Turns queue for threads, so behind a silent store their timeouts would add up."""


def completion_routes(parts: Parts, max_turns: int) -> APIRouter:
    routes, chain, places = APIRouter(), assemble(parts), asyncio.Semaphore(max_turns)
    model = {"id": MODEL, "object": "model", "created": int(time.time()), "owned_by": MODEL}
    model |= {"answers_with": parts.model.name if parts.model else None}

    async def admit() -> AsyncIterator[AsyncExitStack]:
        """A place for a turn, and a stack that is unwound when its response has ended in any way."""
        if places.locked():
            raise Failure(429, "overloaded", "The server is busy. Try again in a moment.")
        async with places, AsyncExitStack() as cleanup:
            yield cleanup

    async def answer(ask: Ask, user: str, result: RagOutput) -> AsyncGenerator[str, None]:
        """Yields the text and fills in the result. The turn is stored by the time that this ends."""
        given = await asyncio.to_thread(ask.chain_input)
        scope = await asyncio.to_thread(scope_for, parts, user, ask.narrowing())
        stream = chain.astream(given, {"configurable": {"user_id": user, "session_id": ask.session_id, "scope": scope}})
        async with aclosing(cast(AsyncGenerator[RagOutput, None], stream)) as chunks:
            try:
                async with asyncio.timeout(SEARCH_SECONDS):
                    chunk: RagOutput | None = await anext(chunks)
            except TimeoutError:
                raise Failure(503, "search_timeout", "The search did not finish in time. Try again shortly.") from None
            while chunk is not None:
                result.update(chunk)
                if text := chunk.get("answer"):
                    yield text
                chunk = await anext(chunks, None)
        if ask.session_id is None:
            yield write_footer(result["input"], result["messages"][-1])

    async def events(ask: Ask, first: str, rest: AsyncIterator[str], result: RagOutput) -> AsyncIterator[str]:
        completion = Completion()
        yield event(completion.piece(role="assistant", content=first))
        try:
            async for text in rest:
                yield event(completion.piece(content=text))
            yield event(completion.ending(result))
        except Exception as error:
            yield event(report(error, parts.settings).body)
            return
        if ask.stream_options and ask.stream_options.include_usage:
            yield event(completion.usage(result))
        yield "data: [DONE]\n\n"

    @routes.post("/chat/completions")
    async def complete(ask: Ask, request: Request, cleanup: Annotated[AsyncExitStack, Depends(admit)]) -> Response:
        result = RagOutput()
        pieces = await cleanup.enter_async_context(aclosing(answer(ask, request.state.rag_user, result)))
        if not ask.stream:
            return JSONResponse(Completion().whole("".join([text async for text in pieces]), result))
        # The status waits for the first words, so that most failures get their own.
        stream = events(ask, await anext(pieces), pieces, result)
        return StreamingResponse(stream, headers={"x-accel-buffering": "no"}, media_type="text/event-stream")

    @routes.get("/models")
    async def list_models() -> Json:
        return {"object": "list", "data": [model]}

    @routes.get(f"/models/{MODEL}")
    async def describe_model() -> Json:
        return model

    return routes
