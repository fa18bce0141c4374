"""Text as keywords: stemmed words, whole identifiers, dates, and character pairs for scripts that write no spaces."""

import re
import unicodedata
from functools import cache
from operator import add
from typing import TYPE_CHECKING

from rag_memory.text.chinese.questions import FUNCTION_CHARACTERS
from rag_memory.text.dates import date_terms, month_names
from rag_memory.text.english.questions import FUNCTION_WORDS
from rag_memory.text.scripts import UNSPACED, simplified

if TYPE_CHECKING:
    from tantivy import TextAnalyzer

TERMS_VERSION = 2
"""Raise it whenever `terms` changes, so that whatever stores terms is made again."""

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_IDENTIFIER = re.compile(r"(?<![a-z0-9])[a-z0-9]{1,40}(?:[-_./:]{1,2}[a-z0-9]{1,40}){1,8}")


def terms(text: str) -> list[str]:
    text = simplified(unicodedata.normalize("NFKC", text).lower())
    found = _stemmer().analyze(_UNSPACED_RUN.sub(" ", text)) + _IDENTIFIER.findall(text)
    if dates := date_terms(text):
        found += dates + sorted(set(_stemmer().analyze(month_names(text))).difference(found))
    for run in _UNSPACED_RUN.findall(text):
        found += map(add, run, run[1:])
        found += (character for character in run if character not in FUNCTION_CHARACTERS)
    return found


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
