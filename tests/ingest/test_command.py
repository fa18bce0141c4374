import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from ingest.command import main
from ingest.watch import Watch
from rag_memory.errors import RagMemoryError
from tests.doubles import write_files


@pytest.fixture
def call(monkeypatch, capsys):
    def call(*args):
        monkeypatch.setattr(sys, "argv", ["ingest", *map(str, args)])
        return main(), capsys.readouterr().out

    return call


def test_a_rerun_under_the_c_locale_loads_no_model(home, docs):
    (docs / "歌.mp3").touch()
    line = [sys.executable, "-X", "importtime", "-m", "ingest", "docs", "--json"]
    done = subprocess.run(line, capture_output=True, encoding="utf-8", env=os.environ | {"LC_ALL": "C"})
    report = json.loads(done.stdout)
    assert (done.returncode, report["unchanged"], report["skipped"][0]["path"]) == (0, 4, "docs/歌.mp3")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"numpy", "onnxruntime", "chromadb", "tantivy", "huggingface_hub", "langchain_core"}


def test_dry_runs_count_and_change_nothing(call, home, docs):
    listed = call("--list")
    (docs / "otter.md").unlink()
    write_files(docs, {"bison.md": "Edited.", "new.md": "New."})
    assert "1 added, 1 updated, 2 unchanged, 1 removed" in call("docs", "--dry-run")[1]
    assert "4 removed" in call("docs", "--remove", "--dry-run")[1]
    assert "4 added" in call("docs", "--dry-run", "--home", "unmade")[1]
    assert call("--list") == listed and not (home.parent / "unmade").exists()


def test_list_shows_what_remove_leaves(call, home):
    assert call("--remove", "docs/otter.md", "docs/bison.md")[0] == 0
    assert call("--list", "docs/年假.md") == (0, "      1  docs/年假.md\n")
    files = json.loads(call("--list", "--json")[1])["files"]
    assert [file["path"] for file in files] == ["docs/backups.md", "docs/年假.md"]


def test_metadata_from_the_command_line_is_listed_with_its_type(call, home):
    assert json.loads(call("docs/otter.md", "--metadata", "year=2025", "--json")[1])["embedded"] == 0
    (file,) = json.loads(call("--list", "docs/otter.md", "--json")[1])["files"]
    assert (file["metadata"]["year"], file["metadata"]["type"]) == (2025, "md")


def test_a_folder_with_nothing_to_read_is_a_failure(call, tmp_path):
    (tmp_path / "empty").mkdir()
    status, shown = call("empty")
    assert status == 1 and "the folder is empty; add documents" in shown
    assert call("missing")[0] == 1
    with pytest.raises(RagMemoryError, match="Nothing to index in"):
        call(write_files(tmp_path / "photos", {"a.png": ""}))


@pytest.mark.parametrize(
    "line", ["", "x --rebuild --dry-run", "x --remove --include *.pdf", "x --loader y", "x --metadata y", "x --hm"]
)
def test_a_wrong_call_gets_one_line(call, capsys, line):
    with pytest.raises(SystemExit, match="2"):
        call(*line.split())
    assert capsys.readouterr().err.count("\n") == 1


def test_watch_follows_changes_until_interrupted(home, docs):
    line = ["timeout", "120", sys.executable, "-m", "ingest", "docs", "--watch", "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, encoding="utf-8") as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["unchanged"] == 4
            (docs / "otter.md").unlink()
            assert json.loads(watcher.stdout.readline())["removed"] == 1
        finally:
            watcher.send_signal(signal.SIGINT)


def test_a_watch_outlives_its_folder_and_retries_a_failed_run(tmp_path, docs, monkeypatch):
    watch = Watch([docs], tmp_path / "home")
    runs = (sorted(path.name for path in docs.glob("*")) if docs.exists() else None for _ in watch)
    assert "otter.md" in next(runs)
    shutil.rmtree(docs)
    assert next(runs) is None
    docs.mkdir()
    assert next(runs) == []
    write_files(docs, {"new.md": "New."})
    assert next(runs) == ["new.md"]
    monkeypatch.setattr("ingest.watch.RETRY_SECONDS", 0)
    watch.retry_later()
    assert next(runs) == ["new.md"]
