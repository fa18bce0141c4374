"""What the load benchmark runs against: PostgreSQL, a Chroma server, a simulated model and workers, on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx

from benchmarks.process import resident_megabytes
from benchmarks.sets import ROOT
from tests.doubles import job_of, write_files
from tests.openai_server import OpenAIServer
from tests.servers import HOST, Chroma, Postgres, Server

PLANS = 200
MODEL_SECONDS = 0.3
TAG = re.compile(r"ref-(u\d+)-s\d+-t\d+")
"""Each question carries its user, session and turn, and the model repeats that in its answer."""

CODE = re.compile(r"vault-(\d+)")
"""Each plan's file holds one. The model repeats those that it is shown."""


def may_read(user: str, plan: int) -> bool:
    """Users with odd numbers are staff, who alone may read every third plan."""
    return plan % 3 > 0 or int(user[1:]) % 2 == 1


def leaks(user: str, text: str) -> bool:
    return not all(may_read(user, int(plan)) for plan in CODE.findall(text))


def key_of(user: str) -> str:
    return f"key-of-{user}"


class Worker(Server):
    """Has a folder of its own, so that workers share no disk."""

    def __init__(self, folder: Path, options: dict[str, Any]) -> None:
        super().__init__(folder)
        self.url, self._options = f"http://{HOST}:{self.port}", options

    def command(self) -> list[str]:
        return [sys.executable, "-m", "benchmarks.load_worker", str(self.port), json.dumps(self._options)]

    def ping(self) -> None:
        httpx.get(f"{self.url}/health", trust_env=False, timeout=30).raise_for_status()

    def kill(self) -> None:
        assert self._process
        self._process.send_signal(signal.SIGKILL)
        self.stop()

    def take_lags(self) -> list[float]:
        return list(httpx.post(f"{self.url}/lags", trust_env=False, timeout=30).json())

    def megabytes(self, measure: str = "VmRSS") -> int:
        assert self._process
        return resident_megabytes(self._process.pid, measure)


class Rig:
    def __init__(self, stack: ExitStack, users: list[str], reranker: str | None) -> None:
        self._stack = stack
        self._files = self._folder()
        self.mixed_prompts = self.leaking_prompts = self.restricted_prompts = 0
        postgres, chroma = Postgres(self._folder()), Chroma(self._folder())
        self._start(postgres)
        self._start(chroma)
        self._stores = {"catalog_url": postgres.url, "chroma_url": chroma.url}

        model: Any = stack.enter_context(OpenAIServer())
        model.reply = self._reply
        threading.Thread(target=model.serve_forever, daemon=True).start()
        stack.callback(model.shutdown)
        staff = json.dumps([user for user in users if may_read(user, 0)])
        write_files(self._files, {"access.toml": f'[groups]\nstaff = {staff}\n[paths]\n"docs/staff" = ["staff"]\n'})
        self._options = self._stores | {
            "access": str(self._files / "access.toml"),
            "sessions_url": postgres.url,
            "llm": "simulated",
            "base_url": model.url,
            "reranker": reranker,
            "server_keys": ",".join(f"{user}:{key_of(user)}" for user in users),
        }
        self.ingest(edition=0)

    def worker(self, max_turns: int) -> Worker:
        worker = Worker(self._folder(), self._options | {"max_turns": max_turns})
        self._start(worker)
        return worker

    def ingest(self, edition: int) -> None:
        """Each edition changes the price in every fourth file, which outdates answers."""
        texts = {
            f"{'open' if n % 3 else 'staff'}/plan-{n}.md": f"# Plan {n}\n\n"
            f"Plan {n} costs {n + 10 + edition * (n % 4 == 0)} euros a month. "
            f"Its trial lasts {n % 40 + 7} days, and it includes {n % 9 + 1} seats in vault-{n}."
            for n in range(PLANS)
        }
        write_files(self._files / "docs", texts)
        flags = [f"--{name.replace('_', '-')}={url}" for name, url in self._stores.items()]
        command = [sys.executable, "-m", "ingest", "docs", *flags]
        subprocess.run(command, cwd=self._files, check=True, capture_output=True, timeout=600)

    def _reply(self, body: dict[str, Any]) -> str:
        prompt = "\n".join(message["content"] for message in body["messages"])
        tags = list(TAG.finditer(prompt))
        self.mixed_prompts += len({tag[1] for tag in tags}) > 1
        self.leaking_prompts += leaks(tags[-1][1], prompt)
        self.restricted_prompts += leaks("u0", prompt)
        time.sleep(MODEL_SECONDS)
        if job_of(prompt) == "rewrite":
            return f"How long is the trial of plan {re.findall(r'plan ([0-9]+)', prompt)[-1]}?"
        codes = " ".join(sorted({code[0] for code in CODE.finditer(prompt)})[:6])
        return f"The handbook gives the terms of that plan [1]. See {codes}. This answers {tags[-1][0]}"

    def _folder(self) -> Path:
        return Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="rag-memory-load-")))

    def _start(self, server: Server) -> None:
        self._stack.callback(server.stop)
        server.start()


@contextmanager
def rigged(users: list[str], reranker: str | None) -> Iterator[Rig]:
    # Whatever this shell is set up for, the processes started here talk only to each other.
    for name in list(os.environ):
        if name.startswith(("RAG_MEMORY_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")):
            del os.environ[name]
    os.environ["PYTHONPATH"] = str(ROOT)
    with ExitStack() as stack:
        yield Rig(stack, users, reranker)
