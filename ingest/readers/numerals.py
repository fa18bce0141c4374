"""The numerals of lists and headings."""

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


def numeral(number: int, style: str) -> str:
    return _STYLES.get(style, str)(number) if 0 < number <= _MAX_NUMBER else str(number)
