"""Streams the model's answer, keeping only real citations."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from langchain_core.messages import UsageMetadata
from langchain_core.runnables import AddableDict, RunnableConfig

from rag_memory.answering.draft import Draft
from rag_memory.citations import ReplyFilter
from rag_memory.errors import ModelError
from rag_memory.models.chat import ChatModel, usage_after
from rag_memory.models.replies import MORE_ROOM, CutOffError, Ending
from rag_memory.models.services import explained
from rag_memory.prompts import REFUSAL
from rag_memory.settings import Settings
from rag_memory.text.scripts import without_surrogates
from rag_memory.usage import usage_since


@dataclass(frozen=True)
class Generate:
    model: ChatModel
    settings: Settings

    def stream(self, draft: Draft, config: RunnableConfig) -> Iterator[AddableDict]:
        yield AddableDict(draft.opening())
        reply = _Reply(draft, self.model, self.settings)
        with explained("chat model"):
            for chunk in self.model.llm.stream(draft.prompt, config):
                yield from reply.add(chunk)
        yield from reply.finish()

    async def astream(self, draft: Draft, config: RunnableConfig) -> AsyncIterator[AddableDict]:
        yield AddableDict(draft.opening())
        reply = _Reply(draft, self.model, self.settings)
        with explained("chat model"):
            async for chunk in self.model.llm.astream(draft.prompt, config):
                for piece in reply.add(chunk):
                    yield piece
        for piece in await asyncio.to_thread(reply.finish):
            yield piece


class _Reply:
    def __init__(self, draft: Draft, model: ChatModel, settings: Settings) -> None:
        self._draft, self._model, self._settings = draft, model, settings
        self._start, self._filter = perf_counter(), ReplyFilter(len(draft.found.passages))
        self._raw = self._answer = ""
        self._ending = Ending()
        self._told: UsageMetadata | None = None

    def add(self, chunk: Any) -> list[AddableDict]:
        self._ending.read(chunk)
        self._told = usage_after(self._told, chunk)
        text = without_surrogates(str(getattr(chunk, "text", chunk)))
        self._raw += text
        return self._show(self._filter.feed(text))

    def finish(self) -> list[AddableDict]:
        self._ending.raise_if_failed()
        draft, cited, cut_off = self._draft, self._filter.cited, self._ending.cut_off
        pieces = self._show(self._filter.feed("", last=True))
        if not self._answer and self._filter.declined:
            pieces = self._show(REFUSAL.like(draft.request.question))
        if not self._answer and cut_off:
            raise CutOffError(f"The chat model used up its tokens before it answered. {MORE_ROOM}")
        if not self._answer:
            raise ModelError("The chat model's reply was empty. Ask again, or try another model.")
        usage = usage_since(self._start, 1, *self._model.tokens_used(draft.prompt, self._raw, self._told))
        depends_on = draft.dependencies(self._answer, cited, self._settings)
        closing = draft.closing(self._answer, cited, not self._filter.declined, depends_on, usage, cut_off=cut_off)
        return [*pieces, AddableDict(closing)]

    def _show(self, text: str) -> list[AddableDict]:
        self._answer += text
        return [AddableDict(answer=text)] if text else []
