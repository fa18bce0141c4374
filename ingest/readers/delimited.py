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
from ingest.readers.text import number_ranges, read_text

_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')
_PADDING_AFTER_QUOTE = re.compile(r'" ++(?=[,;\t|\n]|\Z)')
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 200_000, 100


def read(path: Path) -> Iterator[Block]:
    csv.field_size_limit(MAX_TEXT_BYTES)
    text = _PADDING_AFTER_QUOTE.sub('"', read_text(path))
    if hint := _EXCEL_HINT.match(text):
        delimiter, text = hint[1], text[hint.end() :]
    else:
        candidates = "\t;,|" if path.suffix.lower() == ".tsv" else ";,\t|"
        delimiter = max(candidates, key=lambda candidate: _fit(text[:_SAMPLE_CHARACTERS], candidate))

    broken: list[int] = []
    yield from grid_blocks(enumerate(([cell.strip() for cell in row] for row in _rows(text, delimiter, broken)), 1))
    if broken:
        yield Caveat(f"a stray quotation mark may have shifted cells: {number_ranges('line', broken)}")


def _rows(text: str, delimiter: str, broken: list[int]) -> Iterator[list[str]]:
    """Yield the rows, and note in `broken` the line on which each row with broken quoting starts."""
    lines = text.split("\n")
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    while (start := reader.line_num) < len(lines):
        try:
            yield next(reader)
        except csv.Error:
            broken.append(start + 1)
            # An open quote has swallowed these lines into one cell. Most TSV files have no quoting at all.
            for line in lines[start : reader.line_num]:
                yield line.split("\t") if delimiter == "\t" else next(_lenient_rows(line, delimiter), [])


def _lenient_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _fit(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows agree on a width, and that width. csv.Sniffer is misled by title rows and decimal commas."""
    widths = [len(row) for row in islice(_lenient_rows(sample, delimiter), _SAMPLE_ROWS) if row]
    agreeing = Counter(width for width in widths if width > 1)
    # A single column has a few cells with a semicolon or the like, but most have none. Commas are quoted there.
    if agreeing.total() * 4 < len(widths) or not agreeing:
        return 0, delimiter == ","
    width, rows = agreeing.most_common(1)[0]
    return rows, width
