"""What recall stores of a turn: each piece's place, hashed terms and vector. It holds no text."""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rag_memory.memory import wording
from rag_memory.memory.pieces import Piece
from rag_memory.models.encoder import Floats
from rag_memory.text.terms import terms

Rows = NDArray[Any]
ROW = np.dtype(
    [
        ("number", "<u4"),
        ("session", "<u4"),
        ("speaker", "<u4"),
        ("time", "<u4"),
        ("start", "<u4"),
        ("stop", "<u4"),
        ("terms", "<u2"),
        ("traits", "<u2"),
    ]
)
"""One piece. Its session and speaker are hashes, and its time is in Unix seconds."""

_COUNTS = struct.Struct("<II")
_FORMAT_1 = struct.Struct("<?IIHH")


class Trait(IntEnum):
    OPENS_MESSAGE = 1
    ANSWER = 2
    BY_ASSISTANT = 4
    """An imported answer that names its speaker is taken to be a person's."""
    PREFERENCE = 8
    CHANGE = 16


class Encoded(NamedTuple):
    rows: Rows
    words: NDArray[np.uint32]
    """The terms of all the pieces, one piece after another."""
    vectors: NDArray[np.int8]
    """Each is scaled to fill its range. All zeros stands for no vector."""


def encode(pieces: Sequence[Piece], vectors: Sequence[Floats]) -> bytes:
    if not pieces:
        return _COUNTS.pack(0, 0)
    words = [hashes(terms(piece.signed)[: 2**16 - 1]) for piece in pieces]
    rows = [
        (
            piece.turn.number,
            *hashes([piece.turn.session, next(iter(terms(piece.name or "")), "")]),
            min(max(piece.time.timestamp(), 0), 2**32 - 1),
            piece.start,
            piece.stop,
            len(words[at]),
            _traits(piece, opens=at == 0 or piece.is_answer != pieces[at - 1].is_answer),
        )
        for at, piece in enumerate(pieces)
    ]
    matrix = np.array(vectors, np.float32)
    scaled = np.rint(127 * matrix / np.abs(matrix).max(axis=1, keepdims=True, initial=1e-9)).astype(np.int8)
    parts = [np.array(rows, ROW), *words, scaled]
    return _COUNTS.pack(len(rows), sum(map(len, words))) + b"".join(part.tobytes() for part in parts)


def decode(notes: Iterable[bytes], dimensions: int) -> Encoded:
    """Several turns' notes as one."""
    rows, words, vectors = bytearray(), bytearray(), bytearray()
    for note in notes:
        pieces, count = _COUNTS.unpack_from(note)
        middle = _COUNTS.size + pieces * ROW.itemsize
        rows += note[_COUNTS.size : middle]
        words += note[middle : middle + 4 * count]
        vectors += note[middle + 4 * count :]
    matrix = np.frombuffer(vectors, np.int8).reshape(len(rows) // ROW.itemsize, dimensions)
    return Encoded(np.frombuffer(rows, ROW), np.frombuffer(words, "<u4"), matrix)


def format_1_vectors(note: bytes) -> Iterator[tuple[bool, Floats]]:
    """From a note of the first format: whether each message is the answer, and its one vector."""
    at = 0
    while at < len(note):
        is_answer, _, _, size, words = _FORMAT_1.unpack_from(note, at)
        yield is_answer, np.frombuffer(note, "<f2", size // 2, at + _FORMAT_1.size).astype(np.float32)
        at += _FORMAT_1.size + size + 4 * words


def hashes(words: Iterable[str]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(word.encode()) for word in words], "<u4")


def _traits(piece: Piece, *, opens: bool) -> int:
    place = Trait.OPENS_MESSAGE * opens | Trait.ANSWER * piece.is_answer
    if piece.is_answer and not piece.name:
        return place | Trait.BY_ASSISTANT
    return (
        place
        | Trait.PREFERENCE * wording.has("PREFERENCE", piece.text)
        | Trait.CHANGE * wording.has("CHANGE", piece.text)
    )
