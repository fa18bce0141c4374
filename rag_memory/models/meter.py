"""Watches a chat model's calls, including those that upkeep makes after a turn has ended."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, UsageMetadata
from langchain_core.outputs import ChatGeneration, LLMResult

from rag_memory.models.chat import ChatModel, usage_after


class Meter(BaseCallbackHandler):
    """Keeps the usage and the latest prompt of each job: `rewrite`, `answer` and `upkeep`."""

    run_inline = True

    def __init__(self) -> None:
        self.usage: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.prompts: dict[str, list[BaseMessage]] = {}
        self._running: dict[UUID, tuple[str, list[BaseMessage], UsageMetadata | None]] = {}
        self._model: ChatModel | None = None

    def watch(self, model: ChatModel | None) -> Callable[[], None]:
        """Start watching, and return the way to stop. Upkeep never sees a turn's callbacks, only the model's own."""
        if model is None or not isinstance(llm := model.llm, BaseChatModel):
            return lambda: None
        self._model, others = model, llm.callbacks
        llm.callbacks = [*(others if isinstance(others, list) else others.handlers if others else []), self]
        return lambda: setattr(llm, "callbacks", others)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **details: Any
    ) -> None:
        job = next((tag for tag in details.get("tags") or () if tag in ("rewrite", "upkeep")), "answer")
        self.usage[job]["calls"] += 1
        self.prompts[job] = messages[0]
        self._running[run_id] = job, messages[0], None

    def on_llm_new_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **_: Any) -> None:
        job, prompt, told = self._running[run_id]
        self._running[run_id] = job, prompt, usage_after(told, getattr(chunk, "message", None))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        (job, prompt, told), reply = self._running.pop(run_id), response.generations[0][0]
        if self._model and isinstance(reply, ChatGeneration):
            sent, received = self._model.tokens_used(prompt, reply.text, told or usage_after(None, reply.message))
            self.usage[job].update(input_tokens=sent, output_tokens=received)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._running.pop(run_id, None)
