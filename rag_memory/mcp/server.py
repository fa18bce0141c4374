"""The tools `search`, `ask` and `list_documents`, under the same scope as a turn."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from rag_memory import tool
from rag_memory.answering.result import closest_passages, source_lines
from rag_memory.chain import assemble
from rag_memory.errors import AccessError, RagMemoryError
from rag_memory.parts import Parts
from rag_memory.scope import Scope

Query = Annotated[str, Field(description=tool.QUERY_DESCRIPTION)]
Paths = Annotated[
    list[str] | str | None, Field(description="Only these files or folders, as list_documents names them.")
]
Filter = Annotated[
    dict[str, Any] | None,
    Field(description='Only files whose metadata matches, as in {"type": "pdf"} or {"date": {"$gte": "2025-01-01"}}.'),
]


def build_server(user: str, **settings: Any) -> MCPServer[None]:
    parts = Parts(**settings, memory="none", retrieval=True)
    chain, read_only = assemble(parts), ToolAnnotations(read_only_hint=True, open_world_hint=False)
    server: MCPServer[None] = MCPServer("rag-memory", log_level="WARNING")

    @contextmanager
    def scoped(path: Paths, filter: Filter) -> Iterator[Scope]:
        try:
            yield parts.scope(user, {"path": path, "filter": filter}, confined=True)
        except AccessError as error:
            logging.getLogger("rag_memory").error("%s", error)  # it may name a path that is closed to this user
            raise ToolError("The access file cannot be used. The server's log has the cause.") from None
        except RagMemoryError as error:
            raise ToolError(str(error)) from None

    @server.tool(description=tool.SEARCH_DESCRIPTION, annotations=read_only, structured_output=False)
    def search(query: Query, path: Paths = None, filter: Filter = None) -> str:
        with scoped(path, filter) as scope:
            return tool.cited(tool.search(parts, scope, query))

    @server.tool(annotations=read_only, structured_output=False)
    def ask(question: Query, path: Paths = None, filter: Filter = None) -> str:
        """Answer one question from the user's documents, with its sources, or say that there is no sure answer."""
        with scoped(path, filter) as scope:
            result = chain.invoke(question, {"configurable": {"scope": scope}})
        sources, closest = "\n".join(source_lines(result)), closest_passages(result)
        shown = result["answer"], "(Cut off.)" * result["cut_off"], sources, tool.cited(closest) if closest else ""
        return "\n\n".join(part for part in shown if part)

    @server.tool(annotations=read_only)
    def list_documents(
        path: Paths = None,
        filter: Filter = None,
        limit: Annotated[int, Field(ge=1, le=1000)] = 100,
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> dict[str, Any]:
        """List the documents that can be searched, with their metadata."""
        with scoped(path, filter) as scope:
            return tool.list_documents(parts, scope, limit, offset)

    return server
