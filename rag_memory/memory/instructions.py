"""Reads the sentences in which a user makes a standing request or takes one back. Pasted text has none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rag_memory.memory import wording
from rag_memory.memory.pieces import Piece
from rag_memory.text.scripts import simplified, without_surrogates
from rag_memory.text.sentences import split_sentences
from rag_memory.text.terms import terms
from rag_memory.text.wording import is_question, is_small_talk

LONGEST_REQUEST = 300
LONGEST_OWN_WORDS = 700
"""Of a longer message, only a first paragraph that is no longer than this can make a request."""

_PASTE_BEGINS = re.compile(r"""[:：]\s*["“「『'‘]|[:：][ \t]*+\n|```|\n[ \t]*+>|^\s*+[>#"“「『<]""")
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_LEAD_IN = re.compile(r"(?<!\d)[:：]")
_QUOTED = re.compile(r'"[^"]{0,700}"|“[^”]{0,700}”|「[^」]{0,700}」')


@dataclass(frozen=True)
class Instruction:
    """A sentence that makes a request or takes one back."""

    text: str
    stands: bool
    """Whether it is a request in its own right."""
    stops: bool
    cancels: bool
    is_negative: bool
    is_conditional: bool
    is_compound: bool
    styles: frozenset[tuple[str, str]]
    """Such as ("language", "french"). A request for one style replaces a request for another of its kind."""
    topic: frozenset[str]
    """Its other terms."""


def instructions(message: str) -> list[Instruction]:
    sentences = [s for s in _own_sentences(without_surrogates(message)) if not is_small_talk(s)]
    found = (_instruction(s, alone=len(sentences) == 1) for s in sentences if len(s) <= LONGEST_REQUEST)
    return [instruction for instruction in found if instruction]


def without_instructions(piece: Piece) -> str:
    """Its excerpt as recall may show it. A request that was withdrawn must not return that way, nor the reply to it."""
    said = {instruction.text for instruction in instructions(piece.turn.question) if instruction.stands}
    if not said:
        return piece.excerpt
    message = piece.turn.question if piece.is_answer else piece.excerpt
    rest = "".join(s for s in split_sentences(message) if " ".join(s.split()) not in said and not is_small_talk(s))
    return piece.excerpt if piece.is_answer and rest else rest.strip()


def _own_sentences(message: str) -> Iterator[str]:
    """The sentences before any pasted text. None, if it is unclear where that begins, or if none instructs."""
    own = _PASTE_BEGINS.split(message[: 2 * LONGEST_OWN_WORDS].strip(), maxsplit=1)[0]
    if len(own) > LONGEST_OWN_WORDS:
        own = _BLANK_LINE.split(own, maxsplit=1)[0]
    sentences = [sentence for line in own.splitlines(keepends=True) for sentence in split_sentences(line)]
    instructs = [wording.opens(sentence, "REQUEST", "REQUEST_WHEN_ALONE", "STOP", "CANCEL") for sentence in sentences]
    if len(own) > LONGEST_OWN_WORDS or not any(instructs):
        return
    last = split_sentences(message[-LONGEST_REQUEST:])[-1].strip()
    if wording.has("TEXT_ABOVE", last) and not _LEAD_IN.search(last):
        return
    quoted, start = [found.span() for found in _QUOTED.finditer(own)], 0
    for sentence, is_instruction in zip(sentences, instructs, strict=True):
        if not is_instruction:
            # A line that says nothing of the user, such as "Can you check it?", introduces what follows.
            introduces = sentence.endswith("\n") and sentence.strip() and not _is_about_the_user(sentence)
            if introduces or _LEAD_IN.search(sentence) or wording.has("OTHERS_WORDS", sentence):
                return
        if sentence.strip() and not any(opens < start < closes for opens, closes in quoted):
            yield " ".join(sentence.split())
        start += len(sentence)


def _is_about_the_user(sentence: str) -> bool:
    return is_small_talk(sentence) or (wording.is_personal(sentence) and not is_question(sentence))


def _instruction(sentence: str, *, alone: bool) -> Instruction | None:
    asks = wording.opens(sentence, "REQUEST") or (alone and wording.opens(sentence, "REQUEST_WHEN_ALONE"))
    stops, cancels = wording.opens(sentence, "STOP"), wording.opens(sentence, "CANCEL")
    if not (asks or stops or cancels):
        return None
    rest, styles = simplified(sentence), set()
    for language in wording.LANGUAGES:
        for style, pattern in language.STYLES.items():
            rest, found = pattern.subn(" ", rest)
            styles |= {style} if found else set()
    topic = frozenset(terms(wording.without("REQUEST_FILLER", rest)))
    stands = asks or (stops and alone and bool(styles) and not topic)
    is_negative, is_conditional = wording.has("NEGATION", sentence), wording.has("CONDITION", sentence)
    is_compound = wording.has("CONJUNCTION", sentence)
    return Instruction(
        sentence, stands, stops, cancels, is_negative, is_conditional, is_compound, frozenset(styles), topic
    )
