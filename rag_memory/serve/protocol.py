"""OpenAI's chat completions as they are sent and received, with our extra fields."""

import json
import time
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import uuid4

from langchain_core.messages import HumanMessage
from pydantic import BaseModel, ConfigDict, Field

from rag_memory.errors import InputError
from rag_memory.request import RagInput
from rag_memory.serve.footer import read_answer

MODEL = "rag-memory"
Json = dict[str, Any]


class Part(BaseModel):
    text: str | None = None
    """Images, sound and files have none."""


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Ask(BaseModel):
    """Fields that are not named here, such as `model`, `user` and `temperature`, change nothing."""

    model_config = ConfigDict(extra="allow")

    messages: list[ChatMessage] = Field(max_length=2000)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    session_id: str | None = None
    path: str | list[str] | None = None
    filter: Json | None = None
    collection: str | None = None

    def narrowing(self) -> Json:
        """With the unknown fields, since one that looks like a scope is refused."""
        return (self.model_extra or {}) | {"path": self.path, "filter": self.filter, "collection": self.collection}

    def chain_input(self) -> RagInput:
        said = [message for message in self.messages if message.role in ("user", "assistant")]
        if not said or said[-1].role != "user":
            raise InputError("There is no question. End messages with one from the user.")
        *earlier, last = said
        if isinstance(last.content, list) and any(part.text is None for part in last.content):
            raise InputError("A question can hold only text. Leave out images, sound and files.")
        if self.session_id is not None:
            return {"input": last.text}
        history = [HumanMessage(m.text) if m.role == "user" else read_answer(m.text) for m in earlier]
        return {"input": last.text, "chat_history": history}


@dataclass
class Outcome:
    """What follows the text of an answer."""

    cut_off: bool = False
    sources: list[Json] = field(default_factory=list)
    closest: list[Json] = field(default_factory=list)
    """Search results, in place of an answer."""
    details: Json | None = None
    stored: bool = False

    @property
    def finish_reason(self) -> str:
        return "length" if self.cut_off else "stop"

    @property
    def extras(self) -> Json:
        return {"sources": self.sources, "closest": self.closest, "turn": self.details, "stored": self.stored}

    @property
    def usage(self) -> Json:
        steps = self.details["usage"].values() if self.details else ()
        read, written = sum(step["input_tokens"] for step in steps), sum(step["output_tokens"] for step in steps)
        return {"usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}}


@dataclass(frozen=True)
class Completion:
    id: str = field(default_factory=lambda: f"chatcmpl-{uuid4().hex}")
    created: int = field(default_factory=lambda: int(time.time()))

    def whole(self, text: str, outcome: Outcome) -> Json:
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": outcome.finish_reason}
        return self._envelope("chat.completion", [choice]) | outcome.usage | outcome.extras

    def piece(self, **delta: str) -> Json:
        return self._envelope("chat.completion.chunk", [{"index": 0, "delta": delta, "finish_reason": None}])

    def ending(self, outcome: Outcome) -> Json:
        choice = {"index": 0, "delta": {}, "finish_reason": outcome.finish_reason}
        return self._envelope("chat.completion.chunk", [choice]) | outcome.extras

    def usage(self, outcome: Outcome) -> Json:
        return self._envelope("chat.completion.chunk", []) | outcome.usage

    def _envelope(self, kind: str, choices: list[Json]) -> Json:
        return {"id": self.id, "object": kind, "created": self.created, "model": MODEL, "choices": choices}


def event(data: Json) -> str:
    # ASCII only, since some clients also split lines at U+2028.
    return f"data: {json.dumps(data)}\n\n"
