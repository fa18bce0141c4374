"""A file's metadata: what its name and times show, what it says of itself, and what the user has given it."""

import json
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from ingest.file_state import modified_ns
from rag_memory.errors import InputError
from rag_memory.index.catalog import File
from rag_memory.index.chunk import TRAIL_SEPARATOR, Chunk
from rag_memory.index.sources import ancestors
from rag_memory.text.scripts import without_surrogates

Values = dict[str, Any]

GIVEN = "given metadata"
"""The catalog's fact that holds the user's values, by the file or folder that they were given for."""


def parse_pairs(pairs: Iterable[str]) -> Values:
    """Read KEY=VALUE arguments. A value that JSON can read has its JSON type, and a repeated key makes a list."""
    values: Values = {}
    for pair in pairs:
        key, _, text = (part.strip() for part in pair.partition("="))
        value: Any = text or None
        with suppress(ValueError):
            value = _storable(json.loads(text))
            value = text if value is None else value
        values[key] = [*_listed(values[key]), *_listed(value)] if key in values else value
    return values


def checked(values: Mapping[str, Any]) -> Values:
    if not isinstance(values, Mapping):
        raise InputError('Metadata is a dict, as in {"year": 2025}.')
    for key, value in values.items():
        if not (key and isinstance(key, str)) or (value is not None and _storable(value) is None):
            raise InputError(f"The metadata {key!r} must be named by text, and be text, a number, a date or a list.")
    return {_storable(key): _storable(value) for key, value in values.items()}


def from_file(path: Path, stamp: str, stated: Values, chunks: Sequence[Chunk]) -> Values:
    kind = {"type": path.suffix[1:].lower()} if path.suffix else {}
    return kind | {"modified": _day(modified_ns(stamp))} | _stated_date(chunks) | _storable_items(stated)


def from_documents(metadata: Sequence[Mapping[str, Any]], chunks: Sequence[Chunk]) -> Values:
    """What all the Documents of one source agree on. The rest stays with each one's own chunks."""
    first, *others = map(_storable_items, metadata)
    shared = {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}
    # These say where a passage stands, and chunks have their own.
    return _stated_date(chunks) | {k: v for k, v in shared.items() if k not in ("source", "page", "page_number")}


def touched(file: File, stamp: str | None) -> Values:
    """The file's metadata once it has this stamp, if any, with the same content."""
    values: Values = json.loads(file.metadata)
    if stamp and values.get("modified") == _day(modified_ns(file.stamp)):
        values["modified"] = _day(modified_ns(stamp))
    return values


class Given:
    """The user's values stay with their file or folder, so later runs need not repeat them. None takes a key away."""

    def __init__(self, by_source: dict[str, Values] | None) -> None:
        self.by_source = by_source or {}

    def over(self, own: Values, source: str) -> str:
        """The metadata to store for a file."""
        values = {key: value for key, value in (own | self.of(source)).items() if value is not None}
        return json.dumps(values, ensure_ascii=False, sort_keys=True)

    def give(self, sources: Collection[str], values: Values) -> None:
        """The latest value holds for all that lies beneath the sources."""
        if not values:
            return
        for source, earlier in self.by_source.items():
            if any(above in sources for above in ancestors(source)):
                self.by_source[source] = {key: value for key, value in earlier.items() if key not in values}
        for source in sources:
            self.by_source[source] = self.by_source.get(source, {}) | values

    def follow(self, old: str, new: str) -> None:
        """A file that has moved keeps the values for which its new place has none."""
        there = self.of(new)
        if kept := {key: value for key, value in self.of(old).items() if key not in there}:
            self.by_source[new] = self.by_source.get(new, {}) | kept

    def keep_only(self, sources: Iterable[str]) -> bool:
        """Forget the places that hold none of the sources. Returns whether there were any."""
        count = len(self.by_source)
        in_use = {above for source in sources for above in ancestors(source)}
        self.by_source = {source: values for source, values in self.by_source.items() if values and source in in_use}
        return len(self.by_source) < count

    def of(self, source: str) -> Values:
        if not self.by_source:
            return {}
        return {k: v for above in reversed(ancestors(source)) for k, v in self.by_source.get(above, {}).items()}


def _day(time_ns: int) -> str | None:
    with suppress(OverflowError, OSError, ValueError):
        return date.fromtimestamp(time_ns / 1e9).isoformat()
    return None


def _stated_date(chunks: Sequence[Chunk]) -> Values:
    from rag_memory.text.dates import HEAD_LINES, stated_date

    lines: list[str] = []
    for chunk in chunks[:HEAD_LINES]:
        lines += [title for title in chunk.heading.split(TRAIL_SEPARATOR) if title and title not in lines]
        lines += filter(None, chunk.body.splitlines())
        if len(lines) >= HEAD_LINES:
            break
    found = stated_date("\n".join(lines))
    return {"date": found} if found else {}


def _storable_items(values: Mapping[str, Any]) -> Values:
    items = ((_storable(str(key)), _storable(value)) for key, value in values.items())
    return {key: value for key, value in items if value is not None}


def _storable(value: object) -> Any:
    """The value as a JSON scalar or a list of them, or None if it is neither."""
    match value:
        case str():
            return without_surrogates(value).replace("\0", "")
        case date():
            return value.isoformat()
        case int():
            return value
        case float() if math.isfinite(value):
            return float(value)
        case list() | tuple():
            items = [None if isinstance(item, list | tuple) else _storable(item) for item in value]
            return None if None in items else items
    return None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
