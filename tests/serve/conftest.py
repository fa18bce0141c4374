import socket
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx
import openai
import pytest
import uvicorn
from fastapi import FastAPI

from ingest import ingest
from rag_memory.serve import create_app
from tests.doubles import write_files

KEYS = "ada:key-of-ada,bob:key-of-bob"


@dataclass
class Caller:
    """The official client and a plain one, for one address and key."""

    url: str
    key: str | None = None

    def __post_init__(self):
        headers = {"authorization": f"Bearer {self.key}"} if self.key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60, verify=False)
        self.openai = openai.OpenAI(base_url=f"{self.url}/v1", api_key=self.key or "unused", max_retries=0)

    def with_key(self, key):
        return Caller(self.url, key)

    def ask(self, question="How long is the Otter trial?", history=(), session=None, **options):
        messages = [*history, {"role": "user", "content": question}]
        extra = {"session_id": session} if session is not None else {}
        return self.openai.chat.completions.create(model="rag-memory", messages=messages, extra_body=extra, **options)

    def listed(self, path="", **params):
        return self.http.get(f"/v1/sessions{path}", params=params).raise_for_status().json()["data"]


@contextmanager
def listening(app):
    """Runs an app under uvicorn on loopback, and gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def listen():
    with ExitStack() as stack:
        yield lambda app, prefix="": Caller(stack.enter_context(listening(app)) + prefix)


@pytest.fixture
def serve(home, listen, openai_server):
    """Serves the test documents, with `openai_server` as the model. With a prefix, the app is mounted in another."""

    def start(prefix="", **options):
        app = create_app(**{"llm": "test-model", "base_url": openai_server.url, "retries": 0} | options)
        if prefix:
            app, inner = FastAPI(), app
            app.mount(prefix, inner)
        return listen(app, prefix)

    return start


@pytest.fixture
def local(serve):
    return serve()


@pytest.fixture
def keyed(serve):
    """Gives Ada's caller for a server with keys."""
    return lambda prefix="", **options: serve(prefix, server_keys=KEYS, **options).with_key("key-of-ada")


@pytest.fixture
def rewrite_otter(home, docs):
    def rewrite(body="The Otter plan costs 14 euros a month. Its trial lasts 9 days."):
        ingest(write_files(docs, {"otter.md": f"# Otter plan\n\n{body}\n"}), home=home)

    return rewrite
