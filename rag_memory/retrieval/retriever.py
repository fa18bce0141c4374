"""The history-aware retriever: the user's own words are searched while the rewrite is in flight."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

from langchain_core.documents import Document
from langchain_core.runnables import Runnable, RunnableLambda, RunnableParallel, RunnablePassthrough

from rag_memory.retrieval.inquiry import Found, Inquiry
from rag_memory.retrieval.rewrite import Rewriter
from rag_memory.retrieval.search import Begun, Search
from rag_memory.retrieval.subject import LEADS, Lead, resolve
from rag_memory.text.wording import is_small_talk, leans_on_history
from rag_memory.usage import usage_since

LangChainRetriever = Runnable[str, list[Document]]
SearchIn = Callable[[str], Search]
"""Gives the search of a collection."""


def history_aware_retriever(
    rewriter: Rewriter, source: SearchIn | LangChainRetriever | None, k: int | None
) -> Runnable[Inquiry, Found]:
    """`k` cuts what a LangChain retriever returns. With no source, nothing is searched."""
    rewrite = RunnableLambda(rewriter.rewrite, rewriter.arewrite, name="rewrite_question").with_config(tags=["rewrite"])
    steps = None
    if source is not None:
        steps = _over_retriever(rewrite, source, k) if isinstance(source, Runnable) else _over_index(rewrite, source)

    def route(inquiry: Inquiry) -> Any:
        searches = steps and inquiry.needs_passages and not is_small_talk(inquiry.question)
        return steps if searches else Found(inquiry.question)

    async def aroute(inquiry: Inquiry) -> Any:
        return route(inquiry)

    return RunnableLambda(route, aroute, name="history_aware_retriever")


def _over_index(rewrite: Runnable[Inquiry, Any], search_in: SearchIn) -> Runnable[Inquiry, Found]:
    def start(inquiry: Inquiry) -> Begun:
        return search_in(inquiry.scope.collection).start(inquiry)

    def add_rewrite(done: dict[str, Any]) -> Found:
        search = search_in(done["search"].inquiry.scope.collection)
        return _with_usage(search.finish(done["search"], done["rewrite"].text), done)

    return RunnableParallel(rewrite=rewrite, search=RunnableLambda(start, name="search")) | RunnableLambda(
        add_rewrite, name="rank"
    )


def _over_retriever(
    rewrite: Runnable[Inquiry, Any], retriever: LangChainRetriever, k: int | None
) -> Runnable[Inquiry, Found]:
    def queries(done: dict[str, Any]) -> list[str]:
        inquiry, rewritten = done["inquiry"], done["rewrite"].text
        if not rewritten and inquiry.recent and leans_on_history(inquiry.question):
            rewritten = f"{inquiry.recent[-1].question}\n{inquiry.question}"
        return list(dict.fromkeys(filter(None, [rewritten, inquiry.question])))

    def merge(done: dict[str, Any]) -> Found:
        passages = _interleaved(done["results"])[: k or max(map(len, done["results"]))]
        standalone = done["rewrite"].text or done["inquiry"].question
        leads = [Lead(str(p.metadata.get("heading", "")), p.page_content) for p in passages[:LEADS]]
        usage = {"search": usage_since(done["start"])}
        return _with_usage(Found(standalone, passages, usage, resolve(done["inquiry"], leads)), done)

    return (
        RunnableParallel(rewrite=rewrite, inquiry=RunnablePassthrough())
        | RunnablePassthrough.assign(start=lambda _: perf_counter(), results=RunnableLambda(queries) | retriever.map())
        | RunnableLambda(merge)
    )


def _interleaved(results: Sequence[Sequence[Document]]) -> list[Document]:
    ranked = sorted(((rank, passage) for found in results for rank, passage in enumerate(found)), key=lambda p: p[0])
    unique: dict[str, Document] = {}
    for _, passage in ranked:
        unique.setdefault(passage.page_content, passage)
    return list(unique.values())


def _with_usage(found: Found, done: dict[str, Any]) -> Found:
    usage = done["rewrite"].usage
    return replace(found, usage={"rewrite": usage} | found.usage) if usage else found
