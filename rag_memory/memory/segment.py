"""A run of turns, indexed so compactly that a long history loads and is scanned in milliseconds."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rag_memory.memory.encoding import ROW, Encoded, Rows

_SIZES = struct.Struct("<IIII")


@dataclass(frozen=True)
class Segment:
    rows: Rows
    signs: NDArray[np.uint64]
    """One bit for each dimension of each piece's vector, a column a piece."""
    words: NDArray[np.uint32]
    """The distinct terms, in order."""
    bounds: NDArray[np.uint32]
    """Where each term's part of `postings` starts, and where the last ends."""
    postings: NDArray[np.unsignedinteger]
    """For each use of a term, the piece that it is in."""

    @classmethod
    def build(cls, encoded: Encoded) -> "Segment":
        rows = encoded.rows
        uses = np.sort(encoded.words.astype("<u8") << 32 | np.arange(len(rows), dtype="<u8").repeat(rows["terms"]))
        words = (uses >> 32).astype("<u4")
        starts = np.flatnonzero(np.diff(words.astype(np.int64), prepend=-1))
        bounds = np.append(starts, len(words)).astype("<u4")
        return cls(rows, signs_of(encoded.vectors), words[starts], bounds, uses.astype(_posting_type(len(rows))))

    @classmethod
    def load(cls, data: memoryview) -> "Segment":
        pieces, width, words, uses = _SIZES.unpack_from(data)
        arrays, at = [], _SIZES.size
        layout = (
            ("<u8", width * pieces),
            (ROW, pieces),
            ("<u4", words),
            ("<u4", words + 1),
            (_posting_type(pieces), uses),
        )
        for kind, count in layout:
            arrays.append(np.frombuffer(data, kind, count, at))
            at += arrays[-1].nbytes
        return cls(arrays[1], arrays[0].reshape(width, pieces), *arrays[2:])

    def dump(self) -> bytes:
        sizes = _SIZES.pack(len(self.rows), len(self.signs), len(self.words), len(self.postings))
        return sizes + b"".join(array.tobytes() for array in self._arrays)

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self._arrays)

    def uses(self, words: NDArray[np.uint32]) -> list[NDArray[np.unsignedinteger]]:
        """The postings of each term."""
        starts, stops = (self.bounds[self.words.searchsorted(words, side)].tolist() for side in ("left", "right"))
        return [self.postings[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def differing_signs(self, signs: NDArray[np.uint64]) -> NDArray[np.uint16]:
        """Each piece's Hamming distance from one vector, which grows with the angle between them."""
        distances: NDArray[np.uint16] = np.bitwise_count(self.signs ^ signs).sum(axis=0, dtype=np.uint16)
        return distances

    @property
    def _arrays(self) -> tuple[Rows, ...]:
        return self.signs, self.rows, self.words, self.bounds, self.postings


def signs_of(vectors: Rows) -> NDArray[np.uint64]:
    bits = np.pad(vectors > 0, ((0, 0), (0, -vectors.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(bits, axis=1).view("<u8").T)


def _posting_type(pieces: int) -> str:
    return "<u2" if pieces <= 2**16 else "<u4"
