"""Chroma as a follower of the catalog, embedded or on a server. Only the holder of the ingest lock writes to it."""

from rag_memory.index.catalog import Catalog
from rag_memory.index.chroma.embedded import EmbeddedChroma
from rag_memory.index.chroma.server import ChromaServer


def chroma_for(catalog: Catalog) -> EmbeddedChroma | ChromaServer:
    return ChromaServer(catalog) if catalog.settings.chroma_url else EmbeddedChroma(catalog)
