"""Chooses the chat model, and knows its limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import BaseMessage, UsageMetadata
from langchain_core.messages.ai import add_usage
from langchain_core.runnables import Runnable

from rag_memory.errors import SettingsError
from rag_memory.models.services import configured_model, openai_endpoint, provider_key
from rag_memory.models.tokens import MESSAGE_OVERHEAD, TokenCounter, token_counter
from rag_memory.settings import Settings

LanguageModel = Runnable[LanguageModelInput, Any]
UNKNOWN_CONTEXT_TOKENS = 4096
_ONE_CLOCK: dict[str, Any] = {"stream_chunk_timeout": None}
"""`timeout` already covers a silent stream, and this second clock can swallow a cancellation on Python 3.11."""


@dataclass(frozen=True)
class ChatModel:
    llm: LanguageModel
    name: str
    context_tokens: int
    reply_tokens: int
    count: TokenCounter

    @property
    def prompt_tokens(self) -> int:
        return self.context_tokens - self.reply_tokens

    def size(self, messages: Sequence[BaseMessage]) -> int:
        return MESSAGE_OVERHEAD + sum(self.count(message.text) + MESSAGE_OVERHEAD for message in messages)

    def tokens_used(self, prompt: Sequence[BaseMessage], reply: str, told: UsageMetadata | None) -> tuple[int, int]:
        """Input and output tokens: the service's figures if it told them, or else our own."""
        return (told["input_tokens"], told["output_tokens"]) if told else (self.size(prompt), self.count(reply))


def usage_after(so_far: UsageMetadata | None, chunk: object) -> UsageMetadata | None:
    """A stream's usage once this chunk is counted. Some servers restate their totals, input included, in every one."""
    told: UsageMetadata | None = getattr(chunk, "usage_metadata", None)
    if told and so_far and told["input_tokens"] != so_far["input_tokens"]:
        return add_usage(so_far, told)
    return told or so_far


def load_chat_model(settings: Settings, given: LanguageModel | None = None) -> ChatModel | None:
    if given is not None:
        return _describe(given, settings)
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

    base_url, key = openai_endpoint(settings.base_url, settings.api_key)
    options: dict[str, Any] = {"api_key": key, "timeout": settings.timeout, "max_retries": settings.retries}
    if base_url:
        options |= {"base_url": base_url, "use_responses_api": False}
    llm = ChatOpenAI(model=name, stream_usage=True, **options | _ONE_CLOCK)
    model = _describe(llm, settings)
    if base_url and not llm.profile:
        # ChatOpenAI would send this as max_completion_tokens, which many compatible servers ignore.
        llm.extra_body = {"max_tokens": model.reply_tokens}
    else:
        llm.max_tokens = model.reply_tokens
    return model


def _other(provider: str, name: str, settings: Settings) -> ChatModel:
    from langchain.chat_models import init_chat_model

    options: dict[str, Any] = {"timeout": settings.timeout, "max_retries": settings.retries}
    if provider == "ollama":
        # ChatOllama silently ignores the usual names.
        context = settings.context_tokens or UNKNOWN_CONTEXT_TOKENS
        options = {"client_kwargs": {"timeout": settings.timeout}, "num_ctx": context}
    options |= provider_key(provider, settings.api_key)
    try:
        llm: BaseChatModel = init_chat_model(name, model_provider=provider, **options)
    except ImportError as error:
        raise SettingsError(" ".join(str(error).split())) from None
    except Exception as error:
        raise SettingsError(
            f"Could not set up {provider}:{name} ({type(error).__name__}). "
            "Check the provider's name and key, or set base_url for an OpenAI-compatible server."
        ) from None
    model = _describe(llm, settings)
    limits = dict.fromkeys(("max_tokens", "max_output_tokens", "num_predict"), model.reply_tokens)
    for field, value in (limits | _ONE_CLOCK).items():
        if field in type(llm).model_fields:
            setattr(llm, field, value)
    return model


def _describe(llm: LanguageModel, settings: Settings) -> ChatModel:
    name = getattr(llm, "model_name", None) or getattr(llm, "model", None)
    name = name if isinstance(name, str) else type(llm).__name__
    profile = getattr(llm, "profile", None) or {}
    context = settings.context_tokens or profile.get("max_input_tokens") or UNKNOWN_CONTEXT_TOKENS
    usual = min(context // 4, profile.get("max_output_tokens") or context, 8192)
    own = getattr(llm, "max_tokens", None)
    reply = settings.reply_tokens or (own if own and 0 < own <= context // 2 else usual)
    if reply >= context:
        raise SettingsError(f"reply_tokens ({reply}) leaves no room in a context of {context}. Raise context_tokens.")
    return ChatModel(llm, name, context, reply, token_counter(name))
