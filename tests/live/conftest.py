import os
import shutil
from pathlib import Path

import httpx
import pytest

from tests.servers import HOST, Server

CONTEXT_TOKENS, REPLY_TOKENS = 1536, 128
# A relative path is meant from where pytest starts, and tests change folder.
MODEL = Path(os.environ.get("LIVE_MODEL", "")).expanduser().resolve()


class Llama(Server):
    """Refuses a prompt that overflows its context, so each answer proves the budget too."""

    def __init__(self, folder):
        super().__init__(folder)
        self.url = f"http://{HOST}:{self.port}"

    def command(self):
        options = f"--host {HOST} --port {self.port} --ctx-size {CONTEXT_TOKENS} --parallel 1 --threads 1"
        # A small model rambles, so each reply ends with its first line.
        sampling = ["--temp", "0", "--repeat-penalty", "1.15", "--reverse-prompt", "\n"]
        return ["llama-server", "--model", str(MODEL), *options.split(), *sampling]

    def ping(self):
        httpx.get(f"{self.url}/health", trust_env=False).raise_for_status()


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    """The settings for a real model server."""
    missing = [] if shutil.which("llama-server") else ["llama.cpp's llama-server on PATH"]
    missing += [] if MODEL.is_file() else ["LIVE_MODEL set to the GGUF file of a chat model"]
    if missing:
        pytest.exit(f"The live tests need {', and '.join(missing)}.", returncode=2)
    server = Llama(tmp_path_factory.mktemp("llama"))
    server.start()
    yield {
        "llm": MODEL.stem,
        "base_url": f"{server.url}/v1",
        "reply_tokens": REPLY_TOKENS,
        "system_prompt": "You answer in one short sentence.",
    }
    server.stop()
