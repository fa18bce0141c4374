"""Reads lines at a terminal, while the models load behind the prompt."""

import asyncio
import sys
from collections.abc import AsyncGenerator, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import DummyHistory
from prompt_toolkit.output import create_output
from prompt_toolkit.patch_stdout import patch_stdout

from rag_memory.chat.commands import COMMANDS
from rag_memory.chat.state import Chat
from rag_memory.errors import RagMemoryError

HISTORY_LINES = 200


class Keyboard:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self.ready = chat.warm_up()
        self.unstored: list[str] = []
        """The last line, if it was a command or a question that got no answer."""

    def read(self) -> str:
        """The next line that is not blank. Ctrl-C clears a line, and Ctrl-D raises EOFError."""
        while True:
            # Patched, a warning from upkeep appears above the prompt instead of within it.
            with suppress(KeyboardInterrupt), patch_stdout(raw=True) if sys.stdout.isatty() else nullcontext():
                if (line := self._prompt()).strip():
                    return line

    def wait_until_ready(self) -> None:
        with self._chat.screen.waiting("Loading"):
            self.ready.result()

    def _prompt(self) -> str:
        session = PromptSession[str](
            [("bold", "> ")],
            history=StoredQuestions(self._chat, self.unstored),
            completer=WordCompleter(list(COMMANDS), sentence=True),
            complete_while_typing=False,
            reserve_space_for_menu=0,
            output=create_output(always_prefer_tty=True),
        )
        session.app.pre_run_callables.append(self._start_watching)
        return session.prompt()

    def _start_watching(self) -> None:
        get_app().create_background_task(self._watch())

    async def _watch(self) -> None:
        """Report a failure to load without waiting for a question."""
        await _until_done(self.ready)
        if error := self.ready.exception():
            get_app().exit(exception=error)


class StoredQuestions(DummyHistory):
    """Line history that each prompt reads from the turn log, so that a deleted question cannot be called back."""

    def __init__(self, chat: Chat, unstored: list[str]) -> None:
        super().__init__()
        self._chat, self._unstored = chat, unstored

    async def load(self) -> AsyncGenerator[str, None]:
        await _until_done(self._chat.opening)
        asked = []
        with suppress(RagMemoryError):  # the next turn reports a failing store
            asked = [turn.question for turn in self._chat.log.turns(self._chat.user, last=HISTORY_LINES)]
        for line in filter(None, reversed(asked + self._unstored)):
            yield line


@contextmanager
def without_echo() -> Iterator[None]:
    """Keys typed ahead wait for the next prompt. Echoed, they would shift an answer that is being redrawn."""
    if sys.platform == "win32":  # its console echoes only while it is read
        yield
        return
    import termios

    before = termios.tcgetattr(sys.stdin)
    termios.tcsetattr(sys.stdin, termios.TCSANOW, [*before[:3], before[3] & ~termios.ECHO, *before[4:]])
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


async def _until_done(work: Future[Any]) -> None:
    # Awaiting `asyncio.wrap_future` would cancel the work when the prompt ends.
    while not work.done():
        await asyncio.sleep(0.05)
