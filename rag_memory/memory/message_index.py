"""Ranks one user's messages by meaning and by keywords. It holds no text, only what is derived from it."""

import struct
import zlib
from array import array
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rag_memory.models.embedder import Embedder
from rag_memory.models.encoder import Floats
from rag_memory.prompts import EMPTY_REPLIES
from rag_memory.sessions import Turn
from rag_memory.text.scripts import is_latin, without_surrogates
from rag_memory.text.terms import terms

_HEADER = struct.Struct("<?IIHH")
"""Of each message in a note: whether it is the answer, hashes of its session and speaker, and the two lengths."""

_READ_CHARACTERS = 4000
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905

KEYWORD_WEIGHT = 0.7
SPEAKER_WEIGHT = 0.3
BEFORE_WEIGHTS = (0.4, 0.2, 0.1)
AFTER_WEIGHTS = (0.25, 0.2, 0.1)
RELATED_CLOSENESS = 0.25


class Message(NamedTuple):
    turn: Turn
    is_answer: bool

    @property
    def text(self) -> str:
        return self.turn.answer if self.is_answer else self.turn.question

    @property
    def name(self) -> str | None:
        return self.turn.answerer if self.is_answer else self.turn.asker

    @property
    def time(self) -> datetime:
        return (self.turn.answer_time if self.is_answer else None) or self.turn.time

    @property
    def signed(self) -> str:
        return without_surrogates((f"{self.name}: {self.text}" if self.name else self.text)[:_READ_CHARACTERS])


def messages_of(turn: Turn) -> list[Message]:
    return [message for message in (Message(turn, False), Message(turn, True)) if message.text not in EMPTY_REPLIES]


def pack(message: Message, vector: Floats | None = None) -> bytes:
    month = _MONTHS[message.time.month - 1]
    words = _hashes(terms(f"{message.signed} {month} {message.time.year}"))
    numbers = b"" if vector is None else vector.astype("<f2").tobytes()
    session, speaker = _hashes([message.turn.session, next(iter(terms(without_surrogates(message.name or ""))), "")])
    return _HEADER.pack(message.is_answer, session, speaker, len(numbers), len(words)) + numbers + words.tobytes()


class MessageIndex:
    """Flat arrays that grow in place. Not safe across threads."""

    def __init__(self) -> None:
        self.reach = 0
        self.keys: list[tuple[int, bool]] = []
        """The turn number of each message, and whether it is the answer."""
        self._vectors, self._words = bytearray(), bytearray()
        self._ends, self._speakers, self._previous = array("q"), array("q"), array("q")
        self._latest: dict[int, int] = {}

    def add(self, notes: Sequence[tuple[int, bytes]]) -> None:
        vectors = bytearray()
        for self.reach, note in notes:
            at = 0
            while at < len(note):
                is_answer, session, speaker, vector_bytes, words = _HEADER.unpack_from(note, at)
                middle = at + _HEADER.size + vector_bytes
                vectors += note[at + _HEADER.size : middle]
                at = middle + 4 * words
                self._words += note[middle:at]
                self._ends.append(len(self._words) // 4)
                self._speakers.append(speaker)
                self._previous.append(self._latest.get(session, -1))
                self._latest[session] = len(self.keys)
                self.keys.append((self.reach, is_answer))
        self._vectors += np.frombuffer(vectors, "<f2").astype(np.float32).tobytes()

    def best(self, question: str, embedder: Embedder | None, limit: int) -> list["Hit"]:
        if not self.keys:
            return []
        asked = np.unique(_hashes(terms(question)))
        keywords = self._bm25(asked)
        meaning = np.zeros(len(self.keys), np.float32)
        if embedder and (embedder.multilingual or is_latin(question)):
            vectors = np.frombuffer(self._vectors, np.float32).reshape(len(self.keys), -1)
            meaning = embedder.closeness(vectors, embedder.query(question))
        own = np.maximum(meaning, 0) + KEYWORD_WEIGHT * keywords / max(keywords.max(), 1e-6)
        # A reply is often unclear without what it replies to, and the next message may say what this one was about.
        previous = np.frombuffer(self._previous, np.int64)
        following = np.full(len(own), -1)
        following[previous[previous >= 0]] = np.flatnonzero(previous >= 0)
        score = own + SPEAKER_WEIGHT * np.isin(np.frombuffer(self._speakers, np.int64), asked)
        related = (keywords > 0) | (meaning > RELATED_CLOSENESS)
        for step, weights in ((previous, BEFORE_WEIGHTS), (following, AFTER_WEIGHTS)):
            neighbour = np.arange(len(own))
            for weight in weights:
                neighbour = np.where(step[neighbour] >= 0, step[neighbour], neighbour)
                score += weight * own[neighbour]
        related |= related[previous] & (previous >= 0) | related[following] & (following >= 0)
        score += np.linspace(0, 1e-4, len(score))  # of equals, the newer
        top = np.argpartition(-score, min(limit, len(score) - 1))[:limit]
        return [Hit(*self.keys[int(at)], float(score[at]), bool(related[at])) for at in top[np.argsort(-score[top])]]

    def _bm25(self, asked: NDArray[np.uint32]) -> NDArray[np.float64]:
        words, ends = np.frombuffer(self._words, "<u4"), np.frombuffer(self._ends, np.int64)
        lengths = np.diff(ends, prepend=0)
        scores, places = np.zeros(len(ends)), np.flatnonzero(np.isin(words, asked))
        for word in asked:
            holders, times = np.unique(
                np.searchsorted(ends, places[words[places] == word], "right"), return_counts=True
            )
            rarity = np.log(1 + (len(ends) - len(holders) + 0.5) / (len(holders) + 0.5))
            scores[holders] += rarity * times / (times + 0.7 + 0.3 * lengths[holders] * len(ends) / len(words))
        return scores


class Hit(NamedTuple):
    number: int
    is_answer: bool
    score: float
    related: bool
    """Whether it, or a message beside it, has anything to do with the question."""


def _hashes(words: Sequence[str]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(word.encode()) for word in words], "<u4")
