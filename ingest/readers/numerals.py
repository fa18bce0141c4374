"""The numerals of lists and headings."""

import re
from collections.abc import Callable

_ROMAN = {"M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40}
_ROMAN |= {"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1}


def _roman(number: int) -> str:
    text = ""
    for letters, value in _ROMAN.items():
        times, number = divmod(number, value)
        text += letters * times
    return text


def _letters(number: int) -> str:
    times, letter = divmod(number - 1, 26)
    return chr(ord("A") + letter) * (times + 1)


def _chinese(number: int, digits: str = "零一二三四五六七八九", units: str = "千百十") -> str:
    places = zip(f"{number:04}", [*units, ""], strict=True)
    text = "".join(digits[int(digit)] + unit if digit != "0" else " " for digit, unit in places)
    return "零".join(text.split()).removeprefix("一" * (10 <= number < 20))


def _one_of(signs: str) -> Callable[[int], str]:
    return lambda number: signs[number - 1] if number <= len(signs) else str(number)


# By their first numeral, as OpenDocument names them.
_STYLES: dict[str, Callable[[int], str]] = {
    "a": lambda number: _letters(number).lower(),
    "A": _letters,
    "i": lambda number: _roman(number).lower(),
    "I": _roman,
    "01": "{:02}".format,
    "一": _chinese,
    "壹": lambda number: _chinese(number, "零壹贰叁肆伍陆柒捌玖", "仟佰拾"),
    "①": _one_of("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"),
    "甲": _one_of("甲乙丙丁戊己庚辛壬癸"),
    "子": _one_of("子丑寅卯辰巳午未申酉戌亥"),
}
_MAX_NUMBER = 3999

_BASE = 10_000
_STAND_IN = re.compile(r"(?<!\d)(?P<style>1\d\d)(?P<number>\d{4})(?!\d)(?=(?P<after>\.\d)?)")
_FIRST_CODE = 170


def numeral(number: int, style: str) -> str:
    return _STYLES.get(style, str)(number) if 0 < number <= _MAX_NUMBER else str(number)


def start_offset(style: str) -> int:
    """anydoc counts in few styles. A list in another starts this much higher, so that `restyled` can tell it."""
    return (_FIRST_CODE + list(_STYLES).index(style)) * _BASE


def restyled(label: str) -> str:
    def restyle(found: re.Match[str]) -> str:
        style = dict(enumerate(_STYLES, _FIRST_CODE)).get(int(found["style"]))
        if style is None:
            return found[0]
        # Clause 2 of 第一条 is 1.2.
        return numeral(int(found["number"]), "" if found["after"] else style)

    return _STAND_IN.sub(restyle, label)
