"""What a search is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from langchain_core.documents import Document

from rag_memory.scope import Scope
from rag_memory.sessions import Turn
from rag_memory.usage import Usage


@dataclass(frozen=True)
class Inquiry:
    question: str
    recent: Sequence[Turn] = ()
    """The window, oldest first."""
    recalled: Sequence[str] = ()
    """Messages from beyond the window, best first."""
    scope: Scope = field(default_factory=Scope)


@dataclass(frozen=True)
class Found:
    standalone_question: str
    passages: list[Document] = field(default_factory=list)
    confidence: float | None = None
    """The chance that the documents speak to the question. Unknown for a user's own retriever."""
    usage: dict[str, Usage] = field(default_factory=dict)
    resolved: str | None = None
    """The follow-up with its subject filled in by rule, if that could be done."""
