"""BM25 over the chunks, in tantivy. Each host keeps its own copy, and whoever finds it behind brings it up to date."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from math import log
from typing import TYPE_CHECKING

from rag_memory.index.catalog import Catalog, Cursor
from rag_memory.index.progress import Progress, ProgressFile
from rag_memory.sql import DISK_CURE, disk_failures, make_private_folder, store_failure
from rag_memory.text.paths import path_terms
from rag_memory.text.terms import TERMS_VERSION, terms

if TYPE_CHECKING:
    from tantivy import Index, Query, Schema, Searcher

FIELDS_VERSION = 2
"""Raise it whenever what is written for a chunk changes."""

_VERSION = f"v{FIELDS_VERSION}.{TERMS_VERSION}-"
"""Starts the name of a build. One with other fields or terms is made again."""


class Keywords:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._progress = ProgressFile(catalog.folder / "keywords")
        self._opening = threading.Lock()
        self._open: tuple[Cursor, KeywordSearch] | None = None

    def at(self, head: Cursor) -> KeywordSearch:
        """A view that is at least as new as `head`."""
        with self._opening, disk_failures(f"Opening {self._progress.folder}"):
            if not self._open or self._open[0] != head:
                make_private_folder(self._catalog.settings.home)
                with self._progress.lock:
                    index = self._index(self.catch_up())
                    self._open = head, KeywordSearch(index.schema, index.searcher())
            return self._open[1]

    def catch_up(self) -> Progress:
        with self._progress.lock:
            head, progress = self._catalog.head(), self._progress.read()
            if progress and not progress.build.startswith(_VERSION):
                progress = None
            if progress and progress.cursor == head:
                return progress
            if not progress or not progress.can_continue(head, self._catalog.size()):
                progress = Progress.start(head)
                progress = progress._replace(build=_VERSION + progress.build)
            build = self._progress.begin(progress)
            try:
                self._write(progress, head)
            except ValueError as error:
                raise store_failure(f"Writing {self._progress.folder}", str(error), DISK_CURE) from None
            progress = progress._replace(cursor=head)
            self._progress.write(progress, fixed=[file for file in build.iterdir() if file.suffix != ".lock"])
            return progress

    def _write(self, progress: Progress, head: Cursor) -> None:
        from tantivy import Document

        writer = self._index(progress).writer(heap_size=50_000_000, num_threads=1)
        for chunk in self._catalog.removed(progress.cursor.removal, head.removal):
            writer.delete_documents_by_term("id", chunk)
        for page in self._catalog.added(progress.cursor.chunk, head.chunk):
            for stored in page:
                path = path_terms(stored.source)
                document = Document(
                    text=_keys(path + terms(stored.chunk.text)),
                    heading=_keys(terms(stored.chunk.heading) or path),
                    path=_keys(path),
                    source=_key(stored.source),
                )
                document.add_integer("id", stored.id)
                writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()

    def _index(self, progress: Progress) -> Index:
        from tantivy import Index, SchemaBuilder

        builder = SchemaBuilder()
        builder.add_integer_field("id", indexed=True, fast=True)
        for field in ("text", "heading", "path", "source"):
            builder.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
        index = Index(builder.build(), str(self._progress.folder / progress.build))
        index.config_reader("manual")
        return index


class KeywordSearch:
    """One unchanging view of the keyword index. Queries are weighted terms, so users' text is never parsed."""

    def __init__(self, schema: Schema, searcher: Searcher) -> None:
        self._schema, self._searcher = schema, searcher

    def best(self, weights: Mapping[str, float], limit: int, among: str | list[int] | None = None) -> dict[int, float]:
        """The best first. `among` is a source, or the ids of chunks."""
        from tantivy import Query

        if isinstance(among, str):
            return self._search("text", weights, limit, self._term("source", among))
        chosen = None if among is None else Query.term_set_query(self._schema, "id", among)
        return self._search("text", weights, limit, chosen)

    def scores(
        self, field: str, weights: Mapping[str, float], ids: Sequence[int], *, flat: bool = False
    ) -> list[float]:
        """BM25, or if `flat` the sum of the weights of the terms that each chunk has."""
        from tantivy import Query

        found = self._search(field, weights, len(ids), Query.term_set_query(self._schema, "id", list(ids)), flat)
        return [found.get(chunk, 0.0) for chunk in ids]

    @property
    def top_idf(self) -> float:
        """BM25's inverse document frequency for a term that no chunk has. Scores grow with it."""
        return log((self._searcher.num_docs + 2) / 0.5)

    def rarity(self, term: str) -> float:
        """A term's inverse document frequency, from 0 to 1."""
        return max(0.0, 1 - log(2 * self._searcher.doc_freq("text", _key(term)) + 1) / self.top_idf)

    def knows(self, term: str) -> bool:
        return self._searcher.doc_freq("text", _key(term)) > 0

    def _term(self, field: str, term: str) -> Query:
        from tantivy import Query

        return Query.term_query(self._schema, field, _key(term), "freq")

    def _search(
        self, field: str, weights: Mapping[str, float], limit: int, among: Query | None, flat: bool = False
    ) -> dict[int, float]:
        from tantivy import Occur, Query

        if not weights or not limit:
            return {}
        weigh = Query.const_score_query if flat else Query.boost_query
        query = Query.boolean_query(
            [(Occur.Should, weigh(self._term(field, term), weight)) for term, weight in weights.items()]
        )
        if among is not None:
            query = Query.boolean_query([(Occur.Must, Query.const_score_query(among, 0.0)), (Occur.Must, query)])
        hits = self._searcher.search(query, limit, count=False).hits
        ids = self._searcher.fast_field_values("id", [address for _, address in hits])
        return {int(chunk or 0): score for chunk, (score, _) in zip(ids, hits, strict=True)}


@lru_cache(maxsize=1 << 15)
def _key(term: str) -> str:
    """The words of removed chunks stay in a segment until it is merged, so only their digests are stored."""
    return blake2b(term.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _keys(found: Iterable[str]) -> str:
    return " ".join(map(_key, found))
