"""Fills in what a follow-up leaves out, with no model, so that a reranker can read it alone."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rag_memory.retrieval.inquiry import DECAY, Inquiry
from rag_memory.text.chinese import questions as chinese
from rag_memory.text.english import questions as english
from rag_memory.text.scripts import UNSPACED, is_latin, simplified
from rag_memory.text.terms import terms
from rag_memory.text.wording import content_words, leans_on_history, search_terms

LEADS = 3
SUBJECT_WORDS = 3
SUBJECT_SHARE = 0.6
"""Of the merit of the subject's best word, which its other words must reach."""

Rarity = Callable[[str], float]
"""Gives a term's idf, from 0 to 1."""

COMMON = 0.5

_PRONOUN = re.compile(f"{english.PRONOUN}|{chinese.PRONOUN}", re.IGNORECASE)
_SAME_AGAIN = re.compile(f"{english.SAME_AGAIN}|{chinese.SAME_AGAIN}", re.IGNORECASE)
_WORD = re.compile(rf"(?P<run>[{UNSPACED}]++)|[^\W{UNSPACED}]++(?:[-./][^\W{UNSPACED}]++)*+")
_CHINESE_NAME_TAGS = ("nr", "ns", "nt", "nz")


class Lead(NamedTuple):
    """One of the best passages that the conversation has led to."""

    title: str
    text: str


class _Word(NamedTuple):
    text: str
    start: int
    is_name: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def resolve(inquiry: Inquiry, leads: Sequence[Lead], rarity: Rarity = lambda _: COMMON) -> str | None:
    """None if the question stands alone."""
    question, exchanges = simplified(inquiry.question.strip()), inquiry.exchanges()
    if not (exchanges and leans_on_history(question)):
        return None
    pronoun = _PRONOUN.search(question)
    if not pronoun and (again := _SAME_AGAIN.fullmatch(question)):
        earlier = next((asked for asked, _ in exchanges if not _SAME_AGAIN.fullmatch(asked)), exchanges[0][0])
        if swapped := _swapped(simplified(earlier), (again["other"] or again["topic"]).strip()):
            return swapped
        return f"{earlier} {question}"
    if not (pronoun or _is_bare(question, rarity)):
        return None
    subject = _subject(question, exchanges, leads, rarity)
    if not subject:
        return None
    return question[: pronoun.start()] + subject + question[pronoun.end() :] if pronoun else f"{subject} {question}"


def _is_bare(question: str, rarity: Rarity) -> bool:
    """Whether it names only a common attribute, as "What's the default?" does."""
    is_common = min(map(rarity, search_terms(question)), default=0) <= COMMON
    return is_common and content_words(question) <= 1.5 and not any(word.is_name for word in _words(question))


def _swapped(question: str, other: str) -> str | None:
    """The question with `other` in place of its name. Chinese puts its topic first, be that a name or not."""
    words = _words(question)
    names = [word for word in words if word.is_name]
    if not is_latin(question):
        names = names or words
    elif not any(word.is_name for word in _words(f" {other}")):
        return None
    if not names:
        return None
    end = names[0].end
    for word in names[1:]:
        end = word.end if word.start <= end + 1 else end
    return question[: names[0].start] + other + question[end:]


def _subject(question: str, exchanges: Sequence[tuple[str, str]], leads: Sequence[Lead], rarity: Rarity) -> str:
    """The rare words of earlier questions that the conversation keeps using, and that the best passages have."""
    asked = set(terms(question))
    messages = [(set(terms(text)), DECAY**age) for age, exchange in enumerate(exchanges) for text in exchange]
    texts, title = [set(terms(lead.text)) for lead in leads], set(terms(leads[0].title if leads else ""))
    seen, merits = set(), {}
    for word in (word for earlier, _ in exchanges for word in _words(simplified(earlier))):
        own = frozenset(search_terms(word.text))
        if not own <= asked and own not in seen:
            seen.add(own)
            mentions = sum(weight for said, weight in messages if own <= said)
            held = sum(own <= text for text in texts) / max(1, len(texts))
            merits[word] = mentions**0.5 * (max(map(rarity, own)) + (word.is_name + held) / 2 + (own <= title))
    best = sorted(merits, key=lambda word: -merits[word])[:SUBJECT_WORDS]
    subject, end = "", 0
    for word in merits:
        if word in best and merits[word] >= SUBJECT_SHARE * merits[best[0]]:
            subject, end = subject + " " * (word.start != end) + word.text, word.end
    return subject.strip()


def _words(text: str) -> list[_Word]:
    """Of Chinese, only the nouns."""
    words = []
    for match in _WORD.finditer(text):
        word, start = match[0], match.start()
        if match["run"]:
            import rjieba  # its dictionary takes 40 MB

            for part, tag in rjieba.tag(word):
                if tag.startswith(("n", "vn", "x")):
                    words.append(_Word(part, start, tag.startswith(_CHINESE_NAME_TAGS)))
                start += len(part)
        elif terms(word):
            is_name = not word.isalpha() or word[1:] != word[1:].lower() or (word.istitle() and start > 0)
            words.append(_Word(word, start, is_name))
    return words
