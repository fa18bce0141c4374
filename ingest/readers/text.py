"""Bytes to text, and the small text helpers that readers share."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from ingest.readers.blocks import RefusedError
from ingest.readers.limits import MAX_TEXT_BYTES, check_size

_MAX_RANGES = 20
# Mail programs name the smaller character set, and use the larger.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "big5": "cp950"}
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


def text_of(data: bytes, charset: str | None) -> str:
    """Text that names its character set, as mail does, though not always rightly."""
    with suppress(LookupError, ValueError):
        return clean(data.decode(_SUPERSETS.get(charset or "", charset or "ascii")))
    return decode(data)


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


def json_safe(value: object) -> Any:
    """The value as JSON can hold it, or None."""
    match value:
        case str() | PathLike() | date():
            return clean(str(value))
        case int():
            return value
        case float() if math.isfinite(value):
            return float(value)
        case list() | tuple():
            return [json_safe(item) for item in value]
        case Mapping():
            return {clean(str(key)): safe for key, item in value.items() if (safe := json_safe(item)) is not None}
    return None
