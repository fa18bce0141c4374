"""The index as a search sees it. Every hit is checked against the catalog."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from rag_memory.index.catalog import Cursor, Stored, open_catalog
from rag_memory.index.chroma import chroma_for
from rag_memory.index.chroma.requests import Nearest
from rag_memory.index.contents import Selection, contents_of
from rag_memory.index.exact import ExactSearch
from rag_memory.index.keywords import Keywords, KeywordSearch
from rag_memory.index.space import is_from, wrong_embedder
from rag_memory.models.embedder import Embedder
from rag_memory.models.encoder import Floats
from rag_memory.settings import Settings

EXACT_CHUNKS = 15_000
"""Up to this many, comparing with each vector is about as quick as asking Chroma."""

BROAD_SHARE = 0.15
"""A selection of this share or more is searched by asking for surplus hits, and dropping those outside it."""


@dataclass(frozen=True)
class Snapshot:
    """The state of the index at the start of one search."""

    head: Cursor
    keywords: KeywordSearch
    selection: Selection | None
    """With none, the search covers everything."""


class Index:
    def __init__(self, settings: Settings, embedder: Embedder, collection: str | None = None) -> None:
        self.embedder = embedder
        self.catalog = open_catalog(settings, collection or settings.collection)
        self._chroma = chroma_for(self.catalog)
        self._exact = ExactSearch(self.catalog)
        self._keywords = Keywords(self.catalog)
        self._checked_epoch = ""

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

    def view(self, selection: Selection | None = None) -> Snapshot:
        head = self.require()
        return Snapshot(head, self._keywords.at(head), selection)

    def candidates(
        self,
        view: Snapshot,
        vectors: Floats,
        queries: Sequence[Mapping[str, float]],
        limit: int,
        files: Iterable[str] = (),
    ) -> list[Stored]:
        """The best `limit` chunks for each vector and each keyword query, and a few for the first in each file."""
        found = self._nearest(view, vectors, limit)
        for weights in queries:
            found.update(_best_by_keywords(view, weights, limit))
        for file in files:
            found.update(view.keywords.best(queries[0], limit // 4, file))
        return self.catalog.get(view.selection.keep(list(found)) if view.selection else found)

    def _nearest(self, view: Snapshot, vectors: Floats, limit: int) -> set[int]:
        found, covered = self._from_chroma(view, vectors, limit)
        # The catalog's vectors stand in for what Chroma lacks: during an ingest, or after a crash.
        if covered < view.head.chunk:
            contents = view.selection.contents if view.selection else contents_of(self.catalog)
            ids = view.selection.ids if view.selection else contents.ids
            among = ids[ids.searchsorted(covered, "right") :]
            found |= self._exact.nearest(vectors, limit, among, contents.ids, view.head.epoch)
        return found

    def _from_chroma(self, view: Snapshot, vectors: Floats, limit: int) -> Nearest:
        selection = view.selection
        if selection is None:
            return self._chroma.nearest(vectors, limit, view.head)
        # Chroma's own filters take 50 ms or more.
        if len(selection.ids) > EXACT_CHUNKS and (wanted := _with_surplus(limit, selection)):
            hits = [self._chroma.nearest(vector[None], wanted, view.head) for vector in vectors]
            kept = [selection.keep(list(ids)) for ids, _ in hits]
            if kept and all(len(ids) >= limit for ids in kept):
                return {chunk for ids in kept for chunk in ids}, min(covered for _, covered in hits)
        return set(), 0


def _best_by_keywords(view: Snapshot, weights: Mapping[str, float], limit: int) -> Iterable[int]:
    selection = view.selection
    if selection is None:
        return view.keywords.best(weights, limit)
    if wanted := _with_surplus(limit, selection):
        hits = view.keywords.best(weights, wanted)
        if len(kept := selection.keep(list(hits))) >= limit or len(hits) < wanted:
            return kept[:limit]
    return view.keywords.best(weights, limit, selection.ids.tolist())


def _with_surplus(limit: int, selection: Selection) -> int | None:
    """How many hits from the whole index should hold `limit` selected ones, unless that is too many."""
    return ceil(1.5 * limit / selection.share) if selection.share >= BROAD_SHARE else None
