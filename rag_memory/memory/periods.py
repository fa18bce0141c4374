"""The days that a question names: "yesterday", "last week", "in March"."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from rag_memory.memory.wording import LANGUAGES
from rag_memory.text.dates import dates_in
from rag_memory.text.scripts import simplified

YEARS_BACK = 10


class Period(NamedTuple):
    first: date
    end: date
    """The day after the last."""

    def holds(self, moment: datetime) -> bool:
        start, stop = self.seconds()
        return start <= moment.timestamp() < stop

    def seconds(self) -> tuple[float, float]:
        """Its bounds as Unix times. Days are those of this machine's time zone."""
        return datetime.combine(self.first, time()).timestamp(), datetime.combine(self.end, time()).timestamp()


def split_periods(question: str, today: date) -> tuple[list[list[Period]], str]:
    """For each time that the question names, what it may mean, the latest first. Then the rest of the question."""
    question = simplified(question)
    mentions = dates_in(question)
    found = [_dated(mention.year, mention.month, mention.day, today) for mention in mentions]
    for start, stop in (mention.span for mention in mentions):
        question = question[:start] + " " * (stop - start) + question[stop:]
    for language in LANGUAGES:
        for pattern in language.TIMES:
            for match in pattern.finditer(question):
                said = {name: word.lower() for name, word in match.groupdict().items() if word}
                unit = language.UNITS.get(said.pop("unit", ""), "day")
                numbers = {n: int(w) if w.isdecimal() else language.DATE_WORDS.get(w, 0) for n, w in said.items()}
                with suppress(ValueError):  # no such date
                    found.append(_relative(numbers, unit, today))
            question = pattern.sub(" ", question)
    return [[period for period in each if period.first.year > 1970] for each in found], question


def _dated(year: int | None, month: int, day: int | None, today: date) -> list[Period]:
    years = [year] if year else range(today.year, today.year - YEARS_BACK, -1)
    months = [_months(date(each, month, 1), 1) for each in years]
    days = [_days(each.first + timedelta(day - 1), 1) for each in months] if day else months
    return [period for period in days if period.first.month == month]


def _relative(said: Mapping[str, int], unit: str, today: date) -> list[Period]:
    if "month" in said:
        return _dated(None, said["month"], None, today)
    if "weekday" in said:
        return [_days(today - timedelta((today.isoweekday() - said["weekday"] - 1) % 7 + 1), 1)]
    back = said["back"]
    if unit == "day":
        return [_days(today - timedelta(back), 1)]
    if unit == "week":
        return [_days(today - timedelta(today.weekday() + 7 * back), 7)]
    if unit == "month":
        return [_months(_moved(today, -back), 1)]
    return [_months(date(today.year - back, 1, 1), 12)]


def _days(first: date, count: int) -> Period:
    return Period(first, first + timedelta(count))


def _months(first: date, count: int) -> Period:
    return Period(first, _moved(first, count))


def _moved(day: date, months: int) -> date:
    """The first day of the month that is so many later."""
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    return date(year, month + 1, 1)
