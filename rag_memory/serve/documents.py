"""/v1/documents: the files that the caller may see."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Request

from rag_memory.errors import InputError
from rag_memory.parts import Parts
from rag_memory.serve.protocol import Json
from rag_memory.serve.scopes import scope_for
from rag_memory.serve.sessions import Limit
from rag_memory.tool import list_documents


def document_routes(parts: Parts) -> APIRouter:
    routes = APIRouter()

    @routes.get("/documents")
    def documents(request: Request, limit: Limit = 100, offset: Annotated[int, Query(ge=0)] = 0) -> Json:
        query = request.query_params
        asked: Json = {**query, "path": query.getlist("path") or None}
        try:
            asked["filter"] = json.loads(query.get("filter", "null"))
        except (ValueError, RecursionError):
            raise InputError('filter is JSON, such as {"year": 2025}.') from None
        scope = scope_for(parts, request.state.rag_user, asked)
        return {"object": "list", **list_documents(parts, scope, limit, offset)}

    return routes
