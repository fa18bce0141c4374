"""Which language a text is in, as far as choosing a model or a reply needs it."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from rag_memory.text.english.questions import FUNCTION_WORDS, LOOKALIKES
from rag_memory.text.scripts import is_latin

if TYPE_CHECKING:
    from tantivy import TextAnalyzer

UNKNOWN = "und"
"""Some language other than English that has no code here."""

SAMPLE_CHARACTERS = 2000
SHORT_WORDS = 12
MIN_FUNCTION_WORD_SHARE = 0.12
"""Prose has 0.3 or more. Code and lists of names have a few by chance."""

_LATIN_LANGUAGES = {
    **{"de": "german", "fr": "french", "es": "spanish", "it": "italian", "pt": "portuguese", "nl": "dutch"},
    **{"sv": "swedish", "da": "danish", "no": "norwegian", "fi": "finnish", "hu": "hungarian"},
}
_SCRIPTS = {
    "ja": re.compile("[\u3041-\u3096\u30a1-\u30fa]"),
    "ko": re.compile("[\uac00-\ud7af]"),
    "zh": re.compile("[\u3400-\u4dbf\u4e00-\u9fff]"),
    UNKNOWN: re.compile("[^\\W\\d_A-Za-z\u00c0-\u024f\u1e00-\u1eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"),
}
_PUNCTUATION = "\"'“”„‘’«»()¿¡?!.,;:*"
_ENGLISH, _LOOKALIKES = frozenset(FUNCTION_WORDS.split()), frozenset(LOOKALIKES.split())


def language_of(text: str, default: str = "en") -> str:
    """An ISO 639-1 code, or UNKNOWN. `default` is for Latin script that shows no language, such as names or code."""
    return _language_of(text[:SAMPLE_CHARACTERS], default)


@lru_cache(maxsize=1024)
def _language_of(text: str, default: str) -> str:
    if not text.isascii() and not is_latin(text) and (language := _by_script(text)):
        return language
    words = [word.strip(_PUNCTUATION) for word in text.split()]
    # Capitals mark names, as in "Rio de Janeiro" and "La Paz", except at the start.
    plain = [word.lower() for at, word in enumerate(words) if word.isalpha() and (word.islower() or not at)]
    english = sum(word in _ENGLISH for word in plain)
    if english > len(words) / 4 and len(words) > SHORT_WORDS:
        return "en"
    accented = {word for word in plain if not word.isascii()}
    best, most = "en" if english else default, english
    for language, without_function_words in _analyzers().items():
        others = set(without_function_words.analyze(" ".join(plain))) - accented
        own = [word for word in plain if word not in others]
        sure = {word for word in own if len(word) > 1} - _ENGLISH - _LOOKALIKES
        if (
            len(sure) > (len(words) > SHORT_WORDS)
            and len(set(own)) > 1
            and len(own) > max(most, MIN_FUNCTION_WORD_SHARE * len(words))
        ):
            best, most = language if set(own) - accented else UNKNOWN, len(own)
    return best


def _by_script(text: str) -> str | None:
    counts = {language: len(letters.findall(text)) for language, letters in _SCRIPTS.items()}
    if counts["ja"] > counts["zh"] / 8:  # Japanese is written with Chinese characters too
        return "ja"
    language = max(counts, key=lambda language: counts[language])
    # A Greek letter or two is mathematics.
    return language if counts[language] > (2 if language == UNKNOWN else 0) else None


@cache
def _analyzers() -> dict[str, "TextAnalyzer"]:
    """tantivy has each language's function words, and shows them only by leaving them out."""
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    return {
        language: TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stopword(name)).build()
        for language, name in _LATIN_LANGUAGES.items()
    }
