"""Image files. Whatever text they hold is for OCR to find."""

from collections.abc import Iterator
from pathlib import Path

from ingest.readers.blocks import Block, Picture


def read(path: Path) -> Iterator[Block]:
    yield Picture(path.read_bytes())
