"""One user's pieces, ready to be ranked. It follows the turn log, where all that it derives is kept as notes."""

import struct
import threading
from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from rag_memory.memory.encoding import Encoded, decode, encode, format_1_vectors
from rag_memory.memory.pieces import Piece, pieces_of
from rag_memory.memory.segment import Segment
from rag_memory.models.embedder import Embedder, unit
from rag_memory.models.encoder import Floats
from rag_memory.sessions import ACROSS, Turn, TurnLog
from rag_memory.text.terms import TERMS_VERSION

SEGMENT_TURNS = 256
TURNS_A_READ = 512
EMBEDDED_ANSWER_PIECES = 3
"""An answer's later pieces share the mean of these vectors, and are told apart by their keywords."""

CACHED_INDEXES, CACHED_BYTES = 256, 128 * 2**20

_SEGMENT_HEADER = struct.Struct("<Q")
"""The last turn of the segment before."""


class MessageIndex:
    """Whole segments, then the notes of the turns since. Not safe across threads."""

    def __init__(self, log: TurnLog, embedder: Embedder, user: str, session: str | None) -> None:
        self._log, self._embedder, self._user, self._session = log, embedder, user, session
        self.lock = threading.Lock()
        self._clear(None)

    def _clear(self, revision: int | None) -> None:
        self.segments: list[Segment] = []
        self.size, self._revision, self._reach, self._sealed = 0, revision, 0, 0
        self._whole: list[Segment] = []
        self._tail: dict[int, bytes] = {}
        self._is_final = True

    def catch_up(self) -> None:
        log, user, session = self._log, self._user, self._session
        revision, newest = log.revision(user), sum(turn.number for turn in log.turns(user, session, last=1))
        if revision != self._revision or newest < self._reach:
            self._clear(revision)
        if newest == self._reach:
            return
        try:
            if newest - self._sealed >= SEGMENT_TURNS:
                self._load_segments()
            # One session's numbers may lie far apart.
            step = newest if session else TURNS_A_READ
            for after in range(self._reach, newest, step):
                self._add(log.turns(user, session, after=after, before=after + step + 1), revision)
            self.segments = [*self._whole, Segment.build(decode(self._tail.values(), self._embedder.dimensions))]
            self.size = sum(segment.size for segment in self.segments) + sum(map(len, self._tail.values()))
        except BaseException:
            self._clear(None)
            raise

    def encoded(self, numbers: Collection[int]) -> Encoded:
        """The notes of these turns, in order. Those that were deleted just now, or never saved, are missing."""
        older = [number for number in numbers if number not in self._tail]
        notes = dict(self._log.get_notes(self._user, self._kind(), older) if older else ()) | self._tail
        return decode((notes[number] for number in sorted(numbers) if number in notes), self._embedder.dimensions)

    def _kind(self, version: str = f"2.{TERMS_VERSION}") -> str:
        return f"recall:{version}:{self._embedder.name}:{self._embedder.dimensions}"

    def _load_segments(self) -> None:
        for number, note in self._log.notes(self._user, ACROSS + self._kind(), self._session, after=self._sealed):
            if _SEGMENT_HEADER.unpack_from(note) == (self._sealed,):
                self._seal(number, Segment.load(memoryview(note)[_SEGMENT_HEADER.size :]))

    def _seal(self, number: int, segment: Segment) -> None:
        self._whole.append(segment)
        self._tail, self._sealed, self._reach = {}, number, number

    def _add(self, turns: Sequence[Turn], revision: int) -> None:
        notes = self._saved(self._kind(), turns)
        if missing := [turn for turn in turns if turn.number not in notes]:
            notes |= self._encode(missing, revision)
        for turn in turns:
            self._tail[turn.number], self._reach = notes[turn.number], turn.number
            if len(self._tail) == SEGMENT_TURNS:
                segment = Segment.build(decode(self._tail.values(), self._embedder.dimensions))
                if self._is_final:
                    note = _SEGMENT_HEADER.pack(self._sealed) + segment.dump()
                    self._log.save_notes(self._user, ACROSS + self._kind(), {turn.number: note}, revision)
                self._seal(turn.number, segment)

    def _saved(self, kind: str, turns: Sequence[Turn]) -> dict[int, bytes]:
        return dict(self._log.get_notes(self._user, kind, [turn.number for turn in turns]))

    def _encode(self, turns: Sequence[Turn], revision: int) -> dict[int, bytes]:
        embedder, earlier = self._embedder, self._saved(self._kind("1"), turns)
        pieces = {turn.number: pieces_of(turn) for turn in turns}
        # An upgrade embeds no message again, unless its language now goes through another model.
        old = {(n, is_answer): vector for n, note in earlier.items() for is_answer, vector in format_1_vectors(note)}
        wanted = [
            piece
            for each in pieces.values()
            for piece in _embedded(each)
            if (piece.turn.number, piece.is_answer) not in old or embedder.maps(piece.signed)
        ]
        vectors = embedder.vectors([piece.signed for piece in wanted if embedder.reads(piece.signed)])
        notes = {number: encode(each, self._vectors(each, vectors, old)) for number, each in pieces.items()}
        # Where that model has not been downloaded, keywords serve, and a later process embeds the turn.
        waiting = {piece.turn.number for piece in wanted if piece.signed not in vectors and embedder.maps(piece.signed)}
        self._is_final &= not waiting
        if final := {number: note for number, note in notes.items() if number not in waiting}:
            self._log.save_notes(self._user, self._kind(), final, revision)
        return notes

    def _vectors(
        self, pieces: Sequence[Piece], own: Mapping[str, Floats], old: Mapping[tuple[int, bool], Floats]
    ) -> list[Floats]:
        none = np.zeros(self._embedder.dimensions, np.float32)
        answer = [own[piece.signed] for piece in pieces if piece.is_answer and piece.signed in own]
        shared = {False: none, True: unit([np.sum(answer, axis=0)])[0] if answer else none}
        return [own.get(p.signed, old.get((p.turn.number, p.is_answer), shared[p.is_answer])) for p in pieces]


class IndexCache:
    """The indexes that were used last. The largest does not count, so that one long history evicts no other."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self._lock = embedder, threading.Lock()
        self._indexes: OrderedDict[tuple[str, str | None], MessageIndex] = OrderedDict()

    @contextmanager
    def current(self, log: TurnLog, user: str, session: str | None = None) -> Iterator[MessageIndex]:
        """The index of a user, or of one session of theirs, up to date and locked."""
        with self._lock:
            index = self._indexes.pop((user, session), None) or MessageIndex(log, self._embedder, user, session)
            self._indexes[user, session] = index
            sizes = [each.size for each in self._indexes.values()]
            while len(sizes) > CACHED_INDEXES or sum(sizes) - max(sizes) > CACHED_BYTES:
                self._indexes.popitem(last=False)
                del sizes[0]
        with index.lock:
            index.catch_up()
            yield index


def _embedded(pieces: Sequence[Piece]) -> Sequence[Piece]:
    return pieces[: sum(not piece.is_answer for piece in pieces) + EMBEDDED_ANSWER_PIECES]
