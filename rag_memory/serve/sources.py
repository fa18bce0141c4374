"""Stored turns as a caller may see them. The turn log keeps a citation's fingerprints, and the catalog its text."""

from collections.abc import Mapping, Sequence

from langchain_core.documents import Document

from rag_memory.citations import source_label
from rag_memory.index.catalog import Stored
from rag_memory.memory.staleness import drawn_on_anywhere, forbidden, outdated
from rag_memory.retrieval.passages import joined_metadata
from rag_memory.scope import Scope
from rag_memory.serve.protocol import Json
from rag_memory.sessions import Citation, Turn
from rag_memory.settings import Settings


def stored_turns(turns: Sequence[Turn], settings: Settings, scope: Scope) -> list[Json]:
    marks = {mark for turn in turns for mark in turn.depends_on}
    closed = forbidden(settings, scope, marks)
    stale, chunks = outdated(settings, marks - closed), drawn_on_anywhere(settings, marks - closed)
    if scope.permissions:
        chunks = {mark: stored for mark, stored in chunks.items() if scope.permissions.may_read(stored.source)}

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


def _source(citation: Citation, turn: Turn, chunks: Mapping[str, Stored]) -> Json:
    """Under its present label. Its text is None unless its file still has all of it."""
    marks = citation.fingerprints or _fingerprints_by_label(citation, turn, chunks)
    if not marks or not all(mark in chunks for mark in marks):
        return {"number": citation.number, "label": citation.label, "text": None}
    group = [chunks[mark] for mark in marks]
    label = source_label(Document("", metadata=joined_metadata(group))) if citation.fingerprints else citation.label
    return {"number": citation.number, "label": label, "text": "\n\n".join(stored.chunk.body for stored in group)}


def _fingerprints_by_label(citation: Citation, turn: Turn, chunks: Mapping[str, Stored]) -> Sequence[str]:
    """A turn of format 1 does not say which of its dependencies belong to which citation."""
    if not turn.depends_on <= chunks.keys():
        return ()
    marks = sorted(turn.depends_on, key=lambda mark: chunks[mark].id)
    if len(turn.citations) == 1 and len({chunks[mark].source for mark in marks}) == 1:
        return marks
    sections = {mark: " > ".join(filter(None, (chunks[mark].source, chunks[mark].chunk.heading))) for mark in marks}
    return [mark for mark in marks if f"{citation.label} (".startswith(f"{sections[mark]} (")]
