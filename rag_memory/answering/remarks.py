"""Replies with no model from the user's own words. Earlier answers are never evidence."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

import numpy as np

from rag_memory.answering.draft import Draft
from rag_memory.answering.judge import SURE
from rag_memory.memory import standing, wording
from rag_memory.memory.instructions import instructions, without_instructions
from rag_memory.memory.periods import split_periods
from rag_memory.memory.pieces import Piece, bulleted, pieces_of
from rag_memory.memory.ranking import Query
from rag_memory.memory.recall import RECALLED
from rag_memory.models.embedder import Embedder
from rag_memory.sessions.repeats import words_of
from rag_memory.text.sentences import split_sentences
from rag_memory.text.terms import terms
from rag_memory.text.wording import coverage, is_question, is_small_talk

Score = Callable[[str, Sequence[str]], Sequence[float]]
"""The probability that each text answers a question."""

SURE_ABOUT_THE_USER = 0.8
TIE = 0.05
"""Within this of the documents' score, the user's own word about themselves wins."""

SCORED, LISTED = 6, 8
QUOTED_WHOLE = 200
"""Characters. Of a longer piece, each sentence competes by itself."""

# Closeness in meaning, from 0 to 1.
ON_THE_SUBJECT = 0.4
RESTATES = 0.6
CHANGES, CHANGES_IF_MAPPED, MAY_CHANGE = 0.31, 0.38, 0.24


def sure_for(question: str) -> float:
    """The score that a quotation needs. Documents seldom know the user, so for "Who is my manager?" it is higher."""
    return SURE_ABOUT_THE_USER if wording.has("OWN", question) and wording.has("POSSESSION", question) else SURE


def acknowledgement(draft: Draft) -> str | None:
    """The reply to a message that only makes a standing request, or withdraws one."""
    message = draft.request.question
    said = instructions(message)
    if not said or len(said) < sum(not is_small_talk(sentence) for sentence in split_sentences(message)):
        return None
    if standing.withdraws(message, standing.shown_in(draft.memory.view)):
        return wording.reply("request withdrawn", message)
    return wording.reply("request noted", message) if all(each.stands for each in said) else None


def recollection(draft: Draft, embedder: Embedder, score: Score, rival: float) -> str | None:
    """The reply, if what the user said answers better than the documents' best excerpt, which scores `rival`."""
    question = draft.request.question
    asking = next(filter(is_question, reversed(split_sentences(question))), None)
    if asking is None:
        return None
    # "I told you that I am on Bison, how long is the trial?" is a question for the documents.
    clause = next(filter(is_question, reversed(wording.clauses(asking))), asking)
    is_explicit = wording.has("ABOUT_THE_CONVERSATION", clause) and not wording.has("ABOUT_AN_ANSWER", asking)
    if is_explicit and not (query := Query.read(asking, None, None)).has_subject:
        return _looking_back(draft, names_a_time=query.names_a_time)
    is_personal = is_explicit or wording.is_personal(asking)
    if rival >= SURE and not is_personal:
        return None

    said = [piece for piece in _remarks(draft) if piece.text != question.strip()]
    stated = [piece for piece in said if wording.states_something(piece.text)]
    stated = [piece for piece in stated if is_explicit or not _is_about_another(piece.text, asking)]
    subject = wording.without("TALK_WORDS", asking) if is_explicit else asking
    facts = [piece for piece in stated if is_explicit or _may_answer(piece.text, asking, rival)]
    if candidates := _closest(subject, facts, embedder)[:SCORED]:
        scores = score(question, [piece.text for piece, _ in candidates])
        best = candidates[int(np.argmax(scores))][0]
        is_own = wording.has("OWN", asking) and wording.is_personal(best.text) and not wording.has("BELIEF", best.text)
        if max(scores) >= SURE and (is_explicit or rival < SURE or (is_own and max(scores) > rival - TIE)):
            return _with_changes(question, best, stated, embedder)
    if is_explicit:
        for piece, closeness in _closest(subject, said if rival < SURE else stated, embedder)[:1]:
            if closeness >= ON_THE_SUBJECT:
                return _with_changes(question, piece, stated, embedder)
    return None


def _looking_back(draft: Draft, *, names_a_time: bool) -> str | None:
    """For "What did I just ask?" and "What did we talk about yesterday?"."""
    question, view = draft.request.question, draft.memory.view
    recent = [piece for turn in view.turns for piece in pieces_of(turn)[:1] if not piece.is_answer]
    if not names_a_time and recent:
        return _quoted("said", question, recent[-1])
    found = [note.piece for note in view.notes if note.label == RECALLED and note.piece and not note.piece.is_answer]
    periods = [period for meanings in split_periods(question, date.today())[0] for period in meanings[:1]]
    found += [piece for piece in recent if any(period.holds(piece.time) for period in periods)]
    found = [piece for piece in found if not is_small_talk(piece.text)]
    if not found:
        return wording.reply("said nothing", question) if names_a_time else None
    return f"{wording.reply('said then', question)}\n\n{bulleted(sorted(found[:LISTED], key=lambda p: p.order))}"


def _remarks(draft: Draft) -> Iterator[Piece]:
    view = draft.memory.view
    recalled = [note.piece for note in view.notes if note.label == RECALLED and note.piece]
    for piece in (*(piece for turn in view.turns for piece in pieces_of(turn)), *recalled):
        if piece.is_answer or not without_instructions(piece):
            continue
        start, text = piece.start, piece.message[piece.start : piece.stop]
        for sentence in [text] if len(text) <= QUOTED_WHOLE else split_sentences(text):
            yield piece._replace(start=start, stop=start + len(sentence))
            start += len(sentence)


def _may_answer(remark: str, question: str, rival: float) -> bool:
    """The scorer alone takes an echo for an answer, and "my dog" for "my cat"."""
    if rival >= SURE and wording.has("WISH", remark):
        return False
    adds_nothing = coverage(wording.without("WISH", remark), words_of(question)) > 0.8
    owned = set(terms(wording.named_by("POSSESSION", question)))
    return (not adds_nothing or wording.has("YES_OR_NO", question)) and (not owned or bool(owned & set(terms(remark))))


def _is_about_another(remark: str, question: str) -> bool:
    """As "My sister moved to Oslo" is, for "Where do I live?"."""
    other = set(terms(wording.named_by("OTHER_PERSON", remark)))
    return (
        bool(other)
        and not any(map(wording.is_personal, wording.clauses(remark)[1:]))
        and wording.has("OWN", question)
        and not wording.has("POSSESSION", question)
        and other.isdisjoint(terms(question))
    )


def _closest(text: str, pieces: Sequence[Piece], embedder: Embedder) -> list[tuple[Piece, float]]:
    """The pieces with their closeness to the text, the closest and then the newest first."""
    newest = {piece.text: piece for piece in sorted(pieces, key=lambda piece: piece.order)}
    closeness = _closeness(text, list(newest), embedder)
    return sorted(zip(reversed(newest.values()), reversed(closeness), strict=True), key=lambda pair: -pair[1])


def _closeness(text: str, others: Sequence[str], embedder: Embedder) -> list[float]:
    if others and all(map(embedder.reads, (text, *others))):
        query, *vectors = embedder.queries([text, *others])
        return list(map(float, embedder.closeness(np.stack(vectors), query)))
    return [coverage(text, words_of(other)) for other in others]


def _with_changes(question: str, best: Piece, stated: Sequence[Piece], embedder: Embedder) -> str:
    """The newest statement on the matter leads, and the one that it seems to replace follows."""
    later = sorted((piece for piece in stated if piece.order[:2] > best.order[:2]), key=lambda piece: piece.order)
    texts = [split_periods(piece.text, date.today())[1] for piece in later]
    own, *to_question = _closeness(question, [best.text, *texts], embedder)
    newest = possible = None
    for piece, asked, said in zip(later, to_question, _closeness(best.text, texts, embedder), strict=True):
        is_change, closeness = wording.has("CHANGE", piece.text), (asked + said) / 2
        needed = CHANGES_IF_MAPPED if embedder.maps(piece.text) else CHANGES
        if (is_change and closeness >= needed) or (said >= RESTATES and asked >= own - 0.1):
            newest, possible = piece, None
        elif is_change and closeness >= MAY_CHANGE:
            possible = piece
    lines = [("said", newest), ("said before", best)] if newest else [("said", best)]
    lines += [("said since", possible)] if possible else []
    return "\n\n".join(_quoted(name, question, piece) for name, piece in lines)


def _quoted(name: str, question: str, piece: Piece) -> str:
    return wording.reply(name, question, date=f"{piece.time:%Y-%m-%d}", said=piece.excerpt)
