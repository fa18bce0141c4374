"""Bytes to text, and the small text helpers that readers share."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from ingest.readers.blocks import RefusedError
from ingest.readers.limits import MAX_TEXT_BYTES, check_size

_MAX_RANGES = 20
_TERMINAL_CODE = re.compile(r"(?:\x1b\(B)?\x1b\[[\d;:?]{0,60}[A-Za-z]")
_TERMINAL_CODE_BYTES = re.compile(_TERMINAL_CODE.pattern.encode())
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\ufeff\ufffe\uffff\xad]")


def read_text(path: Path) -> str:
    check_size(path.stat().st_size, MAX_TEXT_BYTES, "too large for a text file")
    return decode(path.read_bytes())


def decode(data: bytes) -> str:
    import chardet

    # Colour codes would pass for binary data.
    data = _TERMINAL_CODE_BYTES.sub(b"", data)
    encoding = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise RefusedError("binary data, not text")
    return clean(data.decode(encoding, errors="replace"))


def clean(text: str) -> str:
    """Give text one kind of line end, and drop what databases and tokenizers reject, such as NUL and surrogates."""
    return _UNPRINTABLE.sub("", _TERMINAL_CODE.sub("", text)).replace("\r\n", "\n").replace("\r", "\n")


def one_line(text: str) -> str:
    return " ".join(text.split())


def shortened(text: str, characters: int) -> str:
    """Cut from the middle, since what tells two long names apart can be at either end."""
    half = characters // 2
    return text if len(text) <= characters else f"{text[:half]}…{text[1 - half :]}"


def number_ranges(noun: str, numbers: Sequence[int]) -> str:
    """Name rising numbers briefly, as in "pages 3, 7-9"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    more = " and more" if len(ranges) > _MAX_RANGES else ""
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(ranges[:_MAX_RANGES])}{more}"
