"""XLSX, row by row.

`load_workbook` refuses a whole file over one font, fill or view setting that Excel accepts, so only those steps of
openpyxl's reader are taken that lead to the values.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import column_index_from_string
from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, WorkSheetParser
from openpyxl.xml.constants import REL_NS, SHEET_MAIN_NS

from ingest.readers.archive import without_media
from ingest.readers.blocks import Block, Caveat, DamagedError, Heading, Place
from ingest.readers.grid import grid_blocks
from ingest.readers.limits import MB
from ingest.readers.spreadsheet_cells import number_formats, shown

_DEFAULT_NAME = re.compile(r"(?:Sheet|工作表) ?\d*")
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]+(\d+)["']""")
_OVERLAP_BYTES = 100
# Excel can also save as "Strict Open XML", in which openpyxl finds no sheets.
_STRICT_NAMESPACES = {
    "http://purl.oclc.org/ooxml/spreadsheetml/main": SHEET_MAIN_NS,
    "http://purl.oclc.org/ooxml/officeDocument/relationships": REL_NS,
}


def read(path: Path) -> Iterator[Block]:
    reader = ExcelReader(without_media(path, _STRICT_NAMESPACES), keep_links=False)
    with reader.archive:
        yield from _Workbook(reader).blocks()


class _Workbook:
    def __init__(self, reader: Any) -> None:
        try:
            reader.read_manifest()
            reader.read_strings()
            reader.read_workbook()
        except (OSError, KeyError) as error:
            raise DamagedError("damaged, or not in XLSX format") from error
        self._reader, self._formats = reader, number_formats(reader.archive)
        self._lacks_results = False

    def blocks(self) -> Iterator[Block]:
        for sheet, part in self._reader.parser.find_sheets():
            if part.target not in self._reader.valid_files:
                raise DamagedError(f"damaged: the sheet {sheet.name} is missing")
            blocks = grid_blocks(enumerate(self._rows(part.target), 1))
            if first := next(blocks, None):
                yield Place({"sheet": sheet.name})
                yield Heading("" if _DEFAULT_NAME.fullmatch(sheet.name) else sheet.name, 1)
                yield first
                yield from blocks
        if self._lacks_results:
            yield Caveat("some formulas have no saved result and read as empty; open the file in Excel and save it")

    def _rows(self, part: str) -> Iterator[list[str]]:
        """Every row from the first. A cell that is merged downwards is repeated, since a chunk may start at any row."""
        with self._reader.archive.open(part) as xml:
            merges = _merges(xml)
        reaching_down: dict[int, tuple[str, int]] = {}
        previous = 0
        for number, cells in self._filled_rows(part):
            starting = merges.get(number, [])
            reaching_down = {column: merge for column, merge in reaching_down.items() if merge[1] >= number}
            reaching_down |= {column: (cells[column], last) for column, last in starting if column in cells}
            cells = {column: text for column, (text, _) in reaching_down.items()} | cells
            yield from repeat([], number - previous - 1)
            yield [cells.get(column, "") for column in range(1, max(cells) + 1)]
            previous = number

    def _filled_rows(self, part: str) -> Iterator[tuple[int, dict[int, str]]]:
        """The number of each row that holds something, with its text by column."""
        with self._reader.archive.open(part) as xml:
            parser = WorkSheetParser(xml, self._reader.shared_strings, data_only=True)
            for row in (element for _, element in iterparse(xml) if element.tag == ROW_TAG):
                number, cells = parser.parse_row(row)
                texts = {}
                for cell, element in zip(cells, row, strict=True):
                    if cell["value"] not in (None, ""):
                        number_format = self._formats.get(cell["style_id"], "")
                        texts[cell["column"]] = shown(cell["value"], number_format, self._reader.wb.epoch)
                    elif cell["data_type"] == "n" and element.find(FORMULA_TAG) is not None:
                        self._lacks_results = True
                row.clear()
                if texts:
                    yield number, texts


def _merges(xml: IO[bytes]) -> dict[int, list[tuple[int, int]]]:
    """The column and last row of the merged cells that start in a row. They are listed after all the rows."""
    merges = defaultdict(list)
    window = b""
    while block := xml.read(MB):
        window = window[-_OVERLAP_BYTES:] + block
        for column, first, last in _MERGED.findall(window):
            merges[int(first)].append((column_index_from_string(column.decode()), int(last)))
    return merges
