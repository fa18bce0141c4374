"""Keeps vectors of different embedders apart."""

from secrets import randbits

from rag_memory.errors import SettingsError
from rag_memory.index.catalog import Space
from rag_memory.models.embedder import Embedder

SAME_MODEL_COSINE = 0.97
"""Leaves room for another CPU's rounding, and for a service that serves its model at another precision."""


def new_space(embedder: Embedder) -> Space:
    return Space(randbits(31), embedder.name, [round(float(x), 5) for x in embedder.probe()])


def is_from(space: Space, embedder: Embedder) -> bool:
    """Names are not enough: a server can put another model behind the same name."""
    if space.name != embedder.name:
        return False
    probe = embedder.probe()
    # The distance gives the cosine of unit vectors, and also serves an embedder that gives the probe all zeros.
    return len(probe) == len(space.probe) and 1 - ((probe - space.probe) ** 2).sum() / 2 >= SAME_MODEL_COSINE


def wrong_embedder(space: Space, embedder: Embedder) -> SettingsError:
    now = "which now gives other vectors" if space.name == embedder.name else f"not {embedder.name}"
    return SettingsError(
        f"The index was embedded with {space.name}, {now}. "
        "Set embeddings back, or run `python -m ingest --rebuild` with the new setting."
    )
