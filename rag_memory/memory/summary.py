"""The summary strategies. Each summary is filed under the last turn that it covers, with all that it depends on."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from rag_memory.errors import ModelError
from rag_memory.memory.conversation import Conversation
from rag_memory.memory.view import Note, View, clipped, newest, transcript, turn_tokens
from rag_memory.prompts import SUMMARY_PROMPT, fenced
from rag_memory.sessions import RUNNING, Turn


class _Saved(NamedTuple):
    reach: int = 0
    text: str = ""
    depends_on: frozenset[str] = frozenset()


class Summary:
    """Extended every few turns, or sooner when they are long."""

    def view(self, conversation: Conversation) -> View:
        summary = _current(conversation)
        # Turns that upkeep has not reached stay visible past the budget, so that a failed summary hides nothing.
        waiting = newest(conversation.newest_first(after=summary.reach), conversation.model_room, conversation.count)
        return View(waiting, [Note("summary", summary.text, summary.depends_on)] if summary.text else [])

    def upkeep(self, conversation: Conversation) -> None:
        summary, shown = _current(conversation), {turn.number for turn in conversation.shown}
        waiting = [turn for turn in conversation.turns(after=summary.reach) if turn.number < min(shown, default=inf)]
        size = min(conversation.budget // 3, conversation.model_room // 4)
        room = conversation.budget - max(size, conversation.count(summary.text))
        for turns in _portions(self._due(conversation, waiting, room), conversation):
            text = _extended(summary.text, turns, size, conversation)
            depends_on = conversation.combined([summary.depends_on, *(turn.depends_on for turn in turns)])
            summary = _Saved(turns[-1].number, text, depends_on)
            conversation.save(_kind(conversation), turns[-1], [summary.text, sorted(depends_on)])

    def _due(self, conversation: Conversation, waiting: list[Turn], tokens: int) -> list[Turn]:
        many = len(waiting) >= conversation.settings.summary_every
        return waiting if many or View(waiting).tokens(conversation.count) > tokens else []


class SummaryBuffer(Summary):
    """Summarises only what overflows, and then enough of it that the next few turns need no call."""

    def _due(self, conversation: Conversation, waiting: list[Turn], tokens: int) -> list[Turn]:
        if View(waiting).tokens(conversation.count) <= tokens:
            return []
        return waiting[: len(waiting) - len(newest(reversed(waiting), tokens // 3, conversation.count))]


def _extended(summary: str, turns: list[Turn], size: int, conversation: Conversation) -> str:
    """A whole summary, of at most twice the size. Cutting a longer one would lose its end, which is the newest part."""
    for words in (max(20, size // 3), max(10, size // 6)):
        text = conversation.ask(SUMMARY_PROMPT, summary=fenced(summary), transcript=transcript(turns), words=words)
        if not text:
            raise ModelError("The chat model wrote an empty summary.")
        if conversation.count(text) <= 2 * size:
            return text
    raise ModelError("The chat model's summary is too long. Raise memory_tokens.")


def _kind(conversation: Conversation) -> str:
    return f"{RUNNING}summary:1:{conversation.settings.remember}"


def _current(conversation: Conversation) -> _Saved:
    """The furthest summary that nothing has outdated. Upkeep goes on from there."""
    for last in (1, None):
        saved = [_Saved(n, text, frozenset(on)) for n, (text, on) in conversation.saved(_kind(conversation), last=last)]
        stale = conversation.unusable(mark for summary in saved for mark in summary.depends_on)
        if current := [summary for summary in saved if not summary.depends_on & stale]:
            return current[-1]
    return _Saved()


def _portions(turns: list[Turn], conversation: Conversation) -> Iterator[list[Turn]]:
    """Runs of turns that each fit one request."""
    room, count = min(conversation.model_room // 2, 8000), conversation.count
    portion: list[Turn] = []
    used = 0
    for turn in turns:
        size = turn_tokens(turn, count)
        if portion and used + size > room:
            yield clipped(portion, room, count)
            portion, used = [], 0
        portion.append(turn)
        used += size
    if portion:
        yield clipped(portion, room, count)
