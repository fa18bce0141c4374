"""A turn on its way to an answer, and the result that callers get."""

from dataclasses import dataclass, field

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from rag_memory.citations import source_label, without_marks
from rag_memory.memory.manager import Memory
from rag_memory.memory.staleness import combined
from rag_memory.request import Request, as_messages
from rag_memory.retrieval.inquiry import Found
from rag_memory.sessions import Turn
from rag_memory.settings import Settings
from rag_memory.text.terms import terms
from rag_memory.usage import Usage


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
    messages: list[BaseMessage]
    usage: dict[str, Usage]


@dataclass(frozen=True)
class Draft:
    request: Request
    memory: Memory
    found: Found
    prompt: list[BaseMessage] = field(default_factory=list)

    def opening(self) -> RagOutput:
        """The keys that are known before the answer."""
        return {
            "input": self.request.question,
            "chat_history": self.memory.view.messages(),
            "standalone_question": self.found.standalone_question,
            "context": self.found.passages,
            "withheld": self.memory.withheld,
        }

    def closing(
        self, answer: str, cited: list[int], answered: bool, depends_on: frozenset[str], usage: Usage
    ) -> RagOutput:
        """The keys that follow the answer. `cited` counts passages from 1."""
        citations = {number: self.found.passages[number - 1] for number in sorted(cited)}
        sources = tuple(f"[{number}] {source_label(passage)}" for number, passage in citations.items())
        return {
            "citations": list(citations.values()),
            "answered": answered,
            "messages": as_messages(Turn("", self.request.question, answer, depends_on=depends_on, sources=sources)),
            "usage": {"memory": self.memory.usage, **self.found.usage, "answer": usage},
        }

    def dependencies(self, answer: str, cited: list[int], settings: Settings) -> frozenset[str]:
        """What a model's answer drew on: the passages it cites, or else everything that it was shown."""
        view, passages = self.memory.view, [self.found.passages[number - 1] for number in cited]
        remembered = [(t.answer, t.depends_on) for t in view.turns] + [(n.text, n.depends_on) for n in view.notes]
        if passages:
            # A figure that no cited passage holds may be repeated from an earlier answer, under a new citation.
            sourced = terms(" ".join([self.request.question, *(passage.page_content for passage in passages)]))
            figures = {term for term in terms(without_marks(answer)) if term[0].isdigit()}.difference(sourced)
            remembered = [(text, on) for text, on in remembered if figures and not figures.isdisjoint(terms(text))]
        own = map(fingerprints_of, passages or self.found.passages)
        return combined(settings, [*own, *(depends_on for _, depends_on in remembered)])


def fingerprints_of(passage: Document) -> list[str]:
    """A passage from a user's own retriever has none."""
    return list(passage.metadata.get("fingerprints", ()))
