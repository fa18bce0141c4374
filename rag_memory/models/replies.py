"""How a reply ended, in whichever words its provider says so."""

from typing import NamedTuple

from rag_memory.errors import ModelError

_ENDINGS = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason", "status")
_OUT_OF_TOKENS = {"length", "model_length", "max_tokens", "model_context_window_exceeded", "incomplete"}
_REFUSED = {"refusal", "content_filter"}
_BROKEN_OFF = {"error", "failed", "abort", "insufficient_system_resource"}
MORE_ROOM = "Raise reply_tokens or the model's context size, or turn its reasoning off with extra_body."


class CutOffError(ModelError):
    """The model ran out of tokens before it gave anything usable. The same request would end the same way."""


class WholeReply(NamedTuple):
    text: str
    input_tokens: int
    output_tokens: int


class Ending:
    """Reads a message, or each chunk of a stream."""

    def __init__(self) -> None:
        self._reason = ""
        self._expected = False

    def read(self, message: object) -> None:
        metadata = getattr(message, "response_metadata", {})
        self._expected |= metadata.get("model_provider") in ("openai", "anthropic", "deepseek")
        # LangChain's own word comes first, since only it tells a refusal from "stop", but "other" hides a failure.
        reasons = (metadata.get(key) for key in _ENDINGS)
        self._reason = next((str(said).lower() for said in reasons if said and said != "other"), self._reason)

    @property
    def cut_off(self) -> bool:
        return self._reason in _OUT_OF_TOKENS

    def raise_if_failed(self) -> None:
        if self._reason in _REFUSED:
            raise ModelError(f"The chat model refused to answer ({self._reason}). Reword the question.")
        # The OpenAI client raises nothing when a stream just stops.
        if self._reason in _BROKEN_OFF or (self._expected and not self._reason):
            raise ModelError(f"The answer was cut short ({self._reason or 'the stream ended early'}). Ask again.")
