import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import openai
import pytest

from rag_memory.errors import SettingsError
from rag_memory.serve.__main__ import main

MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"


def example(holding):
    """Runs the manual's Python example that holds this text, and returns its names."""
    (code,) = (code for code in re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.S) if holding in code)
    names = {}
    exec(code, names)
    return names


def test_help_imports_nothing_heavy(command, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = command("rag_memory.serve", "--help")
    assert done.returncode == 0 and "--sessions-url" in done.stdout
    assert not re.search("fastapi|uvicorn|langchain|numpy|sqlalchemy", done.stderr)


def test_another_address_needs_keys(monkeypatch):
    monkeypatch.setattr("rag_memory.serve.workers.serve", lambda *_: 0)
    with pytest.raises(SettingsError, match="RAG_MEMORY_SERVER_KEYS"):
        main(["--host", "0.0.0.0"])
    assert main(["--host", "0.0.0.0", "--server-keys", "ada:key"]) == main(["--host", "::1"]) == 0


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(SettingsError, match=r"pip install .*\[serve\]"):
        main([])


def test_workers_do_not_start_without_an_index(command):
    done = command("rag_memory.serve", "--workers", 2)
    assert done.returncode == 1 and done.stderr.startswith("No index") and done.stderr.count("\n") == 1


@pytest.mark.parametrize("workers", [1, 2])
def test_the_command_serves_with_its_flags_and_logs_no_request(home, workers):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = [f"--port={port}", f"--workers={workers}", "--server-keys=ada:key-of-ada"]
    line = [sys.executable, "-m", "rag_memory.serve", *flags]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8") as server:
        try:
            assert any("startup complete" in said for said in server.stdout)
            client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="key-of-ada")
            messages = [{"role": "user", "content": "How long is the Otter trial?"}]
            reply = client.chat.completions.create(model="rag-memory", messages=messages)
            assert "21 days" in reply.choices[0].message.content
            assert httpx.get(f"http://127.0.0.1:{port}/v1/models?key=key-of-ada", trust_env=False).status_code == 401
        finally:
            server.terminate()
        assert not re.search("key-of-ada|Otter|Traceback", server.stdout.read())


def test_the_manuals_own_service_answers_and_remembers(home, listen):
    service = listen(example("build_rag_chain")["app"]).http

    def ask(question):
        return service.post("/ask", json={"question": question, "session": "s"}, headers={"x-user": "ada"})

    assert "80 euros" in ask("What does the Bison plan cost?").json()["answer"]
    reply = ask("How long is its trial?").json()
    assert "45 days" in reply["answer"] and "bison.md" in reply["sources"][0]
    assert ask(" ").status_code == 400


def test_the_manuals_mounted_app_answers(home, listen):
    assert "21 days" in listen(example("create_app")["app"], "/assistant").ask().choices[0].message.content
