"""Assembles the steps of a turn from settings and from the objects that a caller brings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from time import perf_counter
from typing import Any

from langchain_core.documents import BaseDocumentCompressor
from langchain_core.embeddings import Embeddings
from langchain_core.prompts import BasePromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from rag_memory import prompts
from rag_memory.answering.budget import Budget
from rag_memory.answering.draft import Draft
from rag_memory.answering.generate import Generate
from rag_memory.answering.listing import asks_for_listing, listing
from rag_memory.answering.quote import Quote
from rag_memory.answering.scorers import Scorers
from rag_memory.errors import SettingsError
from rag_memory.index.reader import Index
from rag_memory.memory.manager import MemoryManager, MemorySpec
from rag_memory.memory.recall import RECALLED
from rag_memory.memory.staleness import listing_of
from rag_memory.models.chat import LanguageModel, load_chat_model
from rag_memory.models.embeddings import configure
from rag_memory.models.rerankers import Rerankers
from rag_memory.request import read_request
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.retrieval.retriever import LangChainRetriever, history_aware_retriever
from rag_memory.retrieval.rewrite import Rewriter
from rag_memory.retrieval.search import Search
from rag_memory.scope import Scope, Wish, resolve_scope
from rag_memory.scope.wish import KEYS, LOOK_ALIKES, refuse_keys
from rag_memory.threads import shared

Prompt = BasePromptTemplate[Any]
State = dict[str, Any]


class Parts:
    def __init__(
        self,
        *,
        llm: LanguageModel | str | None = None,
        embeddings: Embeddings | str | None = None,
        reranker: BaseDocumentCompressor | str | None = None,
        memory: MemorySpec | None = None,
        retriever: LangChainRetriever | None = None,
        answer_prompt: Prompt | None = None,
        rewrite_prompt: Prompt | None = None,
        **given: Any,
    ) -> None:
        either = {"llm": llm, "memory": memory, "reranker": reranker}
        named = {name: value for name, value in either.items() if isinstance(value, str)}
        settings, self.embedder = configure(embeddings, given | named)
        self.settings, self.model = settings, load_chat_model(settings, None if isinstance(llm, str) else llm)
        self.memory = MemoryManager(settings.memory if memory is None else memory, settings, self.model, self.embedder)
        if not settings.retrieval and self.model is None:
            raise SettingsError("With retrieval off there is nothing to quote. Set OPENAI_API_KEY or llm.")

        self.rerankers = Rerankers(settings, None if isinstance(reranker, str) else reranker)
        self._own_retriever = retriever
        self.searches = settings.retrieval and not retriever
        if retriever and (settings.access or settings.filter):
            raise SettingsError("access and filter restrict the index, and cannot restrict a retriever of your own.")
        self.search_in = shared(
            lambda collection: Search(Index(settings, self.embedder, collection), settings, self.rerankers)
        )
        rewrite_prompt = _checked(rewrite_prompt or prompts.REWRITE_PROMPT, {"input"}, {"transcript", "chat_history"})
        self.history_aware_retriever = history_aware_retriever(
            Rewriter(self.model, rewrite_prompt, settings),
            (retriever or self.search_in) if settings.retrieval else None,
            settings.k if "k" in settings.model_fields_set else None,
        )

        usual, persona = (
            (prompts.ANSWER_PROMPT, prompts.PERSONA)
            if settings.retrieval
            else (prompts.CHAT_PROMPT, prompts.CHAT_PERSONA)
        )
        needed = {"input", "context"} if settings.retrieval else {"input"}
        answer_prompt = _checked(answer_prompt or usual, needed, {"persona", "chat_history", "context"})
        self._budget = self.model and Budget(self.model, answer_prompt, settings.system_prompt or persona)

    @property
    def search(self) -> Search | None:
        """That of the usual collection."""
        return self.search_in(self.settings.collection) if self.searches else None

    def warm_up(self) -> None:
        """Load now what the first turn would load, and raise what it would raise about the index and its rules."""
        if self.search:
            self.search.warm_up()
        self.scope(None, {})

    def scope(self, user: str | None, options: Mapping[str, Any], *, confined: bool = False) -> Scope:
        if retriever := self._own_retriever:
            # Any other runnable may read these options itself.
            if isinstance(retriever, BaseRetriever) or confined:
                refuse_keys((key for key in options if options[key]), KEYS | LOOK_ALIKES, "Your retriever ignores it.")
            return Scope(self.settings.collection)
        if not (self.searches or self.settings.access):
            return Scope(Wish.read(options).collection or self.settings.collection)
        return resolve_scope(self.settings, user, Wish.read(options), confined=confined)

    def load_memory(self, given: Any, config: RunnableConfig) -> State:
        request = read_request(given, config, self.scope)
        return {"request": request, "memory": self.memory.load(request)}

    def inquiry(self, state: State) -> Inquiry:
        request, memory = state["request"], state["memory"]
        recalled = [note.text for note in memory.view.notes if note.label == RECALLED]
        return Inquiry(request.question, memory.recent, recalled, request.scope)

    def turn_inquiry(self, state: State) -> Inquiry:
        """A turn needs no passages if memory or the catalog answers it."""
        is_answered = state["memory"].reply or self._lists_files(state["request"].question)
        return replace(self.inquiry(state), needs_passages=not is_answered)

    def fit_budget(self, state: State) -> Draft:
        draft = Draft(state["request"], state["memory"], state["found"])
        return self._budget.fit(draft) if self._budget else draft

    def answer(self, draft: Draft) -> Runnable[Draft, Any]:
        """Chooses who answers: memory, the catalog, or else the model or a quotation."""
        if reply := draft.memory.reply:
            return RunnableLambda(lambda _: draft.whole(reply(), False), name="memory_reply")
        return RunnableLambda(self._list_files) if self._lists_files(draft.request.question) else self._from_passages

    def _lists_files(self, question: str) -> bool:
        return self.searches and asks_for_listing(question)

    def _list_files(self, draft: Draft) -> State:
        start, scope = perf_counter(), draft.request.scope
        self.search_in(scope.collection).index.require()
        depends_on = listing_of(self.settings, scope)
        text = listing(draft.request.question, scope.files(self.settings))
        return draft.whole(text, True, depends_on=depends_on, start=start)

    @cached_property
    def _from_passages(self) -> Runnable[Draft, Any]:
        if self.model is None:
            return RunnableLambda(Quote(Scorers(self.rerankers, self.embedder), self.embedder).answer, name="quote")
        generate = Generate(self.model, self.settings)
        return RunnableLambda(generate.stream, generate.astream, name="generate")  # type: ignore[arg-type]


def _checked(prompt: Prompt, needed: set[str], optional: set[str]) -> Prompt:
    used = set(prompt.input_variables)
    if wrong := sorted(needed - used) or sorted(used - needed - optional):
        problem = "lacks" if wrong[0] in needed else "has the unknown variable"
        raise SettingsError(f"The prompt {problem} {{{wrong[0]}}}. It can use: {', '.join(sorted(needed | optional))}.")
    return prompt
