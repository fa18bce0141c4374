import json
import random
import resource
import shutil
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from benchmarks.kills import SECTIONS, start, write_notes
from ingest import ingest
from rag_memory.backup.__main__ import main
from rag_memory.backup.archive import MANIFEST
from rag_memory.errors import InputError, StoreError
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings
from tests.ingest.projects import Project, nearest

NOTE = "Part 1\nThis note says n1s1e0."
CATALOG = "collections/default/catalog.db"


def backup(*args):
    return main(list(map(str, args)))


def log_of(home, **settings):
    return closing(open_log(load_settings(home=home, **settings)))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("original"))
    write_notes(project.docs, range(3))
    project.ingest()
    project.ingest(project.docs / "0.md", collection="wiki")
    project.embeddings.asked()
    with log_of(project.home) as log:
        log.append("u", [Turn("s", "kept", "a"), Turn("t", "deleted words", "a")])
        log.save_notes("u", "k", {1: b"note"}, 0)
        log.delete("u", "t")
    backup("save", project.home.parent / "backup", "--home", project.home)
    return project


@pytest.fixture
def project(original, tmp_path):
    return Project(shutil.copytree(original.docs.parent, tmp_path / "project"))


@pytest.fixture
def saved(project):
    return project.home.parent / "backup"


def test_a_restored_home_is_whole_and_needs_no_embedding(project, saved, command):
    before = project.contents()
    shutil.rmtree(project.home)
    done = command("rag_memory.backup", "restore", saved, "--home", project.home)
    assert done.stdout.startswith("Restored collection default, collection wiki, sessions, as of 20")
    assert (project.contents(), nearest(project.index(), NOTE)) == (before, [NOTE])
    assert (project.ingest().unchanged, project.embeddings.asked(), project.differences()) == (3, [], [])
    with log_of(project.home) as log:
        log.append("u", [Turn("s", "new", "a")])
        assert [(turn.number, turn.question) for turn in log.turns("u")] == [(1, "kept"), (3, "new")]
        assert (log.notes("u", "k"), log.revision("u")) == ([(1, b"note")], 1)
    assert saved.stat().st_mode & 0o077 == project.home.stat().st_mode & 0o077 == 0


def test_backups_made_during_an_ingest_and_a_chat_hold_whole_files_and_every_earlier_turn(project, tmp_path):
    write_notes(project.docs, range(60), edition=1)
    run, acknowledged, expected = start(ingest, project.docs, home=project.home, embeddings=project.embeddings), [], []

    def chat():
        with log_of(project.home) as log:
            while run.is_alive():
                acknowledged.append(log.append("v", [Turn("s", "q", "a")]))
                run.join(0.02)

    with ThreadPoolExecutor() as pool:
        chatting = pool.submit(chat)
        while not chatting.done():
            expected.append(len(acknowledged))
            backup("save", f"{len(expected)}.zip", "--home", project.home)
            run.join(0.3)
    assert (chatting.result(), run.exitcode) == (None, 0)
    for number, turns in enumerate(expected, 1):
        copy = Project(tmp_path / str(number))
        backup("restore", f"{number}.zip", "--home", copy.home)
        assert set(Counter(source for source, *_ in copy.contents()).values()) == {SECTIONS}
        with log_of(copy.home) as log:
            assert len(log.turns("v")) >= turns


def test_only_force_replaces_a_backup_and_nothing_replaces_another_file(project, saved):
    before = saved.read_bytes()
    with pytest.raises(InputError, match="--force"):
        backup("save", saved, "--home", project.home)
    assert saved.read_bytes() == before
    backup("save", saved, "--home", project.home, "--force")
    assert saved.read_bytes() != before
    for other in (project.home / CATALOG, project.docs):
        with pytest.raises(InputError, match="not a"):
            backup("save", other, "--home", project.home, "--force")
    assert nearest(project.index(), NOTE) == [NOTE]


def test_only_an_empty_home_is_restored_into(project, saved, tmp_path):
    for folder in (project.home, project.docs, saved):
        before = sorted(folder.rglob("*"))
        with pytest.raises(InputError, match="not an empty folder"):
            backup("restore", saved, "--home", folder)
        assert sorted(folder.rglob("*")) == before
    (tmp_path / "volume/lost+found").mkdir(parents=True)
    assert backup("restore", saved, "--home", tmp_path / "volume") == 0


def test_a_mistyped_folder_is_named_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match="no folder typo"):
        backup("save", "typo/b.zip")
    with pytest.raises(InputError, match="Nothing to save"):
        backup("save", "b.zip", "--home", "typo")
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_leaves_the_earlier_backup_and_no_half_home(project, saved):
    before, limits = sorted(saved.parent.iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, limits[1]))
    try:
        for args in (("save", "--force", "--home", project.home), ("restore", "--home", saved.parent / "new")):
            with pytest.raises(StoreError, match="free space"):
                backup(*args, saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sorted(saved.parent.iterdir()) == before
    assert backup("restore", saved, "--home", "new") == 0


def test_a_damaged_backup_is_refused_or_restores_the_same_bytes(saved):
    rng, good = random.Random(0), saved.read_bytes()
    with ZipFile(saved) as archive:
        stores = {name: archive.read(name) for name in archive.namelist() if name != MANIFEST}
    # The archive's own headers are at its two ends.
    places = [*rng.sample(range(len(good)), 20), *rng.sample(range(-400, 200), 130)]
    flipped = [good[:at] + bytes([good[at] ^ 1 << rng.randrange(8)]) + good[at:][1:] for at in places]
    for damaged in [b"", good[: len(good) // 2], good[:-1], good[1:], *flipped]:
        saved.write_bytes(damaged)
        try:
            backup("restore", saved, "--home", "new")
        except (InputError, StoreError) as error:
            assert str(saved) in str(error) and not Path("new").exists()
        else:
            assert {name: Path("new", name).read_bytes() for name in stores} == stores
            shutil.rmtree("new")


def with_statement(statement):
    def change(content):
        Path("changed.db").write_bytes(content)
        with closing(sqlite3.connect("changed.db")) as store, store:
            store.execute(statement)
        return Path("changed.db").read_bytes()

    return change


def with_fields(**fields):
    return lambda content: json.dumps(json.loads(content) | fields)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({MANIFEST: None}, "not a backup"),
        ({MANIFEST: lambda _: "[]"}, "damaged"),
        ({MANIFEST: with_fields(format=99, stores=None)}, "newer version"),
        ({"sessions.db": None}, "damaged"),
        ({"../outside": lambda _: "x", MANIFEST: with_fields(stores=["../outside"])}, "damaged"),
        ({CATALOG: lambda _: "not a database"}, "damaged"),
        ({CATALOG: lambda content: content[:-4096]}, "damaged"),
        ({CATALOG: with_statement("DROP TABLE catalog_facts")}, "damaged"),
        ({CATALOG: with_statement("UPDATE catalog_facts SET value = '99' WHERE name = 'format'")}, "newer version"),
        ({"sessions.db": with_statement("UPDATE rag_memory_sessions_format SET version = 99")}, "newer version"),
    ],
)
def test_a_foreign_or_newer_archive_is_refused_and_nothing_is_written(saved, tmp_path, changes, cause):
    with ZipFile(saved) as good, ZipFile("other.zip", "w") as other:
        entries = {name: good.read(name) for name in good.namelist()}
        for name in entries | changes:
            if change := changes.get(name, bytes):
                other.writestr(name, change(entries.get(name)))
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=cause):
        backup("restore", "other.zip", "--home", "empty")
    assert list((tmp_path / "empty").iterdir()) == []


def test_stores_on_servers_are_named_but_their_urls_are_not_kept(project, capsys):
    sessions, catalog = "redis://u:hunter2@127.0.0.1:1", "postgresql://u:hunter2@127.0.0.1:1/x"
    with pytest.raises(InputError, match=r"pg_dump.*sessions_url"):
        backup("save", "b.zip", "--sessions-url", sessions, "--catalog-url", catalog)
    (project.home / "sessions.db").unlink()
    backup("save", "b.zip", "--home", project.home, "--sessions-url", sessions)
    assert "Not in this backup: Sessions" in capsys.readouterr().err
    with ZipFile("b.zip") as archive:
        assert b"hunter2" not in archive.read(MANIFEST)
    backup("restore", "b.zip", "--catalog-url", catalog)
    warnings = capsys.readouterr().err
    assert "catalog_url is set" in warnings and "sessions_url named was not in this backup" in warnings


def test_sessions_in_a_sqlite_file_outside_the_home_are_saved(tmp_path):
    with log_of(tmp_path / "home", sessions_url="sqlite:///elsewhere.db") as log:
        log.append("u", [Turn("s", "q", "a")])
    backup("save", "b.zip", "--sessions-url", "sqlite:///elsewhere.db")
    backup("restore", "b.zip", "--home", "new")
    with log_of(tmp_path / "new") as log:
        assert len(log.turns("u")) == 1


def test_a_plain_copy_of_the_catalog_is_whole_after_an_ingest_and_can_be_copied_back_with_a_chat_open(
    project, tmp_path
):
    index, copies = project.index(), {}
    for files in (5, 20):
        assert nearest(index, NOTE) == [NOTE]
        write_notes(project.docs, range(files))
        project.ingest()
        copies[files] = copy = Project(tmp_path / str(files))
        (copy.home / CATALOG).parent.mkdir(parents=True)
        shutil.copy(project.home / CATALOG, copy.home / CATALOG)
        assert copy.contents() == project.contents()
    for files, copy in copies.items():
        shutil.copy(copy.home / CATALOG, project.home / CATALOG)
        assert len(project.contents()) == files * SECTIONS and nearest(index, NOTE) == [NOTE]
    assert (project.ingest().unchanged, project.differences()) == (20, [])
