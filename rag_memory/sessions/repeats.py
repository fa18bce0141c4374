"""Which sentences of an answer repeat what the user said earlier, so that they can be erased with it.

A turn records the earlier turns that its answer repeats. For one that does not, such as an imported turn, only
a quotation or a near quotation counts, since nothing shows that its author had seen the remark.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

from rag_memory.sessions.log import ERASED, Turn, TurnLog
from rag_memory.text.chinese import memory as chinese
from rag_memory.text.english import memory as english
from rag_memory.text.scripts import without_surrogates
from rag_memory.text.sentences import split_sentences
from rag_memory.text.terms import terms
from rag_memory.text.wording import is_question, is_small_talk

SHARE_REPEATED, SHARE_REPEATED_IF_UNRECORDED = 0.5, 0.65
OPENING_CHARACTERS = 60

_QUOTATION_MARK = re.compile('["“”…]')
_CLAUSE_END = re.compile("[，；;]|, ")
_NAME_OR_FIGURE = re.compile(
    r"(?<=[^.!?\s] )[A-Z][\w-]++|(?<![A-Za-z\d])(?=[A-Za-z]{0,20}\d)[A-Za-z\d]{2,}+|(?<!\S)\S{1,64}@\S++"
)


@dataclass(frozen=True)
class Remark:
    text: str

    @cached_property
    def words(self) -> set[str]:
        return words_of(self.text)

    @cached_property
    def statements(self) -> list[set[str]]:
        """The words of each clause that asks nothing."""
        return [words_of(clause) for clause in self._clauses if _states(clause)]

    @cached_property
    def details(self) -> set[str]:
        """The names and figures that it states, or asks about as the user's own."""
        told = (clause for clause in self._clauses if _states(clause) or _is_personal(clause))
        return words_of(" ".join(found for clause in told for found in _NAME_OR_FIGURE.findall(clause)))

    @cached_property
    def _clauses(self) -> list[str]:
        return [clause for sentence in _sentences(self.text) for clause in _CLAUSE_END.split(sentence.strip())]

    def is_repeated(self, sentence: str, known: Set[str]) -> bool:
        """`known` are the words that the answer had another source for: its question, and what it cites."""
        new = words_of(sentence) & self.words - known
        quoted = (part for part in _quotable(sentence) if words_of(part) & new)
        return (
            bool(new & self.details)
            or any(part in self.text for part in quoted)
            or self.covers(new, known, SHARE_REPEATED)
        )

    def covers(self, new: Set[str], known: Set[str], share: float) -> bool:
        return any(said & new and len(said & new) + len(said & known) >= share * len(said) for said in self.statements)


def append_with_repeats(log: TurnLog, user: str, turn: Turn, shown: Sequence[Turn], cited: Iterable[str]) -> None:
    """Store a new turn, with which of the turns that its author was shown it repeats."""
    repeats = _repeated_by(turn, shown, cited)
    log.append(user, [replace(turn, repeats=repeats)])
    # One of them may have been deleted while the answer was being written.
    if repeated := {earlier.number: earlier for earlier in shown if earlier.id in repeats}:
        gone = repeated.keys() - {kept.number for kept in log.get(user, repeated)}
        if gone:
            erase_repeats(log, user, [repeated[n] for n in gone], log.turns(user, turn.session, after=max(gone)))


def _repeated_by(turn: Turn, shown: Iterable[Turn], cited: Iterable[str]) -> frozenset[str]:
    """The ids of the turns whose questions the answer repeats, directly or by way of another answer."""
    known = words_of(" ".join([turn.question, *cited]))
    new, sentences = words_of(turn.answer) - known, list(_sentences(turn.answer))

    def is_repeated(text: str) -> bool:
        remark = Remark(text)
        return bool(remark.words & new) and any(remark.is_repeated(sentence, known) for sentence in sentences)

    found: set[str] = set()
    for earlier in shown:
        found |= {earlier.id} if is_repeated(earlier.question) else set()
        found |= earlier.repeats if earlier.repeats and is_repeated(earlier.answer) else set()
    return frozenset(found)


def erase_repeats(log: TurnLog, user: str, deleted: Sequence[Turn], kept: Sequence[Turn]) -> None:
    """Erase, from the answers of the turns that are kept, each sentence which repeats a deleted question."""
    remarks, first = _Deleted(deleted, kept), min(turn.number for turn in deleted)
    for number in [turn.number for turn in kept if turn.number > first and remarks.erased_from(turn) != turn]:
        # Another deletion may be erasing from the same answer.
        while True:
            revision = log.revision(user)
            if all(log.rewrite(user, remarks.erased_from(turn), revision) for turn in log.get(user, [number])):
                break


class _Deleted:
    def __init__(self, deleted: Sequence[Turn], kept: Sequence[Turn]) -> None:
        self._remarks = {turn.id: Remark(turn.question) for turn in deleted}
        self._numbers, self._kept = {turn.id: turn.number for turn in deleted}, kept

    def erased_from(self, turn: Turn) -> Turn:
        if turn.repeats is None and (turn.citations or not turn.answer):
            return turn
        ids = self._quoted_in(turn) if turn.repeats is None else turn.repeats & self._remarks.keys()
        near = self._nearly_quoted_in(turn) if turn.repeats is None else set()
        if not ids and not near:
            return turn
        known = words_of(turn.question)

        def is_repeat(sentence: str) -> bool:
            new = words_of(sentence) - known
            return any(self._remarks[id_].is_repeated(sentence, known) for id_ in ids) or any(
                self._remarks[id_].covers(new, known, SHARE_REPEATED_IF_UNRECORDED)
                for word in new
                for id_ in near.intersection(self._by_own_word.get(word, ()))
            )

        return replace(turn, answer=_without(turn.answer, is_repeat))

    def _quoted_in(self, turn: Turn) -> set[str]:
        if "“" not in turn.answer:
            return set()
        parts = (part for sentence in _sentences(turn.answer) if "“" in sentence for part in _quotable(sentence))
        found = (id_ for part in parts for id_ in self._by_opening.get(part[:OPENING_CHARACTERS], ()))
        return {id_ for id_ in found if self._numbers[id_] < turn.number}

    def _nearly_quoted_in(self, turn: Turn) -> set[str]:
        words = words_of(turn.answer) if self._by_own_word else ()
        return {id_ for word in words for id_ in self._by_own_word.get(word, ()) if self._numbers[id_] < turn.number}

    @cached_property
    def _by_opening(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for id_, remark in self._remarks.items():
            for part in (part for sentence in _sentences(remark.text) for part in _quotable(sentence)):
                found[part[:OPENING_CHARACTERS]].append(id_)
        return found

    @cached_property
    def _by_own_word(self) -> dict[str, list[str]]:
        """The remarks about the user, by those of their words that no other message of the user's has."""
        found = defaultdict(list)
        for id_, remark in self._remarks.items():
            for word in set().union(*remark.statements) if _is_personal(remark.text) else ():
                found[word].append(id_)
        for turn in takewhile(lambda _: found, self._kept):
            for word in words_of(turn.question):
                found.pop(word, None)
        return found


def words_of(text: str) -> set[str]:
    """A lone letter or character says nothing about where it came from."""
    return {term for term in terms(without_surrogates(text)) if len(term) > 1 or term.isdigit()}


def _without(answer: str, is_repeat: Callable[[str], bool]) -> str:
    kept: list[str] = []
    for sentence in _sentences(answer):
        if not is_repeat(sentence):
            kept.append(sentence)
            continue
        if kept and kept[-1].startswith(ERASED):
            kept.pop()
        kept.append(ERASED + sentence[len(sentence.rstrip()) :])
    return "".join(kept)


def _sentences(text: str) -> Iterator[str]:
    """They join back to the text."""
    return (sentence for line in text.splitlines(keepends=True) for sentence in split_sentences(line))


def _quotable(sentence: str) -> Iterator[str]:
    return filter(None, map(str.strip, _QUOTATION_MARK.split(sentence)))


def _states(clause: str) -> bool:
    # "Please note that I am on leave" has the form of a request.
    asks = clause.endswith(("?", "？")) if _is_personal(clause) else is_question(clause)
    return not asks and not is_small_talk(clause)


def _is_personal(text: str) -> bool:
    return any(language.FIRST_PERSON.search(text) for language in (english, chinese))
