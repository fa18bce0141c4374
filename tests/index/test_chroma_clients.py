from pathlib import Path

import pytest
from chromadb.api.shared_system_client import SharedSystemClient

from tests.ingest.projects import Project, nearest

FOREIGN = {
    "CHROMA_API_IMPL": "chromadb.api.fastapi.FastAPI",
    "CHROMA_SERVER_HOST": "127.0.0.1",
    "CHROMA_DB_IMPL": "duckdb+parquet",
    "CHROMA_CLIENT_AUTH_PROVIDER": "token",
    "MIGRATIONS": "none",
}


@pytest.fixture(params=["embedded", "server"])
def chroma_url(request):
    # A query that is passed over makes this a server that the process has no client for yet.
    return request.getfixturevalue("chroma").fresh_url() + "?new=1" if request.param == "server" else None


def test_chroma_settings_that_are_meant_for_another_program_are_passed_over(tmp_path, monkeypatch, chroma_url):
    for name, value in FOREIGN.items():
        monkeypatch.setenv(name, value)
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in FOREIGN.items()), "utf-8")
    project = Project(tmp_path, {"a.md": "Text."}, chroma_url=chroma_url)
    project.ingest()
    assert nearest(project.index(), "x") == ["Text."]


def test_a_variable_that_stops_the_import_of_chroma_is_named_and_spoils_nothing(home, command):
    Path(".env").write_text("MIGRATIONS=true\n", "utf-8")
    done = command("rag_memory.chat", "What does the Otter plan cost?")
    assert done.returncode == 2 and "variable MIGRATIONS" in done.stderr and "Traceback" not in done.stderr
    assert (home / "collections/default/chroma/progress.json").exists()


def test_repeated_ingests_leave_no_more_clients_of_a_server_behind(tmp_path, chroma):
    project = Project(tmp_path, {"a.md": "Text."}, chroma_url=chroma.fresh_url())
    project.ingest()
    held = len(SharedSystemClient._identifier_to_system)
    project.ingest()
    assert len(SharedSystemClient._identifier_to_system) == held
