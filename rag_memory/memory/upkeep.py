"""Runs memory's upkeep after a reply. Work that fails or is cut off is taken up again after the next turn."""

import atexit
import logging
import threading
from collections.abc import Callable, Hashable

EXIT_WAIT_SECONDS = 15
_log = logging.getLogger("rag_memory")
_changed = threading.Condition()
_again: dict[Hashable, Callable[[], None] | None] = {}
"""For each conversation whose upkeep is running, the work that was asked for since."""


def schedule(conversation: Hashable, work: Callable[[], None]) -> None:
    """At most one run for a conversation is under way, so that no turn is worked on twice."""
    with _changed:
        if conversation not in _again:
            threading.Thread(target=_run, args=(conversation,), name="upkeep", daemon=True).start()
        _again[conversation] = work


def wait_for_upkeep(timeout: float | None = None) -> bool:
    """Block until no summary or extraction is under way. False if the time ran out first."""
    with _changed:
        return _changed.wait_for(lambda: not _again, timeout)


def _run(conversation: Hashable) -> None:
    while True:
        with _changed:
            work, _again[conversation] = _again[conversation], None
            if work is None:
                del _again[conversation]
                _changed.notify_all()
                return
        try:
            work()
        except Exception as error:
            # Only the kind: the message may quote the conversation.
            _log.warning("Memory upkeep failed (%s). It is tried again after the next turn.", type(error).__name__)


atexit.register(wait_for_upkeep, EXIT_WAIT_SECONDS)
