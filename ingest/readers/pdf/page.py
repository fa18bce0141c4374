"""A page as placed text and ruled lines, whether PDFium or OCR found them. `y` grows downwards."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

CJK = "\u2e80-\u2fdf\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff60"
BULLETS = "•◦▪▫■●○‣▶►➢·∙\uf0a7\uf0b7\uf0d8"
IS_CJK = re.compile(f"[{CJK}]")

_CURRENCIES = "$€£¥￥"
_FIGURE = re.compile(
    rf"[-−–+±~≈<>≤≥({_CURRENCIES} ]{{0,4}}+(?:[A-Z]{{3}} )?\.?\d[-\d,.:/' ]{{0,30}}+"
    rf"[%‰){_CURRENCIES}a-zA-Z万亿元天人]{{0,3}}+(?:\^\S{{1,4}}|\*{{1,3}})?"
)
_NEEDS_NO_CARET = re.compile(r"(?:st|nd|rd|th|TM|[®™©*†‡°′'])\W?")

# Distances in ems.
_WORD_GAP = 0.15
_CELL_GAP = 0.8
_CELL_GAP_BETWEEN_FIGURES = 0.45
_CELL_GAP_AFTER_MARK = 8
_CELL_GAP_IN_SPACED_TEXT = 1.3


@dataclass(slots=True)
class Span:
    """Text on one line with no wide gap in it: a word, a table's cell, or a line of a column."""

    text: str
    left: float
    right: float
    y: float
    """The baseline."""
    size: float
    bold: bool = False
    mono: bool = False
    order: int = 0
    """Its place in the order of drawing."""

    @property
    def top(self) -> float:
        return self.y - 0.8 * self.size

    @property
    def bottom(self) -> float:
        return self.y + 0.2 * self.size

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    def absorb(self, word: "Span", spaced: bool = False, tracked: bool = False) -> bool:
        """Take in the word if it continues this text. A superscript gets a caret: $250^1.

        `spaced` says that a space precedes the word, and `tracked` that its gap is only letter spacing.
        """
        size = max(self.size, word.size)
        gap, rise = (word.left - self.right) / size, (self.y - word.y) / size
        if not -0.6 < rise < 0.7 or gap < -0.6 or (gap > _CELL_GAP_BETWEEN_FIGURES and gap > self._widest_gap(word)):
            return False
        if word.size > 2 * self.size and len(self.text) > 3:  # a watermark, or a title beside the text
            return False
        # PDFium takes the kerning between Chinese and other characters for a space.
        spaced = spaced and not IS_CJK.search(self.text[-1] + word.text[0])
        joint = " " if (spaced or gap > _WORD_GAP) and not tracked else ""
        if rise > 0.15 and (word.size < 0.9 * size or (rise > 0.25 and not joint)):
            joint = "" if _NEEDS_NO_CARET.fullmatch(word.text) else "^"
        elif rise < -0.15 and self.size < 0.9 * size and len(self.text) <= 3:
            self.text, self.y, self.size, joint = f"^{self.text}", word.y, word.size, " "
        elif rise < -0.08 and word.size < 0.9 * size:
            joint = joint or "_" * (self.text[-1].isdigit() and word.text[0].isdigit())
        elif abs(rise) > 0.3:
            return False
        elif len(self.text) == 1:  # a bullet or a large initial does not set the style
            self.y, self.size, self.bold, self.mono = word.y, word.size, word.bold, self.mono and word.mono
        else:
            self.bold, self.mono = self.bold and word.bold, self.mono and word.mono
        self.text += joint + word.text
        self.right = max(self.right, word.right)
        return True

    def _widest_gap(self, word: "Span") -> float:
        if self.text in _CURRENCIES and is_figure(word.text):
            return _CELL_GAP_AFTER_MARK
        if self.text in BULLETS and word.text[0].isalpha():
            return _CELL_GAP_AFTER_MARK / 3
        if len(word.text) == 1 and IS_CJK.match(word.text) and self.text[-2:-1] in " " and IS_CJK.match(self.text[-1]):
            return _CELL_GAP_IN_SPACED_TEXT
        if not self.mono and is_figure(self.text) and (is_figure(word.text) or word.text in _CURRENCIES):
            return _CELL_GAP_BETWEEN_FIGURES
        return _CELL_GAP


class Rule(NamedTuple):
    """A drawn line. A horizontal one lies `at` a height and runs from left to right, and a vertical one the reverse."""

    at: float
    start: float
    end: float


@dataclass(slots=True)
class Page:
    top: float = 0
    bottom: float = 0
    spans: list[Span] = field(default_factory=list)
    horizontals: list[Rule] = field(default_factory=list)
    verticals: list[Rule] = field(default_factory=list)
    label: str = ""
    """The page number that the file gives it."""
    ocr: bool = False


class Line:
    """The spans that share a baseline, from left to right."""

    __slots__ = ("left", "right", "size", "spans", "text", "y")

    def __init__(self, spans: list[Span]) -> None:
        self.spans: list[Span] = []
        for span in sorted(spans, key=lambda span: span.left):
            if not (self.spans and self.spans[-1].absorb(span)):
                self.spans.append(replace(span) if len(spans) > 1 else span)
        main = max(self.spans, key=lambda span: len(span.text))
        self.y, self.size = main.y, main.size
        self.left, self.right = self.spans[0].left, self.spans[-1].right
        self.text = " ".join(span.text for span in self.spans)

    @property
    def bold(self) -> bool:
        return all(span.bold for span in self.spans)

    @property
    def mono(self) -> bool:
        return all(span.mono for span in self.spans)


def level_groups(spans: Iterable[Span]) -> list[list[Span]]:
    """The spans by baseline, from the top down."""
    groups: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.y):
        if groups and span.y - groups[-1][0].y < 0.45 * min(span.size, 1.5 * groups[-1][0].size):
            groups[-1].append(span)
        else:
            groups.append([span])
    return groups


def lines_of(spans: Iterable[Span]) -> list[Line]:
    groups = level_groups(spans)
    # The parts of a formula, such as a fraction's, lie a little off their line.
    for n, group in enumerate(groups):
        if len(group) < 4 and all(len(span.text) < 4 for span in group):
            for other in (*groups[n + 1 : n + 2], *groups[max(0, n - 1) : n]):
                if _is_part_of(group, other):
                    other += group
                    group.clear()
                    break
    return [Line(group) for group in groups if group]


def _is_part_of(marks: list[Span], line: list[Span]) -> bool:
    return any(
        abs(span.y - marks[0].y) < 0.9 * span.size and span.left < marks[0].left < span.right + 0.5 * span.size
        for span in line
    )


def is_figure(text: str) -> bool:
    """Whether it is a number, an amount, a date or a time, and nothing else."""
    return bool(_FIGURE.fullmatch(text))
