"""Works out what a follow-up leaves out, with no model."""

import re

from rag_memory.index.keywords import KeywordSearch
from rag_memory.retrieval.inquiry import Inquiry
from rag_memory.text.scripts import is_latin
from rag_memory.text.terms import terms
from rag_memory.text.wording import has_pronoun, is_small_talk, leans_on_history, with_pronoun_as

SUBJECT_WORDS = 3
_NAME = r"[A-Z][\w-]+(?: [A-Z][\w-]+)*"
_OTHER_NAME = re.compile(rf"(?i:and|(?:and )?(?:what|how) about)(?: for| the| in)* ({_NAME})(?: [a-z]+)?\W*")
_WORD = re.compile(r"\w+(?:[-./]\w+)*")


def anchor_of(inquiry: Inquiry) -> str | None:
    """For a follow-up with a pronoun: the last question that named its own subject."""
    if not has_pronoun(inquiry.question):
        return None
    asked = [turn.question for turn in reversed(inquiry.recent) if turn.question and not is_small_talk(turn.question)]
    named = (q for q in asked if not has_pronoun(q) and not q.lower().startswith("and ") and terms(q))
    return next(named, asked[0] if asked else None)


def _swapped(inquiry: Inquiry) -> str | None:
    """For "What about Name?": the last question that had a name, about this one instead."""
    if other := _OTHER_NAME.fullmatch(inquiry.question.strip()):
        for turn in reversed(inquiry.recent[-2:]):
            if not _OTHER_NAME.fullmatch(turn.question.strip()) and (
                name := re.search(rf"(?<= ){_NAME}", turn.question)
            ):
                return turn.question[: name.start()] + other[1] + turn.question[name.end() :]
    return None


def resolved(inquiry: Inquiry, keywords: KeywordSearch) -> str | None:
    """The follow-up with the anchor's rarest words in place of its pronoun, or else swapped."""
    anchor = anchor_of(inquiry)
    if not (anchor and is_latin(inquiry.question) and leans_on_history(inquiry.question)):
        return _swapped(inquiry)
    own, answers = set(terms(inquiry.question)), set(terms(" ".join(turn.answer for turn in inquiry.recent[-2:])))
    merit = {}
    for word in _WORD.findall(anchor[:400]):
        if new := [term for term in terms(word) if term not in own and keywords.knows(term)]:
            # A subject is a name more often than not, and answers repeat it.
            is_name = (
                word[1:] != word[1:].lower() or not word.isalpha() or (word.istitle() and not anchor.startswith(word))
            )
            merit[word] = max(map(keywords.rarity, new)) + 0.2 * is_name + 0.1 * answers.issuperset(new)
    best = sorted(merit, key=lambda word: -merit[word])[:SUBJECT_WORDS]
    subject = [word for word in merit if word in best and merit[word] >= 0.6 * merit[best[0]]]
    return with_pronoun_as(inquiry.question, " ".join(subject)) if subject else None
