"""Long-term recall: the earlier messages that bear on a question, found with no chat model."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from rag_memory.memory.conversation import Conversation
from rag_memory.memory.message_index import Hit, Message, MessageIndex, messages_of, pack
from rag_memory.memory.view import Note, View, leading
from rag_memory.models.embedder import Embedder
from rag_memory.models.embeddings import load_embedder
from rag_memory.models.tokens import shorten
from rag_memory.prompts import EMPTY_REPLIES, OUTDATED
from rag_memory.sessions import Turn, TurnLog
from rag_memory.settings import Settings
from rag_memory.sql import batches
from rag_memory.text.scripts import without_surrogates
from rag_memory.text.wording import is_small_talk

SHOWN_MESSAGES = 12
MESSAGE_TOKENS = 200
CACHED_USERS, CACHED_MESSAGES = 256, 60_000


@dataclass
class _Cached:
    lock: threading.Lock = field(default_factory=threading.Lock)
    revision: int | None = None
    index: MessageIndex = field(default_factory=MessageIndex)


class Recall:
    """Each message's vector and keywords are a note in the turn log, so they are computed once and die with it."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._cache: OrderedDict[tuple[str, str | None], _Cached] = OrderedDict()
        self._lock = threading.Lock()

    def view(self, conversation: Conversation) -> View:
        if is_small_talk(conversation.question):
            return View()
        notes = []
        for message, _ in self.search(conversation, SHOWN_MESSAGES, for_prompt=True):
            speaker = without_surrogates(message.name or "") or ("Assistant" if message.is_answer else "User")
            date = f"{message.time:%Y-%m-%d} " if message.turn.session else ""
            text = f"{date}{speaker}: {shorten(message.text, MESSAGE_TOKENS, conversation.count)}"
            if message.is_answer:
                notes.append(Note("recalled", text, message.turn.depends_on))
            else:
                notes.append(Note("recalled", text, quotes=message.turn))
        return View(notes=leading(notes, conversation.budget, conversation.count))

    def search(self, conversation: Conversation, k: int, *, for_prompt: bool = False) -> list[tuple[Message, float]]:
        """The best messages that are not shown already, with their scores.

        A prompt gets only related ones, and placeholders for outdated answers.
        """
        question, shown = conversation.question, {turn.id for turn in conversation.shown}
        seen = {text for turn in conversation.shown for text in (turn.question, turn.answer)} | {question}
        found = []
        for message, hit in self._candidates(conversation, 2 * (k + len(shown)) + 10):
            wanted = message.turn.id not in shown and (hit.related or not for_prompt)
            if wanted and ((for_prompt and message.text == OUTDATED) or message.text not in seen | EMPTY_REPLIES):
                seen.add(message.text)
                found.append((message, hit.score))
        return sorted(found, key=lambda pair: -pair[1])[:k]

    def prepare(self, log: TurnLog, user: str, session: str | None = None) -> _Cached:
        """Bring the index of a user, or of one session of theirs, up to date with the log."""
        with self._lock:
            cached = self._cache.setdefault((user, session), _Cached())
            self._cache.move_to_end((user, session))
            sizes = [len(other.index.keys) for other in self._cache.values()]
            while len(sizes) > 1 and (len(sizes) > CACHED_USERS or sum(sizes) > CACHED_MESSAGES):
                self._cache.popitem(last=False)
                del sizes[0]
        with cached.lock:
            revision, newest = log.revision(user), sum(turn.number for turn in log.turns(user, session, last=1))
            if revision != cached.revision or newest < cached.index.reach:
                cached.revision, cached.index = revision, MessageIndex()
            if newest > cached.index.reach:
                kind = f"recall:1:{self._embedder.name}:{self._embedder.dimensions}"
                cached.index.add(log.notes(user, kind, session, after=cached.index.reach))
                for turns in batches(log.turns(user, session, after=cached.index.reach), 500):
                    notes = self._notes(turns)
                    log.save_notes(user, kind, notes, revision)
                    cached.index.add(list(notes.items()))
        return cached

    def _candidates(self, conversation: Conversation, limit: int) -> list[tuple[Message, Hit]]:
        request, found = conversation.request, []
        if request.user or request.session:
            # Anonymous sessions belong to different people.
            cached = self.prepare(conversation.log, conversation.user, None if request.user else request.session)
            with cached.lock:
                hits = cached.index.best(request.question, self._embedder, limit)
            found += _paired(hits, conversation.get({hit.number for hit in hits}))
        if request.history and len(request.history) > len(conversation.shown):
            # Nothing can be saved for a history that the caller keeps, and embedding it on each turn is too slow.
            index = MessageIndex()
            index.add([(turn.number, b"".join(map(pack, messages_of(turn)))) for turn in request.history])
            hits = index.best(request.question, None, limit)
            found += _paired(hits, conversation.screen([request.history[hit.number - 1] for hit in hits]))
        return found

    def _notes(self, turns: Sequence[Turn]) -> dict[int, bytes]:
        vectors = self._embedder.vectors([message.signed for turn in turns for message in messages_of(turn)])
        return {turn.number: b"".join(pack(m, vectors[m.signed]) for m in messages_of(turn)) for turn in turns}


def prepare_recall(settings: Settings, log: TurnLog, user: str) -> None:
    """Embed a user's new messages now, so that their next turn need not."""
    Recall(load_embedder(settings)).prepare(log, user)


def _paired(hits: Sequence[Hit], turns: Sequence[Turn]) -> list[tuple[Message, Hit]]:
    by_number = {turn.number: turn for turn in turns}
    return [(Message(by_number[hit.number], hit.is_answer), hit) for hit in hits if hit.number in by_number]
