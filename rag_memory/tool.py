"""The documents as an agent uses them: a search that returns cited passages, and the list of files."""

import json
from typing import Any

from langchain_core.documents import Document
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel, Field

from rag_memory.citations import escaped, source_label
from rag_memory.errors import InputError
from rag_memory.parts import Parts
from rag_memory.request import check_question, read_scope
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.scope import Scope

SEARCH_DESCRIPTION = (
    "Search the user's documents. Returns the closest passages, best first, each under its source. They may not "
    "answer the query, so read them before you rely on them, and name the source of each that you use."
)
QUERY_DESCRIPTION = "A question or phrase that is clear without the conversation, in any language."
NOTHING_FOUND = "No passage was found."


class SearchInput(BaseModel):
    query: str = Field(description=QUERY_DESCRIPTION)


def build_search_tool(
    *, name: str = "search_documents", description: str = SEARCH_DESCRIPTION, **options: Any
) -> BaseTool:
    """A LangChain tool whose text is the cited passages, and whose artifact is their Documents.

    It takes `build_rag_chain`'s options, and calls no chat model. The caller and the scope come from the config's
    `configurable`, which the agent's model cannot write.
    """
    options.update(llm="none", memory="none")
    parts = Parts(**options)

    def search_documents(query: str, config: RunnableConfig) -> tuple[str, list[Document]]:
        scope = read_scope(config, parts.scope)
        try:
            passages = search(parts, scope, query)
        except InputError as error:
            raise ToolException(str(error)) from None
        return cited(passages), passages

    return StructuredTool.from_function(
        search_documents,
        name=name,
        description=description,
        args_schema=SearchInput,
        response_format="content_and_artifact",
        handle_tool_error=True,
    )


def search(parts: Parts, scope: Scope, query: str) -> list[Document]:
    return parts.history_aware_retriever.invoke(Inquiry(check_question(query), scope=scope)).passages


def cited(passages: list[Document]) -> str:
    texts = (f"[{n}] {source_label(p)}\n{escaped(p.page_content, len(passages))}" for n, p in enumerate(passages, 1))
    return "\n\n".join(texts) or NOTHING_FOUND


def list_documents(parts: Parts, scope: Scope, limit: int, offset: int) -> dict[str, Any]:
    files = scope.files(parts.settings)
    data = [
        {"source": file.source, "chunks": file.chunks, "metadata": json.loads(file.metadata)}
        for file in files[offset : offset + limit]
    ]
    return {"data": data, "total": len(files), "has_more": len(files) > offset + limit}
