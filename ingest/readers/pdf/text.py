"""The text of a PDF page as spans, from PDFium, without what is struck out or is a watermark."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from ctypes import c_double, c_uint, create_string_buffer
from statistics import median
from typing import Any, NamedTuple

from pypdfium2 import PdfMatrix, PdfTextPage, raw

from ingest.readers.pdf.characters import mend_characters
from ingest.readers.pdf.drawings import Drawings
from ingest.readers.pdf.page import Rule, Span

# PDFium gives a hyphen at a line's end a code of its own, and no line break after it.
_WORD = re.compile(r"[^\s\x00\x02\ufffe]++[\x02\ufffe]?|[\x02\ufffe]")
_SINGLE_CHARACTERS = re.compile(r"(?<!\S)\S(?: \S(?!\S)){3,}+")
_LAST_DIGIT = re.compile(r"[0-9]\W?$")
_BOLD = re.compile(rb"bold|black|heavy|demi|cmbx|sfbx|-medi\b", re.IGNORECASE)
_MONO = re.compile(rb"mono(?!type)|courier|consol|menlo|monaco|typewriter|sourcecode|nimbusmon|(?:cm|sf|x)tt", re.I)
_STRUCK = "\0"
"""Holds the place of a struck-out character until its line is put together."""
_RIGHT_ANGLES = [(1, 0), (0, 1), (-1, 0), (0, -1)]
_MAX_SKEW_DEGREES = 8
_PALE = 0.55
_WATERMARK_SCALE = 2.5


class _Style(NamedTuple):
    """What the characters of one text object share."""

    y: float
    size: float
    bold: bool
    mono: bool
    angle: float
    pale: bool


def upright_matrix(text_page: PdfTextPage, rotation: int) -> PdfMatrix:
    """Turns the page so that most of its text runs from left to right, with `y` growing downwards."""
    count, matrix, votes = text_page.count_chars(), raw.FS_MATRIX(), Counter({rotation // 90: 0.5})
    for index in range(0, count, count // 16 + 1):
        raw.FPDFText_GetMatrix(text_page.raw, index, matrix)
        turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
        if abs(turns - round(turns)) < 0.1 and not raw.FPDFText_IsGenerated(text_page.raw, index):
            votes[round(turns) % 4] += 1
    cos, sin = _RIGHT_ANGLES[votes.most_common(1)[0][0]]
    return PdfMatrix(cos, sin, sin, -cos)


class PageText:
    def __init__(self, text_page: PdfTextPage, upright: PdfMatrix, drawings: Drawings) -> None:
        self._page, self._drawings = text_page.raw, drawings
        self._cos, self._sin = upright.a, upright.b
        self._styles: dict[bytes, _Style] = {}
        self._fonts: dict[bytes, tuple[bool, bool]] = {}
        self._box = raw.FS_RECTF()
        self._text: str = text_page.get_text_range(errors="replace")
        if len(self._text) != (count := text_page.count_chars()):  # places in the text must be those of the characters
            self._text = "".join(chr(min(raw.FPDFText_GetUnicode(self._page, n), 0x10FFFF)) for n in range(count))

    def spans(self) -> list[Span]:
        spans: list[Span] = []
        pale: list[Span] = []
        sideways: list[Span] = []
        tracked = set(self._letter_spaced())
        for word, style in self._words():
            if abs(style.angle) > _MAX_SKEW_DEGREES:
                if abs(style.angle - 90 * round(style.angle / 90)) < _MAX_SKEW_DEGREES:
                    _add_sideways(sideways, word)
                continue
            group = pale if style.pale else spans
            spaced = self._text[word.order - 1] == " "
            if not (
                group and not self._is_parted(group[-1], word) and group[-1].absorb(word, spaced, word.order in tracked)
            ):
                group.append(word)
        spans += _without_watermarks(pale, spans) + sideways
        for span in spans:
            span.text = mend_characters(" ".join(span.text.replace(_STRUCK, "").split()))
        return [span for span in spans if span.text]

    def _letter_spaced(self) -> Iterator[int]:
        """The characters before which PDFium has put a space only because the letters are set wide."""
        for run in _SINGLE_CHARACTERS.finditer(self._text):
            if sum(map(str.isalpha, run[0])) > len(run[0]) / 4:
                spaces = (index for index in range(*run.span()) if self._text[index] == " ")
                yield from (index + 1 for index in spaces if raw.FPDFText_IsGenerated(self._page, index))

    def _words(self) -> Iterator[tuple[Span, _Style]]:
        for match in _WORD.finditer(self._text):
            start, end = match.span()
            style, last = self._style(start), self._style(end - 1)
            word = self._word(start, end, style)
            # Asking PDFium about each character is slow, and most words have one style and no gap.
            uniform = style is last or (style == last and match[0].isascii() and match[0].isalpha())
            if digit := _LAST_DIGIT.search(self._text, max(start, end - 2), end):
                uniform = uniform and not self._is_raised(digit.start(), style)
            if uniform and word.right - word.left < 1.1 * style.size * (end - start) and not self._strikes(word):
                yield word, style
            else:
                yield from self._pieces(start, end)

    def _pieces(self, start: int, end: int) -> Iterator[tuple[Span, _Style]]:
        """The parts of a word that differ in style or stand apart."""
        pieces: list[tuple[Span, _Style]] = []
        for index in range(start, end):
            style = self._style(index)
            if "0" <= self._text[index] <= "9" and self._is_raised(index, style):
                style = style._replace(y=style.y - 0.4 * style.size, size=0.7 * style.size)
            character = self._word(index, index + 1, style)
            rules = [rule for rule in self._strikes(character) if rule.start < character.middle < rule.end]
            if any(map(self._is_strike, rules)):
                character.text = _STRUCK
            # The letters of a ligature, or a letter and its accent, overlap.
            if (
                pieces
                and pieces[-1][1] == style
                and pieces[-1][0].left - 1 < character.left < pieces[-1][0].right + 0.15 * style.size
            ):
                pieces[-1][0].text += character.text
                pieces[-1][0].right = max(pieces[-1][0].right, character.right)
            else:
                pieces.append((character, style))
        return iter(pieces)

    def _word(self, start: int, end: int, style: _Style) -> Span:
        left, right = self._edges(start)
        if end - start > 1:
            last_left, last_right = self._edges(end - 1)
            left, right = min(left, last_left), max(right, last_right)
        return Span(self._text[start:end], left, right, style.y, style.size, style.bold, style.mono, start)

    def _edges(self, index: int) -> tuple[float, float]:
        box = self._box
        raw.FPDFText_GetLooseCharBox(self._page, index, box)
        if self._cos:
            return (box.left, box.right) if self._cos > 0 else (-box.right, -box.left)
        return (box.bottom, box.top) if self._sin > 0 else (-box.top, -box.bottom)

    def _is_raised(self, index: int, style: _Style) -> bool:
        """Whether a digit is the font's own superscript, which has the size and baseline of its line."""
        left, right, bottom, top = box = c_double(), c_double(), c_double(), c_double()
        raw.FPDFText_GetCharBox(self._page, index, *box)
        foot = max(x.value * self._sin - y.value * self._cos for x, y in ((left, bottom), (right, top)))
        return not style.angle and style.y - foot > 0.25 * style.size

    def _style(self, index: int) -> _Style:
        item = raw.FPDFText_GetTextObject(self._page, index)
        key = bytes(item)
        if key not in self._styles:
            self._styles[key] = self._read_style(item, index)
        return self._styles[key]

    def _read_style(self, item: Any, index: int) -> _Style:
        matrix, x, y = raw.FS_MATRIX(), c_double(), c_double()
        raw.FPDFText_GetMatrix(self._page, index, matrix)
        raw.FPDFText_GetCharOrigin(self._page, index, x, y)
        size = abs(raw.FPDFText_GetFontSize(self._page, index)) * math.hypot(matrix.c, matrix.d)
        if size < 2:  # A Type 3 font may keep its size in its glyphs.
            left, right = self._edges(index)
            size = max(size, 2 * (right - left), 0.1)
        angle = math.atan2(matrix.a * self._sin - matrix.b * self._cos, matrix.a * self._cos + matrix.b * self._sin)
        font = bytes(raw.FPDFTextObj_GetFont(item))
        if font not in self._fonts:
            name = create_string_buffer(128)
            raw.FPDFText_GetFontInfo(self._page, index, name, len(name), None)
            self._fonts[font] = bool(_BOLD.search(name.value)), bool(_MONO.search(name.value))
        red, green, blue, alpha = colour = c_uint(), c_uint(), c_uint(), c_uint(255)
        raw.FPDFText_GetFillColor(self._page, index, *colour)
        darkest = min(red.value, green.value, blue.value) / 255
        # White text stands on a dark ground.
        pale = darkest < 0.98 and 1 - (1 - darkest) * alpha.value / 255 > _PALE
        pale = pale or bytes(item) in self._drawings.faint
        baseline = x.value * self._sin - y.value * self._cos
        bold, mono = self._fonts[font]
        # A font with no bold face, as most Chinese ones are, is made bold by stroking its outlines.
        bold = bold or raw.FPDFTextObj_GetTextRenderMode(item) == raw.FPDF_TEXTRENDERMODE_FILL_STROKE
        return _Style(round(baseline, 1), round(size, 1), bold, mono, round(math.degrees(angle)), pale)

    def _strikes(self, word: Span) -> list[Rule]:
        """The rules that run through the word."""
        rules = self._drawings.horizontals
        if not rules:
            return rules
        level = rules[
            bisect_left(rules, (word.y - 0.55 * word.size,)) : bisect_left(rules, (word.y - 0.15 * word.size,))
        ]
        return [rule for rule in level if rule.start < word.right and word.left < rule.end]

    def _is_strike(self, rule: Rule) -> bool:
        """A stroke through text starts and ends with it. A table's rule that some text overlaps does not."""
        cos, sin = self._cos, self._sin
        ends = ((x * cos + rule.at * sin, x * sin - rule.at * cos) for x in (rule.start + 1, rule.end - 1))
        return all(raw.FPDFText_GetCharIndexAtPos(self._page, x, y, 14, 8) >= 0 for x, y in ends)

    def _is_parted(self, span: Span, word: Span) -> bool:
        rules = self._drawings.verticals
        if not rules:
            return False
        between = rules[bisect_left(rules, (span.right - 0.5,)) : bisect_right(rules, (word.left + 0.5,))]
        return any(rule.start < word.y - 0.3 * word.size < rule.end for rule in between)


def _add_sideways(spans: list[Span], word: Span) -> None:
    """Text that runs up or down, such as a narrow column's name, stands where it starts."""
    if spans and abs(spans[-1].left - word.left) < 0.3 * word.size:
        spans[-1].text += f" {word.text}"
    else:
        spans.append(word)


def _without_watermarks(pale: list[Span], dark: list[Span]) -> list[Span]:
    """Pale text is a watermark if it lies over other text, is tiled, or is huge and below the start of the text."""
    if not dark:
        return pale
    usual, top = median(span.size for span in dark), min(span.top for span in dark)
    copies = Counter(span.text for span in pale)
    marks = {
        span.text
        for span in pale
        if (copies[span.text] > 3 and len(span.text) > 5 and span.size > usual)
        or (span.size > _WATERMARK_SCALE * usual and span.top > top and span.text[0].isalpha())
        or any(
            other.top < span.y and span.top < other.y and other.left + other.size < span.right
            and span.left < other.right - other.size
            for other in dark
        )
    }  # fmt: skip
    return [span for span in pale if span.text not in marks]
