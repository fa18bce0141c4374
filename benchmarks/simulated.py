"""A stand-in for a hosted chat model: it replays a given reply, optionally with such a model's delays."""

import time
from collections.abc import Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

FIRST_TOKEN_SECONDS, SECONDS_A_CHARACTER = 0.6, 1 / 160  # 40 tokens a second


class Replay(BaseChatModel):
    reply: str = ""
    hosted: bool = False
    calls: int = 0

    @property
    def _llm_type(self) -> str:
        return "replay"

    def pieces(self) -> Iterator[str]:
        self.calls += 1
        time.sleep(FIRST_TOKEN_SECONDS * self.hosted)
        for at in range(0, len(self.reply), 4):
            yield self.reply[at : at + 4]
            time.sleep(4 * SECONDS_A_CHARACTER * self.hosted)

    def get_num_tokens(self, text: str) -> int:
        return len(text) // 4

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=AIMessage("".join(self.pieces())))])

    def _stream(self, *_: Any, **__: Any) -> Iterator[ChatGenerationChunk]:
        return (ChatGenerationChunk(message=AIMessageChunk(piece)) for piece in self.pieces())
