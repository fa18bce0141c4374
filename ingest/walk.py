"""Finds the files beneath the given paths."""

import os
import re
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from pathspec import GitIgnoreSpec

from rag_memory.errors import InputError
from rag_memory.text.scripts import without_surrogates

Ignores = list[tuple[Path, GitIgnoreSpec]]
_LITTER = GitIgnoreSpec.from_lines(["~$*", "*~", "__pycache__/", "__MACOSX/", "Thumbs.db", "desktop.ini"])
_TRAILING_SPACE = re.compile(r"(?<![\\ ]) +$")
_FILE_END, _FOLDER_END, _ANY_END = "\0f", "\0d", "\0?"


@dataclass
class Walked:
    files: dict[Path, os.stat_result] = field(default_factory=dict)
    skipped: dict[Path, str] = field(default_factory=dict)
    unreadable: dict[Path, str] = field(default_factory=dict)
    """Nothing at or beneath these may be pruned."""
    filtered: set[Path] = field(default_factory=set)
    """Left out of this run by --include or --exclude, and left as they are in the index."""


class Walk:
    def __init__(
        self,
        roots: Sequence[Path],
        home: Path,
        is_supported: Callable[[Path], bool],
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
    ) -> None:
        self._roots, self._home, self._is_supported = roots, home, is_supported
        try:
            self._include, self._exclude = GitIgnoreSpec.from_lines(include), GitIgnoreSpec.from_lines(exclude)
        except (ValueError, re.error) as error:
            raise InputError(f"{error}. Patterns are written as in .gitignore.") from None
        self._given, self._found = set(roots), Walked()

    def run(self) -> Walked:
        for root in self._roots:
            try:
                if root.is_dir():
                    self._folder(root, root, _ignores_above(root))
                else:
                    self._file(root, root.parent)
            except OSError as error:
                self._found.unreadable[root] = _reason(error)
        return self._found

    def _folder(self, folder: Path, root: Path, ignores: Ignores) -> None:
        ignores = ignores + _ignores_in(folder)
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            path = folder / entry.name
            try:
                is_folder = entry.is_dir()
                if entry.name.startswith(".") or path == self._home or _is_ignored(path, is_folder, ignores):
                    continue
                if entry.is_symlink():
                    # A target inside the paths is read, or left out, under its own name.
                    target = path.resolve()
                    if self._given.isdisjoint([target, *target.parents]):
                        self._found.skipped[path] = "a link that leads outside the given paths"
                elif not is_folder:
                    self._file(path, root)
                elif self._exclude.match_file(f"{path.relative_to(root).as_posix()}/"):
                    self._found.filtered.add(path)
                else:
                    self._folder(path, root, ignores)
            except (OSError, RuntimeError) as error:  # RuntimeError is a loop of links
                self._found.unreadable[path] = _reason(error)

    def _file(self, path: Path, root: Path) -> None:
        if self._include.patterns or self._exclude.patterns:
            name = path.relative_to(root).as_posix()
            if self._exclude.match_file(name) or (self._include.patterns and not self._include.match_file(name)):
                self._found.filtered.add(path)
                return
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            self._found.skipped[path] = "not a regular file"
        elif without_surrogates(str(path)) != str(path):
            self._found.skipped[path] = "its name is not valid Unicode; rename it"
        elif self._is_supported(path):
            self._found.files[path] = status
        else:
            self._found.skipped[path] = "no reader for this type of file; name one with --loader"


def _ignores_in(folder: Path) -> Ignores:
    files = filter(Path.is_file, [folder / ".git/info/exclude", folder / ".gitignore"])
    lines = [line for file in files for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines()]
    return [(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, map(_exact, lines))))] if lines else []


def _exact(line: str) -> str:
    """Give a rule an end mark, so that it matches a path and not also all that lies beneath, as in Git.

    Without one, pathspec lets `!*/` lose to `*`, and takes `build/**` to ignore the folder itself.
    """
    rule = _TRAILING_SPACE.sub("", line)
    name = rule.removesuffix("/")
    return name + "/*" * name.endswith("/**") + (_ANY_END if name == rule else _FOLDER_END)


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would refuse the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _ignores_above(root: Path) -> Ignores:
    """The rules of the enclosing repository, unless they ignore all of the root, which the user asked for by name."""
    above = [root, *root.parents]
    top = next((at for at, folder in enumerate(above) if (folder / ".git").exists()), 0)
    ignores: Ignores = []
    for folder, inner in pairwise(above[top::-1]):
        ignores += _ignores_in(folder)
        if _is_ignored(inner, True, ignores):
            return []
    # Only a rule such as `data/*` matches a name that no folder can have.
    return [] if _is_ignored(root / "\0", True, ignores) else ignores


def _is_ignored(path: Path, is_folder: bool, ignores: Ignores) -> bool:
    end = _FOLDER_END if is_folder else _FILE_END
    for folder, rules in reversed(ignores):
        verdict = rules.check_file(path.relative_to(folder).as_posix() + end).include
        if verdict is not None:
            return verdict
    return _LITTER.match_file(path.name + "/" * is_folder)


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
