"""Cuts a long message into pieces, each of which is found and shown by itself."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from rag_memory.memory.wording import FIXED_REPLIES
from rag_memory.prompts import EMPTY_REPLIES
from rag_memory.sessions import Turn
from rag_memory.sessions.log import ERASED
from rag_memory.text.scripts import without_surrogates
from rag_memory.text.sentences import split_sentences

# Sizes are in UTF-8 bytes, so that a Chinese piece says about as much as an English one.
WHOLE_MESSAGE_BYTES = 500
QUESTION_PIECE_BYTES, ANSWER_PIECE_BYTES = 330, 600
PIECES_A_MESSAGE = 60
"""About the most that one message gives. Those of a huge message are longer instead."""

_SAY_NOTHING = EMPTY_REPLIES | FIXED_REPLIES | {ERASED}
_CODE_BLOCK = re.compile(r"(^[ \t]{0,8}```.*?(?:^[ \t]{0,8}```[ \t]*+$|\Z))", re.MULTILINE | re.DOTALL)
_CLAUSE = re.compile(r".{1,100}(?:[,;]\s|[，；、\n]|\Z)|.{1,100}\s|.{1,100}", re.DOTALL)


class Piece(NamedTuple):
    turn: Turn
    is_answer: bool
    start: int = 0
    stop: int | None = None

    @property
    def message(self) -> str:
        return self.turn.answer if self.is_answer else self.turn.question

    @property
    def text(self) -> str:
        return without_surrogates(self.message[self.start : self.stop]).strip()

    @property
    def name(self) -> str | None:
        name = self.turn.answerer if self.is_answer else self.turn.asker
        return name and without_surrogates(name)

    @property
    def speaker(self) -> str:
        return self.name or ("Assistant" if self.is_answer else "User")

    @property
    def time(self) -> datetime:
        return (self.turn.answer_time if self.is_answer else None) or self.turn.time

    @property
    def excerpt(self) -> str:
        """Its text, with an ellipsis wherever the message has more."""
        after = self.stop is not None and self.message[self.stop :].strip()
        return "…" * bool(self.message[: self.start].strip()) + self.text + "…" * bool(after)

    @property
    def order(self) -> tuple[float, int, bool, int]:
        """Sorts pieces as they were said."""
        return self.time.timestamp(), self.turn.number, self.is_answer, self.start

    @property
    def signed(self) -> str:
        return f"{self.name}: {self.text}" if self.name else self.text


def described(piece: Piece, text: str) -> dict[str, object]:
    """As front ends give it in JSON."""
    return {
        "turn": piece.turn.number,
        "session": piece.turn.session,
        "role": "assistant" if piece.is_answer else "user",
        "name": piece.name,
        "time": piece.time.isoformat(),
        "text": text,
    }


def listed(piece: Piece, text: str) -> str:
    """As front ends give it in a terminal, after the number that deletes it."""
    return f"{piece.turn.number:>4}  {piece.time:%Y-%m-%d}  {piece.speaker}: {' '.join(text.split())}"


def bulleted(pieces: Iterable[Piece], *, numbered: bool = False) -> str:
    """As a reply lists them."""
    return "\n".join(
        f"- {f'#{p.turn.number}, ' * numbered}{p.time:%Y-%m-%d}: “{' '.join(p.excerpt.split())}”" for p in pieces
    )


def messages_of(turn: Turn) -> list[Piece]:
    """Each of its messages that says something, as one piece."""
    return [whole for whole in (Piece(turn, False), Piece(turn, True)) if whole.text not in _SAY_NOTHING]


def pieces_of(turn: Turn) -> list[Piece]:
    return [piece for whole in messages_of(turn) for piece in _cut(whole) if piece.text]


def _cut(whole: Piece) -> Iterator[Piece]:
    size = _bytes(whole.message)
    limit = max(ANSWER_PIECE_BYTES if whole.is_answer else QUESTION_PIECE_BYTES, size // PIECES_A_MESSAGE)
    if size <= max(limit, WHOLE_MESSAGE_BYTES):
        yield whole._replace(stop=len(whole.message))
        return
    start = 0
    for at, block in enumerate(_CODE_BLOCK.split(whole.message)):
        for length in _lengths(block, 2 * limit if at % 2 else limit):  # every other block is code
            yield whole._replace(start=start, stop=start + length)
            start += length


def _lengths(text: str, limit: int) -> Iterator[int]:
    """The characters in each run of sentences. Only a sentence that is far too long is cut."""
    characters = size = 0
    for sentence in split_sentences(text):
        for part in _CLAUSE.findall(sentence) if _bytes(sentence) > 1.5 * limit else [sentence]:
            if size > limit // 4 and size + _bytes(part) > limit:
                yield characters
                characters = size = 0
            characters, size = characters + len(part), size + _bytes(part)
    yield characters


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
