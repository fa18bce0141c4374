"""Tells which new file took the place of one that is gone."""

from collections import Counter
from collections.abc import Sequence
from posixpath import basename

from rag_memory.index.catalog import Catalog

MOST_COPIES = 20
"""A chunk in more files than this is boilerplate, and says nothing about which file is which."""


def heirs_of(catalog: Catalog, gone: Sequence[str], written: set[str]) -> dict[str, str]:
    """For each file that is gone, the written one with the same bytes, or else with most of its chunks."""
    file_hashes, chunk_hashes = catalog.hashes_of(gone)
    holders = catalog.holders(set().union(*chunk_hashes.values()), set(file_hashes.values()))
    holders = {key: sources & written for key, sources in holders.items()}
    heirs = {}
    for source, its_chunks in chunk_hashes.items():
        telling = (holders[key] for key in its_chunks if len(holders[key]) <= MOST_COPIES)
        shared = Counter(holder for sources in telling for holder in sources)
        candidates = holders[file_hashes[source]] or {
            new for new, count in shared.items() if 2 * count >= len(its_chunks)
        }
        if candidates:
            heirs[source] = max(candidates, key=lambda new: (shared[new], basename(new) == basename(source), new))
    return heirs
