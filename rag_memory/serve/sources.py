"""Stored turns as a caller may see them. The turn log keeps a citation's fingerprints, and the catalog its text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from langchain_core.documents import Document

from rag_memory.citations import source_label
from rag_memory.index.catalog import Stored
from rag_memory.memory.staleness import drawn_on_anywhere, forbidden, outdated
from rag_memory.retrieval.passages import joined_metadata
from rag_memory.scope import Scope
from rag_memory.serve.highlights import excerpt
from rag_memory.serve.protocol import Json
from rag_memory.sessions import Citation, Turn
from rag_memory.settings import Settings


class Passage(NamedTuple):
    label: str
    text: str

    @classmethod
    def of(cls, passage: Document) -> "Passage":
        """Without its heading, which the label has."""
        heading = passage.metadata.get("heading", "")
        return cls(source_label(passage), passage.page_content.removeprefix(f"{heading}\n"))


def search_results(passages: Iterable[Passage], question: str) -> list[Json]:
    return [{**passage._asdict(), "excerpt": excerpt(passage.text, question)} for passage in passages]


def present_passages(fingerprints: Sequence[Sequence[str]], settings: Settings, scope: Scope) -> list[Passage]:
    """Those that their files still hold whole, and that the caller may read. Each is given by its fingerprints."""
    marks = {mark for passage in fingerprints for mark in passage}
    chunks = _readable(settings, scope, marks - forbidden(settings, scope, marks))
    return [passage for each in fingerprints if (passage := _joined(each, chunks))]


def stored_turns(turns: Sequence[Turn], settings: Settings, scope: Scope) -> list[Json]:
    marks = {mark for turn in turns for mark in turn.depends_on}
    closed = forbidden(settings, scope, marks)
    stale, chunks = outdated(settings, marks - closed), _readable(settings, scope, marks - closed)

    def shown(turn: Turn) -> Json:
        withheld = bool(turn.depends_on & closed)
        return {
            "number": turn.number,
            "id": turn.id,
            "time": turn.time,
            "question": turn.question,
            "answer": "" if withheld else turn.answer,
            "sources": [] if withheld else [_source(citation, turn, chunks) for citation in turn.citations],
            "outdated": not withheld and bool(turn.depends_on & stale),
            "withheld": withheld,
            "cut_off": turn.cut_off,
        }

    return [shown(turn) for turn in turns]


def _readable(settings: Settings, scope: Scope, marks: set[str]) -> dict[str, Stored]:
    chunks, permissions = drawn_on_anywhere(settings, marks), scope.permissions
    return {mark: stored for mark, stored in chunks.items() if not permissions or permissions.may_read(stored.source)}


def _joined(marks: Sequence[str], chunks: Mapping[str, Stored]) -> Passage | None:
    if not marks or not all(mark in chunks for mark in marks):
        return None
    group = [chunks[mark] for mark in marks]
    label = source_label(Document("", metadata=joined_metadata(group)))
    return Passage(label, "\n\n".join(stored.chunk.body for stored in group))


def _source(citation: Citation, turn: Turn, chunks: Mapping[str, Stored]) -> Json:
    """Under its present label. Its text is None unless its file still has all of it."""
    passage = _joined(citation.fingerprints or _fingerprints_by_label(citation, turn, chunks), chunks)
    label = passage.label if passage and citation.fingerprints else citation.label
    return {"number": citation.number, "label": label, "text": passage and passage.text}


def _fingerprints_by_label(citation: Citation, turn: Turn, chunks: Mapping[str, Stored]) -> Sequence[str]:
    """A turn of format 1 does not say which of its dependencies belong to which citation."""
    if not turn.depends_on <= chunks.keys():
        return ()
    marks = sorted(turn.depends_on, key=lambda mark: chunks[mark].id)
    if len(turn.citations) == 1 and len({chunks[mark].source for mark in marks}) == 1:
        return marks
    sections = {mark: " > ".join(filter(None, (chunks[mark].source, chunks[mark].chunk.heading))) for mark in marks}
    return [mark for mark in marks if f"{citation.label} (".startswith(f"{sections[mark]} (")]
