"""A plain baseline for Chinese: BM25 over jieba's words, for the question joined to the turns before it."""

from pathlib import Path
from typing import Any

import rjieba
from tantivy import Document, Index, Occur, Query, SchemaBuilder

from benchmarks.sets import Task

TURNS = 3
"""The best of 0 to 5 on `kdconv`."""


def _words(text: str) -> list[str]:
    return [word.lower() for word in rjieba.cut_for_search(text) if word.isalnum()]


def _open(store: Path) -> Index:
    schema = SchemaBuilder().add_text_field("text", tokenizer_name="whitespace").add_text_field("source", stored=True)
    store.mkdir(parents=True, exist_ok=True)
    return Index(schema.build(), str(store))


def index(folder: Path, store: Path) -> int:
    writer, files = _open(store).writer(num_threads=1), sorted(folder.iterdir())
    for file in files:
        writer.add_document(Document(text=" ".join(_words(file.read_text("utf-8"))), source=str(file)))
    writer.commit()
    return len(files)


class Assistant:
    def __init__(self, store: Path, model: Any, k: int) -> None:
        self._index, self._k = _open(store), k

    def search(self, task: Task) -> list[str]:
        earlier = [message for turn in task["history"][::-1][:TURNS] for message in turn]
        words = _words(" ".join([task["question"], *earlier]))
        query = Query.boolean_query([(Occur.Should, Query.term_query(self._index.schema, "text", w)) for w in words])
        searcher = self._index.searcher()
        return [searcher.doc(address)["source"][0] for _, address in searcher.search(query, self._k).hits]
