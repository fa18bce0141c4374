"""A pytest helper: a folder of documents with its home, embedded at no cost."""

from contextlib import closing

import numpy as np

from benchmarks.kills import Noted, contents, differences
from ingest import ingest
from rag_memory.index.catalog import Catalog
from rag_memory.index.reader import Index
from rag_memory.models.embeddings import configure
from rag_memory.scope import Scope, Wish, resolve_scope
from rag_memory.settings import load_settings
from tests.doubles import write_files


class Project:
    def __init__(self, folder, texts=None, **settings):
        self.docs, self.home = folder / "docs", folder / "home"
        self.embeddings = Noted(folder / "asked")
        self.settings = {"home": self.home, **settings}
        self.write(texts or {})

    def write(self, texts):
        self.docs.mkdir(parents=True, exist_ok=True)
        write_files(self.docs, texts)

    def ingest(self, sources=None, **options):
        return ingest(
            self.docs if sources is None else sources, **{"embeddings": self.embeddings, **self.settings, **options}
        )

    def catalog(self):
        return closing(Catalog(load_settings(**self.settings)))

    def contents(self):
        with self.catalog() as catalog:
            return contents(catalog)

    def sources(self):
        return sorted({source for source, *_ in self.contents()})

    def texts(self):
        return sorted(text for _, text, *_ in self.contents())

    def differences(self):
        with self.catalog() as catalog:
            return differences(catalog)

    def index(self):
        return Index(*configure(self.embeddings, self.settings))


def counts(report):
    return report.added, report.updated, report.unchanged, report.removed


def nearest(index, text, limit=1, path=None):
    """The texts that the vectors alone find."""
    scope = resolve_scope(index.catalog.settings, None, Wish.read({"path": path})) if path else Scope()
    found = index.candidates(index.view(scope.selection), np.stack([index.embedder.query(text)]), [], limit)
    return [stored.chunk.text for stored in found]
