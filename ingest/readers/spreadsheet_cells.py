"""The text of an XLSX cell: its value, with what its number format means."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time
from functools import lru_cache
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import SECS_PER_DAY, from_excel
from openpyxl.xml.constants import ARC_STYLE

# Chinese, Japanese and Korean Excel have further built-in formats for dates and times, which openpyxl does not know.
_BUILT_IN = BUILTIN_FORMATS | dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd")
_ESCAPED_CHARACTER = re.compile(r"_x(00[01][0-9A-F])_")
_NOT_SHOWN = re.compile(r"\[\$-[^\]]*\]|\[[^$\]]*\]|[_*].")
_LITERAL = re.compile(r'"([^"]*)"|\\(.)')
_CURRENCY = re.compile(r"(?<=\[\$)[^\]-]+|(?<!\[)[$€£¥￥₹₩]")
_CODE = re.compile(r"0[0 -]*0")
# After a comma or an escaped point, a unit such as "K" or "万" goes with a scaled number, and not with the value.
_UNIT = re.compile(r'(?:[#0?,]*[#0?](?:\.[#0?]+)?|General)((?:"[^"\d]*"|\\\D| )+)')


def number_formats(archive: ZipFile) -> dict[int, str]:
    """The number format of each style."""
    if ARC_STYLE not in archive.namelist():
        return {}
    styles = fromstring(archive.read(ARC_STYLE))
    custom = {int(node.attrib["numFmtId"]): node.get("formatCode") for node in styles.iterfind("{*}numFmts/{*}numFmt")}
    ids = (int(node.get("numFmtId", 0)) for node in styles.iterfind("{*}cellXfs/{*}xf"))
    return {style: custom.get(number) or _BUILT_IN.get(number, "") for style, number in enumerate(ids)}


def shown(value: object, number_format: str, epoch: datetime) -> str:
    match value:
        case str():
            return _ESCAPED_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), value)
        case bool():
            return str(value).upper()
        case int() | float():
            return _style(number_format, epoch)(value)
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


@lru_cache(maxsize=1024)
def _style(number_format: str, epoch: datetime) -> Callable[[float], str]:
    if is_timedelta_format(number_format):
        return _duration
    if is_date_format(number_format):
        return lambda days: _moment(days, epoch, whole_seconds="s.0" not in number_format)
    pattern = _NOT_SHOWN.sub("", number_format.partition(";")[0])
    unquoted = _LITERAL.sub(r"\1\2", pattern)
    if "%" in _LITERAL.sub("", pattern):
        return lambda value: f"{value * 100:.12g}%"
    if _CODE.fullmatch(unquoted):
        return lambda value: _code(value, unquoted)
    if currency := _CURRENCY.search(pattern):
        sign = currency[0] + " " * currency[0].isalpha()
        return lambda value: "-" * (value < 0) + sign + _number(abs(value))
    unit = _LITERAL.sub(r"\1\2", found[1]) if (found := _UNIT.fullmatch(pattern)) else "%" * ("%" in pattern)
    return lambda value: _number(value) + unit


def _number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _code(value: float, pattern: str) -> str:
    digits = _number(value).zfill(pattern.count("0"))
    fits = digits.isdigit() and len(digits) == pattern.count("0")
    return pattern.replace("0", "{}").format(*digits) if fits else _number(value)


def _duration(days: float) -> str:
    minutes, seconds = divmod(round(abs(days) * SECS_PER_DAY, 3), 60)
    return f"{'-' * (days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{'0' * (seconds < 10)}{seconds:g}"


def _moment(days: float, epoch: datetime, whole_seconds: bool) -> str:
    with suppress(OverflowError, ValueError):  # The number is no date, such as 20240201.
        return shown(from_excel(round(days * SECS_PER_DAY) / SECS_PER_DAY if whole_seconds else days, epoch), "", epoch)
    return _number(days)
