"""Text as keywords: stemmed words, whole identifiers, dates, and character pairs for scripts that write no spaces."""

import re
import unicodedata
from functools import cache, lru_cache
from operator import add
from typing import TYPE_CHECKING

from rag_memory.text.chinese.questions import CLAUSE_NUMBER, FUNCTION_CHARACTERS
from rag_memory.text.dates import date_terms, month_names
from rag_memory.text.english.questions import FUNCTION_WORDS
from rag_memory.text.scripts import UNSPACED, simplified

if TYPE_CHECKING:
    from tantivy import TextAnalyzer

TERMS_VERSION = 3
"""Raise it whenever `terms` changes, so that whatever stores terms is made again."""

REMEMBERED_CHARACTERS = 2000
"""The steps of a turn ask for the terms of the same passages and messages."""

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_IDENTIFIER = re.compile(r"(?<![a-z0-9])[a-z0-9]{1,40}(?:[-_./:]{1,2}[a-z0-9]{1,40}){1,8}")
_CLAUSE_NUMBER = re.compile(CLAUSE_NUMBER)


def terms(text: str) -> list[str]:
    return list(_remembered(text)) if len(text) <= REMEMBERED_CHARACTERS else _terms(text)


def _terms(text: str) -> list[str]:
    text = simplified(unicodedata.normalize("NFKC", text).lower())
    found = _stemmer().analyze(_UNSPACED_RUN.sub(" ", text)) + _IDENTIFIER.findall(text)
    if not text.isascii():
        found += _CLAUSE_NUMBER.findall(text)
    if dates := date_terms(text):
        found += dates + sorted(set(_stemmer().analyze(month_names(text))).difference(found))
    for run in _UNSPACED_RUN.findall(text):
        found += map(add, run, run[1:])
        found += (character for character in run if character not in FUNCTION_CHARACTERS)
    return found


_remembered = lru_cache(maxsize=256)(_terms)


def is_identifier(term: str) -> bool:
    """Whether it is a code, a number, a date or a dotted name, which only an exact match will do for."""
    is_code = len(term) > 2 and any(character.isdigit() or character in "_.:/" for character in term)
    return is_code or bool(_CLAUSE_NUMBER.fullmatch(term))


@cache
def _stemmer() -> "TextAnalyzer":
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    return (
        TextAnalyzerBuilder(Tokenizer.simple())
        .filter(Filter.remove_long(80))
        .filter(Filter.ascii_fold())
        .filter(Filter.custom_stopword(FUNCTION_WORDS.split()))
        .filter(Filter.stemmer("english"))
        .build()
    )
