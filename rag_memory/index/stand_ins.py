"""Text in other languages has stand-in vectors while the multilingual model is absent. Ingest replaces them."""

from collections.abc import Collection

from rag_memory.index.catalog import Catalog
from rag_memory.index.writer import Writer
from rag_memory.models.embedder import Embedder

STRAY_SHARE = 0.01
"""A folder with no more than this in other languages is an English one, and is not worth the model's download."""

_COUNT = "stand-ins"
"""A catalog that lacks this fact has not been counted, and all its vectors are from one model."""


def may_have_stand_ins(catalog: Catalog) -> bool:
    return bool(catalog.fact(_COUNT) != 0)


def expect_stand_ins(catalog: Catalog, writer: Writer, embedder: Embedder, texts: Collection[str]) -> None:
    """Before the texts are embedded: fetch the multilingual model if they need it, or else count them."""
    count, others = catalog.fact(_COUNT), sum(map(embedder.maps, texts))
    lacking = others if others and not embedder.can_map(download=others > STRAY_SHARE * len(texts)) else 0
    if (count is None and not catalog.size()) or (count is not None and lacking):
        writer.set_fact(_COUNT, (count or 0) + lacking)


def replace_stand_ins(catalog: Catalog, writer: Writer, embedder: Embedder) -> int:
    """Returns how many texts it embedded."""
    count, space = catalog.fact(_COUNT), catalog.space()
    if count == 0 or not space:
        return 0
    if count is None:
        count = sum(
            embedder.maps(stored.chunk.text) for page in catalog.added(0, catalog.head().chunk) for stored in page
        )
        writer.set_fact(_COUNT, count)
    if not count or not embedder.can_map(download=count > STRAY_SHARE * catalog.size()):
        return 0
    embedded = 0
    for page in catalog.added(0, catalog.head().chunk):
        hashes = {stored.chunk.text: stored.chunk.hash for stored in page if embedder.maps(stored.chunk.text)}
        for batch, vectors in embedder.documents(list(hashes)):
            writer.add_vectors(space, {hashes[text]: v.tobytes() for text, v in zip(batch, vectors, strict=True)})
        embedded += len(hashes)
    if embedded:
        writer.start_epoch(space)
    writer.set_fact(_COUNT, 0)
    return embedded
