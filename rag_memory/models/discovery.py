"""Asks an OpenAI-compatible server how it serves a model. The API has no field for that, so each has its own way."""

import threading
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from openai import APIConnectionError, APIStatusError, OpenAI

LOOKUP_SECONDS = 5
RETRY_SECONDS = 5
"""Doubles with each failure, so that a server that never answers a look-up does not slow every turn."""

_CONTEXT_FIELDS = (
    "max_model_len",  # vLLM, SGLang
    "n_ctx",  # llama.cpp
    "context_length",  # OpenRouter, SambaNova
    "context_window",  # Groq
)
_REPLY_FIELDS = ("max_completion_tokens", "max_output_tokens")
_WITHOUT_REASONING: dict[str, dict[str, Any]] = {
    "deepseek": {"thinking": {"type": "disabled"}},
    "llamacpp": {"chat_template_kwargs": {"enable_thinking": False}},
}


@dataclass(frozen=True)
class Served:
    """What the server tells. The context is the one that it has loaded, not the one that the model was trained on."""

    context_tokens: int | None = None
    max_reply_tokens: int | None = None
    reasons: bool = False
    without_reasoning: dict[str, Any] = field(default_factory=dict)
    """The request fields that turn reasoning off."""


class _NotReadyError(Exception):
    """The server may well tell later."""


class Discovery:
    """Asks on first use, since a server may start after the chain is built."""

    def __init__(self, client: OpenAI, model: str) -> None:
        self._client, self._model = client, model
        self._served: Served | None = None
        self._lock, self._retry_at, self._pause = threading.Lock(), 0.0, RETRY_SECONDS

    def served(self) -> Served:
        with self._lock:
            if self._served is None and monotonic() >= self._retry_at:
                try:
                    self._served = self._discover()
                except _NotReadyError:
                    self._retry_at, self._pause = monotonic() + self._pause, self._pause * 2
            return self._served or Served()

    def _discover(self) -> Served:
        listed = _objects(self._get("models").get("data"))
        # llama.cpp answers to any name when it has one model.
        only = listed[0] if len(listed) == 1 and listed[0].get("owned_by") == "llamacpp" else {}
        entry = next((each for each in listed if each.get("id") == self._model), only)
        entry = entry | _object(entry.get("meta")) | _object(entry.get("top_provider"))
        owner = str(entry.get("owned_by"))
        context = _size(entry, *_CONTEXT_FIELDS)
        if owner == "llamacpp" and not context:
            props = self._get(self._native("props"), model=self._model)
            context = _size(_object(props.get("default_generation_settings")), "n_ctx")
        elif owner == "organization_owner":  # LM Studio
            context = _size(self._get(self._native(f"api/v0/models/{self._model}")), "loaded_context_length")
        elif not context and "models" in self._get(self._native("api/ps")):
            return self._ollama()
        return Served(context, _size(entry, *_REPLY_FIELDS), without_reasoning=_WITHOUT_REASONING.get(owner, {}))

    def _ollama(self) -> Served:
        """Ollama picks a context size as it loads a model, and silently drops whatever a prompt has beyond it."""
        shown = self._post("api/show")
        reasons = "thinking" in str(shown.get("capabilities"))
        if not shown.get("remote_host"):
            self._post("api/generate")  # with no prompt, this only loads the model, as the first answer would
        names = (self._model.lower(), f"{self._model.lower()}:latest")
        loaded = _objects(self._get(self._native("api/ps")).get("models"))
        entry = next((each for each in loaded if str(each.get("name")).lower() in names), {})
        return Served(_size(entry, "context_length"), None, reasons, {"reasoning_effort": "none"} if reasons else {})

    def _native(self, path: str) -> str:
        """An address in the server's own API, which lies beside /v1."""
        return f"{str(self._client.base_url).rstrip('/').removesuffix('/v1')}/{path}"

    def _get(self, url: str, **params: str) -> dict[str, Any]:
        client = self._client.with_options(timeout=LOOKUP_SECONDS, max_retries=0)
        try:
            return _object(client.get(url, cast_to=object, options={"params": params}))
        except APIConnectionError:
            raise _NotReadyError from None
        except APIStatusError as error:
            if error.status_code in (429, 502, 503, 504):
                raise _NotReadyError from None
        except ValueError:  # not JSON
            pass
        return {}

    def _post(self, path: str) -> dict[str, Any]:
        client = self._client.with_options(max_retries=0)
        try:
            return _object(client.post(self._native(path), cast_to=object, body={"model": self._model}))
        except (APIConnectionError, APIStatusError, ValueError):
            raise _NotReadyError from None


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [_object(each) for each in value] if isinstance(value, list) else []


def _size(entry: dict[str, Any], *names: str) -> int | None:
    return next((size for name in names if isinstance(size := entry.get(name), int) and size > 0), None)
