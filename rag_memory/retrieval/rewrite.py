"""Has the model turn a follow-up into a question that stands alone. Any doubt about the result drops it."""

import asyncio
import logging
import re
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.prompts import BasePromptTemplate
from langchain_core.runnables import RunnableConfig

from rag_memory.citations import without_reasoning
from rag_memory.memory.view import View, clipped, transcript
from rag_memory.models.chat import ChatModel
from rag_memory.models.tokens import shorten
from rag_memory.prompts import fenced
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.settings import Settings
from rag_memory.text.scripts import changes_script, is_latin
from rag_memory.text.sentences import split_sentences
from rag_memory.text.terms import terms
from rag_memory.text.wording import is_question, leans_on_history
from rag_memory.threads import in_background
from rag_memory.usage import Usage, usage_since

HISTORY_TOKENS = 1500
_LABEL = re.compile(
    r"^\W*(?:(?:standalone|rewritten|search) )?(?:question|query|问题|改写)\W*[:：]\W*|</?question>", re.I
)
_NOT_A_QUESTION = re.compile(
    r"(?:^|\s)(?:user|human|assistant|ai|answer|a)\s*:|(?:用户|助手|回答|答)[:：]|\[\d+\]|</?(?:conversation|passages)>"
    r"|^(?:sure|sorry|yes|certainly|i'm sorry|i am sorry|i cannot|i can't)\b|^(?:抱歉|对不起|是的|好的)",
    re.IGNORECASE,
)
_log = logging.getLogger("rag_memory")


@dataclass(frozen=True)
class Rewrite:
    text: str | None = None
    usage: Usage | None = None


@dataclass(frozen=True)
class Rewriter:
    model: ChatModel | None
    prompt: BasePromptTemplate[Any]
    settings: Settings

    def wanted(self, inquiry: Inquiry) -> bool:
        if not self.model or self.settings.rewrite == "never" or not (inquiry.recent or inquiry.recalled):
            return False
        question = inquiry.question
        if 4 * self.model.count(question) > self.model.prompt_tokens:
            return False
        return self.settings.rewrite == "always" or leans_on_history(question)

    def rewrite(self, inquiry: Inquiry, config: RunnableConfig) -> Rewrite:
        if not (self.model and self.wanted(inquiry)):
            return Rewrite()
        start, llm, messages = perf_counter(), self.model.llm, self._messages(inquiry, self.model)
        # stream=False keeps the rewrite's tokens out of astream_events.
        call = in_background(lambda: llm.invoke(messages, config, stream=False))
        try:
            reply = call.result(self.settings.rewrite_timeout)
        except Exception as error:
            reply = error
        return _judged(inquiry, reply, start, messages, self.model)

    async def arewrite(self, inquiry: Inquiry, config: RunnableConfig) -> Rewrite:
        if not (self.model and self.wanted(inquiry)):
            return Rewrite()
        start, messages = perf_counter(), await asyncio.to_thread(self._messages, inquiry, self.model)
        try:
            async with asyncio.timeout(self.settings.rewrite_timeout):
                reply = await self.model.llm.ainvoke(messages, config, stream=False)
        except Exception as error:
            reply = error
        return _judged(inquiry, reply, start, messages, self.model)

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


def _judged(inquiry: Inquiry, reply: Any, start: float, messages: list[BaseMessage], model: ChatModel) -> Rewrite:
    if isinstance(reply, Exception):
        _log.info("Searching without a rewrite, which failed or was late (%s).", type(reply).__name__)
        return Rewrite(None, usage_since(start, calls=1))
    text = str(getattr(reply, "text", reply))
    tokens = model.tokens_used(messages, text, getattr(reply, "usage_metadata", None))
    return Rewrite(usable_rewrite(text, inquiry), usage_since(start, 1, *tokens))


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
