"""A turn on its way to an answer, and the result that callers get."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from rag_memory.citations import source_label, without_marks
from rag_memory.memory.manager import Memory
from rag_memory.memory.staleness import LEFT_OUT, combined, no_answer_in
from rag_memory.request import Request, as_messages
from rag_memory.retrieval.inquiry import Found
from rag_memory.sessions import Citation, Turn
from rag_memory.sessions.repeats import words_of
from rag_memory.settings import Settings
from rag_memory.usage import Usage, usage_since


class RagOutput(TypedDict, total=False):
    """`invoke` gives every key. `stream` gives each once, except `answer`, whose pieces join to the answer."""

    input: str
    chat_history: list[BaseMessage]
    standalone_question: str
    context: list[Document]
    withheld: int
    answer: str
    citations: list[Document]
    answered: bool
    cut_off: bool
    messages: list[BaseMessage]
    usage: dict[str, Usage]


@dataclass(frozen=True)
class Draft:
    request: Request
    memory: Memory
    found: Found
    prompt: list[BaseMessage] = field(default_factory=list)

    def whole(
        self,
        answer: str,
        answered: bool,
        cited: Sequence[int] = (),
        depends_on: frozenset[str] = frozenset(),
        start: float | None = None,
    ) -> dict[str, Any]:
        """The result for an answer that comes in one piece, and was begun at `start`."""
        usage = usage_since(start or perf_counter())
        return {**self.opening(), "answer": answer, **self.closing(answer, cited, answered, depends_on, usage)}

    def opening(self) -> dict[str, Any]:
        """The keys that are known before the answer."""
        return {
            "draft": self,
            "input": self.request.question,
            "chat_history": self.memory.view.messages(),
            "standalone_question": self.found.standalone_question,
            "context": self.found.passages,
            "withheld": self.memory.withheld,
        }

    def closing(
        self,
        answer: str,
        cited: Sequence[int],
        answered: bool,
        depends_on: frozenset[str],
        usage: Usage,
        *,
        cut_off: bool = False,
    ) -> RagOutput:
        """The keys that follow the answer. `cited` counts passages from 1."""
        passages = {number: self.found.passages[number - 1] for number in sorted(cited)}
        citations = tuple(Citation(n, source_label(p), tuple(fingerprints_of(p))) for n, p in passages.items())
        if not answered and self.found.usage:  # a search took place
            depends_on |= no_answer_in(self.request.scope)
        turn = Turn("", self.request.question, answer, depends_on=depends_on, citations=citations, cut_off=cut_off)
        return {
            "citations": list(passages.values()),
            "answered": answered,
            "cut_off": cut_off,
            "messages": as_messages(turn)[self.request.in_graph :],
            "usage": {"memory": self.memory.usage, **self.found.usage, "answer": usage},
        }

    def dependencies(self, answer: str, cited: list[int], settings: Settings) -> frozenset[str]:
        """What a model's answer drew on. With no citation, that is everything that it was shown.

        Otherwise it is the cited passages, and whatever else holds a word of the answer that they do not.
        """
        view, passages = self.memory.view, self.found.passages
        remembered = [(t.answer, t.depends_on) for t in view.turns] + [(n.text, n.depends_on) for n in view.notes]
        if cited:
            sourced = words_of(" ".join(passages[number - 1].page_content for number in cited))
            unsourced = words_of(without_marks(answer, cited)) - sourced
            remembered = [(text, marks) for text, marks in remembered if marks and unsourced & words_of(text)]
            # Every passage that was found shares words with the question.
            unasked = unsourced - words_of(self.request.question)
            passages = [p for n, p in enumerate(passages, 1) if n in cited or unasked & words_of(p.page_content)]
        inherited = (mark for _, marks in remembered for mark in marks if not mark.startswith(LEFT_OUT))
        return combined(settings, [inherited, *map(fingerprints_of, passages)], self.request.scope)


def fingerprints_of(passage: Document) -> list[str]:
    """A passage from a user's own retriever has none."""
    return list(passage.metadata.get("fingerprints", ()))
