"""Chroma's clients, which take no settings from the environment or `.env`: those may be another program's."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, parse_qsl

from pydantic import SecretStr, ValidationError

from rag_memory.errors import SettingsError

if TYPE_CHECKING:
    from chromadb.api import ClientAPI
    from chromadb.config import Settings


def load_chromadb() -> None:
    """The import reads variables with no prefix, such as MIGRATIONS, and fails on a value that it does not know."""
    try:
        import chromadb  # noqa: F401
    except ValidationError as error:
        problem = error.errors()[0]
        raise SettingsError(
            f"Chroma takes the variable {str(problem['loc'][0]).upper()} for its own: {problem['msg']}. "
            "Rename or remove it in the environment or .env."
        ) from None


def embedded_client(folder: Path) -> ClientAPI:
    load_chromadb()
    import chromadb

    return chromadb.PersistentClient(folder, _settings())


# No lock: an attempt that hangs on a dead connection must not hold up those after the server's return.
@cache
def server_client(url: SplitResult, port: int, token: SecretStr | None) -> ClientAPI:
    """One for each server, since Chroma holds on to every client with its sockets."""
    import chromadb.config

    secret = token.get_secret_value() if token else None
    place = dict(parse_qsl(url.query))
    return chromadb.HttpClient(
        host=url._replace(query="").geturl(),
        port=port,
        ssl=url.scheme == "https",
        headers={"x-chroma-token": secret, "authorization": f"Bearer {secret}"} if secret else None,
        settings=_settings(),
        tenant=place.get("tenant", chromadb.config.DEFAULT_TENANT),
        database=place.get("database", chromadb.config.DEFAULT_DATABASE),
    )


if hasattr(os, "register_at_fork"):
    # A child that shared its parent's sockets would get replies that are meant for another process.
    os.register_at_fork(after_in_child=server_client.cache_clear)


def _settings() -> Settings:
    from chromadb.config import Settings

    # Unlike the constructor, this reads no variables.
    return Settings.model_construct(anonymized_telemetry=False)
