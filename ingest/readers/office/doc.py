"""DOC. What anydoc would drop or misread is first overwritten in place. Names in comments are those of [MS-DOC]."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from struct import pack_into, unpack_from
from typing import NamedTuple

from ingest.readers.blocks import Block, RefusedError
from ingest.readers.office.compound import Compound, u16, u32
from ingest.readers.office.doc_numbering import mark_numerals, relabelled
from ingest.readers.office.tree import Tree
from ingest.readers.symbols import box, drawn, is_symbol_font

_WORD_97, _ENCRYPTED, _SECOND_TABLE = 0xC1, 0x100, 0x200
# Where the file's head (Fib) gives the lengths of its stories, and the places of its tables.
_STORIES, _STYLES, _FORMATS, _FONTS, _PIECES = 0x4C, 0xA2, 0xFA, 0x112, 0x1A2
_HEADERS, _TEXT_BOXES = 2, 6
# Character properties (Sprm).
_ITALIC, _RAISED, _FONT, _SYMBOL, _FORM_DATA, _DATA_PLACE = 0x0836, 0x2A48, 0x4A4F, 0x6A09, 0x0806, 0x6A03
_INVISIBLE = (0x0800, 0x0837, 0x083C, 0x2A53)
"""Deleted, struck out, hidden, and struck out twice."""
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)
_PAGE_BYTES = 512
_NOTHING = "\x1f"
"""An optional hyphen, which is never shown."""
_SPARE_LETTERS = "¤¦¨¯¸ðÐþÞýÝÿŸƒˆ˜‡‹›"
"""Text in one byte a character has no room for a symbol, so a letter that the file does not use stands in for it."""
_INSTRUCTION = re.compile("\x13[^\x13\x14\x15]*+")


class _Piece(NamedTuple):
    start: int
    stop: int
    width: int
    """Bytes in a character."""

    @property
    def encoding(self) -> str:
        return "utf-16-le" if self.width == 2 else "cp1252"


def read(data: bytes) -> Iterator[Block]:
    file = Compound(data)
    word = bytearray(file.read("WordDocument"))
    if u16(word, 2) < _WORD_97:
        raise RefusedError("in a format older than Word 97; save it as DOCX")
    if u16(word, 10) & _ENCRYPTED:
        raise RefusedError("needs a password")
    table_name = "1Table" if u16(word, 10) & _SECOND_TABLE else "0Table"
    document = _Document(word, bytearray(file.read(table_name)), file.read("Data"))
    document.rewrite_runs()
    document.rewrite_styles()
    has_marks = mark_numerals(word, document.table)
    margins = [*document.story(_TEXT_BOXES), *document.story(_HEADERS)]
    tree = Tree(file.rewritten({"WordDocument": word, table_name: document.table}), "doc")
    tree.signs = {ord(letter): sign for sign, letter in document.stand_ins.items()}
    tree.relabel = relabelled if has_marks else str
    return tree.read(text.translate(tree.signs) for text in margins)


class _Document:
    def __init__(self, word: bytearray, table: bytearray, data: bytes) -> None:
        self._word, self.table, self._data = word, table, data
        self._pieces = list(self._read_pieces())
        self._fonts = dict(enumerate(self._read_fonts()))
        self._spare = sorted(set(_SPARE_LETTERS) - set("".join(map(self._text, self._pieces))))
        self.stand_ins: dict[str, str] = {}

    def _part(self, entry: int) -> bytearray:
        start = u32(self._word, entry)
        return self.table[start : start + u32(self._word, entry + 4)]

    def _read_pieces(self) -> Iterator[_Piece]:
        clx, at = self._part(_PIECES), 0
        while clx[at : at + 1] == b"\1":
            at += 3 + u16(clx, at + 1)
        count = (u32(clx, at + 1) - 4) // 12
        for i, (first, last) in enumerate(pairwise(unpack_from(f"<{count + 1}I", clx, at + 5))):
            place = u32(clx, at + 5 + 4 * (count + 1) + 8 * i + 2)
            start, width = ((place & 0x3FFFFFFF) // 2, 1) if place & 0x40000000 else (place, 2)
            yield _Piece(start, start + (last - first) * width, width)

    def _read_fonts(self) -> Iterator[str]:
        fonts, at = self._part(_FONTS), 4
        while at < len(fonts):
            yield fonts[at + 40 : at + 1 + fonts[at]].decode("utf-16-le", "replace").partition("\0")[0]
            at += 1 + fonts[at]

    def _text(self, piece: _Piece) -> str:
        return self._word[piece.start : piece.stop].decode(piece.encoding, "replace")

    def _write(self, piece: _Piece, text: str) -> None:
        size = len(self._word[piece.start : piece.stop])
        padded = text.ljust(size // piece.width, _NOTHING).encode(piece.encoding, "replace")
        self._word[piece.start : piece.start + size] = padded[:size].ljust(size, b"\0")

    def _runs(self) -> Iterator[tuple[int, int, int]]:
        """Where each run starts and ends, and where its properties are (ChpxFkp)."""
        pages = self._part(_FORMATS)
        for at in range(len(pages) // 8 * 4 + 4, len(pages), 4):
            page = (u32(pages, at) & 0x3FFFFF) * _PAGE_BYTES
            (count,) = unpack_from("B", self._word, page + _PAGE_BYTES - 1)
            for i, (start, stop) in enumerate(pairwise(unpack_from(f"<{count + 1}I", self._word, page))):
                if offset := self._word[page + 4 * (count + 1) + i]:
                    yield start, stop, page + 2 * offset

    def _properties(self, place: int) -> dict[int, int]:
        """Where the value of each property is."""
        found, at = {}, place + 1
        while at + 2 < place + 1 + self._word[place]:
            found[code := u16(self._word, at)] = at + 2
            at += 2 + (_OPERAND_BYTES[code >> 13] or 1 + self._word[at + 2])
        return found

    def rewrite_runs(self) -> None:
        pieces = sorted(self._pieces)
        runs = [(start, stop, self._properties(place)) for start, stop, place in self._runs()]
        for start, stop, properties in runs:
            first = bisect_right(pieces, start, key=lambda piece: piece.stop)
            for piece in pieces[first : bisect_right(pieces, stop - 1, key=lambda piece: piece.start)]:
                self._rewrite_text(_Piece(max(start, piece.start), min(stop, piece.stop), piece.width), properties)
            if _ITALIC in properties:
                self._word[properties[_ITALIC]] = 0
        for _, _, properties in runs:
            if _RAISED in properties and self._word[properties[_RAISED]] == 1:
                pack_into("<H", self._word, properties[_RAISED] - 2, _ITALIC)
                if _ITALIC in properties:
                    self._word[properties[_ITALIC]] = 1

    def _rewrite_text(self, run: _Piece, properties: dict[int, int]) -> None:
        font = self._fonts.get(u16(self._word, properties[_FONT]), "") if _FONT in properties else ""
        if any(self._word[properties[code]] & 1 for code in _INVISIBLE if code in properties):
            # Control characters end paragraphs, cells and fields.
            self._write(run, "".join(c if c < " " else _NOTHING for c in self._text(run)))
        elif _FORM_DATA in properties and _DATA_PLACE in properties:
            self._draw_check_box(run, u32(self._word, properties[_DATA_PLACE]))
        elif _SYMBOL in properties:
            number, code = unpack_from("<HH", self._word, properties[_SYMBOL])
            self._draw(run, drawn(chr(code), self._fonts.get(number, "")) * len(self._text(run)))
        elif is_symbol_font(font):
            self._draw(run, drawn(self._text(run), font))

    def _draw(self, run: _Piece, signs: str) -> None:
        if run.width == 1:
            for sign in sorted(set(signs)):
                if self._spare and not sign.encode(run.encoding, "ignore") and sign not in self.stand_ins:
                    self.stand_ins[sign] = self._spare.pop()
            signs = "".join(self.stand_ins.get(sign, sign) for sign in signs)
        self._write(run, signs)

    def _draw_check_box(self, mark: _Piece, place: int) -> None:
        """Turn the instruction of a form's check box (FFData) into its result."""
        instruction = "FORMCHECKBOX".encode(mark.encoding)
        start = self._word.rfind(instruction, max(0, mark.start - 60), mark.start)
        if start >= 0:
            state = u16(self._data, place + 72) >> 2 & 31
            default = u16(self._data, place + 82 + 2 * u16(self._data, place + 78))
            self._draw(mark._replace(start=start), "\x14" + box(bool(state if state < 2 else default)))

    def rewrite_styles(self) -> None:
        styles, start = self._part(_STYLES), u32(self._word, _STYLES)
        for old, new in (
            (b"\x36\x08\x01", b"\x36\x08\0"),
            (b"\x36\x08\x81", b"\x36\x08\0"),
            (b"\x48\x2a\x01", b"\x36\x08\x01"),
        ):
            styles = styles.replace(old, new)
        self.table[start : start + len(styles)] = styles

    def story(self, number: int) -> list[str]:
        """The paragraphs of a part of the text that anydoc leaves out."""
        starts = [0, *accumulate(unpack_from("<8I", self._word, _STORIES))]
        text = "".join(map(self._text, self._pieces))[starts[number] : starts[number + 1]]
        return _INSTRUCTION.sub("", text).replace("\x07", " ").replace("\x0b", "\n").split("\r")
