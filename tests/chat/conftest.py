import io
from typing import NamedTuple

import pytest

from rag_memory.chat.__main__ import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def chat(home, monkeypatch, capsys):
    """Runs the command in this process. `lines` are piped in, and may be a generator that acts between turns."""

    class Pipe(io.StringIO):
        def __iter__(self):
            return iter(self.lines)

    def run(*args, lines=()):
        pipe = Pipe()
        pipe.lines = lines
        monkeypatch.setattr("sys.stdin", pipe)
        return Run(main(list(map(str, args))), *capsys.readouterr())

    return run


@pytest.fixture
def model(openai_server):
    """The flags that choose the loopback server."""
    return ["--llm", "tiny", "--base-url", openai_server.url, "--retries", "0"]
