"""The access file: which groups may read which paths. Any doubt about it is an error, which opens nothing."""

import os
import posixpath
import tomllib
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from rag_memory.errors import AccessError, InputError
from rag_memory.index.catalog import FROM_PYTHON, Catalog, File, open_catalog
from rag_memory.index.chunk import digest
from rag_memory.index.contents import Contents, Ids, Mask

OPEN = -1
"""In place of a rule's number, for a path under no rule."""


class Rules:
    """The access file, as it applies to one state of a catalog."""

    def __init__(self, file: Path, text: bytes, contents: Contents) -> None:
        self._file, self._base = file, contents.catalog.settings.home.parent
        self.groups, self.paths = self._tables(text)
        self._numbers: dict[str, int] = {}
        for number, (path, groups) in enumerate(self.paths.items()):
            if unknown := set(groups) - set(self.groups):
                raise self._fault(f"gives {path} to the unknown group {min(unknown)}. Add that to [groups]")
            # A Document's source need not be a file, so a rule also holds for a source that is spelled as it is.
            for spelling in {*_spellings(path, file.parent), *_spellings(path, self._base)}:
                if self._numbers.setdefault(spelling, number) != number:
                    raise self._fault(f"has two rules for {path}. Keep one")
        above = [self._above_file(each) for each in contents.files]
        self._check(set().union(*above), contents.catalog)
        self.by_file: Ids = np.array([numbers[0] if numbers else OPEN for numbers in above], np.int64)
        """The rule that decides for each of the catalog's files."""

    def permissions(self, user: str | None, groups: Collection[str] | None) -> "Permissions":
        if groups is None:
            groups = [group for group, members in self.groups.items() if user in members]
        elif unknown := set(groups) - set(self.groups):
            raise InputError(f"The group {min(unknown)} is unknown. Add it to [groups] in the access file.")
        own = set(groups)
        return Permissions(self, tuple(n for n, readers in enumerate(self.paths.values()) if own.isdisjoint(readers)))

    def deciding(self, source: str) -> int:
        """The number of the deepest rule above a source."""
        return next(self._above(source, follow_links=True), OPEN)

    def _check(self, matched: set[int], catalog: Catalog) -> None:
        """A rule that covers no file may be a typo, or name a folder that was renamed and now lies open."""
        unmatched = set(range(len(self.paths))) - matched
        for collection in catalog.collections() if unmatched else ():
            if (other := open_catalog(catalog.settings, collection)).exists():
                unmatched.difference_update(*map(self._above_file, other.files().values()))
        if unmatched:
            path = list(self.paths)[min(unmatched)]
            raise self._fault(f"has a rule for {path}, where nothing is indexed. Ingest it, or correct the rule")

    def _above_file(self, file: File) -> list[int]:
        # Ingest has followed the links of all but Documents.
        return list(self._above(file.source, follow_links=file.reader == FROM_PYTHON))

    def _above(self, source: str, *, follow_links: bool) -> Iterator[int]:
        for path in _spellings(source, self._base, follow_links=follow_links):
            while True:
                if path in self._numbers:
                    yield self._numbers[path]
                if not path:
                    break
                path = path.rpartition("/")[0]

    def _tables(self, text: bytes) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        try:
            tables: dict[str, Any] = {"groups": {}} | tomllib.loads(text.decode("utf-8-sig"))
        except ValueError as error:
            raise self._fault(f"is not valid TOML in UTF-8: {error}. Correct it") from None
        # An editor empties a file before it writes it.
        if set(tables) != {"groups", "paths"} or not tables["paths"]:
            raise self._fault("must have the tables [groups] and [paths], and no others, with at least one path")
        for name, table in tables.items():
            for key, values in table.items() if isinstance(table, dict) else [(name, None)]:
                if not (key and isinstance(values, list) and all(isinstance(value, str) for value in values)):
                    raise self._fault(f'cannot be read at {key!r}. Write each line of [{name}] as "name" = ["a", "b"]')
        return tables["groups"], tables["paths"]

    def _fault(self, problem: str) -> AccessError:
        return AccessError(f"The access file {self._file} {problem}.")


@dataclass(frozen=True)
class Permissions:
    """What one caller may read."""

    rules: Rules
    denied: tuple[int, ...]
    """The numbers of the rules that leave the caller out."""

    def may_read(self, source: str) -> bool:
        return self.rules.deciding(source) not in self.denied

    def mask(self, contents: Contents) -> Mask:
        return contents.of_files(~np.isin(self.rules.by_file, self.denied))

    @cached_property
    def key(self) -> str:
        """The same for as long as the same paths are open and closed to the caller."""
        return digest(repr(sorted((path, n in self.denied) for n, path in enumerate(self.rules.paths))).encode())[:8]


def load_rules(file: Path, contents: Contents) -> Rules:
    """The file is read for each turn, so that an edit holds at once in every worker."""
    try:
        text = file.read_bytes()
    except OSError as error:
        raise AccessError(f"The access file {file} cannot be read: {error.strerror}. Check its path.") from None
    return _rules(file, text, contents)


_rules = lru_cache(maxsize=8)(Rules)


def _spellings(name: str, base: Path, *, follow_links: bool = True) -> list[str]:
    """Absolute forms that ignore case, Unicode composition and the kind of slash. That of a link's target is first."""
    name = name.replace("\\", "/")
    scheme, is_url, rest = name.partition("://")
    if is_url and scheme.lower() != "file":
        forms = [scheme + ":" + posixpath.normpath("/" + unquote(rest.partition("#")[0].partition("?")[0]))]
    else:
        path = os.path.join(base, os.path.expanduser(unquote(rest) if is_url else name))  # noqa: PTH111, PTH118
        targets = [os.path.realpath(path)] if follow_links and "\0" not in path else []
        forms = [posixpath.normpath(form.replace("\\", "/")).replace("//", "/") for form in (*targets, path)]
    return list(dict.fromkeys(unicodedata.normalize("NFC", form).casefold().rstrip("/") for form in forms))
