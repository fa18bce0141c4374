"""XLS, from xlrd. anydoc drops row numbers, filtered rows and struck-out marks."""

from collections.abc import Iterator
from io import StringIO
from itertools import pairwise
from typing import Any

import xlrd

from ingest.readers.blocks import Block, DamagedError, RefusedError
from ingest.readers.office.number_formats import BUILT_IN, EPOCH_1900, EPOCH_1904, shown
from ingest.readers.office.sheets import Font, Sheet, Text


def read(data: bytes) -> Iterator[Block]:
    try:
        book = xlrd.open_workbook(
            file_contents=data,
            formatting_info=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
            logfile=StringIO(),
        )
    except MemoryError:
        raise
    except Exception as error:  # Its errors have no common class.
        if "encrypted" in str(error):
            raise RefusedError("needs a password") from error
        raise DamagedError("damaged, or not in XLS format") from error
    fonts = {
        number: Font(font.name, font.weight >= 700, bool(font.struck_out), font.escapement == 1)
        for number, font in enumerate(book.font_list)
    }
    formats = {key: entry.format_str or "" for key, entry in book.format_map.items()} | BUILT_IN
    # Currency formats among the built-in ones are spelled out in the file, with the author's own sign.
    formats |= {key: book.format_map[key].format_str for key in (5, 6, 7, 8, 42, 44) if key in book.format_map}
    styles = {
        number: (formats.get(style.format_key, ""), fonts.get(style.font_index, Font()))
        for number, style in enumerate(book.xf_list)
    }
    for source in book.sheets():
        sheet = Sheet(source.name)
        for row, cells in enumerate(source.get_rows()):
            for column, cell in enumerate(cells):
                number_format, font = styles.get(cell.xf_index, ("", Font()))
                text: Text = _value(cell, number_format, book.datemode)
                if runs := source.rich_text_runlist_map.get((row, column)):
                    spans = pairwise([(0, -1), *runs, (None, -1)])
                    text = [(cell.value[start:stop], fonts.get(own)) for (start, own), (stop, _) in spans]
                sheet.put(row, column, text, font)
        for top, bottom, left, right in source.merged_cells:
            sheet.merge(top, left, bottom - 1, right - 1)
        yield from sheet.blocks()


def _value(cell: Any, number_format: str, from_1904: bool) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
            return shown(cell.value, number_format, EPOCH_1904 if from_1904 else EPOCH_1900)
        case xlrd.XL_CELL_BOOLEAN:
            return "TRUE" if cell.value else "FALSE"
        case xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code.get(cell.value, ""))
    return str(cell.value)
