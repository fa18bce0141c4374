"""ChatOpenAI, fitted to the servers that copy OpenAI's API."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import cached_property
from math import inf
from time import monotonic
from typing import Any

from langchain_core.language_models.chat_models import agenerate_from_stream, generate_from_stream
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI
from openai import BadRequestError
from pydantic import Field

from rag_memory.models.discovery import Discovery

_OLD_LIMIT, _NEW_LIMIT = "max_tokens", "max_completion_tokens"


class CompatibleChat(ChatOpenAI):
    """Every request streams, since some models allow nothing else. `invoke` just does not report the pieces.

    `invoke` serves rewrites and upkeep, so it also turns reasoning off where it knows how.
    """

    reply_limit: Callable[[Sequence[BaseMessage]], int | None] = Field(lambda _: None, exclude=True, repr=False)
    limit_field: str = _OLD_LIMIT
    """Many servers ignore the new name, and OpenAI's reasoning models refuse the old one."""

    @cached_property
    def discovery(self) -> Discovery:
        return Discovery(self.root_client, self.model_name)

    def _stream(
        self, messages: list[BaseMessage], *args: Any, reasoning: bool = True, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        try:
            yield from super()._stream(messages, *args, **self._fields(messages, reasoning) | kwargs)
        except BadRequestError as error:
            self._rename_limit_or_raise(error)
            yield from super()._stream(messages, *args, **self._fields(messages, reasoning) | kwargs)

    async def _astream(
        self, messages: list[BaseMessage], *args: Any, reasoning: bool = True, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        try:
            fields = await asyncio.to_thread(self._fields, messages, reasoning)
            async for chunk in super()._astream(messages, *args, **fields | kwargs):
                yield chunk
        except BadRequestError as error:
            self._rename_limit_or_raise(error)
            async for chunk in super()._astream(messages, *args, **self._fields(messages, reasoning) | kwargs):
                yield chunk

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        deadline = monotonic() + getattr(run_manager, "metadata", {}).get("rewrite_timeout", inf)
        chunks = []
        for chunk in self._stream(messages, stop=stop, reasoning=False, **kwargs):
            if monotonic() > deadline:
                # Hanging up frees a local server for the answer, which would otherwise queue behind this reply.
                raise TimeoutError
            chunks.append(chunk)
        return generate_from_stream(iter(chunks))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return await agenerate_from_stream(self._astream(messages, stop=stop, reasoning=False, **kwargs))

    def _fields(self, messages: list[BaseMessage], reasoning: bool) -> dict[str, Any]:
        # Ours could contradict the user's own fields, so it is one or the other.
        body = dict(self.extra_body or ({} if reasoning else self.discovery.served().without_reasoning))
        if body.keys().isdisjoint((_OLD_LIMIT, _NEW_LIMIT)) and (limit := self.reply_limit(messages)):
            body[self.limit_field] = limit
        return {"extra_body": body}

    def _rename_limit_or_raise(self, error: BadRequestError) -> None:
        """An Azure deployment's name need not show its model, so only the refusal tells."""
        if f"Use '{_NEW_LIMIT}'" not in str(error.body).replace("\\", ""):
            raise error
        self.limit_field = _NEW_LIMIT
