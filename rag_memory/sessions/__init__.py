"""Where conversations are kept: one protocol, and one module for each kind of store."""

from typing import TYPE_CHECKING

from rag_memory.errors import SettingsError, missing_extra
from rag_memory.sessions.log import ACROSS, ANONYMOUS, LOCAL_USER, RUNNING, Citation, Session, Turn, TurnLog, check_id

if TYPE_CHECKING:
    from rag_memory.settings import Settings

__all__ = [
    "ACROSS",
    "ANONYMOUS",
    "LOCAL_USER",
    "RUNNING",
    "Citation",
    "Session",
    "Turn",
    "TurnLog",
    "check_id",
    "open_log",
]


def open_log(settings: "Settings") -> TurnLog:
    """The turn log that `sessions_url` names, or else SQLite in `home`. The first use connects, not this call."""
    timeout = settings.store_timeout
    url = settings.sessions_url.get_secret_value() if settings.sessions_url else ""
    scheme = url.partition("://")[0].partition("+")[0]
    if not url or scheme in ("sqlite", "postgres", "postgresql"):
        from rag_memory.sessions.sql import SqlLog

        return SqlLog(url or settings.home / "sessions.db", timeout=timeout)
    if scheme in ("redis", "rediss"):
        try:
            from rag_memory.sessions.redis import RedisLog
        except ImportError:
            raise missing_extra("redis") from None
        return RedisLog(url, timeout=timeout)
    if scheme == "mongodb":
        try:
            from rag_memory.sessions.mongodb import MongoLog
        except ImportError:
            raise missing_extra("mongodb") from None
        return MongoLog(url, timeout=timeout)
    raise SettingsError("The setting sessions_url must start with postgresql://, redis://, mongodb:// or sqlite:///.")
