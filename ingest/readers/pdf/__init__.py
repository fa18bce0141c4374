"""PDF. A page holds only placed text and rules, so its structure is inferred. OCR reads the pages that are scans."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from pypdfium2 import PdfDocument, PdfiumError, raw

from ingest.readers import ocr
from ingest.readers.blocks import Block, Caveat, DamagedError, Place, RefusedError
from ingest.readers.pdf.drawings import read_drawings
from ingest.readers.pdf.layout import lay_out
from ingest.readers.pdf.margins import in_margin
from ingest.readers.pdf.page import Page
from ingest.readers.pdf.text import PageText, upright_matrix
from ingest.readers.text import number_ranges

_SCAN_SHARE = 0.5
"""A picture this large is the page, although a stamp or a page number in the margin is real text."""
_MIN_OUTLINES = 50
"""A page with no text and this many shapes may have its letters drawn as outlines."""


def read(path: Path) -> Iterator[Block]:
    try:
        with path.open("rb") as file, closing(PdfDocument(file)) as document:
            document.init_forms()
            pages = [_page(document, index) for index in range(len(document))]
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise RefusedError("needs a password; save a copy without one") from error
        raise DamagedError("damaged, or not a PDF file") from error
    if textless := [number for number, page in enumerate(pages, 1) if not page.spans]:
        yield Caveat(f"no text on {number_ranges('page', textless)}")
    for number, (page, blocks) in enumerate(zip(pages, lay_out(pages), strict=True), 1):
        yield Place({"page": number, "ocr": True} if page.ocr else {"page": number})
        yield from blocks


def _page(document: PdfDocument, index: int) -> Page:
    if document.formenv:
        # What is typed into a form is no text of the page until the page is flattened and loaded again.
        with closing(document[index]) as source:
            raw.FPDFPage_Flatten(source, raw.FLAT_NORMALDISPLAY)
    with closing(document[index]) as source, closing(source.get_textpage()) as text_page:
        upright = upright_matrix(text_page, source.get_rotation())
        left, top, right, bottom = upright.on_rect(*source.get_bbox())
        drawings = read_drawings(source, upright)
        spans = PageText(text_page, upright, drawings).spans()
        page = Page(top, bottom, spans, drawings.horizontals, drawings.verticals, document.get_page_label(index))
        if spans:
            covered = drawings.picture_area > _SCAN_SHARE * (right - left) * (bottom - top)
            is_scan = covered and all(in_margin(page, span) for span in spans)
        else:
            is_scan = drawings.picture_area > 0 or drawings.paths >= _MIN_OUTLINES
        if is_scan:
            scale = min(ocr.DPI / 72, ocr.MAX_SIDE / max(*source.get_size(), 1))
            for scanned in ocr.read_images(lambda: [source.render(scale).to_pil()]):
                return scanned if scanned.spans else page
    return page
