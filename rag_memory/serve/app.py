"""Puts the routes behind the guard."""

import mimetypes
from pathlib import Path
from typing import Annotated, NoReturn

import numpy as np
from fastapi import Depends, FastAPI, Header, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from rag_memory.parts import Parts
from rag_memory.serve.callers import Callers
from rag_memory.serve.completions import completion_routes
from rag_memory.serve.documents import document_routes
from rag_memory.serve.failures import Failure
from rag_memory.serve.guard import Guard
from rag_memory.serve.memory import memory_routes
from rag_memory.serve.page import page_routes
from rag_memory.serve.sessions import session_routes
from rag_memory.sessions import LOCAL_USER

WEB = Path(__file__).parent / "web"


def app_over(parts: Parts, max_turns: int) -> FastAPI:
    callers, log = Callers(parts.settings), parts.memory.log
    # A mounted app gets no lifespan events.
    parts.warm_up()

    async def identify(request: Request, authorization: Annotated[str, Header()] = "") -> None:
        request.state.rag_user = callers.user(authorization)

    # FastAPI's documentation pages load their scripts from elsewhere.
    app = FastAPI(openapi_url=None, exception_handlers={HTTPException: _no_route, RequestValidationError: _invalid})
    app.add_middleware(Guard, callers, parts.settings)
    if callers.origins:
        app.add_middleware(CORSMiddleware, allow_origins=callers.origins, allow_methods=["*"], allow_headers=["*"])
    others = (make(parts) for make in (session_routes, document_routes, memory_routes, page_routes))
    for routes in (completion_routes(parts, max_turns), *others):
        app.include_router(routes, prefix="/v1", dependencies=[Depends(identify)])
    # Windows takes these from its registry, where they can be wrong, and a browser then refuses the file.
    for extension, kind in ((".js", "text/javascript"), (".css", "text/css"), (".svg", "image/svg+xml")):
        mimetypes.add_type(kind, extension)
    app.mount("/web", StaticFiles(directory=WEB))

    @app.get("/")
    async def page() -> FileResponse:
        return FileResponse(WEB / "index.html")

    @app.get("/health")
    def health() -> dict[str, str]:
        log.revision(LOCAL_USER)
        parts.scope(None, {})
        if parts.search:
            # The stored probe vector reaches Chroma without a call to the embedder.
            index = parts.search.index
            view, space = index.view(), index.catalog.space()
            index.candidates(view, np.array([space.probe] if space else [], np.float32), [], 1)
        return {"status": "ok"}

    return app


async def _no_route(request: Request, error: HTTPException) -> NoReturn:
    raise Failure(error.status_code, "invalid_request", f"{error.detail}. docs/deployment.md lists the endpoints.")


async def _invalid(request: Request, error: RequestValidationError) -> NoReturn:
    problem = error.errors()[0]
    param = None if problem["type"] == "json_invalid" else ".".join(map(str, problem["loc"][1:])) or None
    where = param or "The body must be a JSON object, sent as application/json"
    raise Failure(400, "invalid_request", f"{where}: {problem['msg']}.", param)
