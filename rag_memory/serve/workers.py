"""Runs the app under uvicorn, in one process or several."""

import gc
import json
import logging
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import uvicorn
from fastapi import FastAPI

from rag_memory.serve import create_app

OPTIONS_VARIABLE = "_RAG_MEMORY_WORKER_OPTIONS"
"""A worker is a new interpreter, and uvicorn hands its app factory no arguments."""


def serve(host: str, port: int, workers: int, options: dict[str, Any]) -> int:
    """Serve until a signal comes, and return the exit status."""
    if workers > 1:
        # uvicorn restarts a failing worker without end. A child tries first, so that this process stays small.
        with ProcessPoolExecutor(1, get_context("spawn")) as child:
            child.submit(_try_app, options).result()
        os.environ[OPTIONS_VARIABLE] = json.dumps(options)
    app = f"{__name__}:worker_app" if workers > 1 else ready_app(options)
    try:
        uvicorn.run(
            app,
            factory=workers > 1,
            host=host,
            port=port,
            workers=workers,
            ws="none",
            access_log=False,  # a URL can hold a session's name, or a misplaced key
            timeout_worker_healthcheck=60,  # loading the encoders on a busy machine outlasts the default
            timeout_graceful_shutdown=30,
        )
    except SystemExit:  # uvicorn has logged the reason, such as a port in use
        return 1
    return 0


def ready_app(options: dict[str, Any]) -> FastAPI:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    app = create_app(**options)
    # A full collection of all that the libraries have loaded would stop the event loop each time.
    gc.freeze()
    return app


def worker_app() -> FastAPI:
    return ready_app(json.loads(os.environ[OPTIONS_VARIABLE]))


def _try_app(options: dict[str, Any]) -> None:
    create_app(**options)
