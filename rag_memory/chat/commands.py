"""The slash commands. Each one's docstring is its line in /help."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any, NamedTuple

import rag_memory
from rag_memory.answering.result import closest_passages, source_lines
from rag_memory.chat.state import Chat
from rag_memory.errors import InputError

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

    from rag_memory.answering.draft import RagOutput
    from rag_memory.memory.pieces import Piece

RECALLED = 10
_COMMAND = re.compile(r"/[a-zA-Z]*+(\s|$)")


class Leave(Exception):
    """The user has asked to end the chat."""


class Command(NamedTuple):
    run: Callable[..., None]
    argument: str = ""


def is_command(line: str) -> bool:
    """A question may start with a path, such as /etc/hosts."""
    return bool(_COMMAND.match(line))


def run_command(chat: Chat, line: str) -> None:
    name, *argument = line.strip().split(maxsplit=1)
    if not (command := COMMANDS.get(name.lower())):
        close = get_close_matches(name, COMMANDS, n=1, cutoff=0.7)
        cure = f"Did you mean {close[0]}?" if close else "See /help, or put a space first to ask it as a question."
        raise InputError(f"Unknown command {name}. {cure}")
    if argument and not command.argument:
        raise InputError(f"{name} takes nothing after it. Type it alone.")
    command.run(chat, *argument)
    chat.screen.say()


def show_help(chat: Chat) -> None:
    """List the commands."""
    for name, command in COMMANDS.items():
        chat.screen.say(f"{f'{name} {command.argument}':<20}{command.run.__doc__}")
    chat.screen.say("Ctrl-C stops an answer. Up and Ctrl-R bring back earlier questions.")


def new(chat: Chat) -> None:
    """Start a new session."""
    chat.start_session()
    chat.screen.say(f"New session {chat.session}.")


def sources(chat: Chat) -> None:
    """Show the passages that the last answer cites, or that came closest."""
    last = _last(chat)
    for label, passage in zip(source_lines(last), last["citations"], strict=True):
        _titled(chat, label, passage.page_content)
    for passage in closest_passages(last):
        _titled(chat, rag_memory.source_label(passage), passage.page_content)
    if not last["citations"] and not closest_passages(last):
        chat.screen.say("The last answer cites nothing. /debug shows what was found.")


def memory(chat: Chat, spec: str = "") -> None:
    """Show what memory holds, or switch strategy, as in /memory summary+recall."""
    assistant = chat.assistant
    if spec:
        chat.use_memory(spec)
        return chat.screen.say(chat.describe())
    assistant.await_upkeep(chat.screen)
    question = "".join(turn.question for turn in chat.log.turns(chat.user, chat.session, last=1))
    messages = assistant.remembered(question, chat.user, chat.session).messages()
    chat.screen.say(f"Memory: {assistant.parts.settings.memory}.{'' if messages else ' It shows nothing.'}")
    _messages(chat, messages)


def path(chat: Chat, paths: str = "") -> None:
    """Search only these files or folders. With none, go back to the first scope."""
    _narrow(chat, "path", paths)


def filter_files(chat: Chat, condition: str = "") -> None:
    """Search only files with this metadata, as in /filter {"year": 2025}."""
    _narrow(chat, "filter", condition)


def collection(chat: Chat, name: str = "") -> None:
    """Search another collection."""
    _narrow(chat, "collection", name)


def history(chat: Chat) -> None:
    """List this session's questions, with the numbers of their turns."""
    lines = [f"{turn.number:>4}  {turn.question}" for turn in chat.log.turns(chat.user, chat.session)]
    chat.screen.say("\n".join(lines) or "This session has no turns.")


def requests(chat: Chat) -> None:
    """List your standing requests, such as "Always answer in bullet points"."""
    from rag_memory.memory.standing import stored_requests

    found = [(request.piece, request.text) for request in stored_requests(chat.log, chat.user)]
    _remembered(chat, found, "You have no standing requests.")


def recall(chat: Chat, text: str = "") -> None:
    """Search what is remembered, from any session."""
    if not text:
        raise InputError("Say what to look for, as in /recall employee number.")
    parts = chat.assistant.parts
    found = parts.memory.search(text, chat.user, parts.scope(chat.user, {}), RECALLED)
    _remembered(chat, [(piece, piece.excerpt) for piece in found], "No remembered message matches.")


def forget(chat: Chat, number: str = "") -> None:
    """Delete the last turn, or turn N of any session, and what memory drew from it."""
    if not number:
        chosen = chat.log.turns(chat.user, chat.session, last=1)
    else:
        chosen = chat.log.get(chat.user, [int(number)] if number.isdecimal() and len(number) < 19 else [])
    if not chosen:
        problem = f"You have no turn {number}" if number else "This session has no turn to forget"
        raise InputError(f"{problem}. /history, /recall and /requests give the numbers.")
    chat.log.forget(chat.user, chosen[0].number)
    chat.last = None  # its prompt may quote the forgotten turn
    chat.screen.say(f"Forgot turn {chosen[0].number}.")


def graph(chat: Chat, name: str = "") -> None:
    """Draw this session's facts as an SVG picture."""
    file = Path(name.strip("\"'"))
    if file.suffix.lower() != ".svg":
        raise InputError("Name an SVG file, as in /graph facts.svg.")
    chat.assistant.await_upkeep(chat.screen)
    # Imported late, since these bring in LangChain.
    from rag_memory.chat.graph import draw_facts
    from rag_memory.memory.facts import facts_of

    if not (facts := facts_of(chat.log, chat.user, chat.session)):
        raise InputError("This session has no facts. With a model, /memory graph collects them from what you say.")
    try:
        file.expanduser().write_text(draw_facts(facts), encoding="utf-8")
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot write {file} ({getattr(error, 'strerror', error)}). Name another file.") from None
    chat.screen.say(f"Wrote {file.expanduser().resolve()}")


def tokens(chat: Chat) -> None:
    """Show the model calls and tokens of the last turn, and of the session."""
    jobs = dict(chat.assistant.meter.usage)
    chat.screen.say(f"Last turn:     {_cost(chat.last['usage'].values() if chat.last else ())}")
    chat.screen.say(f"This session:  {_cost(jobs.values())}")
    if "upkeep" in jobs:
        chat.screen.say(f"  for upkeep:  {_cost([jobs['upkeep']])}")


def debug(chat: Chat) -> None:
    """Show the last turn's search, passages, exact prompts and times."""
    last = _last(chat)
    _titled(chat, "Searched for", last["standalone_question"])
    found = [
        f"[{n}] {p.metadata['score']:7.3f}  {rag_memory.source_label(p)}" for n, p in enumerate(last["context"], 1)
    ]
    _titled(chat, "Passages", "\n".join(found) or "none")
    for job in ("rewrite", "answer"):
        if prompt := chat.assistant.meter.prompts.get(job):
            chat.screen.say(f"Prompt for the {job}", "bold underline")
            _messages(chat, prompt)
    _titled(chat, "Time", "\n".join(f"{step:<8}{used['seconds']:7.3f} s" for step, used in last["usage"].items()))


def leave(chat: Chat) -> None:
    """Leave the chat."""
    raise Leave


COMMANDS = {
    "/help": Command(show_help),
    "/new": Command(new),
    "/sources": Command(sources),
    "/path": Command(path, "[PATH...]"),
    "/filter": Command(filter_files, "[JSON]"),
    "/collection": Command(collection, "[NAME]"),
    "/memory": Command(memory, "[SPEC]"),
    "/history": Command(history),
    "/requests": Command(requests),
    "/recall": Command(recall, "TEXT"),
    "/forget": Command(forget, "[N]"),
    "/graph": Command(graph, "FILE"),
    "/tokens": Command(tokens),
    "/debug": Command(debug),
    "/exit": Command(leave),
}


def _last(chat: Chat) -> RagOutput:
    if chat.last is None:
        raise InputError("There is no answer to look into. Ask a question first.")
    return chat.last


def _narrow(chat: Chat, setting: str, text: str) -> None:
    chat.narrow(setting, text)
    chat.screen.say(chat.describe())


def _remembered(chat: Chat, found: list[tuple[Piece, str]], if_none: str) -> None:
    from rag_memory.memory.pieces import listed

    lines = [listed(piece, text) for piece, text in found]
    chat.screen.say("\n".join([*lines, "/forget N deletes one, by the number before it."]) if lines else if_none)


def _titled(chat: Chat, title: str, text: str) -> None:
    chat.screen.say(title, "bold")
    chat.screen.say(indent(text, "  "))


def _messages(chat: Chat, messages: Iterable[BaseMessage]) -> None:
    for message in messages:
        _titled(chat, f"{message.type}:", message.text)


def _cost(steps: Iterable[Mapping[str, Any]]) -> str:
    used = list(steps)
    calls, sent, received = (sum(step[key] for step in used) for key in ("calls", "input_tokens", "output_tokens"))
    return f"{calls} model call{'s' * (calls != 1)}, {sent:,} tokens in, {received:,} out"
