"""Standing requests, such as "Always answer in French": which are in force, and how they are shown."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from rag_memory.memory import wording
from rag_memory.memory.conversation import Conversation
from rag_memory.memory.instructions import Instruction, instructions
from rag_memory.memory.pieces import Piece
from rag_memory.memory.view import Note, View, leading
from rag_memory.models.embedder import Embedder
from rag_memory.sessions import ACROSS, Turn, TurnLog
from rag_memory.sql import batches

LABEL = "requests"
KIND = f"{ACROSS}requests:1"
FEWEST_TURNS_A_CHECKPOINT, TURNS_A_CHECKPOINT = 16, 1024
MOST_RANKED = 200


@dataclass(frozen=True)
class StandingRequest:
    turn: Turn
    instruction: Instruction

    @property
    def text(self) -> str:
        return self.instruction.text

    @property
    def piece(self) -> Piece:
        return Piece(self.turn, False)


class Standing:
    """Shows the requests in force. If they do not all fit, those with no condition go first, then the most relevant."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def view(self, conversation: Conversation) -> View:
        requests = in_force(conversation)[::-1][:MOST_RANKED]
        notes = leading(map(_note, requests), conversation.budget, conversation.count)
        if len(notes) < len(requests):
            question, *vectors = self._embedder.queries([conversation.question, *(each.text for each in requests)])
            rank = [
                2 if not r.instruction.is_conditional else v @ question for r, v in zip(requests, vectors, strict=True)
            ]
            order = sorted(range(len(requests)), key=lambda at: -rank[at])
            notes = leading((_note(requests[at]) for at in order), conversation.budget, conversation.count)
        return View(notes=notes)


def in_force(conversation: Conversation) -> list[StandingRequest]:
    stored = stored_requests(conversation.log, conversation.user, conversation.within) if conversation.has_log else []
    return after(stored, conversation.request.history or [])


def shown_in(view: View) -> list[StandingRequest]:
    """Those that a view holds, oldest first."""
    notes = sorted(
        (note.piece.order, note.piece, note.text) for note in view.notes if note.label == LABEL and note.piece
    )
    return [StandingRequest(p.turn, each) for _, p, text in notes for each in instructions(p.text) if each.text == text]


def is_withdrawal(conversation: Conversation) -> bool:
    """Whether the message takes back a request that is in force."""
    return bool(instructions(conversation.question)) and withdraws(conversation.question, in_force(conversation))


def withdraws(message: str, requests: list[StandingRequest]) -> bool:
    return len(after(requests, [Turn("", message, "")])) < len(requests)


def stored_requests(log: TurnLog, user: str, session: str | None = None) -> list[StandingRequest]:
    """Those in force, oldest first. A checkpoint says where they are, so that few turns have to be read."""
    revision = log.revision(user)
    reach, checkpoint = next(iter(log.notes(user, KIND, session, last=1)), (0, b"[]"))
    places = json.loads(checkpoint)
    turns = {turn.number: turn for turn in log.get(user, {number for number, _ in places})} if places else {}
    said = ((turns[n], at) for n, at in places if n in turns)
    requests = [StandingRequest(t, each) for t, at in said for each in instructions(t.question)[at : at + 1]]
    for newer in batches(log.turns(user, session, after=reach), TURNS_A_CHECKPOINT):
        requests = after(requests, newer)
        if len(newer) >= FEWEST_TURNS_A_CHECKPOINT:
            places = [(each.turn.number, instructions(each.turn.question).index(each.instruction)) for each in requests]
            log.save_notes(user, KIND, {newer[-1].number: json.dumps(places).encode()}, revision)
    return requests


def after(requests: list[StandingRequest], turns: Iterable[Turn]) -> list[StandingRequest]:
    """The requests that are in force once these turns have been said too."""
    for turn in turns:
        for new in instructions(turn.question):
            if new.cancels and not new.styles and not new.topic:
                if wording.has("EVERY_REQUEST", new.text):
                    requests = []
                elif wording.has("LAST_REQUEST", new.text):
                    requests = requests[:-1]
                continue
            withdrawn = [old.instruction for old in requests if _withdraws(new, old.instruction)]
            requests = [old for old in requests if old.instruction not in withdrawn]
            # "Stop using bullet points and write prose" both withdraws and requests.
            if new.stands and (not withdrawn or new.styles.difference(*(old.styles for old in withdrawn))):
                requests = [old for old in requests if not _replaces(new, old.instruction)]
                requests.append(StandingRequest(turn, new))
    return requests


def _withdraws(new: Instruction, old: Instruction) -> bool:
    if not (new.cancels or (new.stops and not old.is_negative)) or not old.styles <= new.styles:
        return False
    if old.is_compound and not old.topic <= new.topic:  # a part of it still stands
        return False
    return 3 * len(new.topic & old.topic) >= 2 * len(new.topic) and bool(old.styles or new.topic)


def _replaces(new: Instruction, old: Instruction) -> bool:
    """Only if nothing of the old one is left. Otherwise both are shown, and the model is told that the later wins."""
    if new.is_conditional != old.is_conditional or not old.topic <= new.topic or not (old.styles or old.topic):
        return False
    if new.is_negative or old.is_negative:
        return old.styles <= new.styles
    return {kind for kind, _ in old.styles} <= {kind for kind, _ in new.styles}


def _note(request: StandingRequest) -> Note:
    return Note(LABEL, request.text, piece=request.piece)
