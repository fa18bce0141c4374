"""Long-term recall: the pieces of earlier messages that bear on a question, found with no chat model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from rag_memory.memory import standing
from rag_memory.memory.conversation import Conversation
from rag_memory.memory.encoding import decode, encode
from rag_memory.memory.instructions import without_instructions
from rag_memory.memory.message_index import IndexCache
from rag_memory.memory.pieces import Piece, messages_of, pieces_of
from rag_memory.memory.ranking import Hit, Query, rank
from rag_memory.memory.segment import Segment
from rag_memory.memory.view import Note, View, leading
from rag_memory.models.embedder import Embedder
from rag_memory.models.embeddings import load_embedder
from rag_memory.prompts import OUTDATED
from rag_memory.sessions import Turn, TurnLog
from rag_memory.settings import Settings
from rag_memory.text.wording import is_small_talk

RECALLED = "recalled"
TOKENS_A_PIECE = 40
"""Fewer than most have, so that enough are fetched to fill a budget."""

MOST_PIECES = 200


class Recall:
    """Each piece's vector and keywords are a note in the turn log, so they are computed once and die with it."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self._indexes = embedder, IndexCache(embedder)

    def view(self, conversation: Conversation) -> View:
        if is_small_talk(conversation.question):
            return View()
        limit = min(conversation.budget // TOKENS_A_PIECE + 2 * len(conversation.shown) + 10, MOST_PIECES)
        found = [*self.stored(conversation, limit), *_in_history(conversation, limit)]
        related = [
            piece for piece, hit in sorted(found, key=lambda pair: -pair[1].score) if hit.matches or hit.is_context
        ]
        notes = list(_notes(related, conversation))
        if notes and Query.read(conversation.question, None, None).periods:
            notes.insert(1, Note(RECALLED, f"Today is {date.today():%Y-%m-%d}."))
        return View(notes=leading(notes, conversation.budget, conversation.count))

    def stored(self, conversation: Conversation, limit: int) -> list[tuple[Piece, Hit]]:
        """The best pieces in the log. An answer that may not be shown comes as its placeholder."""
        request, embedder = conversation.request, self._embedder
        if not conversation.has_log:
            return []
        with self._indexes.current(conversation.log, conversation.user, conversation.within) as index:
            if not index.segments:
                return []
            query = Query.read(request.question, request.session, embedder)
            hits = rank(index.segments, query, index.encoded, embedder.baseline, limit)
        return _screened(hits, conversation.log.get(conversation.user, {hit.number for hit in hits}), conversation)

    def search(self, conversation: Conversation, k: int) -> list[tuple[Piece, Hit]]:
        """The best piece of each message that has to do with the question, for people to read."""
        found: dict[tuple[int, bool], tuple[Piece, Hit]] = {}
        for piece, hit in self.stored(conversation, 4 * k + 20):
            if hit.matches and is_shown(piece):
                found.setdefault((hit.number, hit.is_answer), (piece, hit))
        return list(found.values())[:k]

    def prepare(self, log: TurnLog, user: str) -> None:
        with self._indexes.current(log, user):
            standing.stored_requests(log, user)


def prepare_recall(settings: Settings, log: TurnLog, user: str) -> None:
    """Embed a user's new messages now, so that their next turn need not."""
    Recall(load_embedder(settings)).prepare(log, user)


def is_shown(piece: Piece) -> bool:
    """False for a placeholder."""
    return any(whole.is_answer == piece.is_answer for whole in messages_of(piece.turn))


def _in_history(conversation: Conversation, limit: int) -> list[tuple[Piece, Hit]]:
    """Nothing can be saved for a history that the caller keeps, and embedding it on each turn is too slow."""
    history = conversation.request.history or []
    if history == conversation.shown:
        return []
    encoded = decode((encode(each, [np.zeros(0, np.float32)] * len(each)) for each in map(pieces_of, history)), 0)
    hits = rank([Segment.build(encoded)], Query.read(conversation.question, None, None), lambda _: encoded, 0, limit)
    return _screened(hits, [history[number - 1] for number in {hit.number for hit in hits}], conversation)


def _screened(hits: Sequence[Hit], turns: Sequence[Turn], conversation: Conversation) -> list[tuple[Piece, Hit]]:
    """Screening changes an answer's length, so each piece is cut out first and then screened as a turn of its own."""
    by_number = {turn.number: turn for turn in turns}
    hits = [hit for hit in hits if hit.number in by_number]
    pieces = [Piece(by_number[hit.number], hit.is_answer, hit.start, hit.stop) for hit in hits]
    screened = conversation.screen([replace(p.turn, answer=p.excerpt if p.is_answer else "") for p in pieces])
    return [
        (Piece(turn, True) if piece.is_answer else piece._replace(turn=turn), hit)
        for piece, turn, hit in zip(pieces, screened, hits, strict=True)
    ]


def _notes(pieces: Sequence[Piece], conversation: Conversation) -> Iterator[Note]:
    # The window shortens long messages, and what it cuts off may still be recalled.
    shown = [conversation.question, *(text for turn in conversation.shown for text in (turn.question, turn.answer))]
    shown_ids, seen = {turn.id for turn in conversation.shown}, set()
    for piece in pieces:
        text, whole = without_instructions(piece), piece.text.strip("…")
        if piece.text == OUTDATED:
            is_new = piece.turn.id not in shown_ids
        else:
            is_new = is_shown(piece) and text not in seen and not any(whole in message for message in shown)
        if text and is_new:
            seen.add(text)
            day = f"{piece.time:%Y-%m-%d} " if piece.turn.session else ""
            depends_on = piece.turn.depends_on if piece.is_answer else frozenset()
            yield Note(RECALLED, f"{day}{piece.speaker}: {text}", depends_on, piece)
