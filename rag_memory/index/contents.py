"""Which files and chunks the catalog holds, as arrays, so that choosing some of them is quick at any size."""

import json
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rag_memory.index.catalog import Catalog, File
from rag_memory.index.sources import ancestors

Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Contents:
    """One state of a catalog. A mask has an entry for each of `ids`."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        rows = catalog.extents()
        self.files = [file for file, _ in rows]
        self._counts = np.array([file.chunks for file in self.files], np.int64)
        self._starts = np.cumsum(self._counts) - self._counts
        # A file's chunks have consecutive ids.
        offsets = np.array([first for _, first in rows], np.int64) - self._starts
        self.ids: Ids = np.repeat(offsets, self._counts) + np.arange(self._counts.sum())
        self.column = lru_cache(maxsize=32)(self._column)

    def of_files(self, chosen: Mask) -> Mask:
        return np.repeat(chosen, self._counts)

    def files_in(self, mask: Mask) -> list[File]:
        return [self.files[at] for at in np.flatnonzero(np.logical_or.reduceat(mask, self._starts))]

    def beneath(self, sources: Iterable[str]) -> Mask:
        chosen = np.zeros(len(self.files), bool)
        for source in sources:
            chosen[self._files_beneath.get(source, [])] = True
        return self.of_files(chosen)

    @cached_property
    def _files_beneath(self) -> dict[str, list[int]]:
        beneath: dict[str, list[int]] = {}
        for at, file in enumerate(self.files):
            for above in ancestors(file.source):
                beneath.setdefault(above, []).append(at)
        return beneath

    def _column(self, key: str) -> tuple[list[Any], Ids]:
        """The distinct values of a metadata key, and the position of each chunk's value among them."""
        distinct: dict[str, int] = {}

        def code(value: object) -> int:
            return distinct.setdefault(json.dumps(value), len(distinct))

        by_file = [code(file.source if key == "source" else json.loads(file.metadata).get(key)) for file in self.files]
        codes = np.repeat(np.array(by_file, np.int64), self._counts)
        # Documents that share a source can each have their own value.
        own = self.catalog.place_values(key) if key != "source" else {}
        for at in np.flatnonzero(np.isin(self.ids, list(own))):
            codes[at] = code(own[int(self.ids[at])])
        return [json.loads(value) for value in distinct], codes


@dataclass(frozen=True, eq=False)
class Selection:
    """The chunks that a search stays within."""

    contents: Contents
    mask: Mask

    @cached_property
    def ids(self) -> Ids:
        """In rising order."""
        return self.contents.ids[self.mask]

    @property
    def share(self) -> float:
        return len(self.ids) / max(1, len(self.mask))

    def keep(self, ids: Sequence[int]) -> list[int]:
        """Those of the ids that are selected, in the order given."""
        if not len(self.ids):
            return []
        given = np.array(ids, np.int64)
        kept: list[int] = given[self.ids.take(self.ids.searchsorted(given), mode="clip") == given].tolist()
        return kept


_reading = threading.Lock()
_latest: dict[Catalog, tuple[object, Contents]] = {}


def contents_of(catalog: Catalog) -> Contents:
    """The present state, which is read again only once the catalog has changed."""
    version = catalog.head(), catalog.fact("described")
    with _reading:
        if catalog not in _latest or _latest[catalog][0] != version:
            _latest[catalog] = version, Contents(catalog)
        return _latest[catalog][1]
