"""Which service is configured, where a key may go, and what a failure means."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import SecretStr, ValidationError

from rag_memory.errors import ModelError, RagMemoryError, SettingsError
from rag_memory.settings import Settings, environment, export_variables

DEFAULT_OPENAI_MODEL = "gpt-5.4-mini"
NO_KEY = "no-key"
_KEY_LIKE = re.compile(
    r"(?i)\bsk-[\w*.-]++|(?<=bearer )\S++|(?<=://)[^/\s]{1,200}@|(?<![\w-])(?=[\w-]{0,200}\d)[\w-]{28,}+"
)
_OVERFLOW = re.compile(r"(?i)context[_ ](length|size|window)|range of input length|prompt is too long")
_VARIABLE_PREFIXES = {
    "azure": ("OPENAI_API_VERSION",),
    "bedrock": ("AWS_",),
    "cohere": ("CO_",),
    "google": ("GEMINI_",),
    "huggingface": ("HF_",),
    "ibm": ("WATSONX_",),
    "mistralai": ("MISTRAL_",),
    "perplexity": ("PPLX_",),
}
"""The variables that a provider reads, besides those that start with its own name."""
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


def provider_options(provider: str, key: SecretStr | None) -> dict[str, str]:
    """The key argument for another provider's class. That class would not look in `.env`, so its variables are set."""
    words = provider.split("_")
    prefixes = (f"{words[0].upper()}_", *(prefix for word in words for prefix in _VARIABLE_PREFIXES.get(word, ())))
    export_variables(*prefixes)
    variables = environment()
    _keys_in_use.update(value for name, value in variables.items() if name.startswith(prefixes) and "_KEY" in name)
    secret = key.get_secret_value() if key else variables.get(f"{provider.upper()}_API_KEY")
    return {"api_key": _checked(secret)} if secret else {}


@contextmanager
def setting_up(provider: str, model: str) -> Iterator[None]:
    """Turn whatever building a provider's class raises into a one-line SettingsError that holds no key."""
    try:
        yield
    except Exception as error:
        if missing := next((cause for cause in _causes(error) if isinstance(cause, ModuleNotFoundError)), None):
            package = str(missing.name).partition(".")[0].replace("_", "-")
            raise SettingsError(f"{provider}:{model} needs the {package} package. Run: pip install {package}") from None
        # pydantic's own text quotes the arguments, and so a part of the key.
        detail = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
        raise SettingsError(
            f"Could not set up {provider}:{model}: {_without_keys(detail)}. "
            "Check the provider's name and variables, or set a base URL for an OpenAI-compatible server."
        ) from None


def _checked(key: str) -> str:
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise SettingsError("The API key holds a character that no key has. Copy it again.")
    _keys_in_use.add(key)
    return key


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and then what it wraps. LangChain's providers often raise their own in place of their client's."""
    for _ in range(5):
        if error is not None:
            yield error
            error = error.__cause__


def _status_of(error: Exception) -> int | None:
    """The HTTP status, corrected where a service's choice would mislead: 401 is a refused key, 429 is worth a wait."""
    told = (
        getattr(holder, name, None)
        for cause in _causes(error)
        for holder, name in ((cause, "status_code"), (cause, "code"), (getattr(cause, "response", None), "status_code"))
    )
    status = next((status for status in told if isinstance(status, int) and 400 <= status < 600), None)
    if status == 429 and "Request too large" in str(error):  # OpenAI, for a request that alone is over the limit
        return 413
    return 401 if status == 400 and "API_KEY_INVALID" in str(error) else status  # Gemini


def _without_keys(text: str) -> str:
    """The start of the text, on one line. Some servers echo the key that they were sent."""
    for key in tuple(_keys_in_use):
        text = text.replace(key, "…")
    return _KEY_LIKE.sub("…", " ".join(text.split()))[:200].rstrip(".")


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
    status = _status_of(error)
    kind = " ".join(cls.__name__ for cause in _causes(error) for cls in type(cause).__mro__)
    said = f"{error} {getattr(error, 'body', '')}"
    if status == 401:
        return "refused the key (401). Check the provider's variable, such as OPENAI_API_KEY, or the api_key setting."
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
    if status is None and ("Connect" in kind or "Transport" in kind):
        return "could not be reached, or dropped the connection. Check that it runs, and its base URL."
    advice = "Check the model settings"
    if service == "chat model" and (status == 413 or _OVERFLOW.search(said)):
        advice = "Lower context_tokens to what the service takes"
    elif (status or 0) >= 500 or getattr(error, "is_retryable", False):  # an error within a stream has no status
        advice = "Try again later"
    return f"failed: {_without_keys(str(error) or type(error).__name__)}. {advice}."
