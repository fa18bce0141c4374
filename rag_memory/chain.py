"""One turn, from top to bottom, and the retrievers that can be used on their own."""

from collections.abc import Sequence
from typing import Any

from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.embeddings import Embeddings
from langchain_core.runnables import Runnable, RunnableLambda, RunnablePassthrough

from rag_memory.answering.draft import RagOutput
from rag_memory.answering.record import record_turn
from rag_memory.memory.manager import MemorySpec
from rag_memory.memory.recall import Recall
from rag_memory.memory.retriever import RecallRetriever
from rag_memory.models.chat import LanguageModel
from rag_memory.models.embeddings import configure
from rag_memory.parts import Parts, Prompt
from rag_memory.request import InputSchema, RagInput
from rag_memory.retrieval.inquiry import Found
from rag_memory.retrieval.retriever import LangChainRetriever
from rag_memory.scope import Wish
from rag_memory.sessions import check_id, open_log


def assemble(parts: Parts, *, with_draft: bool = False) -> Runnable[RagInput | str, RagOutput]:
    """`with_draft` adds the key `draft` to the result, for a front end that shows what the answer was made from."""
    turn: Runnable[Any, Any] = (
        RunnableLambda(parts.load_memory)
        | RunnablePassthrough.assign(found=parts.turn_inquiry | parts.history_aware_retriever)
        | parts.fit_budget
        | parts.answer
        | record_turn(parts.memory, with_draft=with_draft)
    )
    return turn.with_types(input_type=InputSchema, output_type=RagOutput).with_config(run_name="rag_chain")


def search_steps(parts: Parts) -> Runnable[RagInput | str, Found]:
    return RunnableLambda(parts.load_memory) | parts.inquiry | parts.history_aware_retriever


def build_rag_chain(
    *,
    llm: LanguageModel | str | None = None,
    embeddings: Embeddings | str | None = None,
    reranker: BaseDocumentCompressor | str | None = None,
    memory: MemorySpec | None = None,
    retriever: LangChainRetriever | None = None,
    answer_prompt: Prompt | None = None,
    rewrite_prompt: Prompt | None = None,
    **settings: Any,
) -> Runnable[RagInput | str, RagOutput]:
    """A chain that answers from the documents, with memory. One chain serves any number of threads and tasks.

    With a `session_id` in the config's `configurable`, turns are stored, under `user_id` if that is given too.
    With `chat_history` in the input, the caller keeps them. `settings` are those of `Settings`, such as `home`,
    `window`, `k` and `system_prompt`. Encoders load on the first turn.
    """
    return assemble(
        Parts(
            llm=llm,
            embeddings=embeddings,
            reranker=reranker,
            memory=memory,
            retriever=retriever,
            answer_prompt=answer_prompt,
            rewrite_prompt=rewrite_prompt,
            **settings,
        )
    )


def build_history_aware_retriever(**options: Any) -> Runnable[RagInput | str, list[Document]]:
    """The passages for a question and its history, best first. Takes `build_rag_chain`'s options; stores nothing."""
    options.setdefault("memory", "window")
    parts = Parts(**options)
    return search_steps(parts) | (lambda found: found.passages)


def build_recall_retriever(
    *, user_id: str, groups: Sequence[str] | None = None, embeddings: Embeddings | str | None = None, **settings: Any
) -> Runnable[str, list[Document]]:
    """That user's earlier messages from any session, best first. Outdated answers are left out."""
    loaded, embedder = configure(embeddings, settings)
    user = check_id("user_id", user_id)
    return RecallRetriever(
        user=user, settings=loaded, wish=Wish.read({"groups": groups}), log=open_log(loaded), recall=Recall(embedder)
    )
