"""Turn a file into blocks. Each format has a module with a `read` function, imported when it is first needed."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from ingest.readers.blocks import Block, RefusedError
from ingest.readers.limits import MAX_FILE_BYTES

__all__ = ["MAX_FILE_BYTES", "SUFFIXES", "VERSION", "is_supported", "read_blocks"]

VERSION = 1
"""Raise this when the same file would give other chunks: ingest then reads every file again."""

_FORMATS = {
    "markdown": ".md .markdown .mdx .txt .text",
}
_MODULES = {suffix: module for module, suffixes in _FORMATS.items() for suffix in suffixes.split()}
_NAMES = {
    **dict.fromkeys(["readme", "license", "licence", "copying", "notice", "changelog", "authors", "todo"], "markdown"),
}

SUFFIXES = frozenset(_MODULES)


def is_supported(path: Path) -> bool:
    return _module_for(path) is not None


def read_blocks(path: Path) -> Iterable[Block]:
    module = _module_for(path)
    if module is None:
        raise RefusedError("no reader for this type of file; name a loader for it with --loader")
    blocks: Iterable[Block] = import_module(f"{__name__}.{module}").read(path)
    return blocks


def _module_for(path: Path) -> str | None:
    name = path.name.lower()
    return _MODULES.get(path.suffix.lower()) or _NAMES.get(name)
