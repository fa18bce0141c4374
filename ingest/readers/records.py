"""JSON and JSON Lines. A record becomes a paragraph of `key: value` lines, which reads and embeds better than JSON."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from ingest.readers.blocks import Block, Caveat, Code, Heading, Prose
from ingest.readers.text import number_ranges, read_text

# Numbers stay as they are written, and a repeated key loses no value.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=str, strict=False)
_MAX_RECORD_LINES = 30


def read(path: Path) -> Iterator[Block]:
    text = read_text(path)
    if path.suffix.lower() == ".json":
        try:
            value = _DECODER.decode(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                return iter(
                    [Caveat(f"line {error.lineno} is not valid JSON, so it is read as text"), Code(text, "", 1)]
                )
        else:
            return _outline(value, level=1)
    return _json_lines(text)


def _json_lines(text: str) -> Iterator[Block]:
    invalid = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            yield Prose("\n".join(_lines(_DECODER.decode(line))), number, one_line=True)
        except json.JSONDecodeError:
            if line.strip():
                invalid.append(number)
                yield Prose(line, number)
    if invalid:
        yield Caveat(f"not valid JSON, so read as text: {number_ranges('line', invalid)}")


def _outline(value: Any, level: int) -> Iterator[Block]:
    """Keep a record together. In anything larger, a key becomes the heading of what it holds."""
    if isinstance(value, list):
        for item in value:
            is_row = isinstance(item, list) and not _is_nested(item)
            yield from [Prose(_scalar(item))] if is_row else _outline(item, level)
    elif not isinstance(value, tuple) or not _is_large(value):
        yield Prose("\n".join(_lines(value)))
    else:
        large = []
        for key, item in value:
            if _is_large(item):
                large.append((key, item))
            else:
                yield Prose("\n".join(_lines(item, key)))
        for key, item in large:
            yield Heading(key, level)
            yield from _outline(item, level + 1)
            yield Heading("", level)


def _is_large(value: Any) -> bool:
    return next(islice(_lines(value), _MAX_RECORD_LINES, None), None) is not None


def _is_nested(items: list[Any]) -> bool:
    return any(isinstance(item, list | tuple) for item in items)


def _lines(value: Any, path: str = "") -> Iterator[str]:
    if value and isinstance(value, tuple):
        for key, item in value:
            yield from _lines(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and _is_nested(value):
        for item in value:
            yield from _lines(item, path)
    elif path:
        yield f"- {path}: {_scalar(value)}"
    elif value:
        yield _scalar(value)


def _scalar(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_scalar, value))
    return value if isinstance(value, str) else json.dumps(value)
