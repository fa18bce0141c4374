"""Image files, and pictures in other files. Whatever text they hold is for OCR to find."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ingest.readers import ocr
from ingest.readers.blocks import Block, Caveat, Picture, Place
from ingest.readers.pdf.layout import lay_out

if TYPE_CHECKING:
    from PIL.Image import Image

_MIN_PIXELS = 100 * 100
"""Anything smaller is an icon."""


def read(path: Path) -> Iterator[Block]:
    yield Picture(path.read_bytes())


def picture_blocks(picture: Picture, where: dict[str, Any]) -> Iterator[Block]:
    try:
        pages = ocr.read_images(lambda: _frames(picture.data))
    except _UnreadableImageError as error:
        yield Caveat(str(error))
        return
    for number, blocks in enumerate(lay_out(pages), 1):
        yield Place({**where, "ocr": True, **({"page": number} if len(pages) > 1 else {})})
        yield from blocks


class _UnreadableImageError(Exception):
    """One bad picture costs a file only that picture."""


def _frames(data: bytes) -> Iterator[Image]:
    """The picture as it is shown. A TIFF, as from a fax or a scanner, may have many pages."""
    from PIL import Image, ImageOps, ImageSequence

    try:
        with Image.open(BytesIO(data), formats=["PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF"]) as file:
            for frame in ImageSequence.Iterator(file) if file.format == "TIFF" else [file]:
                if frame.width * frame.height >= _MIN_PIXELS:
                    shown = ImageOps.exif_transpose(frame)
                    if shown.mode.startswith("I;16"):  # converting would clip it to white
                        shown = shown.point(lambda level: level / 256)
                    shown = shown.convert("RGBA")
                    # The limit is on the area, so that a long screenshot stays legible.
                    scale = ocr.MAX_SIDE / max(1.3 * (shown.width * shown.height) ** 0.5, max(shown.size) / 4)
                    shown.thumbnail((shown.width * scale + 1, shown.height * scale + 1), Image.Resampling.LANCZOS)
                    yield Image.alpha_composite(Image.new("RGBA", shown.size, "white"), shown)
    except Image.DecompressionBombError as error:
        raise _UnreadableImageError("a picture has too many pixels to read") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise _UnreadableImageError("a picture is damaged, or of an unknown type") from error
