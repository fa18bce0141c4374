"""A worker for the load benchmark: the server's app, mounted beside a clock that notes how late the event loop is."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI

from rag_memory.serve.workers import ready_app

TICK_SECONDS = 0.02
lags: list[float] = []


async def tick() -> None:
    while True:
        start = time.perf_counter()
        await asyncio.sleep(TICK_SECONDS)
        lags.append(max(0, time.perf_counter() - start - TICK_SECONDS))


@asynccontextmanager
async def ticking(app: FastAPI) -> AsyncIterator[None]:
    clock = asyncio.create_task(tick())
    yield
    clock.cancel()


app = FastAPI(lifespan=ticking)


@app.post("/lags")
async def take_lags() -> list[float]:
    taken = lags.copy()
    lags.clear()
    return taken


if __name__ == "__main__":
    app.mount("/", ready_app(json.loads(sys.argv[2])))
    uvicorn.run(app, port=int(sys.argv[1]), log_level="warning", access_log=False)
