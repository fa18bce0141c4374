"""The index as a search sees it. Every hit is checked against the catalog."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from rag_memory.index.catalog import Cursor, Stored, open_catalog
from rag_memory.index.chroma import chroma_for
from rag_memory.index.keywords import Keywords, KeywordSearch
from rag_memory.index.sources import ancestors, meanings, not_indexed
from rag_memory.index.space import is_from, wrong_embedder
from rag_memory.models.embedder import Embedder
from rag_memory.models.encoder import Floats
from rag_memory.settings import Settings


@dataclass(frozen=True)
class View:
    """The state of the index at the start of one search."""

    head: Cursor
    keywords: KeywordSearch
    paths: tuple[str, ...]
    """The sources that the search stays beneath. With none, it covers everything."""


class Index:
    def __init__(self, settings: Settings, embedder: Embedder) -> None:
        self.embedder = embedder
        self.catalog = open_catalog(settings, settings.collection)
        self._chroma = chroma_for(self.catalog)
        self._keywords = Keywords(self.catalog)
        self._checked_epoch = ""
        self._unindexed = lru_cache(maxsize=2)(self._load_vectors)

    def require(self) -> Cursor:
        """The head of an index that exists and suits the embedder."""
        if not self.catalog.exists():
            raise self.catalog.missing()
        head = self.catalog.head()
        if head.epoch != self._checked_epoch:
            space = self.catalog.space()
            if space is None:
                raise self.catalog.missing()
            if not is_from(space, self.embedder):
                raise wrong_embedder(space, self.embedder)
            self._checked_epoch = head.epoch
        return head

    def view(self, path: str | None = None) -> View:
        head = self.require()
        return View(head, self._keywords.at(head), self._scope(path) if path else ())

    def candidates(
        self, view: View, vectors: Floats, queries: Sequence[Mapping[str, float]], limit: int, files: Iterable[str] = ()
    ) -> list[Stored]:
        """The best `limit` chunks for each vector and each keyword query, and a few for the first in each file."""
        found, covered = (set(), 0) if view.paths else self._chroma.nearest(vectors, limit, view.head)
        # The catalog's vectors stand in for what Chroma lacks: during an ingest, or after a crash.
        # They also serve a search within a path, for which Chroma's filters are slower.
        if covered < view.head.chunk:
            ids, matrix = self._unindexed(view.head, covered, view.paths)
            for vector in vectors if ids else ():
                found.update(ids[at] for at in np.argsort(-self.embedder.closeness(matrix, vector))[:limit])
        for weights, path in product(queries, view.paths or [None]):
            found.update(view.keywords.best(weights, limit, path))
        for file in files:
            if not view.paths or not set(view.paths).isdisjoint(ancestors(file)):
                found.update(view.keywords.best(queries[0], limit // 4, file))
        return self.catalog.get(found)

    def _load_vectors(self, head: Cursor, after: int, paths: tuple[str, ...]) -> tuple[list[int], Floats]:
        rows = self.catalog.vectors(after, paths)
        matrix = np.frombuffer(b"".join(vector for _, vector in rows), np.float32)
        return [chunk for chunk, _ in rows], matrix.reshape(len(rows), -1) if rows else matrix

    def _scope(self, path: str) -> tuple[str, ...]:
        for scope in meanings(path, self.catalog.settings.home):
            if held := tuple(filter(self.catalog.holds, sorted(scope))):
                return held
        raise not_indexed(path)
