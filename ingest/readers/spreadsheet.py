"""XLSX. openpyxl streams the rows with their true numbers, and tells how each cell is formatted."""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from ingest.readers.archive import without_media
from ingest.readers.blocks import Block, Caveat, Heading, Place
from ingest.readers.grid import grid_blocks
from ingest.readers.limits import MB

_DEFAULT_NAME = re.compile(r"(?:Sheet|工作表) ?\d*")
_ESCAPED_CHARACTER = re.compile(r"_x(00[01][0-9A-F])_")
_FORMULA_WITHOUT_RESULT = re.compile(rb'(?<!t="str")><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_NOT_SHOWN = re.compile(r"\[\$-\w+\]|\[[^$\]]*\]|[_*].")
_CURRENCY = re.compile(r"(?<!\[)[$€£¥￥₹₩]")


def read(path: Path) -> Iterator[Block]:
    archive = without_media(path)
    if _has_unsaved_results(archive):
        yield Caveat("some formulas have no saved result and read as empty; open the file in Excel and save it")
    with closing(load_workbook(archive, read_only=True, data_only=True, keep_links=False)) as workbook:
        for sheet in workbook.worksheets:
            # Some programs declare a size that hides rows, or pads every row to 16,384 cells.
            sheet.reset_dimensions()
            blocks = grid_blocks([_shown(cell) for cell in row] for row in sheet.iter_rows())
            if first := next(blocks, None):
                yield Place({"sheet": sheet.title})
                yield Heading("" if _DEFAULT_NAME.fullmatch(sheet.title) else sheet.title, 1)
                yield first
                yield from blocks


def _has_unsaved_results(archive: BytesIO) -> bool:
    """Whether a program wrote formulas without working them out. openpyxl gives such a cell as an empty one."""
    with ZipFile(archive) as parts:
        sheets = (name for name in parts.namelist() if name.startswith("xl/worksheets/"))
        return any(_FORMULA_WITHOUT_RESULT.search(parts.open(name).read(MB)) for name in sheets)


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return _ESCAPED_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), value)
        case bool():
            return str(value).upper()
        case int() | float():
            scale, template = _number_style(cell.number_format or "")
            return template.format(value * scale)
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


@cache
def _number_style(number_format: str) -> tuple[int, str]:
    """A factor and a template that keep what a format means: per cent, currency, or a code's leading zeros."""
    shown = _NOT_SHOWN.sub("", number_format.partition(";")[0])
    if "%" in shown:
        return 1 if '"%"' in shown or "\\%" in shown else 100, "{:.12g}%"
    if set(shown) == {"0"}:
        return 1, f"{{:0{len(shown)}.15g}}"
    currency = _CURRENCY.search(shown)
    return 1, (currency[0] if currency else "") + "{:.15g}"
