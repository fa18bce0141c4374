"""Chooses the chat model, and knows its limits."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import BaseMessage, UsageMetadata
from langchain_core.messages.ai import add_usage
from langchain_core.runnables import Runnable, RunnableConfig

from rag_memory.citations import without_reasoning
from rag_memory.errors import SettingsError
from rag_memory.models.replies import MORE_ROOM, CutOffError, Ending, WholeReply
from rag_memory.models.services import configured_model, explained, openai_endpoint, provider_options, setting_up
from rag_memory.models.tokens import MESSAGE_OVERHEAD, TokenCounter, token_counter
from rag_memory.settings import Settings
from rag_memory.text.scripts import without_surrogates

LanguageModel = Runnable[LanguageModelInput, Any]
UNKNOWN_CONTEXT_TOKENS = 4096
OLLAMA_CONTEXT_TOKENS = 8192
MAX_REPLY_TOKENS = 8192
_ONE_CLOCK: dict[str, Any] = {"stream_chunk_timeout": None}
"""`timeout` already covers a silent stream, and this second clock can swallow a cancellation on Python 3.11."""
_log = logging.getLogger("rag_memory")


class Limits(NamedTuple):
    context: int
    reply: int
    """The part of the context that no prompt may take."""
    max_reply: int | None
    """The most that a reply may be allowed. None leaves that to the service."""


@dataclass(frozen=True)
class ChatModel:
    llm: LanguageModel
    name: str
    count: TokenCounter
    limits: Callable[[], Limits]
    """May have to ask the server, so keep it and `prompt_tokens` off an event loop."""

    @property
    def prompt_tokens(self) -> int:
        limits = self.limits()
        return limits.context - limits.reply

    def reply_limit(self, prompt: Sequence[BaseMessage]) -> int | None:
        """A reply may also use what the prompt leaves free, less a margin for the server's chat template."""
        context, reply, max_reply = self.limits()
        return max_reply and min(max_reply, max(reply, context - context // 8 - self.size(prompt)))

    def size(self, messages: Sequence[BaseMessage]) -> int:
        return MESSAGE_OVERHEAD + sum(self.count(message.text) + MESSAGE_OVERHEAD for message in messages)

    def tokens_used(self, prompt: Sequence[BaseMessage], reply: str, told: UsageMetadata | None) -> tuple[int, int]:
        """Input and output tokens: the service's figures if it told them, or else our own."""
        return (told["input_tokens"], told["output_tokens"]) if told else (self.size(prompt), self.count(reply))

    def ask(self, prompt: Sequence[BaseMessage], config: RunnableConfig, **options: Any) -> WholeReply:
        """The whole reply without its reasoning, or a ModelError: a CutOffError if it reached its token limit."""
        with explained("chat model"):
            return self._whole(prompt, self.llm.invoke(prompt, config, **options))

    async def aask(self, prompt: Sequence[BaseMessage], config: RunnableConfig, **options: Any) -> WholeReply:
        with explained("chat model"):
            return self._whole(prompt, await self.llm.ainvoke(prompt, config, **options))

    def _whole(self, prompt: Sequence[BaseMessage], message: object) -> WholeReply:
        ending = Ending()
        ending.read(message)
        ending.raise_if_failed()
        if ending.cut_off:
            raise CutOffError(f"The chat model's reply was cut off at its token limit. {MORE_ROOM}")
        text = without_surrogates(str(getattr(message, "text", message)))
        return WholeReply(without_reasoning(text), *self.tokens_used(prompt, text, usage_after(None, message)))


def usage_after(so_far: UsageMetadata | None, chunk: object) -> UsageMetadata | None:
    """A stream's usage once this chunk is counted. Some servers restate their totals, input included, in every one."""
    told: UsageMetadata | None = getattr(chunk, "usage_metadata", None)
    if told and so_far and told["input_tokens"] != so_far["input_tokens"]:
        return add_usage(so_far, told)
    return told or so_far


def load_chat_model(settings: Settings, given: LanguageModel | None = None) -> ChatModel | None:
    if given is not None:
        return _described(given, settings, own_reply=getattr(given, "max_tokens", None))
    spec = configured_model(settings)
    if spec is None:
        return None
    provider, _, name = spec.partition(":")
    # A server's own names hold colons too, as in qwen3:8b.
    if not name or (settings.base_url and provider != "openai"):
        provider, name = "openai", spec
    return _openai(name, settings) if provider == "openai" else _other(provider, name, settings)


def _openai(name: str, settings: Settings) -> ChatModel:
    from langchain_openai import ChatOpenAI

    from rag_memory.models.connections import PerLoopClient

    base_url, key = openai_endpoint(settings.base_url, settings.api_key)
    options: dict[str, Any] = {"model": name, "api_key": key, "stream_usage": True, "extra_body": settings.extra_body}
    options |= {"timeout": settings.timeout, "max_retries": settings.retries} | _ONE_CLOCK
    if not os.environ.get("OPENAI_PROXY"):  # for which ChatOpenAI insists on a client of its own
        options["http_async_client"] = PerLoopClient()
    if base_url:
        return _compatible(options | {"base_url": base_url, "use_responses_api": False}, settings)
    llm = ChatOpenAI(**options)
    model = _described(llm, settings)
    llm.max_tokens = model.limits().max_reply and model.limits().reply
    return model


def _compatible(options: dict[str, Any], settings: Settings) -> ChatModel:
    from rag_memory.models.compatible import CompatibleChat

    llm = CompatibleChat(**options)
    discovery, profile = llm.discovery, llm.profile or {}
    if profile:
        llm.limit_field = "max_completion_tokens"

    @cache
    def fitted(context: int | None, max_reply: int | None, reasons: bool) -> Limits:
        if not context:
            return _limits(settings, profile.get("max_input_tokens"), profile.get("max_output_tokens"))
        if (settings.context_tokens or 0) <= context:
            return _limits(settings, context, max_reply, reasons)
        _log.warning(
            "The server gives %s a context of %d tokens, so context_tokens is lowered to that. "
            "For more, raise it on the server (in Ollama, with OLLAMA_CONTEXT_LENGTH).",
            *(llm.model_name, context),
        )
        return _limits(settings.model_copy(update={"context_tokens": context}), context, max_reply, reasons)

    def limits() -> Limits:
        served = discovery.served()
        return fitted(served.context_tokens, served.max_reply_tokens, served.reasons)

    model = ChatModel(llm, llm.model_name, token_counter(llm.model_name), limits)
    llm.reply_limit = model.reply_limit
    return model


def _other(provider: str, name: str, settings: Settings) -> ChatModel:
    from langchain.chat_models import init_chat_model

    options: dict[str, Any] = {"timeout": settings.timeout, "max_retries": settings.retries}
    if provider == "ollama":
        # ChatOllama silently ignores the usual names.
        context = settings.context_tokens or OLLAMA_CONTEXT_TOKENS
        options = {"client_kwargs": {"timeout": settings.timeout}, "num_ctx": context}
    options |= provider_options(provider, settings.api_key)
    with setting_up(provider, name):
        llm: BaseChatModel = init_chat_model(name, model_provider=provider, **options)
        if settings.extra_body and "extra_body" not in type(llm).model_fields:
            # Only classes built on OpenAI's client have that field. The others take such fields as arguments.
            llm = init_chat_model(name, model_provider=provider, **options | settings.extra_body)
    model = _described(llm, settings)
    fields = _ONE_CLOCK | {"extra_body": settings.extra_body}
    if model.limits().max_reply:
        fields |= dict.fromkeys(("max_tokens", "max_output_tokens", "num_predict"), model.limits().reply)
    for field, value in fields.items():
        if field in type(llm).model_fields and field not in (settings.extra_body or ()):
            setattr(llm, field, value)
    return model


def _described(llm: LanguageModel, settings: Settings, own_reply: int | None = None) -> ChatModel:
    name = getattr(llm, "model_name", None) or getattr(llm, "model", None)
    name = name if isinstance(name, str) else type(llm).__name__
    profile = getattr(llm, "profile", None) or {}
    if ollama_context := getattr(llm, "num_ctx", None):
        limits = _limits(settings, ollama_context, None, reasons=getattr(llm, "reasoning", None) is not False)
    else:
        limits = _limits(settings, profile.get("max_input_tokens"), profile.get("max_output_tokens"))
    if own_reply and not settings.reply_tokens and 0 < own_reply <= limits.context // 2:
        limits = limits._replace(reply=own_reply)
    return ChatModel(llm, name, token_counter(name), lambda: limits)


def _limits(settings: Settings, known_context: int | None, known_reply: int | None, reasons: bool = False) -> Limits:
    context = settings.context_tokens or known_context or UNKNOWN_CONTEXT_TOKENS
    max_reply = settings.reply_tokens or min(known_reply or MAX_REPLY_TOKENS, MAX_REPLY_TOKENS)
    reply = settings.reply_tokens or min(context // (2 if reasons else 4), max_reply)
    if reply >= context:
        raise SettingsError(f"reply_tokens ({reply}) leaves no room in a context of {context}. Raise context_tokens.")
    # For an unknown model any limit is a guess: too low for its reasoning, or so high that the service refuses it.
    return Limits(context, reply, max_reply if settings.reply_tokens or known_context else None)
