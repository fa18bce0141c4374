import os
import subprocess
import sys
from pathlib import Path

import pytest

from ingest import ingest
from rag_memory.models.hub import model_folder
from rag_memory.settings import Settings
from tests.doubles import write_files
from tests.scope.company import PAY_FILE, write_rules

pytest_plugins = ["tests.servers", "tests.openai_server"]

ROOT = Path(__file__).parent.parent
DOCUMENTS = {
    "otter.md": "# Otter plan\n\nThe Otter plan costs 14 euros a month. Its trial lasts 21 days.\n",
    "bison.md": "# Bison plan\n\nThe Bison plan costs 80 euros a month. Its trial lasts 45 days.\n",
    "backups.md": "# Backups\n\nBackups run every night at 02:00. Error BK-4012 means that the disk is full.\n",
    "年假.md": "# 年假\n\n员工每年有十八天带薪年假。休假须提前两周申请。\n",
}


@pytest.fixture(scope="session", autouse=True)
def default_models():
    """A question does not wait long for a download, so on a new machine results would depend on the network."""
    for name in ("embeddings", "reranker", "multilingual_embeddings", "multilingual_reranker"):
        model_folder(Settings.model_fields[name].default)


@pytest.fixture(autouse=True)
def clean_surroundings(tmp_path, monkeypatch):
    """No test sees the developer's keys, settings or `.env`."""
    for name in os.environ:
        if name.startswith(("RAG_MEMORY_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def docs(tmp_path):
    return write_files(tmp_path / "docs", DOCUMENTS)


@pytest.fixture
def home(tmp_path, docs):
    """The default home of the test's working folder, with `docs` ingested."""
    ingest(docs, home=tmp_path / ".rag_memory")
    return tmp_path / ".rag_memory"


@pytest.fixture
def access(home, docs):
    """An access file that gives docs/hr to Ada alone."""
    ingest(write_files(docs, {"hr/pay.md": PAY_FILE}))
    return write_rules(["ada"])


@pytest.fixture
def command():
    """Runs `python -m MODULE ARGS...`."""

    def run(module, *args, **options):
        line = [sys.executable, "-m", module, *map(str, args)]
        return subprocess.run(line, capture_output=True, encoding="utf-8", timeout=180, check=False, **options)

    return run
