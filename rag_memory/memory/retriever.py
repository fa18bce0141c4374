"""Recall as a LangChain retriever."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import SkipValidation

from rag_memory.memory.conversation import Conversation
from rag_memory.memory.pieces import described
from rag_memory.memory.recall import Recall, is_shown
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
        k, found = self.settings.k, dict[str, Document]()
        for piece, hit in self.recall.stored(Conversation(request, self.settings, self.log, None), 2 * k + 10):
            if is_shown(piece) and piece.text != query:
                metadata = described(piece, piece.text) | {"score": round(hit.score, 4)}
                found.setdefault(piece.text, Document(str(metadata.pop("text")), metadata=metadata))
        return list(found.values())[:k]
