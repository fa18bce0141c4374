"""One user's chat: the session that it is in, and what its last turn gave."""

from __future__ import annotations

import asyncio
import json
import re
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from secrets import token_hex
from typing import TYPE_CHECKING, Any

from rag_memory.chat.screen import Screen
from rag_memory.errors import RagMemoryError
from rag_memory.models.services import configured_model
from rag_memory.sessions import TurnLog, check_id, open_log
from rag_memory.settings import load_settings
from rag_memory.threads import in_background

if TYPE_CHECKING:
    from rag_memory.answering.draft import RagOutput
    from rag_memory.chat.assistant import Assistant

TURNS_CHECKED = 200
_PATHS = re.compile(r'"([^"]{1,4096})"|(\S+)')


class Chat:
    def __init__(self, given: dict[str, Any], screen: Screen, user: str, session: str | None, *, resume: bool) -> None:
        self.settings, self._given, self.screen = load_settings(**given), given, screen
        self.user = check_id("--user", user)
        self.session = token_hex(4) if session is None else check_id("--session", session)
        if resume and (sessions := self.log.sessions(self.user)):
            self.session = sessions[0].id
        self.last: RagOutput | None = None
        self._reported: set[str] | None = None
        # Ctrl-C cancels a task wherever it waits, and hangs up on the model. A blocked thread allows neither.
        self._runner = asyncio.Runner()

    @cached_property
    def opening(self) -> Future[TurnLog]:
        """The quick part of starting up, which finds a missing index before any model loads."""

        def open_stores() -> TurnLog:
            from rag_memory.index.catalog import open_catalog

            catalog = open_catalog(self.settings, self.settings.collection)
            if self.settings.retrieval and not catalog.exists():
                raise catalog.missing()
            return open_log(self.settings)

        return in_background(open_stores)

    @cached_property
    def loading(self) -> Future[Assistant]:
        opening = self.opening

        def load() -> Assistant:
            opening.result()
            from rag_memory.chat.assistant import Assistant

            return Assistant(self._given)

        return in_background(load)

    @property
    def log(self) -> TurnLog:
        return self.opening.result()

    @property
    def assistant(self) -> Assistant:
        return self.loading.result()

    def warm_up(self) -> Future[None]:
        loading = self.loading

        def warm() -> None:
            loading.result().parts.warm_up()
            with suppress(RagMemoryError):  # the first turn reports a failing store
                loading.result().remembered("Is it ready?", self.user, self.session)

        return in_background(warm)

    def describe(self) -> str:
        """Which mode is on. It waits for nothing to load."""
        settings = self.settings
        model = configured_model(settings)
        mode = f"Model: {model}." if model else "No model: answers are quotations (set OPENAI_API_KEY or --llm)."
        limits = [", ".join(settings.paths), json.dumps(settings.filter, ensure_ascii=False) if settings.filter else ""]
        scope = f" Collection: {settings.collection}." if settings.collection != "default" else ""
        scope += f" Searching only {' with '.join(filter(None, limits))}." if any(limits) else ""
        return f"{mode} Memory: {settings.memory}.{scope if settings.retrieval else ' Retrieval is off.'}"

    def ask(self, question: str) -> None:
        assistant, self.last = self.assistant, None
        with self.screen.streaming() as write:
            self.last = self._runner.run(assistant.answer(question, self.user, self.session, write))
        self.screen.turn(self.last, self.session)
        if self.last["withheld"] and self._is_news():
            self.screen.aside("An earlier answer is outdated: its source has changed. Memory leaves it out.", "yellow")

    def use_memory(self, spec: str) -> None:
        self._change(memory=spec)

    def narrow(self, setting: str, text: str) -> None:
        """Set the path, filter or collection. No text brings back the one that the chat was started with."""
        value: Any = text or self._given.get(setting)
        if text and setting == "path":
            # Backslashes are left alone, since they separate folders on Windows.
            value = [quoted or plain for quoted, plain in _PATHS.findall(text)]
        self._change(**{setting: value})

    def _change(self, **settings: Any) -> None:
        self.assistant.change(**settings)
        self.settings = self.assistant.parts.settings

    def start_session(self) -> None:
        self.session, self.last, self._reported = token_hex(4), None, None
        self.assistant.meter.usage.clear()

    def close(self) -> None:
        self._runner.close()
        if self.opening.done() and not self.opening.exception():
            self.log.close()

    def _is_news(self) -> bool:
        """Whether the user has yet to hear of outdated answers, or more have become so since."""
        stale = self.assistant.outdated(self.log.turns(self.user, last=TURNS_CHECKED))
        before, self._reported = self._reported, stale
        return before is None or not stale <= before
