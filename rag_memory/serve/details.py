"""How a turn came about: what was searched for, read and remembered, and what that cost.

A stored turn has a note of this, which names passages by fingerprint and remembered messages by turn number, and holds
none of their text. So whatever is deleted, changed or closed to the caller later is also gone from the details.
A rewritten question or a summary can repeat any of these, so only the reply itself has them.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

from rag_memory.answering.draft import Draft, RagOutput, fingerprints_of
from rag_memory.citations import source_label, without_marks
from rag_memory.memory.pieces import Piece
from rag_memory.memory.staleness import forbidden
from rag_memory.memory.view import Note, View
from rag_memory.prompts import NOT_REMEMBERED, OUTDATED
from rag_memory.scope import Scope
from rag_memory.serve.protocol import Json
from rag_memory.serve.sources import present_passages
from rag_memory.sessions import Turn, TurnLog
from rag_memory.settings import Settings

KIND = "details:1"
"""The kind of the notes, with their format's version."""

_LEFT_OUT = (OUTDATED, NOT_REMEMBERED)


def live_details(draft: Draft, result: RagOutput) -> Json:
    return {
        "standalone_question": result["standalone_question"],
        "passages": list(map(source_label, result["context"])),
        **_memory(draft.memory.view),
        "answered": result["answered"],
        "withheld": result["withheld"],
        "usage": result["usage"],
    }


def write_note(draft: Draft, result: RagOutput, path: str | list[str] | None, offers_closest: bool) -> bytes:
    view = draft.memory.view
    pieces = [(note.label, note.piece) for note in view.notes if note.piece and note.piece.message not in _LEFT_OUT]
    note = {
        "path": path,
        "rewritten": result["standalone_question"] != result["input"],
        "passages": list(map(fingerprints_of, result["context"])),
        "offers_closest": offers_closest,
        "turns": [[turn.number, turn.answer not in _LEFT_OUT] for turn in view.turns],
        "pieces": [[label, piece.turn.number, piece.is_answer, piece.start, piece.stop] for label, piece in pieces],
        "answered": result["answered"],
        "withheld": result["withheld"],
        "usage": result["usage"],
    }
    return json.dumps(note).encode()


def read_notes(log: TurnLog, user: str, turns: Sequence[Turn]) -> dict[int, Json]:
    """By number, for a run of one session's turns. Those that were not asked over HTTP have none."""
    if not turns:
        return {}
    notes = log.notes(user, KIND, turns[0].session, after=turns[0].number - 1, before=turns[-1].number + 1)
    return {number: json.loads(note) for number, note in notes}


def stored_details(turn: Turn, note: Json, log: TurnLog, user: str, settings: Settings, scope: Scope) -> Json:
    numbers = {number for number, _ in note["turns"]} | {number for _, number, *_ in note["pieces"]}
    kept = log.get(user, numbers)
    closed = forbidden(settings, scope, {mark for each in kept for mark in each.depends_on})
    earlier = {each.number: replace(each, answer="" if each.depends_on & closed else _unmarked(each)) for each in kept}
    turns = [earlier[n] if whole else replace(earlier[n], answer="") for n, whole in note["turns"] if n in earlier]
    pieces = [(label, Piece(earlier[n], *place)) for label, n, *place in note["pieces"] if n in earlier]
    return {
        "standalone_question": None if note["rewritten"] else turn.question,
        "passages": [passage.label for passage in present_passages(note["passages"], settings, scope)],
        **_memory(View(turns, [Note(label, piece.excerpt, piece=piece) for label, piece in pieces if piece.text])),
        **{key: note[key] for key in ("answered", "withheld", "usage")},
    }


def _unmarked(turn: Turn) -> str:
    """The answer as memory shows it, which is what a piece's start and stop count in."""
    return without_marks(turn.answer, [citation.number for citation in turn.citations])


def _memory(view: View) -> Json:
    """`memory` is as a model gets it, and `remembered` as a person reads it."""
    said = (pair for turn in view.turns for pair in (("user", turn.question), ("assistant", turn.answer)))
    lines = [*((note.label, note.text) for note in view.notes), *said]
    return {
        "memory": [{"role": "assistant" if m.type == "ai" else "user", "content": m.text} for m in view.messages()],
        "remembered": [{"label": label, "text": text} for label, text in lines if text],
    }
