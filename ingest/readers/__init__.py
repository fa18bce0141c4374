"""Turn a file into blocks. Each format has a module with a `read` function, imported when it is first needed."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from ingest.readers.blocks import Block, RefusedError
from ingest.readers.limits import MAX_FILE_BYTES

__all__ = ["MAX_FILE_BYTES", "SUFFIXES", "VERSION", "is_supported", "read_blocks"]

VERSION = 6
"""Raise this when the same file would give other chunks: ingest then reads every file again."""

_SUFFIXES_BY_MODULE = {
    "pdf": ".pdf",
    "images": ".png .jpg .jpeg .tif .tiff .bmp .webp",
    "office": ".docx .docm .doc .rtf .odt .pptx .pptm .ppsx .ppt .pps .odp .xlsx .xlsm .xls .ods",
    "epub": ".epub",
    "mail": ".eml .msg .mbox",
    "delimited": ".csv .tsv",
    "html": ".html .htm .xhtml",
    "markdown": ".md .markdown .mdx .txt .text",
    "rst": ".rst",
    "records": ".json .jsonl .ndjson",
    "source": """
        .py .pyi .js .mjs .cjs .jsx .ts .tsx .vue .java .kt .scala .go .rs .c .h .cc .cpp .hpp .cs .swift .rb .php
        .pl .lua .r .jl .dart .sh .bash .zsh .ps1 .bat .sql .proto .graphql .tf .css .tex .xml .yaml .yml .toml
        .ini .cfg .conf .log
    """,
}
_NAMES_BY_MODULE = {
    "markdown": "readme license licence copying notice changelog changes news authors contributing install todo",
    "source": "makefile dockerfile cmakelists.txt requirements.txt",
}
_BY_SUFFIX = {suffix: module for module, suffixes in _SUFFIXES_BY_MODULE.items() for suffix in suffixes.split()}
_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

SUFFIXES = frozenset(_BY_SUFFIX)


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
    # Sphinx publishes its sources with .txt added.
    if name.endswith(".rst.txt"):
        return "rst"
    return _BY_NAME.get(name) or _BY_SUFFIX.get(path.suffix.lower())
