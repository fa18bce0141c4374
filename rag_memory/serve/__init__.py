"""The chain over HTTP: an OpenAI-compatible endpoint, a sessions API and a web page."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from rag_memory.errors import missing_extra

if TYPE_CHECKING:
    from fastapi import FastAPI

__all__ = ["create_app"]

MAX_TURNS = 64


def create_app(*, max_turns: int = MAX_TURNS, **options: Any) -> "FastAPI":
    """An app to run, or to mount under any prefix. It takes `build_rag_chain`'s options, and loads the encoders now.

    While `max_turns` turns are under way, further ones get a 429.
    """
    require_extra()
    from rag_memory.parts import Parts
    from rag_memory.serve.app import app_over

    return app_over(Parts(**options), max_turns)


def require_extra() -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise missing_extra("serve")
