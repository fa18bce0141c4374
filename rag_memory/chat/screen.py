"""All that the chat prints. Results go to standard output, and remarks and failures to standard error."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from rich.console import Console
from rich.live import Live

import rag_memory
from rag_memory.answering.result import closest_passages, source_lines
from rag_memory.cli import print_json, printable

if TYPE_CHECKING:
    from rag_memory.answering.draft import RagOutput


class Screen:
    def __init__(self) -> None:
        self._out, self._err = Console(), Console(stderr=True)

    @property
    def is_terminal(self) -> bool:
        return self._out.is_terminal

    def say(self, text: str = "", style: str | None = None) -> None:
        self._out.out(printable(text), style=style, highlight=False)

    def aside(self, text: str, style: str = "dim") -> None:
        self._err.out(printable(text), style=style, highlight=False)

    def failure(self, line: str, error: Exception) -> None:
        self.aside(str(error), "red")

    def waiting(self, reason: str) -> AbstractContextManager[object]:
        return self._err.status(reason, spinner_style="dim") if self._err.is_interactive else nullcontext()

    @contextmanager
    def streaming(self) -> Iterator[Callable[[str], None]]:
        """Gives a function that shows the next piece of an answer. What was shown stays if the answer breaks off."""
        from rag_memory.chat.markdown import Unfinished, rendered

        answer = Unfinished()

        def write_plainly(piece: str) -> None:
            answer.add(piece)
            print(printable(piece), end="", flush=True)

        try:
            if self._out.is_interactive:
                with Live(answer, console=self._out, transient=True, refresh_per_second=12):
                    yield answer.add
            else:
                yield write_plainly
        finally:
            if answer.text:
                self._out.print(rendered(answer.text) if self._out.is_interactive else "")

    def turn(self, result: RagOutput, session: str) -> None:
        if result["cut_off"]:
            self.aside("The answer is cut off: it reached reply_tokens.", "yellow")
        for source in source_lines(result):
            self.say(f"  {source}", "dim")
        if passages := closest_passages(result):
            for label in dict.fromkeys(map(rag_memory.source_label, passages)):
                self.say(f"  - {label}", "dim")
            if self.is_terminal:
                self.aside("/sources shows these passages.")
        self.say()


class JsonScreen(Screen):
    """Standard output holds one object for each question, and nothing else."""

    def __init__(self) -> None:
        self._out = self._err = Console(stderr=True)

    def failure(self, line: str, error: Exception) -> None:
        super().failure(line, error)
        print_json({"input": line, "error": str(error)})

    @contextmanager
    def streaming(self) -> Iterator[Callable[[str], None]]:
        yield lambda _: None

    def turn(self, result: RagOutput, session: str) -> None:
        passages = {
            key: [{"page_content": passage.page_content, "metadata": passage.metadata} for passage in result[key]]
            for key in ("context", "citations")
        }
        history = [{"role": message.type, "content": message.text} for message in result["chat_history"]]
        plain = {key: value for key, value in result.items() if key != "messages"}
        print_json({"session": session, **plain, **passages, "chat_history": history, "sources": source_lines(result)})
