"""XLSX, row by row. anydoc drops row numbers, filtered rows and struck-out marks, and refuses large sheets."""

import re
from collections.abc import Iterator
from functools import cache

from ingest.readers.blocks import Block, Caveat, Picture, RefusedError
from ingest.readers.office.number_formats import BUILT_IN, EPOCH_1900, EPOCH_1904, shown
from ingest.readers.office.sheets import Font, Sheet, Text
from ingest.readers.package import Element, Package, attributes, tag

_ESCAPED_CHARACTER = re.compile(r"_x(00[01][0-9A-F])_")
_REFERENCE = re.compile(r"([A-Z]{1,3})(\d{1,7})")


def read(package: Package) -> Iterator[Block]:
    main = package.first_related("", "officeDocument") or "xl/workbook.xml"
    if main.endswith(".bin"):
        raise RefusedError("in Excel's binary format; save it as XLSX")
    book, parts = _Workbook(package, main), package.related(main)
    has_text = False
    for entry in map(attributes, book.root.iterfind("{*}sheets/{*}sheet")):
        # A macro module is listed as a sheet with no part.
        for block in book.sheet(entry["name"], parts[entry["id"]]).blocks() if entry.get("id") else []:
            has_text = True
            yield block
    if not has_text:
        drawings = [name for part in parts.values() for name in package.related(part, "drawing").values()]
        images = dict.fromkeys(name for drawing in drawings for name in package.related(drawing, "image").values())
        yield from (Picture(package.read(name)) for name in images)
    if book.lacks_results:
        yield Caveat("some formulas have no saved result and read as empty; open the file in Excel and save it")


class _Workbook:
    def __init__(self, package: Package, main: str) -> None:
        self._package, self.root = package, package.xml(main)
        self.lacks_results = False
        from_1904 = attributes(self.root.find("{*}workbookPr")).get("date1904") in ("1", "true")
        self._epoch = EPOCH_1904 if from_1904 else EPOCH_1900
        strings, styles = (package.first_related(main, kind) for kind in ("sharedStrings", "styles"))
        self._strings = [_text(item) for item in package.stream(strings, "{*}si")] if strings else []
        self._styles = dict(enumerate(_styles(package.xml(styles)))) if styles else {}

    def sheet(self, name: str, part: str) -> Sheet:
        sheet, row = Sheet(name), -1
        for element in self._package.stream(part, "{*}row", "{*}mergeCell"):
            if tag(element) == "mergeCell":
                if len(corners := _REFERENCE.findall(element.get("ref", ""))) == 2:
                    (left, top), (right, bottom) = corners
                    sheet.merge(int(top) - 1, _column(left), int(bottom) - 1, _column(right))
                continue
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element:
                column = _column(letters) if (letters := cell.get("r", "").rstrip("0123456789")) else column + 1
                if len(cell):
                    number_format, font = self._styles.get(int(cell.get("s") or 0), ("", Font()))
                    sheet.put(row, column, self._value(cell, number_format), font)
        return sheet

    def _value(self, cell: Element, number_format: str) -> Text:
        kind, last = cell.get("t", "n"), cell[-1]
        if kind == "inlineStr":
            return _text(last)
        if not (value := last.text if tag(last) == "v" else cell.findtext("{*}v")):
            self.lacks_results |= kind == "n" and cell.find("{*}f") is not None
            return ""
        match kind:
            case "s":
                return self._strings[int(value)]
            case "n":
                return shown(value, number_format, self._epoch)
            case "b":
                return "FALSE" if value == "0" else "TRUE"
        return value.partition("T00:00:00")[0] if kind == "d" else value


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper()))) - 1


def _styles(root: Element) -> Iterator[tuple[str, Font]]:
    formats = BUILT_IN | {
        int(node.get("numFmtId", 0)): node.get("formatCode", "") for node in root.iterfind("{*}numFmts//{*}numFmt")
    }
    fonts = dict(enumerate(map(_font, root.iterfind("{*}fonts/*"))))
    for style in root.iterfind("{*}cellXfs/*"):
        yield formats.get(int(style.get("numFmtId", 0)), ""), fonts.get(int(style.get("fontId", 0)), Font())


def _font(node: Element) -> Font:
    values = {tag(child): child.get("val", "1") for child in node}
    bold, struck = (values.get(name) in ("1", "true") for name in ("b", "strike"))
    return Font(values.get("name") or values.get("rFont", ""), bold, struck, values.get("vertAlign") == "superscript")


def _text(item: Element) -> Text:
    if not (runs := item.findall("{*}r")):
        return _characters(item)
    fonts = [run.find("{*}rPr") for run in runs]
    return [(_characters(run), None if font is None else _font(font)) for run, font in zip(runs, fonts, strict=True)]


def _characters(node: Element) -> str:
    return _ESCAPED_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), node.findtext("{*}t") or "")
