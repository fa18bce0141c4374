"""The stuff-documents prompt, under one token budget for instructions, memory, passages and the reply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, merge_message_runs
from langchain_core.prompts import BasePromptTemplate

from rag_memory.answering.draft import Draft
from rag_memory.answering.names import shown_paths, sources_of
from rag_memory.citations import escaped
from rag_memory.errors import InputError
from rag_memory.memory.view import View
from rag_memory.models.chat import ChatModel
from rag_memory.models.tokens import shorten
from rag_memory.prompts import CITING_RULE, fenced

MEMORY_SHARE = 0.4
"""What memory may hold on to when it competes with passages."""


@dataclass(frozen=True)
class Budget:
    model: ChatModel
    prompt: BasePromptTemplate[Any]
    persona: str

    def fit(self, draft: Draft) -> Draft:
        """The draft with its prompt, and with only the memory and passages that the prompt holds."""
        model, question = self.model, draft.request.question
        passages, view = draft.found.passages, draft.memory.view
        room = model.prompt_tokens - model.size(self._messages(question, [], View()))
        if room < 0:
            raise InputError(
                f"The question and instructions are {-room:,} tokens too long for {model.name}. "
                "Shorten the question, or raise context_tokens if the model has more."
            )
        while (excess := model.size(messages := self._messages(question, passages, view)) - model.prompt_tokens) > 0:
            passages = self._leading(passages, room - min(view.tokens(model.count), round(room * MEMORY_SHARE)))
            view = view.within(room - model.count(_numbered(passages)), model.count)
            room -= min(excess, 16 + room // 16)  # in case the parts count for more together, or a template repeats one
        found, memory = replace(draft.found, passages=passages), replace(draft.memory, view=view)
        return replace(draft, found=found, memory=memory, prompt=messages)

    def _leading(self, passages: list[Document], tokens: int) -> list[Document]:
        count = self.model.count
        kept: list[Document] = []
        for passage in passages:
            size = count(_numbered([passage])) + 2
            if size > tokens:
                overhead = count(_numbered([passage.model_copy(update={"page_content": ""})])) + 8
                if not kept and (text := shorten(passage.page_content, tokens - overhead, count)):
                    kept.append(passage.model_copy(update={"page_content": text}))
                break
            kept.append(passage)
            tokens -= size
        return kept

    @cached_property
    def _says_how_to_cite(self) -> bool:
        return (
            "[1]" in self.prompt.format_prompt(persona=self.persona, context="", chat_history=[], input="").to_string()
        )

    def _messages(self, question: str, passages: Sequence[Document], view: View) -> list[BaseMessage]:
        context = _numbered(passages) + f"\n\n{CITING_RULE}" * (bool(passages) and not self._says_how_to_cite)
        prompt = self.prompt.format_prompt(
            persona=self.persona, context=context, chat_history=view.messages(), input=fenced(question)
        )
        # Many chat templates refuse two messages in a row from one side.
        return list(merge_message_runs(prompt.to_messages(), chunk_separator="\n\n"))


def _numbered(passages: Sequence[Document]) -> str:
    texts = (
        escaped(f"{_origin(passage, path)}\n{passage.page_content}", len(passages))
        for passage, path in zip(passages, shown_paths(sources_of(passages)), strict=True)
    )
    return fenced("\n\n".join(f"[{number}] {text}" for number, text in enumerate(texts, 1)))


def _origin(passage: Document, path: str) -> str:
    metadata = passage.metadata
    notes = [f"dated {metadata['date']}" if metadata.get("date") else "", "read by OCR" if metadata.get("ocr") else ""]
    return " ".join(", ".join(filter(None, [path, *notes])).split())
