"""What is asked of a Chroma collection, wherever it lives."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from rag_memory.index.catalog import Catalog, Cursor
from rag_memory.index.progress import Progress
from rag_memory.sql import batches

if TYPE_CHECKING:
    from chromadb import Collection

    from rag_memory.models.encoder import Floats

Nearest = tuple[set[int], int]
"""The ids that Chroma found, and the last chunk id that it covers. Later chunks must be searched in the catalog."""

BATCH = 300  # the hosted service's limit, for writes and for results
CONFIGURATION: Any = {"hnsw": {"space": "cosine"}}


def query(collection: Collection, queries: Floats, limit: int) -> set[int]:
    return {int(found) for row in collection.query(queries, n_results=limit, include=[])["ids"] for found in row}


def steps(catalog: Catalog, collection: Collection, progress: Progress, head: Cursor) -> Iterator[Callable[[], Any]]:
    """The requests that take a collection from its progress to the head.

    Chroma gets only ids and vectors, since it would keep text readable in its files after a deletion.
    """
    import numpy as np

    for gone in batches(catalog.removed(progress.cursor.removal, head.removal), BATCH):
        yield partial(collection.delete, [str(chunk) for chunk in gone])
    for page in catalog.added(progress.cursor.chunk, head.chunk, BATCH):
        yield partial(
            collection.upsert,
            ids=[str(stored.id) for stored in page],
            embeddings=np.stack([np.frombuffer(stored.vector, np.float32) for stored in page]),
        )
