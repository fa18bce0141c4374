"""Failures in OpenAI's shape, and how much of each a caller and the log get to see."""

import logging
import traceback
from dataclasses import dataclass
from typing import Any

from rag_memory.errors import (
    AccessError,
    InputError,
    ModelError,
    NoIndexError,
    PathSettingError,
    RagMemoryError,
    StoreError,
)
from rag_memory.models.replies import CutOffError
from rag_memory.settings import Settings

_log = logging.getLogger("rag_memory")
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}
_KINDS: dict[Any, tuple[int, str, str]] = {
    CutOffError: (502, "model_cut_off", "The model reached its token limit before it answered. Ask for less at once."),
    ModelError: (502, "model_failed", "The model service failed, or its answer broke off. Try again."),
    StoreError: (503, "store_unavailable", "One of the server's databases is not answering. Try again shortly."),
    (NoIndexError, PathSettingError): (503, "no_index", "The server has no documents to search. Tell its operator."),
    AccessError: (503, "access_unavailable", "The server cannot tell who may read what. Tell its operator."),
    Exception: (500, "internal_error", "The server failed. Its operator can find the cause in its log."),
}
_MODEL_REFUSALS = {
    401: ("model_key_refused", "The model service refused the server's key. Tell the server's operator."),
    402: ("model_no_credit", "The server has no credit left with the model service. Tell its operator."),
    413: ("model_request_too_large", "The question and its passages are too long for the model. Ask a shorter one."),
    429: ("model_rate_limited", "The model service is limiting requests. Wait a moment, then try again."),
    **dict.fromkeys(
        (400, 403, 404, 422), ("model_rejected", "The model service rejected the request. Tell the operator.")
    ),
}
"""By the status that the model service gave."""
_RETRYABLE = {"overloaded", "search_timeout", "store_unavailable", "model_failed", "model_rate_limited"}
"""The codes of failures that can pass with nobody's help."""


@dataclass
class Failure(Exception):
    status: int
    code: str
    message: str
    param: str | None = None

    @property
    def body(self) -> dict[str, Any]:
        kind = _TYPES.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        error = {"message": self.message, "type": kind, "param": self.param, "code": self.code}
        return {"error": {**error, "retryable": self.code in _RETRYABLE}}

    @property
    def headers(self) -> dict[str, str]:
        # OpenAI's clients repeat a 5xx, but the model has had its retries, and a write that timed out may be stored.
        return _HEADERS.get(self.status, {"x-should-retry": "false"})


def report(error: Exception, settings: Settings) -> Failure:
    """Log a fault of the server, and say what the caller may know: our own messages name paths and hosts."""
    if isinstance(error, Failure):
        return error
    if isinstance(error, InputError) and not isinstance(error, PathSettingError):
        return Failure(400, "invalid_input", str(error))
    _log.error("%s: %s", type(error).__name__, _without_messages(error))
    status, code, message = next(told for kind, told in _KINDS.items() if isinstance(error, kind))
    if isinstance(error, ModelError):
        code, message = _MODEL_REFUSALS.get(error.status or 0, (code, message))
    is_operator = not settings.server_keys
    return Failure(status, code, str(error) if is_operator and isinstance(error, RagMemoryError) else message)


def _without_messages(error: Exception) -> str:
    """What a model service or a library says may quote the conversation."""
    if isinstance(error, ModelError):
        return f"{str(error).partition(':')[0]} (HTTP status: {error.status or 'none'})"
    if isinstance(error, RagMemoryError):
        return str(error)
    return "\n" + "".join(traceback.format_tb(error.__traceback__))
