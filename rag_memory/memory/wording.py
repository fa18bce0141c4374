"""What the form of a message tells memory, in any of the languages whose forms are listed in `text/`."""

import re
from functools import cache
from typing import Literal

from rag_memory.text.chinese import memory as chinese
from rag_memory.text.english import memory as english
from rag_memory.text.scripts import is_chinese, simplified
from rag_memory.text.sentences import split_sentences
from rag_memory.text.wording import is_question, is_small_talk

_CLAUSE = re.compile(r"(?:[^，。！？；,.!?;]|[.,](?=\w))++[？?]?")

LANGUAGES = (english, chinese)

Form = Literal[
    "REQUEST",  # a sentence that asks for something in all later replies
    "REQUEST_WHEN_ALONE",  # the same, unless it comes with a question that it may be meant for
    "STOP",  # tells the assistant not to do something
    "CANCEL",  # takes back a request
    "LAST_REQUEST",  # in such a sentence with no subject, means the latest
    "EVERY_REQUEST",  # or all of them
    "NEGATION",
    "CONJUNCTION",
    "CONDITION",  # limits a request to some questions
    "REQUEST_FILLER",  # words that say nothing of what is requested
    "OTHERS_WORDS",  # shows that the message holds a text that is not the user's own
    "TEXT_ABOVE",  # at the end of a message, shows that what came before is such a text
    "FORGET",  # opens a request to delete a remark
    "MAY_FORGET",  # may do so, or may be a question for the documents, as "Delete my account" is
    "ABOUT_THE_CONVERSATION",
    "ABOUT_AN_ANSWER",
    "TALK_WORDS",  # words that only refer to the conversation
    "FIRST_PERSON",
    "OWN",  # asks for a fact about the user, and not how to do something
    "POSSESSION",  # names the thing of the user's that is asked about
    "OTHER_PERSON",  # names whom a remark is about, if that is not the user
    "YES_OR_NO",
    "BELIEF",
    "PREFERENCE",
    "CHANGE",  # says that something is no longer as it was
    "WISH",  # says what the user is about to do
    "LAST_SESSION",
]

FIXED_REPLIES = frozenset(
    language.REPLIES[name] for language in LANGUAGES for name in ("request noted", "request withdrawn", "said nothing")
)


def has(form: Form, text: str) -> bool:
    text = simplified(text)
    return any(pattern.search(text) for pattern in _patterns(form))


def opens(sentence: str, *forms: Form) -> bool:
    """Whether it starts with any of the forms. For those that are anchored there, this is far quicker than `has`."""
    sentence = simplified(sentence.strip())
    return any(pattern.match(sentence) for form in forms for pattern in _patterns(form))


def named_by(form: Form, text: str) -> str:
    """The words that the form picks out, or "" if the text does not have it."""
    return next((found[1] for pattern in _patterns(form) if (found := pattern.search(simplified(text)))), "")


def without(form: Form, text: str) -> str:
    text = simplified(text)
    for pattern in _patterns(form):
        text = pattern.sub(" ", text)
    return text


def is_personal(message: str) -> bool:
    return has("FIRST_PERSON", message)


def clauses(message: str) -> list[str]:
    return _CLAUSE.findall(message)


def states_something(message: str) -> bool:
    """Whether it has a sentence that asks nothing, or such a clause about the user."""
    parts = [*split_sentences(message), *filter(is_personal, clauses(message))]
    return not all(is_question(part) or is_small_talk(part) for part in parts)


def reply(name: str, like: str, **values: object) -> str:
    """A fixed reply, in the language of the message `like`."""
    replies = chinese.REPLIES if is_chinese(like) else english.REPLIES
    return replies[name].format(**values)


@cache
def _patterns(form: Form) -> list[re.Pattern[str]]:
    return [getattr(language, form) for language in LANGUAGES]
