"""What a message's wording alone shows: that it is small talk, or that it leans on earlier turns."""

import re

from rag_memory.text.chinese import questions as chinese
from rag_memory.text.english import questions as english
from rag_memory.text.scripts import UNSPACED, is_chinese, simplified
from rag_memory.text.sentences import split_sentences
from rag_memory.text.terms import terms

MAX_SMALL_TALK_CHARACTERS = 60

_GREETING = re.compile(rf"\W*+(?:{english.GREETING}|{chinese.GREETING})", re.IGNORECASE)
_PLEASANTRY = re.compile(f"{english.GREETING}|{chinese.GREETING}|{english.COURTESY}|{chinese.COURTESY}", re.IGNORECASE)
_FILLER = re.compile(rf"{english.FILLER}|{chinese.FILLER}|\W", re.IGNORECASE)
_ASKS = re.compile(f"[?？¿؟]|{english.ASKS}|{chinese.ASKS}", re.IGNORECASE)
_POINTS_BACK = re.compile(f"{english.POINTS_BACK}|{chinese.POINTS_BACK}", re.IGNORECASE)
_QUESTION_WORDS = re.compile(chinese.QUESTION_WORDS)
_PRONOUN = re.compile(
    # Only in the first clause, and not after "and": later ones may stand for something in the message itself.
    r"^(?:\W*(?:and|but|so|ok|okay|thanks)\b\W*)*(?:(?! and )[^,.?!;]|\.(?=\w))*?\b(?P<word>"
    r"it(?! (?:takes?|says|seems|looks|possible|true|necessary|better|ok|safe to)\b)"
    r"|its|they|them|their|he|him|his|she|her|this|these|those"
    r"|(?:that|there)(?=\W*$)|(?:(?<=\b(?:is|do|of|in) )|(?<=\b(?:was|did|for) )|(?<=\bdoes )|(?<=\babout ))that"
    r"|(?<=\b(?:get|use|add) )one|(?<=\b(?:make|have|need) )one)\b"
    # A bare attribute is one too: "What's the default?" asks for its default.
    r"|^\W*(?:and )?(?:what(?:['’]s| is| are| about) )?the "
    r"(?:default|limit|price|cost|maximum|minimum|syntax|range|deadline|alternative)s?(?: value)?\W*$"
    r"|^\W*那?(?:默认值?|上限)是?(?:多少|什么|呢)"
    r"|(?<!其)[它他她]|[这那](?:个|里|儿|些|边|种)|(?<!应)该",
    re.IGNORECASE,
)
_ABOUT_THE_TALK = re.compile(
    r"\b(?:did|have|had) (?:i|we)(?: just)? (?:say|said|ask|tell|told|mention|discuss|talk)"
    r"|\bdo you (?:remember|recall)"
    r"|\bmy (?:last|previous) question|\bwhat i (?:told|said|mentioned|asked)\b"
    r"|记得|我们?(?:刚才|刚刚|之前|昨天|上次|前面)|我(?:说|提|问)过",
    re.IGNORECASE,
)
_TALK_WORDS = re.compile(
    r"\b(?:remember|recall|remind|just|say|said|ask|asked|told|mention(?:ed)?|questions?|last|previous|earlier|yesterday)\b"
    r"|还?记得|刚才|刚刚|之前|昨天|上次|前面|为什么|什么|多少|问题|[说提问]过?|[我你吗了的是]",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|mine|we|our)\b|我", re.IGNORECASE)
_CLAUSE = re.compile(r"(?:[^，。！？；,.!?;]|[.,](?=\w))+[？?]?")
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


def asks_how(message: str) -> bool:
    return bool(re.search(r"\bhow (?:do|can|to|should|would)\b|怎么|如何|怎样", message, re.IGNORECASE))


def asks_for_a_figure(message: str) -> bool:
    return bool(re.search(r"\bhow (?:long|much|many|often)\b|\b(?:default|price)\b|多少|多久|几", message, re.I))


def is_personal(message: str) -> bool:
    return bool(_FIRST_PERSON.search(message))


def is_about_the_conversation(message: str) -> bool:
    return bool(_ABOUT_THE_TALK.search(message))


def states_something(message: str) -> bool:
    """Whether it has a sentence that asks nothing, or such a clause about the user."""
    parts = [*split_sentences(message), *filter(is_personal, _CLAUSE.findall(message))]
    return not all(is_question(part) or is_small_talk(part) for part in parts)


def subject_of(message: str) -> str:
    """The message without the words that only refer to the conversation."""
    return _TALK_WORDS.sub(" ", message)


def points_back(message: str) -> bool:
    return bool(_POINTS_BACK.search(simplified(message)))


def spelled_out(question: str) -> str:
    """Documents answer "How much is X?" with words that it lacks."""
    return re.sub(r"(?i)\bhow much (?:is|are)\b", "what is the price or cost of", question)


def has_pronoun(message: str) -> bool:
    """Whether its subject is something that only earlier turns name."""
    return bool(_PRONOUN.search(message[:400]))


def with_pronoun_as(message: str, subject: str) -> str:
    found = _PRONOUN.search(message[:400])
    if not found or not found["word"]:
        return f"{subject} {message}"
    return message[: found.start("word")] + subject + message[found.end("word") :]


def search_terms(text: str) -> list[str]:
    """Its distinct terms, without the Chinese words that only make it a question."""
    return list(dict.fromkeys(terms(_QUESTION_WORDS.sub(" ", simplified(text)))))


def nouns_of(message: str) -> list[set[str]]:
    """The terms of each noun or, with none, each verb, time and set phrase. Outside Chinese, each term is one."""
    if not is_chinese(message):
        return [{term} for term in search_terms(message)]
    import rjieba  # its dictionary takes 40 MB

    tagged = [(set(found), tag) for word, tag in rjieba.tag(message) if (found := search_terms(word))]
    nouns = [found for found, tag in tagged if tag.startswith("n") or tag in ("vn", "eng")]
    return nouns or [found for found, tag in tagged if tag[0] in "vtil" and len(found) > 1]


def leans_on_history(message: str) -> bool:
    """Whether it says too little to be searched for by itself."""
    return content_words(message) <= (4 if points_back(message) else 2)


def content_words(message: str) -> float:
    return sum(map(word_share, search_terms(message)))


def word_share(term: str) -> float:
    """A Chinese word gives about four terms."""
    return 0.25 if _UNSPACED.match(term) else 1


def asking_clause(message: str) -> str:
    """The last clause that asks for something, without the chat around it."""
    clauses = _CLAUSE.findall(message)
    return next((c for c in reversed(clauses) if is_question(c) and search_terms(c)), message)


def coverage(question: str, held: set[str]) -> float:
    """The share of the question's words that are among the terms of a text. A character counts only within a pair."""
    asked = set(search_terms(question))
    pairs = [term for term in asked if len(term) == 2 and _UNSPACED.match(term)]
    paired, matched = set("".join(pairs)), set("".join(held.intersection(pairs)))
    units = {term: 2 * word_share(term) if _UNSPACED.match(term) else 1 for term in asked.difference(pairs)}
    covered = sum(size for term, size in units.items() if term in (matched if term in paired else held))
    return covered / sum(units.values()) if units else 1.0
