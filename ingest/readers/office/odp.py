"""ODP."""

import re
from collections.abc import Iterator

from ingest.readers.blocks import Block
from ingest.readers.office.odf import Text
from ingest.readers.office.slides import Shape, Slide, slide_blocks
from ingest.readers.package import Element, Package, attributes, tag
from ingest.readers.tables import as_text

_LENGTH = re.compile(r"(-?\d{1,9}(?:\.\d{0,20})?)(cm|mm|in|pt)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1}


def read(package: Package) -> Iterator[Block]:
    text = Text(package)
    return slide_blocks(_slide(page, text) for page in text.content.iterfind("{*}body/{*}presentation/{*}page"))


def _slide(page: Element, text: Text) -> Slide:
    slide = Slide(pictures=list(text.pictures(page)))
    for node in _shapes(page):
        values = attributes(node)
        blocks = list(text.blocks([node], text.style(values.get("style-name"))))
        if values.get("class") == "title" and not slide.title:
            slide.title = as_text(blocks)
        elif values.get("class") not in ("page-number", "date-time"):
            # A rotated shape has its place in a transformation.
            x, y = [*_points(values.get("transform") or f"{values.get('x')} {values.get('y')}"), 0, 0][:2]
            width, height = [*_points(f"{values.get('width')} {values.get('height')}"), 0, 0][:2]
            slide.shapes.append(Shape((x, y, x + width, y + height), blocks))
    slide.notes = as_text(text.blocks(page.iterfind("{*}notes/*")))
    return slide


def _shapes(group: Element) -> Iterator[Element]:
    for node in group:
        yield from _shapes(node) if tag(node) in ("g", "a") else [node]


def _points(lengths: str) -> list[float]:
    return [float(number) * _POINTS[unit] for number, unit in _LENGTH.findall(lengths)]
