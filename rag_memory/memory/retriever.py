"""Recall as a LangChain retriever."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import SkipValidation

from rag_memory.memory.conversation import Conversation
from rag_memory.memory.recall import Recall
from rag_memory.request import Request, check_question
from rag_memory.scope import Wish, resolve_scope
from rag_memory.settings import Settings


class RecallRetriever(BaseRetriever):
    user: str
    settings: SkipValidation[Settings]
    wish: SkipValidation[Wish]
    log: Any
    recall: Recall

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        scope = resolve_scope(self.settings, self.user, self.wish)
        request = Request(check_question(query), history=None, user=self.user, session=None, scope=scope)
        found = self.recall.search(Conversation(request, self.settings, self.log, None), self.settings.k)
        return [
            Document(
                message.text,
                metadata={
                    "session": message.turn.session,
                    "turn": message.turn.number,
                    "role": "assistant" if message.is_answer else "user",
                    "name": message.name,
                    "time": message.time.isoformat(),
                    "score": round(score, 4),
                },
            )
            for message, score in found
        ]
