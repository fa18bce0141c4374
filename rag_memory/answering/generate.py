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
from rag_memory.models.services import explained
from rag_memory.prompts import REFUSAL
from rag_memory.settings import Settings
from rag_memory.text.scripts import without_surrogates
from rag_memory.usage import usage_since

_ENDINGS = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason", "status")
_OUT_OF_TOKENS = {"length", "max_tokens", "incomplete"}
_REFUSED = {"refusal", "content_filter"}
_BROKEN_OFF = {"error", "failed", "abort", "insufficient_system_resource"}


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
        self._raw = self._answer = self._ending = ""
        self._owes_ending = False
        self._told: UsageMetadata | None = None

    def add(self, chunk: Any) -> list[AddableDict]:
        metadata = getattr(chunk, "response_metadata", {})
        self._owes_ending |= metadata.get("model_provider") in ("openai", "anthropic", "deepseek")
        # LangChain's own word comes first, since only it tells a refusal from "stop", but "other" hides a failure.
        endings = (metadata.get(key) for key in _ENDINGS)
        self._ending = next((str(said).lower() for said in endings if said and said != "other"), self._ending)
        self._told = usage_after(self._told, chunk)
        text = without_surrogates(str(getattr(chunk, "text", chunk)))
        self._raw += text
        return self._show(self._filter.feed(text))

    def finish(self) -> list[AddableDict]:
        if self._ending in _OUT_OF_TOKENS:
            raise ModelError(f"The answer was cut off at {self._model.reply_tokens} tokens. Raise reply_tokens.")
        if self._ending in _REFUSED:
            raise ModelError(f"The chat model refused to answer ({self._ending}). Reword the question.")
        # The OpenAI client raises nothing when a stream just stops.
        if self._ending in _BROKEN_OFF or (self._owes_ending and not self._ending):
            raise ModelError(f"The answer was cut short ({self._ending or 'the stream ended early'}). Ask again.")
        draft, cited = self._draft, self._filter.cited
        pieces = self._show(self._filter.feed("", last=True))
        if not self._answer:
            if not self._filter.declined:
                raise ModelError("The chat model's reply was empty. Ask again, or try another model.")
            pieces = self._show(REFUSAL.like(draft.request.question))
        usage = usage_since(self._start, 1, *self._model.tokens_used(draft.prompt, self._raw, self._told))
        depends_on = draft.dependencies(self._answer, cited, self._settings)
        return [*pieces, AddableDict(draft.closing(self._answer, cited, not self._filter.declined, depends_on, usage))]

    def _show(self, text: str) -> list[AddableDict]:
        self._answer += text
        return [AddableDict(answer=text)] if text else []
