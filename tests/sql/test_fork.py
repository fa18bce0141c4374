"""A server that loads the application and then forks its workers, as `gunicorn --preload` does."""

import json
import subprocess
import sys

import pytest

from benchmarks.kills import write_notes

PRELOADED = """
import json, os, signal, sys
from pathlib import Path
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings
from tests.ingest.projects import Project, nearest

project = Project(Path.cwd(), **json.loads(sys.argv[1]))
project.ingest()
index, log = project.index(), open_log(load_settings(**project.settings))

def serve(user):
    for n in range(20):
        note = f"Part {n}\\nThis note says n1s{n}e0."
        assert note in nearest(index, note)
        log.append(user, [Turn("s", user, note)])
        assert [turn.question for turn in log.turns(user)] == [user] * (n + 1)

serve("before")
workers = []
for user in "ab":
    if not (pid := os.fork()):
        signal.alarm(90)
        serve(user)
        if user == "a":
            assert project.ingest(Path("new.md")).added == 1 and "New." in nearest(index, "New.")
        sys.exit()
    workers.append(pid)
serve("during")
assert [os.waitpid(pid, 0)[1] for pid in workers] == [0, 0]
serve("after")
assert sum(session.turns for session in log.sessions()) == 100 and "New." in nearest(index, "New.")
"""


@pytest.mark.parametrize("stores", ["in the home", "on servers"])
def test_a_parent_and_its_workers_all_go_on_using_the_stores(request, tmp_path, stores):
    settings = {}
    if stores == "on servers":
        url, chroma = (request.getfixturevalue(name).fresh_url() for name in ("postgres", "chroma"))
        settings = {"catalog_url": url, "sessions_url": url, "chroma_url": chroma}
    write_notes(tmp_path / "docs", range(2))
    (tmp_path / "new.md").write_text("New.")
    done = subprocess.run([sys.executable, "-c", PRELOADED, json.dumps(settings)], capture_output=True, timeout=180)
    assert done.returncode == 0, done.stderr.decode()
