"""The lines of a PDF's pages, in reading order, from PDFium."""

import math
import re
from collections import defaultdict
from contextlib import closing
from ctypes import c_double, create_string_buffer
from pathlib import Path
from statistics import median
from typing import NamedTuple

from pypdfium2 import PdfDocument, PdfiumError, PdfTextPage, raw

from ingest.readers.blocks import DamagedError, RefusedError

LINE_END_HYPHEN = "\ufffe"
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_NUMBER = re.compile(r"\b\d{1,5}\b")
_MARGIN_SHARE = 0.08
_MAX_FRONT_PAGES = 50


class Line(NamedTuple):
    text: str
    size: float
    bold: bool
    baseline: float
    last_baseline: float
    """PDFium joins lines at a hyphen, so a line may end lower than it starts."""
    in_margin: bool


class _Glyph(NamedTuple):
    size: float
    baseline: float
    bold: bool


def read_pages(path: Path) -> list[list[Line]]:
    try:
        with path.open("rb") as file, closing(PdfDocument(file)) as document:
            document.init_forms()
            return _without_running_heads([_page(document, index) for index in range(len(document))])
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise RefusedError("needs a password; save a copy without one") from error
        raise DamagedError("damaged, or not a PDF file") from error


def _page(document: PdfDocument, index: int) -> list[Line]:
    if document.formenv:
        # What is typed into a form is no text of the page until the page is flattened and loaded again.
        with closing(document[index]) as page:
            raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    lines, offset, end = [], 0, 0
    with closing(document[index]) as page, closing(page.get_textpage()) as text_page:
        box, rotation = page.get_bbox(), page.get_rotation()
        bottom, top = sorted(_height(x, y, rotation) for x, y in (box[:2], box[2:]))
        margin = (top - bottom) * _MARGIN_SHARE
        for match in _LINE.finditer(text_page.get_text_range(errors="replace")):
            # PDFium counts in UTF-16 units.
            start = offset + match.start() - end
            offset, end = start + len(match[0].encode("utf-16-le")) // 2, match.end()
            first, middle, last = (_glyph(text_page, at, rotation) for at in (start, (start + offset) // 2, offset - 1))
            # The median ignores a large initial and a small footnote mark.
            size = median([first.size, middle.size, last.size])
            in_margin = not bottom + margin < first.baseline < top - margin
            lines.append(Line(match[0], size, first.bold and last.bold, first.baseline, last.baseline, in_margin))
    page_numbers = {str(index + 1), document.get_page_label(index)}
    return [line for i, line in enumerate(lines) if 0 < i < len(lines) - 1 or line.text not in page_numbers]


def _glyph(text_page: PdfTextPage, offset: int, rotation: int) -> _Glyph:
    page, matrix, x, y, font = text_page.raw, raw.FS_MATRIX(), c_double(), c_double(), create_string_buffer(128)
    index = raw.FPDFText_GetCharIndexFromTextIndex(page, offset)
    raw.FPDFText_GetMatrix(page, index, matrix)
    raw.FPDFText_GetCharOrigin(page, index, x, y)
    raw.FPDFText_GetFontInfo(page, index, font, len(font), None)
    size = raw.FPDFText_GetFontSize(page, index) * math.hypot(matrix.c, matrix.d)
    return _Glyph(round(size, 1), _height(x.value, y.value, rotation), b"bold" in font.value.lower())


def _height(x: float, y: float, rotation: int) -> float:
    """How high a point is on the page as it is shown. Many landscape pages are stored on their side."""
    return (y, -x, -y, x)[rotation // 90]


def _without_running_heads(pages: list[list[Line]]) -> list[list[Line]]:
    """Keep only the first copy of a line that returns in the margin of many pages, with or without a page number."""

    def forms(line: Line, page: int) -> list[tuple[object, ...]]:
        if not line.in_margin:
            return []
        numbers = [n for n in _NUMBER.finditer(line.text) if 0 <= page - int(n[0]) <= _MAX_FRONT_PAGES]
        return [(line.text,), *((line.text[: n.start()], page - int(n[0]), line.text[n.end() :]) for n in numbers)]

    pages_with = defaultdict(list)
    for page, lines in enumerate(pages, 1):
        for form in {form for line in lines for form in forms(line, page)}:
            pages_with[form].append(page)
    first_page = {form: found[0] for form, found in pages_with.items() if len(found) >= max(3, len(pages) / 3)}
    return [
        [line for line in lines if all(first_page.get(form, page) == page for form in forms(line, page))]
        for page, lines in enumerate(pages, 1)
    ]
