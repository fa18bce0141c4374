"""/v1/sessions and /v1/turns: the caller's own conversations. FastAPI runs these plain functions in threads."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request

from rag_memory.parts import Parts
from rag_memory.scope import Scope
from rag_memory.serve.details import read_notes, stored_details
from rag_memory.serve.failures import Failure
from rag_memory.serve.protocol import Json
from rag_memory.serve.sources import present_passages, search_results, stored_turns
from rag_memory.sessions import Turn, TurnLog, check_id
from rag_memory.settings import Settings

Limit = Annotated[int, Query(ge=1, le=1000)]
Number = Annotated[int | None, Query(ge=1, lt=2**31)]


def session_routes(parts: Parts) -> APIRouter:
    routes, log = APIRouter(), parts.memory.log

    @routes.get("/sessions")
    def list_sessions(request: Request, limit: Limit = 100, offset: Annotated[int, Query(ge=0)] = 0) -> Json:
        sessions = log.sessions(request.state.rag_user)[offset:]
        data = [{"id": s.id, "title": s.title, "turns": s.turns, "updated": s.updated} for s in sessions[:limit]]
        return {"object": "list", "data": data, "has_more": len(sessions) > limit}

    @routes.get("/sessions/{session:path}")
    def list_turns(request: Request, session: str, limit: Limit = 100, before: Number = None) -> Json:
        user = request.state.rag_user
        found = log.turns(user, check_id("session_id", session), before=before, last=limit + 1)
        if not found and before is None:
            raise _no_session()
        data = shown_turns(log, user, found[-limit:], parts.settings, parts.scope(user, {}))
        return {"object": "list", "data": data, "has_more": len(found) > limit}

    @routes.delete("/sessions/{session:path}")
    def delete_session(request: Request, session: str) -> Json:
        if not log.delete(request.state.rag_user, check_id("session_id", session)):
            raise _no_session()
        return {"id": session, "deleted": True}

    @routes.get("/turns/{number}")
    def describe_turn(request: Request, number: Annotated[int, Path(ge=1, lt=2**31)]) -> Json:
        user = request.state.rag_user
        turns = log.get(user, [number])
        if not (note := read_notes(log, user, turns).get(number)):
            raise Failure(404, "turn_not_found", "You have no turn with this number that was asked over HTTP.")
        return stored_details(turns[0], note, log, user, parts.settings, parts.scope(user, {}))

    return routes


def shown_turns(log: TurnLog, user: str, turns: Sequence[Turn], settings: Settings, scope: Scope) -> list[Json]:
    """A run of one session's turns, each with the path that it was narrowed to, and its search results."""
    notes, shown = read_notes(log, user, turns), stored_turns(turns, settings, scope)
    for turn in shown:
        note = notes.get(turn["number"], {})
        offered = present_passages(note["passages"], settings, scope) if note.get("offers_closest") else []
        turn |= {"path": note.get("path"), "closest": search_results(offered, turn["question"])}
    return shown


def _no_session() -> Failure:
    return Failure(404, "session_not_found", "You have no session with this id.")
