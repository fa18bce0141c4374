"""Processes that open the stores, and so migrate them. They import little, so that they start quickly."""

import multiprocessing
import os
import signal
from itertools import count

from sqlalchemy import Engine, event

from rag_memory.index.catalog import Catalog
from rag_memory.sessions import open_log


def open_catalog(settings):
    assert Catalog(settings).exists()


def open_sessions(settings):
    open_log(settings).append("new", [])


def open_together(settings, barrier):
    for open_store in (open_catalog, open_sessions):
        barrier.wait(60)
        open_store(settings)


def kill_at_each_step(settings):
    """Each process gets one write or commit further than the last, until one comes through."""
    open_log(settings)  # imports the driver once, and connects to nothing
    for open_store in (open_catalog, open_sessions):
        for step in count():
            run = multiprocessing.get_context("fork").Process(target=_die_at, args=(step, open_store, settings))
            run.start()
            run.join()
            if run.exitcode != -signal.SIGKILL:
                break
        assert run.exitcode == 0 and step >= 2


def _die_at(step, open_store, settings):
    steps = count()

    def on_step(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_statement(_connection, _cursor, statement, *_):
        if statement.split()[0] in ("ALTER", "CREATE", "DELETE", "DROP", "INSERT", "UPDATE"):
            on_step()

    event.listen(Engine, "before_cursor_execute", on_statement)
    event.listen(Engine, "commit", on_step)
    open_store(settings)
