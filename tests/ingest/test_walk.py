import os

import pytest

from ingest.readers import is_supported
from ingest.walk import Walk
from ingest.watch import Watch
from rag_memory.errors import InputError
from tests.doubles import write_files


def walk(*roots):
    found = Walk(roots, roots[0] / "home", is_supported).run()
    return sorted(path.relative_to(roots[0]).as_posix() for path in found.files), found


def test_the_home_hidden_files_and_lock_files_are_passed_over(tmp_path):
    names = ["a.md", "home/b.md", ".env", ".git/c.md", ".hidden.md", "~$report.docx", "a.md~", "song.mp3"]
    files, found = walk(write_files(tmp_path, dict.fromkeys(names, "Text.")))
    assert (files, list(found.skipped)) == (["a.md"], [tmp_path / "song.mp3"])


def test_git_ignore_rules_apply_from_above_and_within(tmp_path):
    rules = {
        ".git/info/exclude": "private.md",
        ".gitignore": "*.log\nbuild/\n/docs/top.md\n!\n",
        "docs/sub/.gitignore": "\ufeff!kept.log\r\n",
    }
    names = ["a.md", "a.log", "top.md", "private.md", "build/b.md", "sub/top.md", "sub/kept.log"]
    write_files(tmp_path, rules | {f"docs/{name}": "Text." for name in names})
    assert walk(tmp_path / "docs")[0] == ["a.md", "sub/kept.log", "sub/top.md"]
    assert walk(tmp_path / "docs/build")[0] == ["b.md"]


def test_links_are_read_once_and_never_lead_outside(tmp_path):
    write_files(tmp_path, {"docs/a.md": "Text.", "outside/secret.md": "Secret."})
    links = {"same.md": "a.md", "up": ".", "loop": "loop", "out": "../outside", "out.md": "../outside/secret.md"}
    for name, target in links.items():
        (tmp_path / "docs" / name).symlink_to(target)
    files, found = walk(tmp_path / "docs")
    assert (files, sorted(path.name for path in found.skipped)) == (["a.md"], ["out", "out.md"])


def test_pipes_and_undecodable_names_are_skipped_with_a_reason(tmp_path):
    os.mkfifo(tmp_path / "pipe.md")
    (tmp_path / os.fsdecode(b"caf\xe9.md")).write_text("Text.")
    files, found = walk(tmp_path)
    assert (files, len(found.skipped)) == ([], 2)


@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ("*\n!*/\n!*.md", ["a/b/c.md", "a/d.md"]),
        ("*\n!a\n!a/d.md", ["a/d.md"]),
        ("a/**\n!a/d.md", ["a/d.md"]),
        ("a/**/", ["a/d.md", "a/e.txt"]),
        ("[z-a]\n\n#\nb  \nd.md/", ["a/d.md", "a/e.txt"]),
    ],
)
def test_ignore_rules_keep_what_git_keeps(tmp_path, rules, kept):
    write_files(tmp_path, {".gitignore": rules} | dict.fromkeys(["a/b/c.md", "a/d.md", "a/e.txt"], "Text."))
    assert walk(tmp_path)[0] == kept


@pytest.mark.parametrize("rule", ["data/", "data/*", "data/**", "data/docs/*", "data/docs/**"])
def test_a_folder_that_is_ignored_whole_is_read_when_named(tmp_path, rule):
    write_files(tmp_path, {".git/info/exclude": rule, "data/docs/a.md": "Text."})
    assert walk(tmp_path / "data/docs")[0] == ["a.md"]


def test_a_malformed_pattern_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="gitignore"):
        Walk([tmp_path], tmp_path / "home", is_supported, include=["[z-a]"])


def test_a_watch_outlives_an_undecodable_name(tmp_path, monkeypatch):
    monkeypatch.setattr("ingest.watch.RETRY_SECONDS", 0)
    runs = (walk(tmp_path)[1] for _ in Watch([tmp_path], tmp_path / "home"))
    assert not next(runs).skipped
    (tmp_path / os.fsdecode(b"caf\xe9.md")).write_text("Text.")
    assert list(next(runs).skipped.values()) == ["its name is not valid Unicode; rename it"]
    (tmp_path / "a.md").write_text("Text.")
    assert list(next(runs).files) == [tmp_path / "a.md"]
    runs.close()


@pytest.mark.parametrize(("name", "recursive"), [("a.md", False), (".", True)])
def test_a_watch_on_a_file_leaves_the_folders_beside_it_alone(tmp_path, monkeypatch, name, recursive):
    options = {}
    monkeypatch.setattr("ingest.watch.watch", lambda *_, **given: options.update(given) or [set()])
    next(iter(Watch([write_files(tmp_path, {"a.md": "Text."}) / name], tmp_path / "home")))
    assert options["recursive"] is recursive
