"""What a search is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from langchain_core.documents import Document

from rag_memory.prompts import EMPTY_REPLIES
from rag_memory.scope import Scope
from rag_memory.sessions import Turn
from rag_memory.text.wording import is_small_talk
from rag_memory.usage import Usage

TURNS_READ = 5
MESSAGE_CHARACTERS = 400
"""An earlier message shows its subject at the start."""

DECAY = 0.7
"""How much a turn counts beside the one after it."""


@dataclass(frozen=True)
class Inquiry:
    question: str
    recent: Sequence[Turn] = ()
    """The window, oldest first."""
    recalled: Sequence[str] = ()
    """Messages from beyond the window, best first."""
    scope: Scope = field(default_factory=Scope)
    needs_passages: bool = True

    def exchanges(self) -> list[tuple[str, str]]:
        """The latest questions and answers that have a subject, newest first. A reply that says nothing is blank."""
        return [
            (
                turn.question[:MESSAGE_CHARACTERS],
                "" if turn.answer in EMPTY_REPLIES else turn.answer[:MESSAGE_CHARACTERS],
            )
            for turn in reversed(self.recent[-TURNS_READ:])
            if not is_small_talk(turn.question)
        ]


@dataclass(frozen=True)
class Found:
    standalone_question: str
    passages: list[Document] = field(default_factory=list)
    usage: dict[str, Usage] = field(default_factory=dict)
    resolved: str | None = None
    """The follow-up with its subject filled in by rule, if that could be done."""
