"""Text as keywords: stemmed words, whole identifiers, and character pairs for scripts that write no spaces."""

import re
import unicodedata
from operator import add

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from rag_memory.text.scripts import UNSPACED

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_IDENTIFIER = re.compile(r"(?<![a-z0-9])[a-z0-9]{1,40}(?:[-_./:]{1,2}[a-z0-9]{1,40}){1,8}")
_FUNCTION_WORDS = """
    a about also am an and any are as at be been being but by can could did do does for from had has have he her him
    his how i if in into is it its me much my of on or our please s she should so some such t tell than that the their
    them then there these they this those to us was we were what when where which who whom whose why will with would
    you your
"""
_WORDS = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(80))
    .filter(Filter.ascii_fold())
    .filter(Filter.custom_stopword(_FUNCTION_WORDS.split()))
    .filter(Filter.stemmer("english"))
    .build()
)
_FUNCTION_CHARACTERS = frozenset("的了吗呢啊吧呀嘛么是在有和与这那它他她我你您个哪什怎谁请")


def terms(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).lower()
    found = _WORDS.analyze(_UNSPACED_RUN.sub(" ", text)) + _IDENTIFIER.findall(text)
    for run in _UNSPACED_RUN.findall(text):
        found += map(add, run, run[1:])
        found += (character for character in run if character not in _FUNCTION_CHARACTERS)
    return found
