"""Bytes to text."""

import re
from pathlib import Path

from ingest.readers.blocks import RefusedError
from ingest.readers.limits import MAX_TEXT_BYTES, check_size

_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\ufeff\ufffe\uffff\xad]")


def read_text(path: Path) -> str:
    import chardet

    check_size(path.stat().st_size, MAX_TEXT_BYTES, "too large for a text file")
    data = path.read_bytes()
    encoding = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise RefusedError("binary data, not text")
    return clean(data.decode(encoding, errors="replace"))


def clean(text: str) -> str:
    """Give text one kind of line end, and drop what databases and tokenizers reject, such as NUL and surrogates."""
    return _UNPRINTABLE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def one_line(text: str) -> str:
    return " ".join(text.split())
