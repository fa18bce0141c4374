"""The three ways in: one question, lines from a pipe, or a person at a terminal."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from rag_memory.chat.commands import Leave, is_command, run_command
from rag_memory.chat.state import Chat
from rag_memory.errors import RagMemoryError


def one_shot(chat: Chat, line: str) -> int:
    if chat.screen.is_terminal:
        chat.opening.result()
        chat.screen.aside(chat.describe())
    with suppress(Leave):
        return _handle(chat, line)
    return 0


def piped(chat: Chat, lines: Iterable[str]) -> int:
    chat.warm_up().result()
    chat.screen.aside(chat.describe())
    failed = False
    with suppress(Leave):
        for line in filter(str.strip, lines):
            failed |= bool(_handle(chat, line.rstrip("\r\n")))
    return int(failed)


def interactive(chat: Chat) -> int:
    from rag_memory.chat.keyboard import Keyboard, without_echo

    chat.screen.aside(f"rag-memory, session {chat.session}. /help lists the commands; Ctrl-D leaves.")
    chat.screen.aside(chat.describe())
    keyboard = Keyboard(chat)
    with suppress(EOFError, Leave), without_echo():
        while True:
            line, stored = keyboard.read(), False
            try:
                if not is_command(line):
                    keyboard.wait_until_ready()
                stored = _handle(chat, line) == 0 and not is_command(line)
            except KeyboardInterrupt:
                chat.screen.aside("Stopped.\n")
            keyboard.unstored = [] if stored else [line]
    if not keyboard.ready.done():
        # Python can crash if it shuts down around a thread that is loading native code. No turn is under way.
        sys.stdout.flush()
        os._exit(0)
    if chat.log.turns(chat.user, chat.session, last=1):
        chat.screen.aside(f"Resume with --continue, or --session {chat.session}")
    chat.assistant.finish_upkeep(chat.screen)
    return 0


def _handle(chat: Chat, line: str) -> int:
    """Answer a question or run a command, and return an exit status."""
    try:
        if is_command(line):
            run_command(chat, line)
        else:
            chat.ask(line.strip())
    except RagMemoryError as error:
        chat.screen.failure(line, error)
        return error.exit_status
    return 0
