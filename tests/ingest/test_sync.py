import os
import random
import shutil
import time
from pathlib import Path

import pytest
from langchain_core.documents import Document

from ingest import ingest, remove
from ingest.sync import Sync
from rag_memory.errors import InputError, NoIndexError, SettingsError
from tests.doubles import write_files
from tests.ingest.projects import Project, counts

TEXTS = {"a.md": "# One\n\nFirst.\n\n# Two\n\nSecond.\n", "sub/b.txt": "第三。"}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project", TEXTS)
    assert counts(project.ingest()) == (2, 0, 0, 0)
    project.embeddings.asked()
    return project


def test_a_rerun_adds_nothing_even_after_a_touch(project):
    (project.docs / "a.md").touch()
    report = project.ingest([project.docs, project.docs / "sub", f"{project.docs}/"])
    assert (counts(report), report.chunks, project.embeddings.asked()) == ((0, 0, 2, 0), 3, [])


def test_an_edit_embeds_only_new_text_and_a_rename_none(project):
    before = (project.docs / "a.md").stat()
    project.write({"a.md": TEXTS["a.md"].replace("First", "Frost")})
    os.utime(project.docs / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    (project.docs / "sub").rename(project.docs / "目录")
    assert counts(project.ingest()) == (1, 1, 0, 1)
    assert project.embeddings.asked() == ["One\nFrost."]
    assert project.sources() == ["docs/a.md", "docs/目录/b.txt"]


@pytest.mark.parametrize("meanwhile", ["Refunds take 99 days.", ""])
def test_a_file_that_changes_during_a_run_and_changes_back_is_read_again(project, meanwhile):
    project.write({"a.md": "Refunds take 14 days."})
    sync = Sync.configured(project.embeddings, project.settings, roots=[project.docs])
    sync.on_progress = lambda *_: project.write({"a.md": meanwhile})
    sync.run()
    project.write({"a.md": "Refunds take 14 days."})
    project.ingest()
    assert project.texts() == ["Refunds take 14 days.", "第三。"]


@pytest.mark.parametrize("writes", [1, 100])
def test_text_from_a_write_that_is_undone_during_the_read_is_never_stored(project, tmp_path, writes):
    class Interrupted:
        def __init__(self, path):
            self.path, self.tally = Path(path), tmp_path / "tally"

        def load(self):
            self.tally.write_text(self.tally.read_text() + "x")
            if len(self.tally.read_text()) > writes:
                return [Document(self.path.read_text())]
            time.sleep(0.02)  # one tick of the file system's clock
            self.path.write_text("99 days.")
            text = self.path.read_text()
            self.path.write_text("14 days.")
            return [Document(text)]

    (tmp_path / "tally").touch()
    project.write({"c.note": "14 days."})
    report = project.ingest(loaders={".note": Interrupted})
    assert "99 days." not in project.texts()
    assert "14 days." in project.texts() if writes == 1 else "kept changing" in report.failed[0]["reason"]


def test_pruning_stays_beneath_the_given_path(project):
    project.write({"sub/c.md": "Kept.", "subway/d.md": "Beside."})
    project.ingest()
    for name in ("a.md", "sub/b.txt", "subway/d.md"):
        (project.docs / name).unlink()
    assert project.ingest(project.docs / "sub").removed == 1
    assert project.sources() == ["docs/a.md", "docs/sub/c.md", "docs/subway/d.md"]


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_absent_drive_empties_nothing(project, mount_point_stays):
    shutil.rmtree(project.docs)
    if mount_point_stays:
        project.docs.mkdir()
    report = project.ingest()
    assert ([problem["path"] for problem in report.failed], report.chunks) == (["docs"], 3)


def test_an_unreadable_folder_keeps_its_files(project, monkeypatch):
    # File modes do not stop root, who runs the tests in most containers.
    def scandir(path, real=os.scandir):
        if Path(path).name == "sub":
            raise PermissionError(13, "Permission denied")
        return real(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        report = project.ingest()
    assert (report.failed, report.chunks) == ([{"path": "docs/sub", "reason": "permission denied"}], 3)


def test_a_file_that_turns_bad_keeps_its_text_and_an_emptied_one_does_not(project):
    (project.docs / "a.md").write_bytes(bytes(range(256)) * 8)
    project.write({"sub/b.txt": ""})
    report = project.ingest()
    assert "earlier text stays" in report.failed[0]["reason"]
    assert (report.removed, project.sources()) == (1, ["docs/a.md"])


@pytest.mark.parametrize("name", ["sub", "old.md"])
def test_a_folder_replaced_by_a_file_is_pruned(project, name):
    project.write({f"{name}/c.md": "Inside."})
    project.ingest()
    shutil.rmtree(project.docs / name)
    project.write({name: "A file now."})
    project.ingest()
    assert not [source for source in project.sources() if source.startswith(f"docs/{name}/")]


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_project_moves_or_is_copied_with_its_home(project, tmp_path, carry):
    carry(project.docs.parent, tmp_path / "别处")
    there = Project(tmp_path / "别处")
    (there.docs / "a.md").unlink()
    assert (counts(there.ingest()), there.embeddings.asked(), there.differences()) == ((0, 0, 1, 1), [], [])
    assert carry is shutil.move or len(project.sources()) == 2


def test_a_home_moved_without_its_documents_holds_no_duplicates(project, tmp_path):
    there = Project(tmp_path / "elsewhere")
    shutil.rmtree(there.docs)
    project.home.rename(there.home)
    assert (there.ingest(project.docs).chunks, there.embeddings.asked()) == (3, [])


def test_include_and_exclude_narrow_a_run_and_prune_nothing(project):
    project.write({"a.md": "Changed.", "c.md": "New.", "sub/d.md": "Left out.", "e.txt": "Left out too."})
    assert counts(project.ingest(include="*.md", exclude=["sub/", "a.*"])) == (1, 0, 0, 0)
    assert project.sources() == ["docs/a.md", "docs/c.md", "docs/sub/b.txt"]


def test_files_read_with_a_loader_are_left_alone_by_a_run_without_it(project):
    class Shouting:
        def __init__(self, path):
            self.path = path

        def load(self):
            return [Document(Path(self.path).read_text("utf-8").upper())]

    loaders = {".note": Shouting, "CSV": Shouting}
    project.write({"c.note": "own format.", "d.csv": "taken over."})
    project.ingest(loaders=loaders)
    texts, report = project.texts(), project.ingest()
    assert (counts(report), report.skipped, project.texts()) == ((0, 0, 4, 0), [], texts)

    project.write({"d.csv": "edited."})
    (project.docs / "c.note").unlink()
    report = project.ingest()
    assert "Shouting" in report.failed[0]["reason"]
    assert report.removed == 1 and "TAKEN OVER." in project.texts()
    assert project.ingest(loaders=loaders).updated == 1 and "EDITED." in project.texts()


def test_documents_replace_their_source_and_outlive_a_sync(project):
    def page(text):
        return Document(text, metadata={"source": "docs/wiki"})

    assert counts(project.ingest([page("Old."), page("Same.")])) == (1, 0, 0, 0)
    assert counts(project.ingest(page("Same."))) == (0, 1, 0, 0)
    assert (project.ingest().removed, "Same." in project.texts(), "Old." in project.texts()) == (0, True, False)
    assert counts(project.ingest(page(" "))) == (0, 0, 0, 1)


def test_remove_takes_paths_listed_sources_urls_and_folders_above(project, tmp_path):
    project.ingest([Document(f"Page {n}.", metadata={"source": f"https://wiki.test/team/{n}"}) for n in (1, 2)])
    assert remove("https://wiki.test/team/", **project.settings).removed == 2
    assert remove("docs/sub", **project.settings).removed == 1
    for name in ("", "docs/a"):
        with pytest.raises(InputError):
            remove(project.docs / "a.md", name, **project.settings)
    assert (remove(tmp_path, **project.settings).removed, project.differences()) == (1, [])


def test_collections_keep_corpora_apart(project, tmp_path):
    other = Project(project.docs.parent, collection="other")
    other.ingest(write_files(tmp_path / "other", {"c.md": "Apart."}))
    assert (other.texts(), len(project.texts())) == (["Apart."], 3)


def test_bad_calls_name_their_cause(tmp_path):
    with pytest.raises(SettingsError, match="Did you mean home"):
        ingest(tmp_path, hom="x")
    with pytest.raises(SettingsError, match="postgresql"):
        ingest(tmp_path, catalog_url="sqlite:///catalog.db")
    with pytest.raises(InputError, match="paths or LangChain Documents"):
        ingest([{"text": "A dict."}])
    with pytest.raises(InputError, match="not a path"):
        ingest("")
    with pytest.raises(NoIndexError):
        ingest(rebuild=True, home="nowhere")


def test_random_edits_end_where_a_fresh_ingest_does(tmp_path):
    chance, project = random.Random(7), Project(tmp_path / "project", {"keep.md": "Kept."})
    names = [f"{folder}{name}" for folder in ("", "x/", "x/y/", "中文/") for name in ("a.md", "b.txt", "c.md")]
    sections = [f"# Part {n}\n\nThis note says {n}.\n\n" for n in range(30)]
    for _ in range(7):
        before = {text for _, text, *_ in project.contents()} if project.home.exists() else set()
        for _ in range(8):
            one, other = (project.docs / name for name in chance.sample(names, 2))
            other.parent.mkdir(parents=True, exist_ok=True)
            if one.exists() and chance.random() < 0.6:
                chance.choice([shutil.move, shutil.copy, lambda path, _: path.unlink()])(one, other)
            else:
                other.write_text("".join(chance.choices(sections, k=chance.randrange(6))))
        assert not project.ingest().failed
        asked = project.embeddings.asked()
        assert before.isdisjoint(asked) and len(asked) == len(set(asked))
    fresh = Project(tmp_path / "project", home=tmp_path / "project/fresh")
    fresh.ingest()
    assert (project.contents(), project.differences()) == (fresh.contents(), [])
