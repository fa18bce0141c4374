"""Joins the chosen strategies: loads memory before a turn, and records the turn after it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

from rag_memory.errors import SettingsError
from rag_memory.memory import forgetting, upkeep
from rag_memory.memory.conversation import Conversation, needs_model
from rag_memory.memory.facts import Entities, Graph
from rag_memory.memory.pieces import Piece
from rag_memory.memory.recall import RECALLED, Recall
from rag_memory.memory.standing import Standing
from rag_memory.memory.summary import Summary, SummaryBuffer
from rag_memory.memory.verbatim import Newest, Window
from rag_memory.memory.view import Strategy, View
from rag_memory.models.chat import ChatModel
from rag_memory.models.embedder import Embedder
from rag_memory.prompts import OUTDATED
from rag_memory.request import Request, check_question
from rag_memory.scope import Scope
from rag_memory.sessions import ANONYMOUS, Turn, open_log
from rag_memory.sessions.repeats import append_with_repeats
from rag_memory.settings import Settings
from rag_memory.usage import Usage, usage_since

MemorySpec = str | Strategy | Sequence[str | Strategy]
NAMES = ("none", "buffer", "window", "tokens", "summary", "summary-buffer", "entity", "graph", "recall")
"""In the order in which they are asked, so that the later ones can leave out what the earlier ones show."""

_WITH_MODEL: dict[str, Callable[[], Strategy]] = {
    "summary": Summary,
    "summary-buffer": SummaryBuffer,
    "entity": Entities,
    "graph": Graph,
}
VERBATIM_SHARE = 0.7
STANDING_SHARE = 0.2
SUMMARISED_TURNS_CHECKED = 200
TOKENS_A_WINDOW_TURN = 300


@dataclass(frozen=True)
class Memory:
    view: View
    recent: list[Turn]
    """The window, which follow-ups are resolved against under every strategy."""
    withheld: int
    usage: Usage
    reply: Callable[[], str] | None = None
    """Set if memory answers the message itself. Nothing is then searched, generated or stored."""


class MemoryManager:
    def __init__(self, spec: MemorySpec, settings: Settings, model: ChatModel | None, embedder: Embedder) -> None:
        self._settings, self._model, self.log = settings, model, open_log(settings)
        parts: list[Any] = list(spec) if isinstance(spec, list | tuple) else [spec]
        self._names = {name.strip().lower() for part in parts if isinstance(part, str) for name in part.split("+")}
        own = [part for part in parts if not isinstance(part, str)]
        if unknown := sorted(self._names - set(NAMES)) + [type(s).__name__ for s in own if not hasattr(s, "view")]:
            raise SettingsError(f"Unknown memory {unknown[0]!r}. Choose from {', '.join(NAMES)}, joined by +.")
        if model is None and (wanting := self._names & _WITH_MODEL.keys()):
            raise needs_model(f"memory={min(wanting)}")
        self._recall = Recall(embedder)
        self._standing = Standing(embedder) if "recall" in self._names else None
        makers: dict[str, Callable[[], Strategy]] = {
            "buffer": Newest,
            "window": Window,
            "tokens": Newest,
            "recall": lambda: self._recall,
            **_WITH_MODEL,
        }
        self._strategies: list[Strategy] = [*(makers[name]() for name in NAMES[1:] if name in self._names), *own]

    def load(self, request: Request) -> Memory:
        start, conversation = perf_counter(), self._conversation(request)
        if reply := forgetting.reply_to(conversation, self._recall):
            return Memory(View(), [], 0, usage_since(start), reply)
        conversation.budget = round(self._settings.memory_tokens * STANDING_SHARE)
        notes = {note.text: note for note in self._standing.view(conversation).notes} if self._standing else {}
        for at, strategy in enumerate(self._strategies):
            conversation.budget = self._budget(at, conversation, View(conversation.shown, list(notes.values())))
            view = strategy.view(conversation)
            _show(conversation, view)
            for note in view.notes:
                notes.setdefault(note.text, note)
        # Strategies are handed screened turns; this also covers what a user's own strategy has saved.
        stale = conversation.unusable(mark for note in notes.values() for mark in note.depends_on)
        current = [note for note in notes.values() if not note.depends_on & stale]
        recent = conversation.turns(last=self._settings.window) if self._strategies else []
        withheld = len({turn.id for turn in (*conversation.shown, *recent) if turn.answer == OUTDATED})
        withheld += sum(note.text.endswith(OUTDATED) for note in current)
        return Memory(View(conversation.shown, current), recent, withheld, usage_since(start))

    def search(self, text: str, user: str, scope: Scope, limit: int) -> list[Piece]:
        """The user's messages and answers that have to do with the text, from any session and under any strategy."""
        request = Request(check_question(text), None, user, None, scope)
        return [piece for piece, _ in self._recall.search(self._conversation(request), limit)]

    def record(self, request: Request, turn: Turn, view: View | None = None, passages: Sequence[str] = ()) -> None:
        """Store a turn that was answered from this memory and these passages."""
        if not request.session:
            return
        user, view = request.user or ANONYMOUS, view or View()
        shown = [*view.turns, *(note.piece.turn for note in view.notes if note.piece)]
        if not all(note.piece for note in view.notes if note.label != RECALLED):  # a summary, or facts
            shown += self.log.turns(user, request.session, last=SUMMARISED_TURNS_CHECKED)
        append_with_repeats(self.log, user, turn, shown, passages if turn.citations else ())
        if any(hasattr(strategy, "upkeep") for strategy in self._strategies):
            store = self._settings.sessions_url or self._settings.home
            upkeep.schedule(
                (store, request.user, request.session, frozenset(self._names)), partial(self._upkeep, request)
            )

    def _upkeep(self, request: Request) -> None:
        conversation = self._conversation(request)
        conversation.revision = self.log.revision(conversation.user)
        for at, strategy in enumerate(self._strategies):
            conversation.budget = self._budget(at, conversation, View(conversation.shown))
            if hasattr(strategy, "upkeep"):
                strategy.upkeep(conversation)
            elif isinstance(strategy, Window | Newest):
                _show(conversation, strategy.view(conversation))

    def _conversation(self, request: Request) -> Conversation:
        return Conversation(request, self._settings, self.log, self._model)

    def _budget(self, at: int, conversation: Conversation, so_far: View) -> int:
        """A share of the tokens that are left, for the strategy at that place."""
        settings, strategy, remaining = self._settings, self._strategies[at], len(self._strategies) - at
        if (at == 0 and "buffer" in self._names) or (isinstance(strategy, Window) and len(self._strategies) == 1):
            return conversation.model_room
        total = settings.memory_tokens
        if "window" in self._names and "memory_tokens" not in settings.model_fields_set:
            total = max(total, TOKENS_A_WINDOW_TURN * settings.window)
        if "buffer" not in self._names:
            total -= so_far.tokens(conversation.count)
        shows_turns = isinstance(strategy, Window | Newest | Summary)
        return max(0, round(total * VERBATIM_SHARE) if shows_turns and remaining > 1 else total // remaining)


def _show(conversation: Conversation, view: View) -> None:
    merged = {turn.number: turn for turn in (*view.turns, *conversation.shown)}
    conversation.shown = [merged[number] for number in sorted(merged)]
