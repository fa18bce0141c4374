"""/v1/sessions: the caller's own conversations. The routes are plain functions, which FastAPI runs in threads."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from rag_memory.parts import Parts
from rag_memory.serve.failures import Failure
from rag_memory.serve.protocol import Json
from rag_memory.serve.sources import stored_turns
from rag_memory.sessions import TurnLog, check_id

Limit = Annotated[int, Query(ge=1, le=1000)]
Number = Annotated[int | None, Query(ge=1, lt=2**31)]


def session_routes(log: TurnLog, parts: Parts) -> APIRouter:
    routes = APIRouter(prefix="/sessions")

    @routes.get("")
    def list_sessions(request: Request, limit: Limit = 100, offset: Annotated[int, Query(ge=0)] = 0) -> Json:
        sessions = log.sessions(request.state.rag_user)[offset:]
        data = [{"id": s.id, "title": s.title, "turns": s.turns, "updated": s.updated} for s in sessions[:limit]]
        return {"object": "list", "data": data, "has_more": len(sessions) > limit}

    @routes.get("/{session:path}")
    def list_turns(request: Request, session: str, limit: Limit = 100, before: Number = None) -> Json:
        found = log.turns(request.state.rag_user, check_id("session_id", session), before=before, last=limit + 1)
        if not found and before is None:
            raise _no_session()
        data = stored_turns(found[-limit:], parts.settings, parts.scope(request.state.rag_user, {}))
        return {"object": "list", "data": data, "has_more": len(found) > limit}

    @routes.delete("/{session:path}")
    def delete_session(request: Request, session: str) -> Json:
        if not log.delete(request.state.rag_user, check_id("session_id", session)):
            raise _no_session()
        return {"id": session, "deleted": True}

    return routes


def _no_session() -> Failure:
    return Failure(404, "session_not_found", "You have no session with this id.")
