import resource
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from benchmarks.kills import FILES, SECTIONS, kill_once, start, write_notes
from ingest import ingest
from rag_memory.errors import NoIndexError, StoreError
from rag_memory.index.chroma import chroma_for
from tests.ingest.projects import Project, nearest

NOTE = "Part 1\nThis note says n1s1e0."


@pytest.fixture(scope="module")
def flushed(tmp_path_factory):
    """Large enough for Chroma to have written its graph."""
    project = Project(tmp_path_factory.mktemp("flushed"))
    write_notes(project.docs, range(FILES))
    project.ingest()
    project.embeddings.asked()
    return project


@pytest.fixture
def large(flushed, tmp_path):
    return Project(shutil.copytree(flushed.docs.parent, tmp_path / "project"))


@pytest.fixture
def small(tmp_path):
    project = Project(tmp_path / "project")
    write_notes(project.docs, range(10))
    project.ingest()
    project.embeddings.asked()
    return project


@pytest.mark.parametrize("moment", ["keywords", "flush"])
def test_a_kill_loses_nothing_and_nothing_is_embedded_again(large, moment):
    write_notes(large.docs, range(FILES - 5, FILES + 15), edition=1)
    assert kill_once(large.docs.parent, moment, 0) == (True, [])


def test_an_open_index_answers_during_two_ingests_and_sees_their_result(small):
    index = small.index()
    assert nearest(index, NOTE) == [NOTE]
    write_notes(small.docs, range(9, 55), edition=1)
    runs = [start(ingest, small.docs, home=small.home, embeddings=small.embeddings) for _ in range(2)]
    while any(run.is_alive() for run in runs):
        assert NOTE in nearest(index, NOTE)
        runs[0].join(0.05)
    asked = small.embeddings.asked()
    assert [run.exitcode for run in runs] == [0, 0] and len(asked) == len(set(asked))
    assert nearest(index, asked[-1]) == [asked[-1]]
    assert small.differences() == []


def garble(file):
    file.write_bytes(b"\xa5" * file.stat().st_size)


@pytest.mark.parametrize(
    ("size", "pattern", "damage"),
    [
        ("small", "chroma", shutil.rmtree),
        ("small", "chroma/*/*/*.bin", garble),
        ("small", "chroma/*/*.sqlite3", garble),
        ("small", "chroma/*/*.sqlite3", lambda file: file.write_bytes(b"")),
        ("small", "*/progress.json", garble),
        ("large", "chroma/*/*/data_level0.bin", garble),
        ("small", "keywords", shutil.rmtree),
        ("small", "keywords/*/*.idx", garble),
    ],
)
def test_a_damaged_follower_spoils_no_search_and_is_repaired_without_embedding(request, size, pattern, damage):
    project = request.getfixturevalue(size)
    for file in list(project.home.glob(f"collections/default/{pattern}")):
        damage(file)
    index = project.index()
    assert NOTE in nearest(index, NOTE, 10)
    assert [stored.chunk.text for stored in index.candidates(index.view(), np.ones((0, 32)), [{"n1s1e0": 1}], 1)] == [
        NOTE
    ]
    project.ingest()
    assert (project.differences(), project.embeddings.asked()) == ([], [])


def test_a_search_does_without_an_unusable_chroma_folder_and_names_an_unusable_keyword_folder(small):
    def block(name):
        shutil.rmtree(folder := small.home / "collections/default" / name)
        folder.touch()

    block("chroma")
    assert nearest(small.index(), NOTE) == [NOTE]
    block("keywords")
    with pytest.raises(StoreError, match="keywords failed"):
        nearest(small.index(), NOTE)


def test_a_search_leaves_a_flushed_chroma_in_use(large):
    index = large.index()
    head = index.require()
    for _ in range(2):
        assert chroma_for(index.catalog).nearest(np.stack([index.embedder.query(NOTE)]), 1, head)[1] == head.chunk


def ingest_on_a_full_disk(project, store, largest_file):
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    with pytest.raises(StoreError, match=f"{store}.*free space"):
        project.ingest()


@pytest.mark.parametrize(("store", "largest_file"), [("catalog", 100_000), ("Chroma", 250_000)])
def test_a_full_disk_is_named_and_loses_nothing(small, store, largest_file):
    write_notes(small.docs, range(10, 30))
    if store == "Chroma":  # the catalog is the larger file, so it must be written first
        small.ingest()
        (small.home / "collections/default/chroma/progress.json").unlink()
    run = start(ingest_on_a_full_disk, small, store, largest_file)
    run.join()
    assert run.exitcode == 0
    assert NOTE in nearest(small.index(), NOTE)
    assert len(list(small.home.glob("collections/default/chroma/*/"))) == 1
    report = small.ingest()
    assert (report.chunks, small.differences()) == (30 * SECTIONS, [])
    assert report.embedded == 0 or store == "catalog"


def test_a_catalog_restored_from_a_backup_takes_its_followers_back(small, tmp_path):
    file = small.home / "collections/default/catalog.db"
    shutil.copy(file, tmp_path / "backup")
    write_notes(small.docs, range(10, 11))
    small.ingest()
    shutil.copy(tmp_path / "backup", file)
    write_notes(small.docs, range(10, 12), edition=1)
    small.ingest()
    assert small.differences() == []


def test_recall_does_not_decay_after_many_replacements(small):
    for edition in (1, 2, 3):
        write_notes(small.docs, range(20), edition)
        small.ingest()
    for n in range(2, 20):
        (small.docs / f"{n}.md").unlink()
    small.ingest()
    index, texts = small.index(), small.texts()
    vectors = np.stack([index.embedder.query(text) for text in texts])
    for text, vector in zip(texts, vectors, strict=True):
        assert set(nearest(index, text, 10)) == {texts[at] for at in np.argsort(-vectors @ vector)[:10]}
    with closing(sqlite3.connect(index.catalog.folder / "catalog.db")) as catalog:
        assert catalog.execute("SELECT count(*) FROM vectors").fetchone() == (len(texts),)


def test_an_open_index_follows_a_home_that_is_deleted_and_made_again(small):
    index = small.index()
    assert nearest(index, NOTE) == [NOTE]
    for folder in (small.home, small.docs):
        shutil.rmtree(folder)
    small.write({"new.md": "Only this."})
    small.ingest()
    assert nearest(index, NOTE) == ["Only this."]
    shutil.rmtree(small.home)
    with pytest.raises(NoIndexError):
        nearest(index, NOTE)


def test_a_newer_or_damaged_catalog_is_refused_untouched(small):
    file = small.home / "collections/default/catalog.db"
    with closing(sqlite3.connect(file)) as catalog, catalog:
        catalog.execute("UPDATE catalog_facts SET value = '99' WHERE name = 'format'")
    before = file.read_bytes()
    with pytest.raises(StoreError, match="Upgrade rag-memory"):
        small.ingest(rebuild=True)
    assert file.read_bytes() == before
    garble(file)
    with pytest.raises(StoreError, match="Restore the file"):
        small.ingest()
