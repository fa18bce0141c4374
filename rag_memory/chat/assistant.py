"""The chain as the chat uses it. Importing this imports LangChain."""

import atexit
from collections.abc import Callable, Iterable
from typing import Any, cast

from rag_memory.answering.draft import RagOutput
from rag_memory.chain import assemble
from rag_memory.chat.screen import Screen
from rag_memory.memory import View, staleness, upkeep
from rag_memory.models.meter import Meter
from rag_memory.parts import Parts
from rag_memory.request import Request
from rag_memory.sessions import Turn


class Assistant:
    def __init__(self, given: dict[str, Any]) -> None:
        self.meter = Meter()
        self._use(given, Parts(**given))

    def change(self, **settings: Any) -> None:
        """Settings that cannot be used raise, and change nothing."""
        parts = Parts(**self._given | settings)
        parts.scope(None, {})
        self._use(self._given | settings, parts)

    def _use(self, given: dict[str, Any], parts: Parts) -> None:
        self._given, self.parts, self._chain = given, parts, assemble(parts)
        self.meter.watch(parts.model)

    async def answer(self, question: str, user: str, session: str, write: Callable[[str], None]) -> RagOutput:
        self.meter.prompts.clear()
        result: dict[str, Any] = {}
        pieces = []
        async for part in self._chain.astream(question, {"configurable": {"user_id": user, "session_id": session}}):
            result |= part
            if "answer" in part:
                pieces.append(part["answer"])
                write(part["answer"])
        return cast(RagOutput, result | {"answer": "".join(pieces)})

    def remembered(self, question: str, user: str, session: str) -> View:
        return self.parts.memory.load(Request(question, None, user, session, self.parts.scope(user, {}))).view

    def outdated(self, turns: Iterable[Turn]) -> set[str]:
        return staleness.outdated(self.parts.settings, (mark for turn in turns for mark in turn.depends_on))

    def await_upkeep(self, screen: Screen, timeout: float | None = None) -> None:
        with screen.waiting("Updating memory"):
            upkeep.wait_for_upkeep(timeout)

    def finish_upkeep(self, screen: Screen) -> None:
        """Waits in place of the exit hook, which shows nothing and answers Ctrl-C with a traceback."""
        atexit.unregister(upkeep.wait_for_upkeep)
        self.await_upkeep(screen, upkeep.EXIT_WAIT_SECONDS)
