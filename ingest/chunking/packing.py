"""Choose where chunks end."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from zlib import crc32

from ingest.chunking.units import Seam, Unit

# Costs are in rooms: a chunk may be a quarter of its room away from an even size in order to end with a paragraph.
_SEAM_COST = {
    Seam.BLOCK: 0.0,
    Seam.ITEM: 0.1,
    Seam.SENTENCE: 0.25,
    Seam.LEAD_IN: 0.7,
    Seam.LINE: 0.8,
    Seam.CLAUSE: 0.9,
    Seam.WORD: 1.0,
    Seam.CHARACTER: 1.2,
    Seam.HEADING: 3.0,
}
_EXTRA_CHUNK_COST = 0.3
_SHORTEST_RUN, _LONGEST_RUN = 2, 8


def pack(units: Iterable[Unit], room: int) -> Iterator[list[Unit]]:
    """Group a section's units into chunks of about even size, each of at most `room` tokens."""
    for run in _runs(units, room):
        yield from _share_evenly(run, room)


def _runs(units: Iterable[Unit], room: int) -> Iterator[list[Unit]]:
    """Cut a long section into runs of a few chunks, at places that depend on the text there and not on its offset.

    Sharing out a whole section evenly would move every cut after an edit, and all of it would be embedded again.
    """
    run: list[Unit] = []
    tokens = 0
    for unit in units:
        run.append(unit)
        tokens += unit.tokens
        if tokens > (_LONGEST_RUN + 1) * room:
            offsets = [0, *accumulate(unit.tokens for unit in run)]
            choices = range(bisect_left(offsets, _SHORTEST_RUN * room), bisect_right(offsets, _LONGEST_RUN * room))
            cut = min(choices, key=lambda i: (run[i].seam, crc32(run[i].text.encode())), default=len(run))
            yield run[:cut]
            run, tokens = run[cut:], tokens - offsets[cut]
    if run:
        yield run


def _share_evenly(run: list[Unit], room: int) -> Iterator[list[Unit]]:
    # A chunk pays for a frame where the frame opens, and once more if the chunk starts inside it.
    opens = [True, *(before.frame is not unit.frame for before, unit in pairwise(run))]
    offsets = [0, *accumulate(unit.tokens + unit.frame.tokens * new for unit, new in zip(run, opens, strict=True))]
    size = len(run)
    if offsets[size] <= room:
        yield run
        return
    origins = [offsets[i] - (0 if opens[i] else run[i].frame.tokens) for i in range(size)]
    reach = [max(i + 1, bisect_right(offsets, origins[i] + room) - 1) for i in range(size)]
    needed = [0] * (size + 1)
    for i in reversed(range(size)):
        needed[i] = needed[reach[i]] + 1

    start = 0
    while needed[start] > 1:
        even = offsets[start] + (offsets[size] - offsets[start]) / needed[start]
        _, stop = min(
            (abs(offsets[i] - even) / room + _SEAM_COST[run[i].seam] + _EXTRA_CHUNK_COST * needed[i], i)
            for i in range(start + 1, reach[start] + 1)
        )
        yield run[start:stop]
        start = stop
    yield run[start:]
