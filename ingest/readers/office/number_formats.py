"""A spreadsheet's number as its format shows it. Dates become ISO 8601, since 1/2/24 can be read in two ways."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from operator import eq, ge, gt, le, lt, ne

from ingest.readers.text import one_line

BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??"},
    **dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)"),
    **dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)"),
    # Those from 27 on are the dates and times of Chinese, Japanese and Korean Excel.
    **dict.fromkeys([14, 15, 16, *range(27, 32), 36, *range(50, 55), 57, 58], "yyyy-mm-dd"),
    **dict.fromkeys([18, 20, 32, 34, 55], "h:mm"),
    **dict.fromkeys([19, 21, 33, 35, 45, 47, 56], "h:mm:ss"),
    **{17: "mmm-yy", 22: "yyyy-mm-dd h:mm", 46: "[h]:mm:ss", 48: "##0.0E+0"},
}
EPOCH_1900, EPOCH_1904 = datetime(1899, 12, 30), datetime(1904, 1, 1)

_TOKEN = re.compile(
    r'"[^"]*+"?|[\\_*].|\[[^\[\]]*+\]|General|G/通用格式|AM/PM|A/P|[Ee][-+]|.', re.IGNORECASE | re.DOTALL
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d{1,20}(?:\.\d{1,20})?)\]")
_ELAPSED = re.compile(r"\[(?:h{1,4}|m{1,4}|s{1,4})\]", re.IGNORECASE)
_COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "<>": ne}
_DIGITS = ("0", "#", "?")
_MAX_FORMAT_CHARACTERS = 255
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)

_Style = Callable[[Decimal], str]


def shown(value: str | float, number_format: str, epoch: datetime = EPOCH_1900) -> str:
    try:
        number = Decimal(f"{float(value):.15g}" if not str(value).isdecimal() else value)
    except ValueError:
        return str(value)
    sections = _sections(number_format[:_MAX_FORMAT_CHARACTERS], epoch)
    if not number.is_finite():
        return str(value)
    for applies, style in sections:
        if applies(number):
            with suppress(OverflowError):  # The number is no date, such as 20240201.
                return one_line(style(number))
            break
    return _general(number)


@lru_cache(maxsize=1024)
def _sections(number_format: str, epoch: datetime) -> list[tuple[Callable[[Decimal], bool], _Style]]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format or "General"):
        parts.append([]) if token == ";" else parts[-1].append(token)
    parts = [tokens for tokens in parts[:3] if "@" not in tokens]
    usual = {2: ["[>=0]", ""], 3: ["[>0]", "[<0]", ""]}.get(len(parts), [""])
    return [
        (_condition(next(filter(_CONDITION.fullmatch, tokens), default)), _style(tokens, epoch))
        for tokens, default in zip(parts, usual, strict=False)
    ]


def _condition(token: str) -> Callable[[Decimal], bool]:
    if found := _CONDITION.fullmatch(token):
        compare, bound = _COMPARISONS[found[1]], Decimal(found[2])
        return lambda number: bool(compare(number, bound))
    return lambda number: True


def _style(tokens: list[str], epoch: datetime) -> _Style:
    letters = {token.lower() for token in tokens}
    if any(map(_ELAPSED.fullmatch, tokens)):
        return lambda days: _duration(float(days) * 86400, with_seconds=bool(letters & {"s", "[s]", "[ss]"}))
    if letters & set("ymdhs") or ("a" in letters and not letters & set(_DIGITS)):
        return lambda days: _moment(float(days), letters, epoch)
    places = [i for i, token in enumerate(tokens) if token in _DIGITS or token.lower() in ("general", "g/通用格式")]
    if not places:
        return lambda _: _literal(tokens)
    start, stop = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    while tokens[stop : stop + 1] in ([","], ["."]) or (
        "/" in tokens[start:stop] and "".join(tokens[stop : stop + 1]).isdigit()
    ):
        stop += 1
    before, after, digits = _literal(tokens[:start]).lstrip(), _literal(tokens[stop:]), _digits(tokens[start:stop])
    percent = 100 ** tokens.count("%")
    # A loss that only red type shows gets a minus sign.
    sign = "" if "-" in before + after or ("(" in before and ")" in after) else "-"
    return lambda number: sign * (number < 0) + before + digits(abs(number) * percent) + after


def _literal(tokens: list[str]) -> str:
    def text(token: str) -> str:
        if token.startswith("[$"):
            currency = token[2:-1].partition("-")[0]
            return f" {currency} " if currency.isalpha() else currency
        return "" if token[0] in "[_*" else token[1:] if token[0] == "\\" else token.strip('"')

    return "".join(map(text, tokens))


def _digits(tokens: list[str]) -> _Style:
    pattern = "".join(tokens)
    if tokens[0] not in (*_DIGITS, "."):
        return _general
    if set(tokens) == {"?"}:  # Padding after the dash that accountants write for zero.
        return lambda number: _general(number) if number else ""
    if "/" in tokens:
        return lambda number: _fraction(number, pattern.rpartition("/")[2])
    exponent = next((i for i, token in enumerate(tokens) if token.upper() in ("E+", "E-")), len(tokens))
    point = tokens.index(".") if "." in tokens else exponent
    whole, fraction = "".join(tokens[:point]), tokens[point:exponent]
    places, least = sum(map(fraction.count, _DIGITS)), fraction.count("0")
    if exponent < len(tokens):
        return lambda number: f"{float(number):.{places}E}"
    # A comma between digits groups them, and one after them divides by a thousand.
    scale = 1000 ** (len(whole) - len(whole.rstrip(",")) + fraction.count(","))
    template = [token for token in tokens[:point] if token != ","]
    grouped, step = "," in whole.rstrip(","), Decimal(1).scaleb(-places)

    def style(number: Decimal) -> str:
        integer, _, decimals = f"{_EXACT.quantize(number / scale, step):f}".partition(".")
        decimals = decimals[:least] + decimals[least:].rstrip("0")
        integer = f"{int(integer):,}" if grouped else _filled_in(template, integer)
        return f"{integer}.{decimals}" if decimals else integer

    return style


def _filled_in(template: list[str], integer: str) -> str:
    """Digits between which a format puts signs of its own, as in 000-0000 and 0\\.0000万."""
    digits, parts = list(integer), []
    for token in reversed(template):
        parts.append(_literal([token]) if token not in _DIGITS else digits.pop() if digits else "0" * (token == "0"))
    return "".join([*digits, *reversed(parts)])


def _fraction(number: Decimal, denominator: str) -> str:
    whole, rest = divmod(Fraction(number), 1)
    fixed = int(denominator) if denominator.isdecimal() else 0
    rest = Fraction(round(rest * fixed), fixed) if fixed else rest.limit_denominator(10 ** max(1, len(denominator)) - 1)
    return str(whole + rest) if not whole or rest.denominator == 1 else f"{whole} {rest}"


def _general(number: Decimal) -> str:
    """Excel shows up to ten digits of a fraction."""
    if number == number.to_integral() and abs(number) < 1e21:
        return f"{number:f}"
    return f"{float(number):.{max(10, number.adjusted() + 3)}g}"


def _duration(seconds: float, with_seconds: bool) -> str:
    minutes, rest = divmod(round(abs(seconds)), 60)
    return f"{'-' * (seconds < 0)}{minutes // 60}:{minutes % 60:02}" + f":{rest:02}" * with_seconds


def _moment(days: float, letters: set[str], epoch: datetime) -> str:
    # Excel counts a 29 February 1900.
    moment = epoch + timedelta(days=epoch == EPOCH_1900 and days < 60, seconds=round(days * 86400))
    has_time = bool(letters & set("hs"))
    date = moment.date().isoformat()
    if not letters & set("da"):
        date = date[: 7 if "m" in letters else 4] if "y" in letters or not has_time else ""
    return f"{date} {moment.time().isoformat('seconds' if 's' in letters else 'minutes')}" if has_time else date
