"""Standing requests, such as "Always answer in French": found in the user's own words, and kept until changed."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rag_memory.memory import wording
from rag_memory.memory.conversation import Conversation
from rag_memory.memory.pieces import Piece
from rag_memory.memory.view import Note, View, leading
from rag_memory.models.embedder import Embedder
from rag_memory.sessions import ACROSS, Turn, TurnLog
from rag_memory.sql import batches
from rag_memory.text.scripts import simplified, without_surrogates
from rag_memory.text.sentences import split_sentences
from rag_memory.text.terms import terms
from rag_memory.text.wording import is_question, is_small_talk

LABEL = "requests"
KIND = f"{ACROSS}requests:1"
FEWEST_TURNS_A_CHECKPOINT, TURNS_A_CHECKPOINT = 16, 1024
LONGEST_REQUEST = 300
LONGEST_OWN_WORDS = 700
"""Of a longer message, only a first paragraph that is no longer than this can make a request."""

_PASTE_BEGINS = re.compile(r"""[:：]\s*["“「『'‘]|[:：][ \t]*+\n|```|\n[ \t]*+>|^\s*+[>#"“「『<]""")
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_LEAD_IN = re.compile(r"(?<!\d)[:：]")
_QUOTED = re.compile(r'"[^"]{0,700}"|“[^”]{0,700}”|「[^」]{0,700}」')


@dataclass(frozen=True)
class Instruction:
    """A sentence that makes a request or takes one back."""

    text: str
    stands: bool
    """Whether it is a request in its own right."""
    stops: bool
    cancels: bool
    is_negative: bool
    is_conditional: bool
    styles: frozenset[tuple[str, str]]
    """Such as ("language", "french"). A request for one style replaces a request for another of its kind."""
    topic: frozenset[str]
    """Its other terms."""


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
        requests = in_force(conversation)[::-1]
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
            kept = [old for old in requests if not _withdraws(new, old.instruction)]
            if new.stands and len(kept) == len(requests):
                kept = [*(old for old in kept if not _replaces(new, old.instruction)), StandingRequest(turn, new)]
            requests = kept
    return requests


def instructions(message: str) -> list[Instruction]:
    sentences = [s for s in _own_sentences(without_surrogates(message)) if not is_small_talk(s)]
    found = (_instruction(s, alone=len(sentences) == 1) for s in sentences if len(s) <= LONGEST_REQUEST)
    return [instruction for instruction in found if instruction]


def without_instructions(piece: Piece) -> str:
    """Its excerpt as recall may show it. A request that was withdrawn must not return that way, nor the reply to it."""
    said = {instruction.text for instruction in instructions(piece.turn.question) if instruction.stands}
    if not said:
        return piece.excerpt
    message = piece.turn.question if piece.is_answer else piece.excerpt
    rest = "".join(s for s in split_sentences(message) if " ".join(s.split()) not in said and not is_small_talk(s))
    return piece.excerpt if piece.is_answer and rest else rest.strip()


def _own_sentences(message: str) -> Iterator[str]:
    """The sentences before any pasted text. None, if it is unclear where that begins, or if none instructs."""
    own = _PASTE_BEGINS.split(message[: 2 * LONGEST_OWN_WORDS].strip(), maxsplit=1)[0]
    if len(own) > LONGEST_OWN_WORDS:
        own = _BLANK_LINE.split(own, maxsplit=1)[0]
    sentences = [sentence for line in own.splitlines(keepends=True) for sentence in split_sentences(line)]
    instructs = [wording.opens(sentence, "REQUEST", "REQUEST_WHEN_ALONE", "STOP", "CANCEL") for sentence in sentences]
    if len(own) > LONGEST_OWN_WORDS or not any(instructs):
        return
    last = split_sentences(message[-LONGEST_REQUEST:])[-1].strip()
    if wording.has("TEXT_ABOVE", last) and not _LEAD_IN.search(last):
        return
    quoted, start = [found.span() for found in _QUOTED.finditer(own)], 0
    for sentence, is_instruction in zip(sentences, instructs, strict=True):
        if not is_instruction:
            # A line that says nothing of the user, such as "Can you check it?", introduces what follows.
            introduces = sentence.endswith("\n") and sentence.strip() and not _is_about_the_user(sentence)
            if introduces or _LEAD_IN.search(sentence) or wording.has("OTHERS_WORDS", sentence):
                return
        if sentence.strip() and not any(opens < start < closes for opens, closes in quoted):
            yield " ".join(sentence.split())
        start += len(sentence)


def _is_about_the_user(sentence: str) -> bool:
    return is_small_talk(sentence) or (wording.is_personal(sentence) and not is_question(sentence))


def _instruction(sentence: str, *, alone: bool) -> Instruction | None:
    asks = wording.opens(sentence, "REQUEST") or (alone and wording.opens(sentence, "REQUEST_WHEN_ALONE"))
    stops, cancels = wording.opens(sentence, "STOP"), wording.opens(sentence, "CANCEL")
    if not (asks or stops or cancels):
        return None
    rest, styles = simplified(sentence), set()
    for language in wording.LANGUAGES:
        for style, pattern in language.STYLES.items():
            rest, found = pattern.subn(" ", rest)
            styles |= {style} if found else set()
    topic = frozenset(terms(wording.without("REQUEST_FILLER", rest)))
    stands = asks or (stops and alone and bool(styles) and not topic)
    is_negative, is_conditional = wording.has("NEGATION", sentence), wording.has("CONDITION", sentence)
    return Instruction(sentence, stands, stops, cancels, is_negative, is_conditional, frozenset(styles), topic)


def _withdraws(new: Instruction, old: Instruction) -> bool:
    if not (new.cancels or (new.stops and not old.is_negative)) or not old.styles <= new.styles:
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
