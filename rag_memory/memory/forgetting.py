"""Replies to "Please forget my employee number", which only shows what matches, and to "/forget 12", which deletes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from rag_memory.memory import standing, wording
from rag_memory.memory.conversation import Conversation
from rag_memory.memory.pieces import Piece, bulleted, pieces_of
from rag_memory.memory.recall import Recall
from rag_memory.sessions.repeats import words_of
from rag_memory.text.sentences import split_sentences

LISTED = 5
CLOSE = 0.35
LONGEST_REQUEST = 400

_COMMAND = re.compile(r"/forget((?:[ ,]++[0-9]{1,18}){1,50}+)", re.IGNORECASE)


def reply_to(conversation: Conversation, recall: Recall) -> Callable[[], str] | None:
    """What gives the reply, if the message is either of these. Nothing is deleted until that is called."""
    message = conversation.question.strip()
    if command := _COMMAND.fullmatch(message):
        return partial(_delete, conversation, {int(number) for number in command[1].replace(",", " ").split()})
    for sentence in map(str.strip, split_sentences(message) if len(message) <= LONGEST_REQUEST else ()):
        is_sure = wording.has("FORGET", sentence)
        if (is_sure or wording.has("MAY_FORGET", sentence)) and not standing.is_withdrawal(conversation):
            subject = wording.without("TALK_WORDS", wording.without("FORGET" if is_sure else "MAY_FORGET", sentence))
            found = _matches(conversation, recall, subject.strip())
            if is_sure:
                return partial(_listing, found, message)
            # "Delete my account" may be a question for the documents, and "Forget Otter, and Bison?" is one.
            if stated := [piece for piece in found if _states(piece, subject)]:
                return partial(_listing, stated, message)
    return None


def _matches(conversation: Conversation, recall: Recall, subject: str) -> list[Piece]:
    if not words_of(subject):  # "Forget that", "Forget everything"
        last = (
            conversation.log.turns(conversation.user, conversation.within, last=LISTED) if conversation.has_log else []
        )
        return [piece for turn in reversed(last) for piece in pieces_of(turn)[:1] if not piece.is_answer]
    about = replace(conversation, request=replace(conversation.request, question=subject))
    asked, found = words_of(subject), [pair for pair in recall.search(about, 4 * LISTED) if not pair[0].is_answer]
    whole = [piece for piece, _ in found if asked <= words_of(piece.text)]
    close = [piece for piece, hit in found if hit.closeness >= CLOSE or asked & words_of(piece.text)]
    # "What is my employee number?" matches best, and does not hold the number.
    return sorted(whole or close, key=lambda piece: not wording.states_something(piece.text))[:LISTED]


def _states(piece: Piece, subject: str) -> bool:
    return set() < words_of(subject) <= words_of(piece.text) and wording.states_something(piece.text)


def _listing(found: Sequence[Piece], message: str) -> str:
    if not found:
        return wording.reply("no match", message)
    confirm = wording.reply("confirm", message, number=found[0].turn.number)
    return f"{wording.reply('matches', message)}\n\n{bulleted(found, numbered=True)}\n\n{confirm}"


def _delete(conversation: Conversation, numbers: set[int]) -> str:
    log, user = conversation.log, conversation.user
    turns = log.get(user, numbers) if conversation.has_log else []
    turns = [turn for turn in turns if conversation.within in (None, turn.session)]
    like = "".join(turn.question[:200] for turn in turns)
    if missing := numbers - {turn.number for turn in turns}:
        return wording.reply("no such turn", like, numbers=", ".join(map(str, sorted(missing))))
    for turn in turns:
        log.forget(user, turn.number)
    return wording.reply("deleted", like, numbers=", ".join(map(str, sorted(numbers))))
