"""Exact vector search over the catalog's own vectors, for what Chroma lacks or cannot filter quickly."""

import threading

import numpy as np

from rag_memory.index.catalog import Catalog
from rag_memory.index.contents import Ids
from rag_memory.models.encoder import Floats

_BLOCK = 4096


class ExactSearch:
    """Holds each vector that a search has needed, once, however many users and scopes there are."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._lock = catalog, threading.Lock()
        self._epoch = ""
        self._live: Ids = np.zeros(0, np.int64)
        self._loaded = np.zeros(0, bool)
        self._matrix: Floats = np.zeros((0, 0), np.float32)

    def nearest(self, queries: Floats, limit: int, among: Ids, live: Ids, epoch: str) -> set[int]:
        """The best `limit` of `among` for each query. `live` are all the chunks that exist, in rising order."""
        if not len(among) or not len(queries):
            return set()
        rows = live.searchsorted(among)
        with self._lock:
            self._follow(live, epoch, queries.shape[1])
            self._load(among[~self._loaded[rows]])
            matrix = self._matrix
        # einsum keeps out BLAS, whose idle threads spin on the cores that the encoders need.
        blocks = (matrix[rows[at : at + _BLOCK]] for at in range(0, len(rows), _BLOCK))
        scores = np.concatenate([np.einsum("nd,qd->qn", block, queries) for block in blocks], axis=1)
        best = np.argpartition(-scores, min(limit, len(among)) - 1, axis=1)[:, :limit]
        return set(among[best.ravel()].tolist())

    def _follow(self, live: Ids, epoch: str, dimensions: int) -> None:
        if live is self._live and epoch == self._epoch:
            return
        # Rows that are never written take no memory.
        matrix, loaded = np.zeros((len(live), dimensions), np.float32), np.zeros(len(live), bool)
        if epoch == self._epoch:
            kept = np.flatnonzero(self._loaded & np.isin(self._live, live))
            rows = live.searchsorted(self._live[kept])
            matrix[rows], loaded[rows] = self._matrix[kept], True
        self._live, self._epoch, self._matrix, self._loaded = live, epoch, matrix, loaded

    def _load(self, ids: Ids) -> None:
        for page in self._catalog.vectors(ids.tolist()):
            rows = self._live.searchsorted([chunk for chunk, _ in page])
            self._matrix[rows] = np.frombuffer(b"".join(vector for _, vector in page), np.float32).reshape(
                len(page), -1
            )
            self._loaded[rows] = True
