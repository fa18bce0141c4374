"""OpenAI's chat completions as they are sent and received, with our extra fields."""

import json
import time
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import uuid4

from langchain_core.documents import Document
from langchain_core.messages import HumanMessage
from pydantic import BaseModel, ConfigDict, Field

from rag_memory.answering.draft import RagOutput
from rag_memory.citations import source_label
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


@dataclass(frozen=True)
class Completion:
    id: str = field(default_factory=lambda: f"chatcmpl-{uuid4().hex}")
    created: int = field(default_factory=lambda: int(time.time()))

    def whole(self, text: str, result: RagOutput) -> Json:
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": _finish_reason(result),
        }
        return self._envelope("chat.completion", [choice]) | _usage(result) | _extras(result)

    def piece(self, **delta: str) -> Json:
        return self._envelope("chat.completion.chunk", [{"index": 0, "delta": delta, "finish_reason": None}])

    def ending(self, result: RagOutput) -> Json:
        choice = {"index": 0, "delta": {}, "finish_reason": _finish_reason(result)}
        return self._envelope("chat.completion.chunk", [choice]) | _extras(result)

    def usage(self, result: RagOutput) -> Json:
        return self._envelope("chat.completion.chunk", []) | _usage(result)

    def _envelope(self, kind: str, choices: list[Json]) -> Json:
        return {"id": self.id, "object": kind, "created": self.created, "model": MODEL, "choices": choices}


def event(data: Json) -> str:
    # ASCII only, since some clients also split lines at U+2028.
    return f"data: {json.dumps(data)}\n\n"


def _finish_reason(result: RagOutput) -> str:
    return "length" if result["cut_off"] else "stop"


def _usage(result: RagOutput) -> Json:
    steps = result["usage"].values()
    read, written = sum(step["input_tokens"] for step in steps), sum(step["output_tokens"] for step in steps)
    return {"usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}}


def _body(passage: Document) -> str:
    """Its label has the heading already."""
    return passage.page_content.removeprefix(f"{passage.metadata.get('heading', '')}\n")


def _extras(result: RagOutput) -> Json:
    return {
        "sources": [
            {"number": number, "label": source_label(passage), "text": _body(passage)}
            for number, passage in enumerate(result["context"], 1)
            if passage in result["citations"]
        ],
        "turn": {
            "standalone_question": result["standalone_question"],
            "memory": [
                {"role": "assistant" if message.type == "ai" else "user", "content": message.text}
                for message in result["chat_history"]
            ],
            "answered": result["answered"],
            "withheld": result["withheld"],
            "usage": result["usage"],
        },
    }
