"""Bytes to text, and the small text helpers that readers share."""

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from ingest.readers.blocks import RefusedError
from ingest.readers.limits import MAX_TEXT_BYTES, check_size

_MAX_RANGES = 20
_MAX_BROKEN_SHARE = 0.1
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_LOG_NOISE = re.compile(_TERMINAL_CODE.pattern.encode() + rb"|\0\0\0\0(?:\0\0\0\0){3,}+")
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff\ufeff\ufffe\uffff\xad]")


def read_text(path: Path) -> str:
    import chardet

    check_size(path.stat().st_size, MAX_TEXT_BYTES, "too large for a text file")
    data = path.read_bytes()
    # chardet takes a log for binary data if it has many colours, or the run of NULs that rotation leaves.
    sample = _LOG_NOISE.sub(b"", data) or data
    encoding = chardet.detect(sample, max_bytes=len(sample) or 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise RefusedError("binary data, not text")
    return clean(data.decode("utf-8" if _is_mostly_utf8(data) else encoding, errors="replace"))


def _is_mostly_utf8(data: bytes) -> bool:
    """chardet rules UTF-8 out for one stray byte, and then every other character outside ASCII is misread."""
    text = data.decode("utf-8", errors="replace")
    return text.count("\ufffd") < _MAX_BROKEN_SHARE * (len(text) - len(text.encode("ascii", errors="ignore")))


def clean(text: str) -> str:
    """Give text one kind of line end, and drop what databases and tokenizers reject, such as NUL and surrogates."""
    return _UNPRINTABLE.sub("", _TERMINAL_CODE.sub("", text)).replace("\r\n", "\n").replace("\r", "\n")


def one_line(text: str) -> str:
    return " ".join(text.split())


def number_ranges(noun: str, numbers: Sequence[int]) -> str:
    """Name rising numbers briefly, as in "pages 3, 7-9"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    more = " and more" if len(ranges) > _MAX_RANGES else ""
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(ranges[:_MAX_RANGES])}{more}"
