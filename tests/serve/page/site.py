"""Servers that all the page's tests share. Each test gets users of its own."""

import asyncio
import itertools
import threading
from contextlib import ExitStack
from functools import cached_property

import httpx
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from ingest import ingest
from rag_memory.serve import create_app
from tests.conftest import DOCUMENTS
from tests.doubles import write_files
from tests.openai_server import OpenAIServer
from tests.serve.conftest import Caller, listening

USERS = [f"user{n}" for n in range(200)]
PREFIX = "/team/assistant"
MARKUP = '<img src="/probe" onerror="document.title=1"> <script>document.title=1</script> ![x](/probe) [y](/probe)'
STEPS = [f"Step {n}: turn dial number {n} of the kiln until the lamp of shelf {n} glows." for n in range(24)]
FILES = DOCUMENTS | {
    "shop/kiln.md": "# Kiln\n\n" + "\n\n".join(STEPS),
    "shop/glazes.md": f"# Glazes\n\n| Glaze | Heat |\n|---|---|\n| Celadon | 1280 |\n\n```\n{MARKUP}\n```\n",
    "it/cluster.md": "# Cluster\n\nThe standby server is hosts[1], as the runbook says [1].\n",
}


class Site(ExitStack):
    """Its parts start on first use, which is within a test, and so after the developer's settings are cleared."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self._users = folder, itertools.cycle(USERS)
        self.model = self.enter_context(OpenAIServer())
        threading.Thread(target=self.model.serve_forever, args=(0.01,), daemon=True).start()
        self.callback(self.model.shutdown)

    def write(self, files):
        ingest(write_files(self._folder / "docs", files), home=self._folder / "home")

    @cached_property
    def home(self):
        self.write(FILES)
        return self._folder / "home"

    def serve(self, **options):
        keys = ",".join(f"{user}:key-of-{user}" for user in USERS)
        return self.enter_context(listening(create_app(home=self.home, server_keys=keys, **options)))

    @cached_property
    def with_model(self):
        return self.serve(llm="test-model", base_url=self.model.url, retries=0, rewrite="never", reranker="none")

    @cached_property
    def quoting(self):
        return self.serve(llm="none")

    def new_user(self, url):
        return Caller(url, f"key-of-{next(self._users)}")


class Proxy:
    """A reverse proxy that serves `target` under PREFIX, and strips that.

    `faults` maps a part of a request's address to what happens to it, once: a status in place of the request, "lose"
    for a 502 in place of its reply, "hold" to keep its reply back, or "hold end" to keep back the end of a stream.
    Every request whose address holds `down` gets a 502.
    """

    def __init__(self, target):
        self.target, self.faults, self.down = target, {}, None
        self.holding, self.release = threading.Event(), threading.Event()
        self.app = FastAPI()
        self.app.add_route(PREFIX + "/{path:path}", self._forward, ["GET", "POST", "DELETE"])

    @cached_property
    def _client(self):
        return httpx.AsyncClient(trust_env=False, verify=False, timeout=60)

    async def _forward(self, request: Request):
        url = f"{self.target}/{request.path_params['path']}?{request.url.query}"
        fault = self.faults.pop(next((part for part in self.faults if part in url), None), None)
        fault = 502 if self.down and self.down in url else fault
        if isinstance(fault, int):
            return Response("<h1>Proxy error</h1>", fault)
        asked = self._client.build_request(request.method, url, headers=request.headers, content=await request.body())
        reply = await self._client.send(asked, stream=fault != "lose")
        if fault == "lose":
            return Response(status_code=502)
        if fault == "hold":
            await self._hold()
        return StreamingResponse(self._body(reply, fault), reply.status_code, reply.headers)

    async def _body(self, reply, fault):
        try:
            async for data in reply.aiter_raw():
                for event in data.splitlines(keepends=True) if fault == "hold end" else [data]:
                    if fault == "hold end" and b'"finish_reason": "stop"' in event:
                        await self._hold()
                    yield event
        finally:
            await reply.aclose()

    async def _hold(self):
        self.holding.set()
        await asyncio.to_thread(self.release.wait, 60)
