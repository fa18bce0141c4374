"""Dates in running text, whatever their spelling: 4 June, 6月4日, 2025-06-04."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from rag_memory.text.chinese import questions as chinese
from rag_memory.text.english import questions as english

HEAD_LINES = 12
HEAD_CHARACTERS = 2000
MAX_LABEL_CHARACTERS = 24
"""Beside the date. A longer line is a sentence, whose date may be about anything."""

_YEAR_FIRST = r"(?<![\d.])(?P<year>\d{4})(?P<mark>[-/._])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\.?\d)"
_YEAR_LAST = r"(?<![\d.])(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4})(?!\.?\d)"
_YEAR_AND_MONTH = r"(?<![\d.-])(?P<year>\d{4})-(?P<month>\d\d)(?![\d-])"
_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (_YEAR_FIRST, _YEAR_LAST, _YEAR_AND_MONTH, *english.DATES, *chinese.DATES)
]
# Far quicker than trying each spelling on text that has no date.
_SIGN_OF_DATE = re.compile(
    r"月|\d[-/._]\d\d?[-/._]\d|\d{4}-\d|\b(?:" + "|".join(month[:3] for month in english.MONTHS.split()) + ")"
)
_LABEL = re.compile(f"{english.DATE_LABEL}|{chinese.DATE_LABEL}", re.IGNORECASE)
_NOT_WORD = re.compile(r"[\W_]")
_MONTHS = english.MONTHS.split()
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS, 1)}
_DIGITS = str.maketrans(chinese.DIGITS, "0123456789")


class Mention(NamedTuple):
    """A date in a text. One such as 04/06/2025 gives two, with the same span."""

    year: int | None
    month: int
    day: int | None
    span: tuple[int, int]


def dates_in(text: str) -> list[Mention]:
    if not _SIGN_OF_DATE.search(text.lower()):
        return []
    found: list[Mention] = []
    matches = (match for spelling in _SPELLINGS for match in spelling.finditer(text))
    for match in sorted(matches, key=lambda match: (match.start(), -match.end())):
        if not found or match.start() >= found[-1].span[1]:
            found += _readings(match)
    return found


def date_terms(text: str) -> list[str]:
    """Keywords that all spellings of a date share. Their hyphens keep them apart from words and numbers."""
    found = []
    for year, month, day, _ in dates_in(text):
        found += [f"--{month:02}-{day:02}"] if day else []
        found += [f"-{year}-{month:02}"] if year else []
    return found


def month_names(text: str) -> str:
    """The months of its dates in English, so that "in June" finds 2025-06-04."""
    return " ".join(_MONTHS[mention.month - 1] for mention in dates_in(text))


def stated_date(text: str) -> str | None:
    """The date, in ISO form, that a document gives itself at its head: after a label, or as the only one on its own."""
    labelled, bare = [], set()
    lines = [line for line in text[:HEAD_CHARACTERS].splitlines() if line.strip()]
    for number, line in enumerate(lines):
        mentions = dates_in(line)
        if len(mentions) == 1 and mentions[0].year and mentions[0].day:
            year, month, day, (start, end) = mentions[0]
            stated, rest = f"{year}-{month:02}-{day:02}", f"{line[:start]} {line[end:]}"
            size = len(_NOT_WORD.sub("", rest))
            if number < HEAD_LINES and size <= MAX_LABEL_CHARACTERS and _LABEL.search(rest):
                labelled.append(stated)
            elif not size:
                bare.add((stated, number < HEAD_LINES))
    # Several dates on lines of their own head the entries of a log.
    only = [stated for stated, in_head in bare if in_head and len(bare) == 1]
    return next(iter(labelled + only), None)


def _readings(match: re.Match[str]) -> Iterator[Mention]:
    parts = {name: _number(value) for name, value in match.groupdict().items() if value and name != "mark"}
    year = parts.get("year")
    if "month" in parts:
        orders = {(parts["month"], parts.get("day"))}
    else:
        day_first = (parts["second"], parts["first"])
        orders = {day_first} if match["mark"] == "." else {day_first, (parts["first"], parts["second"])}
    for month, day in sorted(orders):
        with suppress(ValueError):
            date(year or 2000, month, 1 if day is None else day)
            if year is None or 1000 <= year < 2200:
                yield Mention(year, month, day, match.span())


def _number(text: str) -> int:
    """Of digits, Chinese numerals or a month's name. 0 if it is none of these."""
    tens, ten, ones = text.translate(_DIGITS).partition("十")
    digits = f"{tens or 1}{ones or 0}" if ten else tens
    return int(digits) if digits.isdecimal() else _MONTH_NUMBERS.get(text[:3].lower(), 0)
