"""The LangChain tutorial recipe: 1,000-character chunks, sentence-transformers, Chroma and the two classic chains."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from langchain_chroma import Chroma
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.prompts import ChatPromptTemplate
from langchain_text_splitters import RecursiveCharacterTextSplitter

from benchmarks.sets import CHINESE, Task, history_of
from benchmarks.systems import EMBEDDER, MULTILINGUAL_EMBEDDER


def _embeddings(store: Path) -> Embeddings:
    from langchain_huggingface import HuggingFaceEmbeddings

    return HuggingFaceEmbeddings(model_name=MULTILINGUAL_EMBEDDER if store.parent.name in CHINESE else EMBEDDER)


def index(folder: Path, store: Path, embeddings: Embeddings | None = None) -> int:
    documents = [Document(file.read_text("utf-8"), metadata={"source": str(file)}) for file in folder.iterdir()]
    chunks = RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=200).split_documents(documents)
    Chroma.from_documents(chunks, embeddings or _embeddings(store), persist_directory=str(store))
    return len(chunks)


class Assistant:
    def __init__(self, store: Path, model: Any, k: int) -> None:
        from langchain_classic.chains import create_history_aware_retriever, create_retrieval_chain
        from langchain_classic.chains.combine_documents import create_stuff_documents_chain

        def prompt(instruction: str) -> ChatPromptTemplate:
            return ChatPromptTemplate(
                [("system", instruction), ("placeholder", "{chat_history}"), ("human", "{input}")]
            )

        chroma = Chroma(embedding_function=_embeddings(store), persist_directory=str(store))
        plain = chroma.as_retriever(search_kwargs={"k": k})
        self._retriever = (lambda given: given["input"]) | plain
        if model:
            self._retriever = create_history_aware_retriever(model, plain, prompt("Make the question stand alone."))
            answer = create_stuff_documents_chain(model, prompt("Answer from these passages: {context}"))
            self._chain = create_retrieval_chain(self._retriever, answer)

    def search(self, task: Task) -> list[str]:
        passages = self._retriever.invoke({"input": task["question"], "chat_history": history_of(task)})
        return [passage.metadata["source"] for passage in passages]

    def stream(self, task: Task) -> Iterator[str]:
        pieces = self._chain.stream({"input": task["question"], "chat_history": history_of(task)})
        return (piece.get("answer", "") for piece in pieces)
