import os
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest
from langchain_core.documents import Document

from benchmarks.kills import Noted
from ingest import ingest
from rag_memory.errors import ModelError, SettingsError
from rag_memory.index.space import is_from, new_space
from rag_memory.models.embeddings import configure
from rag_memory.models.local_embeddings import LocalEmbedder
from rag_memory.settings import DEFAULT_EMBEDDINGS
from tests.ingest.projects import Project, nearest

KEY = "opensesame"
PAGES = [Document(f"Page number {n}.", metadata={"source": f"wiki/{n}"}) for n in range(20)]


@pytest.fixture
def service(openai_server):
    url = {"embeddings_base_url": openai_server.url, "embeddings_api_key": KEY}
    return {"embeddings": "small", "embeddings_batch": 4, "embeddings_concurrency": 1, "retries": 0, **url}


def sent(server):
    return [text for request in server.requests for text in request["input"] if text.startswith("Page")]


@pytest.mark.parametrize(("fault", "cause"), [(401, "refused the key"), (500, "again later"), ("stall", "in time")])
def test_a_failed_run_names_the_cause_and_keeps_what_was_paid_for(openai_server, service, tmp_path, fault, cause):
    openai_server.faults += [None, None, None, fault]  # the probe, and two batches
    with pytest.raises(ModelError, match=cause) as raised:
        ingest(PAGES, timeout=3 if fault == "stall" else 60, **service)
    assert KEY not in str(raised.value) and "\n" not in str(raised.value)
    openai_server.requests.clear()
    assert (ingest(PAGES, **service).chunks, len(sent(openai_server))) == (20, 12)
    assert {request["key"] for request in openai_server.requests} == {KEY}
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_rate_limits_are_waited_out_but_not_for_ever(openai_server, service, monkeypatch):
    monkeypatch.setattr("rag_memory.models.remote_embeddings.RATE_LIMIT_PAUSES", (0.01, 0.01))
    embedder = configure(None, service)[1]
    openai_server.faults += [429] * 5
    with pytest.raises(ModelError, match="rate-limiting"):
        list(embedder.documents(["Text."]))
    assert len(list(embedder.documents(["Text."]))) == 1


def test_a_spent_quota_is_waited_out_since_it_may_count_by_the_minute(openai_server, service, monkeypatch):
    monkeypatch.setattr("rag_memory.models.remote_embeddings.RATE_LIMIT_PAUSES", (0.01,))
    openai_server.faults.append((429, {"code": "insufficient_quota"}))
    assert len(list(configure(None, service)[1].documents(["Text."]))) == 1


def test_a_batch_larger_than_the_rate_limit_is_halved(openai_server, service):
    openai_server.faults.append((429, {"message": "Request too large for small: 9 tokens a minute"}))
    assert [batch for batch, _ in configure(None, service)[1].documents(["a", "b"])] == [["a"], ["b"]]


@pytest.mark.parametrize("text", ["", "A long remembered message. " * 140], ids=["empty", "long"])
def test_a_text_is_made_to_fit_the_service(openai_server, service, text):
    openai_server.longest_text = 2048
    embedder = configure(None, service)[1]
    ((batch, vectors),) = embedder.documents([text])
    assert batch == [text] and np.allclose(vectors[0], embedder.query(text))


def test_batches_shrink_to_the_services_limit_and_pass_a_stalled_request(openai_server, service):
    openai_server.largest_batch = 10
    openai_server.faults += ["stall"]
    texts = [f"Page {n}" for n in range(100)]
    embedder, found = configure(None, service | {"embeddings_batch": 32, "embeddings_concurrency": 3})[1], []
    for batch, vectors in embedder.documents(texts):
        openai_server.resume.set()
        found += batch
        wanted = np.array([openai_server.vector(text) for text in batch])
        assert np.allclose(vectors, wanted / np.linalg.norm(wanted, axis=1, keepdims=True), atol=1e-6)
    assert sorted(found) == sorted(texts)


def test_leaving_early_does_not_wait_for_a_stalled_request(tmp_path):
    resume, answered = threading.Event(), []

    class Stalling(Noted):
        def embed_documents(self, texts):
            if texts == ["slow"]:
                resume.wait(60)
            answered.extend(texts)
            return super().embed_documents(texts)

    batches = configure(Stalling(tmp_path / "asked"), {"embeddings_batch": 1})[1].documents(["slow", "quick"])
    next(batches)
    batches.close()
    assert answered == ["quick"]
    resume.set()


def test_another_model_behind_the_same_name_is_refused(openai_server, service):
    ingest(PAGES[:2], **service)
    openai_server.salt = "another model"
    with pytest.raises(SettingsError, match=r"other vectors.*--rebuild"):
        ingest(PAGES, **service)


def test_an_interrupted_rebuild_keeps_the_old_index_and_resumes(openai_server, service, tmp_path):
    project = Project(tmp_path, {"a.md": "A file."})
    project.ingest([project.docs, *PAGES])
    with pytest.raises(SettingsError, match=r"Noted:first, not openai:small.*--rebuild"):
        project.ingest(**service)
    openai_server.faults += [None, None, None, 500]
    with pytest.raises(ModelError):
        project.ingest([], rebuild=True, **service)
    old = project.index()
    assert nearest(old, "A file.") == ["A file."]
    report = project.ingest([], rebuild=True, **service)
    assert (report.chunks, report.embedded, project.differences()) == (21, 13, [])
    with pytest.raises(SettingsError, match="--rebuild"):
        nearest(old, "A file.")


def test_after_a_rebuild_files_are_cut_to_the_new_window_when_next_given(tmp_path):
    project = Project(tmp_path, {"a.md": "It is a cat. " * 70})
    assert project.ingest().chunks == 1
    project.ingest([], embeddings=DEFAULT_EMBEDDINGS, rebuild=True)
    assert project.ingest(embeddings=DEFAULT_EMBEDDINGS).chunks == 2
    assert project.ingest(embeddings=DEFAULT_EMBEDDINGS).unchanged == 1


def test_the_probe_allows_for_rounding_and_for_a_vector_of_zeros(tmp_path):
    embedder = LocalEmbedder(DEFAULT_EMBEDDINGS)
    space = new_space(embedder)
    noise = np.random.default_rng(0).normal(size=384)
    assert is_from(space._replace(probe=list(space.probe + 0.15 * noise / np.linalg.norm(noise))), embedder)

    class Blank(Noted):
        def embed_query(self, text):
            return [0.0, 0.0]

    blank = configure(Blank(tmp_path), {})[1]
    assert is_from(new_space(blank), blank)


@pytest.fixture
def no_hub():
    """The environment of a process whose model hub refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}


def test_a_failed_download_gets_one_line(command, docs, tmp_path, no_hub):
    done = command("ingest", docs, env=no_hub | {"HF_HUB_CACHE": str(tmp_path / "cache")})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "Could not download" in done.stderr and "HF_ENDPOINT" in done.stderr


def test_a_downloaded_model_needs_no_network(no_hub):
    folder = LocalEmbedder(DEFAULT_EMBEDDINGS).tokenizer.parent
    code = f"from rag_memory.models.hub import model_folder; print(model_folder({DEFAULT_EMBEDDINGS!r}))"
    assert subprocess.check_output([sys.executable, "-c", code], env=no_hub, text=True).strip() == str(folder)
