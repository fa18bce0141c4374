"""Mem0 with inference off, and LlamaIndex's vector memory. `benchmarks.recall` runs this in the peers' environment.

It reads one job a line, and answers each with what every peer recalls. For a vector it asks its parent, so that all
sides use the very same embedder.
"""

import asyncio
import json
import os
import sys
import tempfile

SCRATCH = tempfile.TemporaryDirectory()
os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=SCRATCH.name)
PARENT, sys.stdout = sys.stdout, sys.stderr
RECALLED = 80


def embed(text: str) -> list[float]:
    print(json.dumps({"embed": text}), file=PARENT, flush=True)
    return json.loads(input())


def mem0(messages: list[dict], questions: list[str], stopwords: list[str]) -> list[list[int]]:
    from fastembed.sparse.bm25 import Bm25
    from langchain_core.embeddings import Embeddings
    from mem0 import Memory
    from qdrant_client import QdrantClient

    class Parent(Embeddings):
        def embed_query(self, text: str) -> list[float]:
            return embed(text)

        def embed_documents(self, texts: list[str]) -> list[list[float]]:
            return list(map(embed, texts))

    store = {"client": QdrantClient(":memory:"), "path": SCRATCH.name, "embedding_model_dims": len(embed("size"))}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": store},
            "embedder": {"provider": "langchain", "config": {"model": Parent()}},
            "llm": {"provider": "openai", "config": {"api_key": "never used"}},
            "history_db_path": ":memory:",
        }
    )
    # Its keyword search would download a list of stop words, and silently go without keywords if it cannot.
    memory.vector_store._bm25_encoder = Bm25("Qdrant/bm25", specific_model_path=SCRATCH.name, stopwords=set(stopwords))
    for at, message in enumerate(messages):
        memory.add([message], user_id="user", infer=False, metadata={"at": at})
    found = (memory.search(asked, filters={"user_id": "user"}, top_k=RECALLED, threshold=0) for asked in questions)
    return [[result["metadata"]["at"] for result in each["results"]] for each in found]


async def llamaindex(messages: list[dict], questions: list[str]) -> list[list[int]]:
    from llama_index.core.embeddings import BaseEmbedding
    from llama_index.core.llms import ChatMessage
    from llama_index.core.memory import VectorMemoryBlock
    from llama_index.vector_stores.qdrant import QdrantVectorStore
    from qdrant_client import AsyncQdrantClient

    class Parent(BaseEmbedding):
        def _get_text_embedding(self, text: str) -> list[float]:
            return embed(text.partition(">")[2].removesuffix("</message>"))  # its markup would only blur the vector

        def _get_query_embedding(self, query: str) -> list[float]:
            return embed(query)

        async def _aget_query_embedding(self, query: str) -> list[float]:
            return embed(query)

    store = QdrantVectorStore("memory", aclient=AsyncQdrantClient(":memory:"))
    block = VectorMemoryBlock(vector_store=store, embed_model=Parent(), similarity_top_k=RECALLED)
    for message in messages:
        await block.aput([ChatMessage(**message)])
    texts = [f"<message role='{message['role']}'>{message['content']}</message>" for message in messages]
    found = [await block.aget([ChatMessage(asked)]) for asked in questions]
    return [[at for _, at in sorted((each.find(t), at) for at, t in enumerate(texts) if t in each)] for each in found]


if __name__ == "__main__":
    while line := sys.stdin.readline():
        job = json.loads(line)
        results = {"Mem0": mem0(**job), "LlamaIndex": asyncio.run(llamaindex(job["messages"], job["questions"]))}
        print(json.dumps({"results": results}), file=PARENT, flush=True)
