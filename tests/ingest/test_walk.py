import os

from ingest.readers import is_supported
from ingest.walk import Walk
from tests.doubles import write_files


def walk(*roots):
    found = Walk(roots, roots[0] / "home", is_supported).run()
    return sorted(path.relative_to(roots[0]).as_posix() for path in found.files), found


def test_the_home_hidden_files_and_lock_files_are_passed_over(tmp_path):
    names = ["a.md", "home/b.md", ".env", ".git/c.md", ".hidden.md", "~$report.docx", "a.md~", "photo.png"]
    files, found = walk(write_files(tmp_path, dict.fromkeys(names, "Text.")))
    assert (files, list(found.skipped)) == (["a.md"], [tmp_path / "photo.png"])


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
