"""Lets any reader ask for the text of an image, without knowing whether this reading runs OCR."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ingest.readers.blocks import Block, Picture, Place

if TYPE_CHECKING:
    from PIL.Image import Image

    from ingest.readers.pdf.page import Page

DPI = 150
MAX_SIDE = 2000
"""In pixels."""
INSTALL = 'scans and pictures need OCR; in the rag-memory checkout, run: pip install ".[ocr]"'


@dataclass
class Scanner:
    recognise: Callable[[Image], Page] | None = None
    """Without it, images are only counted."""
    unread: int = 0

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _scanner.set(self)
        try:
            yield
        finally:
            _scanner.reset(token)


_scanner: ContextVar[Scanner] = ContextVar("scanner")


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def read_images(render: Callable[[], Iterable[Image]]) -> list[Page]:
    """A page for each image, or none if this reading runs no OCR."""
    scanner = _scanner.get(Scanner())
    if scanner.recognise:
        return [scanner.recognise(image) for image in render()]
    scanner.unread += 1
    return []


def with_pictures_read(blocks: Iterable[Block]) -> Iterator[Block]:
    """Replace each picture by its text."""
    where: dict[str, Any] = {}
    for block in blocks:
        if isinstance(block, Picture):
            from ingest.readers.images import picture_blocks

            yield from picture_blocks(block, where)
            yield Place(where)
        else:
            where = block.where if isinstance(block, Place) else where
            yield block
