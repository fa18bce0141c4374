"""The lines of a PDF's pages, in reading order, from PDFium."""

import math
import re
from contextlib import closing
from ctypes import c_double
from pathlib import Path
from typing import NamedTuple

from pypdfium2 import PdfDocument, PdfiumError, PdfTextPage, raw

from ingest.readers.blocks import DamagedError, RefusedError

LINE_END_HYPHEN = "\ufffe"
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")


class Line(NamedTuple):
    text: str
    size: float
    baseline: float
    last_baseline: float
    """PDFium joins lines at a hyphen, so a line may end lower than it starts."""


def read_pages(path: Path) -> list[list[Line]]:
    try:
        with path.open("rb") as file, closing(PdfDocument(file)) as document:
            return [_page(document, index) for index in range(len(document))]
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise RefusedError("needs a password; save a copy without one") from error
        raise DamagedError("damaged, or not a PDF file") from error


def _page(document: PdfDocument, index: int) -> list[Line]:
    with closing(document[index]) as page, closing(page.get_textpage()) as text_page:
        text = text_page.get_text_range(errors="replace")
        lines, offset, end = [], 0, 0
        for match in _LINE.finditer(text):
            # PDFium counts in UTF-16 units.
            first = offset + match.start() - end
            offset, end = first + len(match[0].encode("utf-16-le")) // 2, match.end()
            (size, baseline), (last_size, last_baseline) = _measure(text_page, first), _measure(text_page, offset - 1)
            middle_size, _ = _measure(text_page, (first + offset) // 2)
            # The median ignores a large initial and a small footnote mark.
            lines.append(Line(match[0], sorted([size, middle_size, last_size])[1], baseline, last_baseline))
    page_numbers = {str(index + 1), document.get_page_label(index)}
    return [line for i, line in enumerate(lines) if 0 < i < len(lines) - 1 or line.text not in page_numbers]


def _measure(text_page: PdfTextPage, offset: int) -> tuple[float, float]:
    """The size and baseline of a character as it is drawn."""
    index = raw.FPDFText_GetCharIndexFromTextIndex(text_page.raw, offset)
    matrix, x, y = raw.FS_MATRIX(), c_double(), c_double()
    raw.FPDFText_GetMatrix(text_page.raw, index, matrix)
    raw.FPDFText_GetCharOrigin(text_page.raw, index, x, y)
    return round(raw.FPDFText_GetFontSize(text_page.raw, index) * math.hypot(matrix.c, matrix.d), 1), y.value
