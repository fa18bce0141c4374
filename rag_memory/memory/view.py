"""What a strategy shows the model, and how that is cut to size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Protocol

from langchain_core.messages import BaseMessage, HumanMessage

from rag_memory.memory.pieces import Piece
from rag_memory.models.tokens import MESSAGE_OVERHEAD, TokenCounter, shorten
from rag_memory.prompts import fenced
from rag_memory.request import as_messages
from rag_memory.sessions import Turn

if TYPE_CHECKING:
    from rag_memory.memory.conversation import Conversation

NOTE_OVERHEAD = 4
PART_OVERHEAD = MESSAGE_OVERHEAD + 12


@dataclass(frozen=True)
class Note:
    """A line of remembered text. Notes with the same label form one part of the prompt."""

    label: str
    text: str
    depends_on: frozenset[str] = frozenset()
    """The union of `depends_on` of the answers that it draws on."""
    piece: Piece | None = None
    """The part of a message that it shows, if it does. Such notes appear in the order in which they were said."""


@dataclass(frozen=True)
class View:
    turns: Sequence[Turn] = field(default_factory=list)
    """Shown verbatim, oldest first."""
    notes: Sequence[Note] = field(default_factory=list)
    """The most important first."""

    def messages(self) -> list[BaseMessage]:
        parts: dict[str, list[str]] = {note.label: [] for note in self.notes}
        for note in sorted(self.notes, key=lambda note: note.piece.order if note.piece else ()):
            parts[note.label].append(fenced(note.text))
        # Notes hold users' words, so they must not gain the authority of a system message.
        labelled = [HumanMessage("\n".join([f"<{label}>", *lines, f"</{label}>"])) for label, lines in parts.items()]
        turns = (replace(turn, question=fenced(turn.question), answer=fenced(turn.answer)) for turn in self.turns)
        return [*labelled, *(message for turn in turns for message in as_messages(turn))]

    def tokens(self, count: TokenCounter) -> int:
        return sum(count(message.text) + MESSAGE_OVERHEAD for message in self.messages())

    def within(self, tokens: int, count: TokenCounter) -> "View":
        """Without its oldest turns and least notes, as needed. Neither kind crowds out the other."""
        for_turns = tokens - min(View(notes=self.notes).tokens(count), tokens // 2)
        turns = newest(reversed(self.turns), for_turns, count) or clipped(self.turns[-1:], for_turns, count)
        return View(turns, leading(self.notes, tokens - View(turns).tokens(count), count))


class Strategy(Protocol):
    """A strategy may also have `upkeep(conversation)`, which runs in the background after each stored turn."""

    def view(self, conversation: "Conversation") -> View: ...


def turn_tokens(turn: Turn, count: TokenCounter) -> int:
    return View([turn]).tokens(count)


def newest(newest_first: Iterable[Turn], tokens: int, count: TokenCounter) -> list[Turn]:
    """The newest whole turns that fit, oldest first."""
    kept = []
    for turn in newest_first:
        tokens -= turn_tokens(turn, count)
        if tokens < 0:
            break
        kept.append(turn)
    return kept[::-1]


def clipped(turns: Sequence[Turn], tokens: int, count: TokenCounter) -> list[Turn]:
    """All the turns if possible, with the longest messages shortened until they fit."""
    if View(turns).tokens(count) <= tokens:
        return list(turns)
    shortest = 2 * (MESSAGE_OVERHEAD + 12)
    turns = turns[max(0, len(turns) - max(0, tokens) // shortest) :]
    sizes = sorted(count(fenced(text)) for turn in turns for text in (turn.question, turn.answer))
    room = tokens - MESSAGE_OVERHEAD * len(sizes)
    for at, size in enumerate(sizes):
        if size > (each := room // (len(sizes) - at)):
            return [
                replace(
                    t, question=shorten(fenced(t.question), each, count), answer=shorten(fenced(t.answer), each, count)
                )
                for t in turns
            ]
        room -= size
    return list(turns)


def leading(notes: Iterable[Note], tokens: int, count: TokenCounter) -> list[Note]:
    """The first notes that fit. The very first is shortened sooner than lost."""
    kept: list[Note] = []
    for note in notes:
        tokens -= NOTE_OVERHEAD + (0 if any(note.label == other.label for other in kept) else PART_OVERHEAD)
        text = note.text if kept else shorten(note.text, tokens, lambda part: count(fenced(part)))
        tokens -= count(fenced(text))
        if tokens < 0 or not text:
            break
        kept.append(replace(note, text=text))
    return kept


def transcript(turns: Iterable[Turn]) -> str:
    said = (pair for turn in turns for pair in (("User", turn.question), ("Assistant", turn.answer)))
    return fenced("\n".join(f"{speaker}: {text}" for speaker, text in said if text))
