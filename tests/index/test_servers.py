import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor

import chromadb
import pytest
from langchain_core.documents import Document

from benchmarks.kills import Noted, differences, write_notes
from ingest import ingest
from rag_memory.errors import SettingsError, StoreError
from tests.ingest.projects import Project, counts, nearest

NOTE = "Part 1\nThis note says n1s1e0."


@pytest.fixture
def hosts(tmp_path, postgres, chroma):
    """Two homes that share only the servers. The first has ingested."""
    urls = {"catalog_url": postgres.fresh_url(), "chroma_url": chroma.fresh_url(), "collection": "team-a"}
    first, second = (Project(tmp_path / name, store_timeout=30, **urls) for name in ("first", "second"))
    write_notes(first.docs, range(3))
    first.ingest()
    first.embeddings.asked()
    return first, second


def server_differences(project, chroma):
    (collection,) = chromadb.HttpClient(chroma.url, chroma.port).list_collections()
    with project.catalog() as catalog:
        return differences(catalog, collection)


def test_concurrent_ingests_on_two_hosts_embed_once_and_serve_both(hosts, chroma):
    first, second = hosts
    index = second.index()
    assert nearest(index, NOTE) == nearest(index, NOTE, path="docs/1.md") == [NOTE]
    for host in hosts:
        write_notes(host.docs, range(1, 20), edition=1)
    (first.docs / "0.md").unlink()
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(Project.ingest, hosts))
    assert sorted(map(counts, reports)) == [(0, 0, 19, 0), (17, 2, 0, 1)]
    asked = first.embeddings.asked() + second.embeddings.asked()
    assert len(asked) == len(set(asked)) and nearest(index, asked[0]) == [asked[0]]
    assert server_differences(first, chroma) == server_differences(second, chroma) == []


@pytest.mark.parametrize(("name", "outage"), [(n, o) for n in ("postgres", "chroma") for o in ("stopped", "frozen")])
def test_an_outage_is_named_and_both_ingest_and_search_recover(request, hosts, chroma, name, outage):
    first, second = hosts
    first.settings["store_timeout"] = second.settings["store_timeout"] = 2
    index = second.index()
    assert nearest(index, NOTE) == [NOTE]
    first.write({"new.md": "New."})
    with getattr(request.getfixturevalue(name), outage)():
        for work in (first.ingest, lambda: nearest(index, NOTE)):
            with pytest.raises(StoreError, match=f"(?i){name}.* failed"):
                work()
    assert first.ingest(store_timeout=30).added == 1
    assert (nearest(index, "New."), server_differences(first, chroma)) == (["New."], [])


def test_an_emptied_chroma_server_is_refilled_without_embedding(hosts, chroma):
    first, second = hosts
    chroma.fresh_url()
    assert nearest(second.index(), NOTE) == [NOTE]
    assert (first.ingest().embedded, server_differences(first, chroma)) == (0, [])


def test_a_run_that_loses_its_lock_stops_writing(hosts, postgres):
    class Restarting(Noted):
        def embed_documents(self, texts):
            with postgres.stopped():
                return super().embed_documents(texts)

    Restarting.__name__ = "Noted"
    first, _ = hosts
    first.write({"new.md": "New."})
    with pytest.raises(StoreError):
        first.ingest(embeddings=Restarting(first.embeddings.notes))
    assert first.ingest().added == 1


def test_a_copied_home_does_not_write_into_the_originals_collection(tmp_path, chroma):
    original = Project(tmp_path / "original", {"a.md": "Shared."}, chroma_url=chroma.fresh_url())
    original.ingest()
    copy = Project(shutil.copytree(tmp_path / "original", tmp_path / "copy"), chroma_url=chroma.url)
    for project, text in ((copy, "Copy."), (original, "Original.")):
        project.write({"b.md": text})
        project.ingest()
    collections = chromadb.HttpClient(chroma.url, chroma.port).list_collections()
    for project in (copy, original):
        with project.catalog() as catalog:
            assert sorted(bool(differences(catalog, collection)) for collection in collections) == [False, True]


@pytest.mark.parametrize("url", ["localhost:8000", "http://localhost:port", "http://"])
def test_a_malformed_chroma_url_is_refused(tmp_path, url):
    with pytest.raises(SettingsError, match="chroma_url"):
        Project(tmp_path, {"a.md": "Text."}, chroma_url=url).ingest()


def test_a_source_too_long_for_postgresql_fails_alone(postgres):
    documents = [Document("Ferries leave at seven.", metadata={"source": s}) for s in (secrets.token_hex(2000), "a")]
    report = ingest(documents, catalog_url=postgres.fresh_url())
    assert report.added == 1 and "over 2,000 bytes" in report.failed[0]["reason"]
