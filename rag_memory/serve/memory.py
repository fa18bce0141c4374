"""/v1/memory: what is remembered of the caller, from all their sessions."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request

from rag_memory.memory.pieces import described
from rag_memory.memory.standing import stored_requests
from rag_memory.parts import Parts
from rag_memory.request import MAX_QUESTION_CHARACTERS
from rag_memory.serve.failures import Failure
from rag_memory.serve.protocol import Json
from rag_memory.serve.scopes import scope_for


def memory_routes(parts: Parts) -> APIRouter:
    routes, log = APIRouter(prefix="/memory"), parts.memory.log

    @routes.get("/requests")
    def list_requests(request: Request) -> Json:
        requests = stored_requests(log, request.state.rag_user)
        return {"object": "list", "data": [described(each.piece, each.text) for each in requests]}

    @routes.get("/messages")
    def search_messages(
        request: Request,
        q: Annotated[str, Query(max_length=MAX_QUESTION_CHARACTERS, pattern=r"\S")],
        limit: Annotated[int, Query(ge=1, le=100)] = 10,
        collection: str | None = None,
    ) -> Json:
        user = request.state.rag_user
        found = parts.memory.search(
            q, user, scope_for(parts, user, {} if collection is None else {"collection": collection}), limit
        )
        return {"object": "list", "data": [described(piece, piece.excerpt) for piece in found]}

    @routes.delete("/turns/{number}")
    def delete_turn(request: Request, number: Annotated[int, Path(ge=1, lt=2**63)]) -> Json:
        if not log.forget(request.state.rag_user, number):
            raise Failure(404, "turn_not_found", "You have no turn with this number.")
        return {"turn": number, "deleted": True}

    return routes
