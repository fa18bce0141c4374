"""PPT. anydoc gives its text without slides or tables. Names in comments are those of [MS-PPT]."""

from collections.abc import Iterator
from struct import iter_unpack, unpack_from
from typing import NamedTuple

import anydoc

from ingest.readers.blocks import Block, Picture, Prose, RefusedError
from ingest.readers.inline import Raised, joined
from ingest.readers.office.compound import Compound, u16, u32
from ingest.readers.office.slides import Box, Shape, Slide, grid_of, slide_blocks
from ingest.readers.symbols import drawn
from ingest.readers.tables import as_text, table_blocks

_ENCRYPTED = 0xF3D1C4DF
# Types of records.
_SLIDE_ATOM, _SLIDE_ENTRY, _SLIDE_LIST, _PLACEHOLDER, _FONT = 1007, 1011, 4080, 3011, 4023
_OUTLINE_REFERENCE, _TEXT_HEADER, _WIDE_TEXT, _TEXT_STYLE, _NARROW_TEXT = 3998, 3999, 4000, 4001, 4008
_DRAWING, _GROUP, _SHAPE, _GROUP_FRAME = 0xF002, 0xF003, 0xF004, 0xF009
_TEXT_BOX, _CHILD_ANCHOR, _ANCHOR, _MORE_OPTIONS = 0xF00D, 0xF00F, 0xF010, 0xF122
_SLIDES, _NOTES = 0, 2
_TITLE_TEXTS, _BODY_TEXTS, _NOTES_TEXT = (0, 6), (1, 7, 8), 2
_DATE_AND_NUMBER = (7, 8)
_TABLE_OPTION = 0x39F
# The bytes that follow for the bits of a paragraph's mask (TextPFException), before and after its tab stops.
_PARAGRAPH_FIELDS = {0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2, 0x4000: 2, 0x100: 2}
_PARAGRAPH_FIELDS |= {0x400: 2, 0x8000: 2}
_TAB_STOPS, _LAST_PARAGRAPH_FIELDS = 0x100000, {0x10000: 2, 0xE0000: 2, 0x200000: 2}
# The same for a run (TextCFException).
_STYLE, _LETTER_FONT, _SYMBOL_FONT, _POSITION = 0xFFFF, 0x10000, 0x800000, 0x80000
_RUN_FIELDS = {
    _STYLE: 2,
    _LETTER_FONT: 2,
    0x200000: 2,
    0x400000: 2,
    _SYMBOL_FONT: 2,
    0x20000: 2,
    0x40000: 4,
    _POSITION: 2,
}
_MAX_DEPTH = 30


class _Record(NamedTuple):
    kind: int
    instance: int
    data: memoryview
    is_container: bool

    def children(self) -> list["_Record"]:
        return list(_records(self.data))

    def child(self, kind: int) -> "_Record | None":
        return next((child for child in self.children() if child.kind == kind), None)

    def find(self, kind: int, depth: int = 0) -> Iterator["_Record"]:
        for child in self.children():
            if child.kind == kind:
                yield child
            elif child.is_container and depth < _MAX_DEPTH:
                yield from child.find(kind, depth + 1)


def _records(data: memoryview) -> Iterator[_Record]:
    at = 0
    while at + 8 <= len(data):
        head, kind, size = unpack_from("<HHI", data, at)
        yield _Record(kind, head >> 4, data[at + 8 : at + 8 + size], head & 15 == 15)
        at += 8 + size


def read(data: bytes) -> Iterator[Block]:
    file = Compound(data)
    user = file.read("Current User")
    if u32(user, 12) == _ENCRYPTED:
        raise RefusedError("needs a password")
    deck = _Deck(memoryview(file.read("PowerPoint Document")), u32(user, 16))
    slides = list(deck.slides())
    if slides and not any(shape.blocks for slide in slides for shape in slide.shapes):
        pictures = [
            asset for asset in anydoc.to_document(data, "ppt").assets if asset.media_type in ("image/png", "image/jpeg")
        ]
        # Pictures are stored in the order in which they were added, which is the slides' if each has one.
        if len(pictures) != len(slides):
            yield from (Picture(picture.data) for picture in pictures)
        else:
            for slide, picture in zip(slides, pictures, strict=True):
                slide.pictures.append(Picture(picture.data))
    yield from slide_blocks(slides)


class _Deck:
    def __init__(self, stream: memoryview, edit: int) -> None:
        """Each save adds the objects that it changed, and a directory of them. The newest of each counts."""
        self._stream = stream
        self._places: dict[int, int] = {}
        root, seen = u32(stream, edit + 24), set()
        while edit and edit not in seen:
            seen.add(edit)
            directory, at = self._at(u32(stream, edit + 20)).data, 0
            while at < len(directory):
                count, first = divmod(u32(directory, at), 1 << 20)
                for number, place in enumerate(unpack_from(f"<{count}I", directory, at + 4), first):
                    self._places.setdefault(number, place)
                at += 4 + 4 * count
            edit = u32(stream, edit + 16)
        self._document = self._at(self._places[root])
        self._fonts = {
            font.instance: str(font.data[:64], "utf-16-le", "replace").partition("\0")[0]
            for font in self._document.find(_FONT)
        }

    def _at(self, place: int) -> _Record:
        for record in _records(self._stream[place:]):
            return record
        raise EOFError

    def _pages(self, instance: int) -> dict[int, tuple[_Record, list[list[_Record]]]]:
        """Slides or notes pages by id, each with the texts that the outline holds for it."""
        pages: dict[int, tuple[_Record, list[list[_Record]]]] = {}
        texts: list[list[_Record]] = []
        for listing in self._document.find(_SLIDE_LIST):
            for record in listing.children() if listing.instance == instance else []:
                if record.kind == _SLIDE_ENTRY:
                    place, texts = self._places.get(u32(record.data)), []
                    pages[u32(record.data, 12)] = record if place is None else self._at(place), texts
                elif record.kind == _TEXT_HEADER:
                    texts.append([record])
                elif texts:
                    texts[-1].append(record)
        return pages

    def slides(self) -> Iterator[Slide]:
        notes = self._pages(_NOTES)
        for page, outline in self._pages(_SLIDES).values():
            slide = Slide()
            for kind, shape in self._page_shapes(page, outline):
                if kind in _TITLE_TEXTS and not slide.title:
                    slide.title = as_text(shape.blocks)
                else:
                    slide.shapes.append(shape)
            if (atom := page.child(_SLIDE_ATOM)) and (found := notes.get(u32(atom.data, 16))):
                slide.notes = as_text(
                    b for kind, s in self._page_shapes(*found) if kind == _NOTES_TEXT for b in s.blocks
                )
            yield slide

    def _page_shapes(self, page: _Record, outline: list[list[_Record]]) -> Iterator[tuple[int | None, Shape]]:
        for drawing in page.find(_DRAWING):
            yield from self._shapes(drawing, outline, 0)

    def _shapes(self, group: _Record, outline: list[list[_Record]], depth: int) -> Iterator[tuple[int | None, Shape]]:
        """Each shape that can hold text, with the type of that text."""
        for record in group.children():
            if record.kind == _SHAPE and not record.child(_GROUP_FRAME):
                if not any(node.data[4] in _DATE_AND_NUMBER for node in record.find(_PLACEHOLDER)):
                    yield self._shape(record, outline)
            elif record.kind == _GROUP and depth < _MAX_DEPTH and (head := record.child(_SHAPE)):
                members = list(self._shapes(record, outline, depth + 1))
                if _is_table(head):
                    # Its rules are shapes with no height or no width.
                    cells = [s for _, s in members if s.box[2] - s.box[0] > 1 and s.box[3] - s.box[1] > 1]
                    yield None, Shape(_box(head), list(table_blocks(grid_of(cells))))
                else:
                    yield from (
                        (kind, Shape(_placed(s.box, head) if depth else s.box, s.blocks)) for kind, s in members
                    )

    def _shape(self, record: _Record, outline: list[list[_Record]]) -> tuple[int | None, Shape]:
        atoms = {atom.kind: atom.data for box in record.find(_TEXT_BOX) for atom in box.children()}
        if _OUTLINE_REFERENCE in atoms and (number := u32(atoms[_OUTLINE_REFERENCE])) < len(outline):
            atoms = {atom.kind: atom.data for atom in outline[number]}
        kind = u32(atoms[_TEXT_HEADER]) if _TEXT_HEADER in atoms else None
        units = bytes(atoms.get(_WIDE_TEXT, b"")) or str(atoms.get(_NARROW_TEXT, b""), "latin-1").encode("utf-16-le")
        text = joined(self._runs(units, atoms.get(_TEXT_STYLE, memoryview(b""))))
        lines = [line.replace("\v", " ") for line in text.split("\n") if line]
        mark = "- " if kind in _BODY_TEXTS and len(lines) > 1 else ""
        return kind, Shape(_box(record), [Prose("\n".join(mark + line for line in lines))] if lines else [])

    def _runs(self, units: bytes, styles: memoryview) -> Iterator[str]:
        at = covered = 0
        while covered <= len(units) // 2 and at + 10 <= len(styles):
            covered, mask, at = covered + u32(styles, at), u32(styles, at + 6), at + 10
            at += sum(size for bits, size in _PARAGRAPH_FIELDS.items() if mask & bits)
            at += 2 + 4 * u16(styles, at) if mask & _TAB_STOPS else 0
            at += sum(size for bits, size in _LAST_PARAGRAPH_FIELDS.items() if mask & bits)
        start = 0
        while start < len(units):
            stop, values = len(units), {}
            if at + 8 <= len(styles):
                stop, mask, at = start + 2 * u32(styles, at), u32(styles, at + 4), at + 8
                for bits, size in _RUN_FIELDS.items():
                    if mask & bits:
                        values[bits], at = int.from_bytes(styles[at : at + 2], "little", signed=True), at + size
            text, start = units[start:stop].decode("utf-16-le", "replace").replace("\r", "\n"), stop
            font = self._fonts.get(values.get(_SYMBOL_FONT if text >= "\uf000" else _LETTER_FONT, -1), "")
            yield Raised(text) if values.get(_POSITION, 0) > 0 else drawn(text, font)


def _is_table(shape: _Record) -> bool:
    options = shape.child(_MORE_OPTIONS)
    entries = iter_unpack("<HI", options.data[: 6 * options.instance]) if options else iter(())
    return any(code & 0x3FFF == _TABLE_OPTION and value & 1 for code, value in entries)


def _box(shape: _Record) -> Box:
    if anchor := shape.child(_CHILD_ANCHOR):
        left, top, right, bottom = unpack_from("<4i", anchor.data)
    elif anchor := shape.child(_ANCHOR):
        top, left, right, bottom = unpack_from("<4h" if len(anchor.data) < 16 else "<4i", anchor.data)
    else:
        left = top = right = bottom = 0
    return left, top, right, bottom


def _placed(box: Box, group: _Record) -> Box:
    """A group has coordinates of its own."""
    outer = _box(group)
    inner = unpack_from("<4i", frame.data) if (frame := group.child(_GROUP_FRAME)) else outer
    scales = [(outer[axis + 2] - outer[axis]) / (inner[axis + 2] - inner[axis] or 1) for axis in (0, 1)]
    left, top, right, bottom = (outer[i % 2] + (value - inner[i % 2]) * scales[i % 2] for i, value in enumerate(box))
    return left, top, right, bottom
