"""Telling scripts apart."""

import re
from collections.abc import Callable
from functools import cache

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
"""A character class for Chinese, Japanese, Korean and Thai."""

_LATIN_WORD = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff]+")
_OTHER_WORD = re.compile(f"[{UNSPACED}]{{1,2}}|[^\\W\\d_A-Za-z\u00c0-\u024f\u1e00-\u1eff{UNSPACED}]+")
_HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]")


def is_latin(text: str) -> bool:
    """Whether nearly all its words are in the only script that the English encoders read."""
    return text.isascii() or len(_OTHER_WORD.findall(text)) * 4 <= len(_LATIN_WORD.findall(text))


def is_chinese(text: str) -> bool:
    return not is_latin(text) and bool(_HAN.search(text))


def changes_script(before: str, after: str) -> bool:
    """Whether `after` is in another language. Borrowed names, such as a product's, change nothing."""
    if _OTHER_WORD.search(before):
        return not _OTHER_WORD.search(after)
    return len(_LATIN_WORD.findall(before)) > 1 and len(_OTHER_WORD.findall(after)) > len(_LATIN_WORD.findall(after))


def simplified(text: str) -> str:
    """With traditional Chinese characters as simplified ones."""
    return _converter()(without_surrogates(text).replace("\0", " ")) if _HAN.search(text) else text


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


def without_surrogates(text: str) -> str:
    """Lone surrogates, as JSON and undecodable arguments can bring, make tokenizers and databases raise."""
    return text.encode(errors="replace").decode()
