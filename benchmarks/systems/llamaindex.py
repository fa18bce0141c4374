"""LlamaIndex's CondensePlusContextChatEngine with the same two encoders: vectors and BM25 fused, then reranked."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import chromadb
from llama_index.core import Settings, SimpleDirectoryReader, StorageContext, VectorStoreIndex
from llama_index.core.chat_engine import CondensePlusContextChatEngine
from llama_index.core.llms import ChatMessage, CompletionResponse, CustomLLM, LLMMetadata
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.postprocessor import SentenceTransformerRerank
from llama_index.core.retrievers import QueryFusionRetriever
from llama_index.embeddings.huggingface import HuggingFaceEmbedding
from llama_index.retrievers.bm25 import BM25Retriever
from llama_index.vector_stores.chroma import ChromaVectorStore

from benchmarks.sets import Task
from benchmarks.systems import EMBEDDER

RERANKER, SHORTLIST = "cross-encoder/ms-marco-MiniLM-L6-v2", 16


def _vectors(store: Path) -> ChromaVectorStore:
    Settings.embed_model = HuggingFaceEmbedding(EMBEDDER, embed_batch_size=32)
    return ChromaVectorStore(chromadb.PersistentClient(store).get_or_create_collection("chunks"))


def index(folder: Path, store: Path) -> int:
    documents = SimpleDirectoryReader(folder).load_data()
    for document in documents:  # the files' numbered paths would only blur the vectors
        document.excluded_embed_metadata_keys = document.excluded_llm_metadata_keys = list(document.metadata)
    nodes = SentenceSplitter(chunk_size=256, chunk_overlap=20).get_nodes_from_documents(documents)
    VectorStoreIndex(nodes, storage_context=StorageContext.from_defaults(vector_store=_vectors(store)))
    BM25Retriever.from_defaults(nodes=nodes, similarity_top_k=SHORTLIST).persist(str(store / "bm25"))
    return len(nodes)


class Replayed(CustomLLM):
    replay: Any

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata(context_window=32_000)

    def complete(self, *_: Any, **__: Any) -> CompletionResponse:
        return CompletionResponse(text="".join(self.replay.pieces()))

    def stream_complete(self, *_: Any, **__: Any) -> Iterator[CompletionResponse]:
        return (CompletionResponse(text=piece, delta=piece) for piece in self.replay.pieces())


class Assistant:
    def __init__(self, store: Path, model: Any, k: int) -> None:
        Settings.llm = Replayed(replay=model)
        by_vector = VectorStoreIndex.from_vector_store(_vectors(store)).as_retriever(similarity_top_k=SHORTLIST)
        both = QueryFusionRetriever(
            [by_vector, BM25Retriever.from_persist_dir(str(store / "bm25"))],
            mode="reciprocal_rerank",
            similarity_top_k=SHORTLIST,
            num_queries=1,
            use_async=False,
        )
        reranker = SentenceTransformerRerank(top_n=k, model=RERANKER)
        self._engine = CondensePlusContextChatEngine.from_defaults(both, node_postprocessors=[reranker])

    def search(self, task: Task) -> list[str]:
        question = self._engine._condense_question(_history(task), task["question"])
        return [node.metadata["file_name"] for node in self._engine._get_nodes(question)]

    def stream(self, task: Task) -> Iterator[str]:
        return self._engine.stream_chat(task["question"], _history(task)).response_gen


def _history(task: Task) -> list[ChatMessage]:
    return [
        ChatMessage(text, role=role)
        for turn in task["history"]
        for role, text in zip(("user", "assistant"), turn, strict=True)
    ]
