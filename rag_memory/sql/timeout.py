"""Gives up on a PostgreSQL server that has stopped answering."""

import time
from collections.abc import Generator
from typing import Any, TypeVar

from sqlalchemy import Engine, event
from sqlalchemy.engine import ExceptionContext

T = TypeVar("T")


def limit_silence(engine: Engine, seconds: float) -> None:
    """A read timeout. libpq has none, and TCP's never fires while a frozen server's kernel still answers."""
    import psycopg
    from psycopg.errors import ConnectionTimeout

    class Impatient(psycopg.Connection[Any]):
        def wait(self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
            return super().wait(self._watch(gen), *args, **kwargs)

        def _watch(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
            # While the socket is idle, psycopg resumes an exchange with 0, ten times a second.
            try:
                wanted, heard = next(exchange), time.monotonic()
                while True:
                    if ready := (yield wanted):
                        heard = time.monotonic()
                    elif time.monotonic() - heard > seconds:
                        self.pgconn.finish()
                        raise ConnectionTimeout(f"no reply in {seconds:g} seconds")
                    wanted = exchange.send(ready)
            except StopIteration as end:
                result: T = end.value
                return result

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, args: list[Any], kwargs: dict[str, Any]) -> Impatient:
        return Impatient.connect(*args, **kwargs)

    @event.listens_for(engine, "handle_error")
    def report_silent_ping(context: ExceptionContext) -> None:
        # The pool answers a disconnect by connecting again, which doubles the wait for a frozen server.
        if context.is_pre_ping and isinstance(context.original_exception, ConnectionTimeout):
            context.is_disconnect = False
