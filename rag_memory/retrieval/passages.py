"""From scored chunks to passages: near-copies step back, and neighbours join."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
from langchain_core.documents import Document

from rag_memory.index.catalog import Stored
from rag_memory.memory.staleness import fingerprint
from rag_memory.models.rerankers import Scores
from rag_memory.text.scripts import UNSPACED

COPY_OVERLAP = 0.85
COPIES_KEPT = 2
"""Texts that differ in one figure look like copies, and may be the two that a question compares."""

TOP_PLACES = 8
JOINED_CHUNKS = 3
_OWN_PLACE = {"lines", "rows", "list_continues"}
"""What differs between the chunks of one section."""

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")


def varied(chunks: Sequence[Stored], scores: Scores, size: int) -> list[int]:
    return list(islice(_copies_behind(chunks, scores, size), size))


def passages_from(chunks: Sequence[Stored], scores: Scores, k: int, collection: str) -> list[Document]:
    groups: list[list[int]] = []
    for at in _copies_behind(chunks, scores, TOP_PLACES):
        beside = next((group for group in groups if any(_adjoin(chunks[at], chunks[other]) for other in group)), None)
        if beside and len(beside) < JOINED_CHUNKS:
            beside.append(at)
        elif len(groups) < k:
            groups.append([at])
        else:
            break
    return [_passage(sorted((chunks[at] for at in g), key=lambda s: s.id), scores[g[0]], collection) for g in groups]


def _copies_behind(chunks: Sequence[Stored], scores: Scores, top: int) -> Iterator[int]:
    """Positions by score, except that further copies of a text stay out of the `top` places."""
    hashes: set[str] = set()
    wordings: list[set[tuple[str, str]]] = []
    copies = []
    order = map(int, np.argsort(-scores, kind="stable"))
    for at in order:
        chunk = chunks[at].chunk
        wording = set(pairwise(_WORD.findall(chunk.text.lower())))
        like = sum(len(wording & other) > COPY_OVERLAP * len(wording | other) for other in wordings)
        if chunk.hash in hashes or like >= COPIES_KEPT:
            copies.append(at)
        else:
            hashes.add(chunk.hash)
            wordings.append(wording)
            yield at
            if len(wordings) == top:
                break
    yield from copies
    yield from order


def _adjoin(one: Stored, other: Stored) -> bool:
    """A file's chunks have consecutive ids."""
    return (
        abs(one.id - other.id) == 1
        and (one.source, one.chunk.heading) == (other.source, other.chunk.heading)
        and all(one.chunk.place.get(key) == other.chunk.place.get(key) for key in {*one.chunk.place} - _OWN_PLACE)
    )


def joined_metadata(group: Sequence[Stored]) -> dict[str, Any]:
    """That of neighbouring chunks, taken as one passage."""
    first, last = group[0].chunk, group[-1].chunk
    metadata = {key: value for key, value in group[0].metadata.items() if key != "list_continues"}
    if last.place.get("list_continues"):
        metadata["list_continues"] = True
    for key in {"lines", "rows"} & first.place.keys() & last.place.keys() if len(group) > 1 else ():
        start, end = str(first.place[key]).partition("-")[0], str(last.place[key]).rpartition("-")[2]
        metadata[key] = start if start == end else f"{start}-{end}"
    return metadata


def _passage(group: list[Stored], score: float, collection: str) -> Document:
    first, metadata = group[0].chunk, joined_metadata(group)
    metadata |= {"score": round(float(score), 3), "fingerprints": [fingerprint(collection, stored) for stored in group]}
    return Document(
        "\n\n".join([first.text, *(s.chunk.body for s in group[1:])]), id=str(group[0].id), metadata=metadata
    )
