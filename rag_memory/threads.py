"""Sharing costly objects between threads, and work that may never end."""

import contextvars
import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


def shared(make: Callable[P, T]) -> Callable[P, T]:
    """Like `functools.cache`, except that threads which ask at the same time wait for one result."""
    cached, lock = cast(Callable[P, T], functools.cache(make)), threading.RLock()

    @functools.wraps(make)
    def get(*args: P.args, **kwargs: P.kwargs) -> T:
        with lock:
            return cached(*args, **kwargs)

    return get


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start work that nothing is bound to wait for: unlike a pool's thread, this one never holds up the exit."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future
