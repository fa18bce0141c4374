"""Which service is configured, where a key may go, and what a failure means."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import SecretStr

from rag_memory.errors import ModelError, RagMemoryError, SettingsError
from rag_memory.settings import Settings, environment

DEFAULT_OPENAI_MODEL = "gpt-5.4-mini"
NO_KEY = "no-key"
_KEY_LIKE = re.compile(r"(?i)\bsk-[\w*.-]+|(?<=bearer )\S+|(?<=://)[^/\s]+@|\b(?=\w*\d)[\w-]{28,}")
_OVERFLOW = re.compile(r"(?i)context[_ ](length|size|window)|range of input length|prompt is too long")
_keys_in_use: set[str] = set()


def configured_model(settings: Settings) -> str | None:
    """The model that the settings name, or None for answering by quotation. Loads nothing."""
    if settings.llm:
        return None if settings.llm.lower() == "none" else settings.llm
    if settings.base_url:
        raise SettingsError("base_url is set, but no model. Name the server's model with --llm or RAG_MEMORY_LLM.")
    return DEFAULT_OPENAI_MODEL if settings.api_key or "OPENAI_API_KEY" in environment() else None


def openai_endpoint(base_url: str | None, key: SecretStr | None) -> tuple[str | None, str]:
    """The address and key of an OpenAI-style service. OPENAI_API_KEY goes only where OPENAI_BASE_URL sends it."""
    variables = environment()
    secret = key.get_secret_value() if key else None
    if not base_url:
        base_url = variables.get("OPENAI_BASE_URL") or variables.get("OPENAI_API_BASE")
        secret = secret or variables.get("OPENAI_API_KEY")
    if not base_url and not secret:
        raise SettingsError("OpenAI needs a key. Set OPENAI_API_KEY, or give the base URL of another server.")
    if base_url and not base_url.startswith(("http://", "https://")):
        raise SettingsError("A base URL starts with http:// or https://, as in http://localhost:11434/v1.")
    return base_url, _checked(secret) if secret else NO_KEY


def provider_key(provider: str, key: SecretStr | None) -> dict[str, str]:
    """The key argument for another provider's class, which would not look in `.env` by itself."""
    secret = key.get_secret_value() if key else environment().get(f"{provider.upper()}_API_KEY")
    return {"api_key": _checked(secret)} if secret else {}


def _checked(key: str) -> str:
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise SettingsError("The API key holds a character that no key has. Copy it again.")
    _keys_in_use.add(key)
    return key


def _status_of(error: Exception) -> int | None:
    status = getattr(error, "status_code", None)
    # OpenAI answers 429 to a request that alone is over the rate limit, though waiting does not help.
    return 413 if status == 429 and "Request too large" in str(error) else status


@contextmanager
def explained(service: str) -> Iterator[None]:
    """Turn whatever a provider's client raises into a one-line ModelError that holds no key."""
    try:
        yield
    except RagMemoryError:
        raise
    except Exception as error:
        raise ModelError(f"The {service} {_explain(error, service)}", _status_of(error)) from None


def _explain(error: Exception, service: str) -> str:
    status, kind = _status_of(error), " ".join(cls.__name__ for cls in type(error).__mro__)
    said = f"{error} {getattr(error, 'body', '')}"
    if status == 401:
        return "refused the key (401). Check OPENAI_API_KEY, or the api_key setting that goes with a base URL."
    if status == 402:
        return "says that the account has no credit left. Add some, then try again."
    if "insufficient_quota" in said:  # spent credit at OpenAI, but a limit by the minute at DashScope
        return "says that this key's quota is spent. Try again in a minute, then check the account's credit."
    if status == 429:
        return "is rate-limiting this key (429). Wait a moment, then try again."
    if status == 404:
        return "does not know this model or address (404). Check the model's name, and that the URL ends in /v1."
    if "Timeout" in kind:
        return "did not answer in time. Try again, or raise the timeout setting."
    if status is None and re.search("Connect|Transport", kind):
        return "could not be reached, or dropped the connection. Check that it runs, and its base URL."
    detail = str(error) or type(error).__name__
    for key in tuple(_keys_in_use):  # some servers echo the key that they were sent
        detail = detail.replace(key, "…")
    detail = _KEY_LIKE.sub("…", " ".join(detail.split()))[:200]
    advice = "Check the model settings"
    if service == "chat model" and (status == 413 or _OVERFLOW.search(said)):
        advice = "Lower context_tokens to what the service takes"
    elif (status or 0) >= 500 or getattr(error, "is_retryable", False):  # an error within a stream has no status
        advice = "Try again later"
    return f"failed: {detail.rstrip('.')}. {advice}."
