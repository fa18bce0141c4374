"""What a message's form alone shows: that it is small talk, that it asks, or that it leans on earlier turns."""

import re

from rag_memory.text.chinese import questions as chinese
from rag_memory.text.english import questions as english
from rag_memory.text.scripts import UNSPACED, simplified
from rag_memory.text.terms import terms

MAX_SMALL_TALK_CHARACTERS = 60

_GREETING = re.compile(rf"\W*+(?:{english.GREETING}|{chinese.GREETING})", re.IGNORECASE)
_PLEASANTRY = re.compile(f"{english.GREETING}|{chinese.GREETING}|{english.COURTESY}|{chinese.COURTESY}", re.IGNORECASE)
_FILLER = re.compile(rf"{english.FILLER}|{chinese.FILLER}|\W", re.IGNORECASE)
_ASKS = re.compile(f"[?？¿؟]|{english.ASKS}|{chinese.ASKS}", re.IGNORECASE)
_POINTS_BACK = re.compile(f"{english.POINTS_BACK}|{chinese.POINTS_BACK}", re.IGNORECASE)
_QUESTION_WORDS = re.compile(chinese.QUESTION_WORDS)
_UNSPACED = re.compile(f"[{UNSPACED}]")


def is_small_talk(message: str) -> bool:
    if len(message) > MAX_SMALL_TALK_CHARACTERS:
        return False
    rest, pleasantries = _PLEASANTRY.subn(" ", simplified(message))
    return bool(pleasantries) and not _FILLER.sub("", rest)


def is_greeting(message: str) -> bool:
    return bool(_GREETING.match(simplified(message)))


def is_question(message: str) -> bool:
    return bool(_ASKS.search(simplified(message)))


def points_back(message: str) -> bool:
    return bool(_POINTS_BACK.search(simplified(message)))


def leans_on_history(message: str) -> bool:
    """Whether it says too little to be searched for by itself."""
    return content_words(message) <= (4 if points_back(message) else 2)


def search_terms(text: str) -> list[str]:
    """Its distinct terms, without the Chinese words that only make it a question."""
    return list(dict.fromkeys(terms(_QUESTION_WORDS.sub(" ", simplified(text)))))


def content_words(message: str) -> float:
    return sum(map(word_share, search_terms(message)))


def word_share(term: str) -> float:
    """A Chinese word gives about four terms."""
    return 0.25 if _UNSPACED.match(term) else 1


def coverage(question: str, held: set[str]) -> float:
    """The share of the question's words that are among the terms of a text. A character counts only within a pair."""
    asked = set(search_terms(question))
    pairs = [term for term in asked if len(term) == 2 and _UNSPACED.match(term)]
    paired, matched = set("".join(pairs)), set("".join(held.intersection(pairs)))
    units = {term: 2 * word_share(term) if _UNSPACED.match(term) else 1 for term in asked.difference(pairs)}
    covered = sum(size for term, size in units.items() if term in (matched if term in paired else held))
    return covered / sum(units.values()) if units else 1.0
