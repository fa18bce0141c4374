"""Has the model turn a follow-up into a question that stands alone. Any doubt about the result drops it."""

import asyncio
import logging
import re
import threading
from dataclasses import dataclass, field
from functools import partial
from time import monotonic, perf_counter
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.prompts import BasePromptTemplate
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs

from rag_memory.citations import without_reasoning
from rag_memory.errors import ModelError
from rag_memory.memory.view import View, clipped, transcript
from rag_memory.models.chat import ChatModel
from rag_memory.models.replies import WholeReply
from rag_memory.models.tokens import shorten
from rag_memory.prompts import fenced
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.settings import Settings
from rag_memory.text.languages import language_of
from rag_memory.text.scripts import changes_script, is_latin
from rag_memory.text.sentences import split_sentences
from rag_memory.text.terms import terms
from rag_memory.text.wording import is_question, leans_on_history
from rag_memory.threads import in_background
from rag_memory.usage import Usage, usage_since

HISTORY_TOKENS = 1500
MAX_MISSES = 3
PAUSE_SECONDS = 600
_LABEL = re.compile(
    r"^\W*+(?:(?:standalone|rewritten|search) )?(?:question|query|问题|改写)\W{0,9}[:：]\W*+|</?question>", re.I
)
_NOT_A_QUESTION = re.compile(
    r"(?:^|\s)(?:user|human|assistant|ai|answer|a)\s*+:|(?:用户|助手|回答|答)[:：]|\[\d++\]|</?(?:conversation|passages)>"
    r"|^(?:sure|sorry|yes|certainly|i'm sorry|i am sorry|i cannot|i can't)\b|^(?:抱歉|对不起|是的|好的)",
    re.IGNORECASE,
)
_log = logging.getLogger("rag_memory")


@dataclass(frozen=True)
class Rewrite:
    text: str | None = None
    usage: Usage | None = None


class _Misses:
    """Pauses rewriting for a model that keeps failing at it, or being late. After a pause it gets one more try."""

    def __init__(self) -> None:
        self._in_a_row, self._resume_at, self._warned = 0, 0.0, False
        self._lock = threading.Lock()

    @property
    def paused(self) -> bool:
        return monotonic() < self._resume_at

    def reset(self) -> None:
        with self._lock:
            self._in_a_row, self._resume_at = 0, 0.0

    def add(self, cause: str) -> None:
        _log.info("Searching without a rewrite (%s).", cause)
        with self._lock:
            self._in_a_row += 1
            if self._in_a_row < MAX_MISSES:
                return
            self._resume_at = monotonic() + PAUSE_SECONDS
            if not self._warned:
                self._warned = True
                _log.warning(
                    "The chat model missed %d rewrites in a row (%s), so follow-ups are searched without one. "
                    "Raise rewrite_timeout, or turn the model's reasoning off with extra_body.",
                    *(MAX_MISSES, cause),
                )


@dataclass(frozen=True)
class Rewriter:
    model: ChatModel | None
    prompt: BasePromptTemplate[Any]
    settings: Settings
    _misses: _Misses = field(default_factory=_Misses, init=False)

    def wanted(self, inquiry: Inquiry) -> bool:
        if not self.model or self.settings.rewrite == "never" or not (inquiry.recent or inquiry.recalled):
            return False
        question = inquiry.question
        if self._misses.paused or 4 * self.model.count(question) > self.model.prompt_tokens:
            return False
        # Only in English and Chinese can we tell from its words that a question stands alone.
        return (
            self.settings.rewrite == "always" or language_of(question) not in ("en", "zh") or leans_on_history(question)
        )

    def rewrite(self, inquiry: Inquiry, config: RunnableConfig) -> Rewrite:
        if not (self.model and self.wanted(inquiry)):
            return Rewrite()
        start, messages = perf_counter(), self._messages(inquiry, self.model)
        call = in_background(partial(self.model.ask, messages, **self._options(self.model, config)))
        try:
            return self._judged(inquiry, call.result(self.settings.rewrite_timeout), start)
        except (ModelError, TimeoutError) as error:
            return self._missed(error, start)

    async def arewrite(self, inquiry: Inquiry, config: RunnableConfig) -> Rewrite:
        if self.model is None or not await asyncio.to_thread(self.wanted, inquiry):
            return Rewrite()
        start, messages = perf_counter(), await asyncio.to_thread(self._messages, inquiry, self.model)
        try:
            async with asyncio.timeout(self.settings.rewrite_timeout):
                reply = await self.model.aask(messages, **self._options(self.model, config))
        except (ModelError, TimeoutError) as error:
            return self._missed(error, start)
        return self._judged(inquiry, reply, start)

    def _options(self, model: ChatModel, config: RunnableConfig) -> dict[str, Any]:
        config = merge_configs(config, {"metadata": {"rewrite_timeout": self.settings.rewrite_timeout}})
        # stream=False keeps the rewrite's tokens out of astream_events, but a model may be built to stream only.
        return {"config": config} | ({} if getattr(model.llm, "streaming", False) else {"stream": False})

    def _judged(self, inquiry: Inquiry, reply: WholeReply, start: float) -> Rewrite:
        self._misses.reset()
        usage = usage_since(start, 1, reply.input_tokens, reply.output_tokens)
        return Rewrite(usable_rewrite(reply.text, inquiry), usage)

    def _missed(self, error: Exception, start: float) -> Rewrite:
        self._misses.add(type(error).__name__)  # the message may quote the conversation
        return Rewrite(None, usage_since(start, calls=1))

    def _messages(self, inquiry: Inquiry, model: ChatModel) -> list[BaseMessage]:
        room = min(HISTORY_TOKENS, model.prompt_tokens // 3)
        turns = clipped(inquiry.recent, room, model.count)
        earlier = shorten(fenced("\n".join(inquiry.recalled[:3])), room // 4, model.count)
        values = {
            "input": fenced(inquiry.question),
            "transcript": f"{earlier}\n{transcript(turns)}".strip(),
            "chat_history": View(turns).messages(),
        }
        return self.prompt.format_prompt(**values).to_messages()


def usable_rewrite(reply: str, inquiry: Inquiry) -> str | None:
    question = inquiry.question
    text = _LABEL.sub("", without_reasoning(reply)).strip().strip('"“”`*')
    sentences = split_sentences(text)
    if not text or "\n" in text or len(text) > 2 * len(question) + 250 or _NOT_A_QUESTION.search(text):
        return None
    if changes_script(question, text) or len(sentences) > len(split_sentences(question)) + 1:
        return None
    known = set(terms(" ".join([question, *inquiry.recalled, transcript(inquiry.recent)])))
    new = [term for term in terms(text) if term not in known]
    # Little of a translation's wording, or of an answer's, comes from the conversation.
    if len(new) > (0.7 if is_latin(text) else 0.8) * len(terms(text)):
        return None
    is_statement = text.endswith((".", "。", "!", "！")) and not any(map(is_question, sentences))
    if is_statement and (is_question(question) or len(new) > 2):
        return None
    return text
