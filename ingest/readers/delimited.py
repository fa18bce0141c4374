"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice
from pathlib import Path

from ingest.readers.blocks import Block, Caveat
from ingest.readers.grid import grid_blocks
from ingest.readers.limits import MAX_TEXT_BYTES
from ingest.readers.text import read_text

_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')
_PADDING_AFTER_QUOTE = re.compile(r'" +(?=[,;\t|\n]|\Z)')
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 200_000, 100


def read(path: Path) -> Iterator[Block]:
    csv.field_size_limit(MAX_TEXT_BYTES)
    text = _PADDING_AFTER_QUOTE.sub('"', read_text(path))
    if hint := _EXCEL_HINT.match(text):
        delimiter, text = hint[1], text[hint.end() :]
    else:
        candidates = "\t;,|" if path.suffix.lower() == ".tsv" else ";,\t|"
        delimiter = max(candidates, key=lambda candidate: _fit(text[:_SAMPLE_CHARACTERS], candidate))

    rows = _rows(text, delimiter)
    if line := _broken_quote(text, delimiter):
        # An open quote would swallow the rows after it into one cell.
        yield Caveat(f"line {line} has an unmatched quotation mark, so each line is read as one row")
        rows = (next(_rows(line, delimiter), []) for line in text.split("\n"))
    yield from grid_blocks(rows)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _fit(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows agree on a width, and that width. csv.Sniffer is misled by title rows and decimal commas."""
    widths = [len(row) for row in islice(_rows(sample, delimiter), _SAMPLE_ROWS) if row]
    agreeing = Counter(width for width in widths if width > 1)
    # A single column has a few cells with a semicolon or the like, but most have none. Commas are quoted there.
    if agreeing.total() * 4 < len(widths) or not agreeing:
        return 0, delimiter == ","
    width, rows = agreeing.most_common(1)[0]
    return rows, width


def _broken_quote(text: str, delimiter: str) -> int | None:
    """The line on which the first row with broken quoting starts."""
    reader = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        return line
    return None
