"""Lets one chain serve one event loop after another, as repeated calls to `asyncio.run` make them."""

import asyncio
from typing import Any

from openai import DefaultAsyncHttpxClient


class PerLoopClient(DefaultAsyncHttpxClient):
    """A kept-alive connection works only on the loop that opened it, so each loop has its own pool."""

    def __init__(self) -> None:
        super().__init__()
        self._pools: dict[asyncio.AbstractEventLoop, DefaultAsyncHttpxClient] = {}

    async def send(self, *args: Any, **kwargs: Any) -> Any:
        loop = asyncio.get_running_loop()
        if loop not in self._pools:
            for closed in [other for other in list(self._pools) if other.is_closed()]:
                self._pools.pop(closed, None)
            self._pools[loop] = DefaultAsyncHttpxClient()
        return await self._pools[loop].send(*args, **kwargs)
