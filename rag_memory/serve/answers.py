"""Runs one turn for a request, or gives it again if it is stored already."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, cast
from uuid import uuid4

from langchain_core.runnables import Runnable

from rag_memory.answering.draft import Draft, RagOutput
from rag_memory.errors import StoreError
from rag_memory.parts import Parts
from rag_memory.request import RagInput, check_question
from rag_memory.scope import Scope
from rag_memory.serve import details
from rag_memory.serve.failures import Failure, report
from rag_memory.serve.footer import write_footer
from rag_memory.serve.protocol import Ask, Outcome
from rag_memory.serve.scopes import scope_for
from rag_memory.serve.sessions import shown_turns
from rag_memory.serve.sources import Passage, search_results
from rag_memory.sessions import Turn, check_id

SEARCH_SECONDS = 60
"""Turns queue for threads, so behind a silent store their timeouts would add up."""

RETRY_WINDOW = 100
"""How many of a session's last turns are searched for an idempotency key."""


@dataclass
class Answer:
    parts: Parts
    chain: Runnable[RagInput | str, RagOutput]
    user: str
    ask: Ask
    key: str | None
    """The request's idempotency key, which becomes the id of its turn."""

    def __post_init__(self) -> None:
        self.outcome = Outcome()
        self._log = self.parts.memory.log
        self._id = check_id("Idempotency-Key", self.key) if self.key else uuid4().hex

    async def pieces(self) -> AsyncGenerator[str, None]:
        """Yields the text. By the time that this ends, the turn is stored and `outcome` is filled in."""
        given = await asyncio.to_thread(self.ask.chain_input)
        scope = await asyncio.to_thread(scope_for, self.parts, self.user, self.ask.narrowing())
        if self.key and (stored := await asyncio.to_thread(self._stored)):
            yield await asyncio.to_thread(self._replay, stored, given["input"], scope)
            return
        result: Any = {}
        ids = {"user_id": self.user, "session_id": self.ask.session_id, "turn_id": self._id}
        stream = self.chain.astream(given, {"configurable": {**ids, "scope": scope}})
        async with aclosing(cast(AsyncGenerator[RagOutput, None], stream)) as chunks:
            try:
                async with asyncio.timeout(SEARCH_SECONDS):
                    chunk: RagOutput | None = await anext(chunks)
            except TimeoutError:
                raise Failure(503, "search_timeout", "The search did not finish in time. Try again shortly.") from None
            while chunk is not None:
                result.update(chunk)
                if text := chunk.get("answer"):
                    yield text
                chunk = await anext(chunks, None)
        await asyncio.to_thread(self._conclude, result["draft"], result)
        if self.ask.session_id is None:
            yield write_footer(result["input"], result["messages"][-1], self.outcome.closest)

    def _stored(self) -> Turn | None:
        if self.ask.session_id is None:
            return None
        turns = self._log.turns(self.user, check_id("session_id", self.ask.session_id), last=RETRY_WINDOW)
        return next((turn for turn in turns if turn.id == self._id), None)

    def _conclude(self, draft: Draft, result: RagOutput) -> None:
        passages = dict(enumerate(result["context"], 1))
        cited = {number: Passage.of(passage) for number, passage in passages.items() if passage in result["citations"]}
        unsure = self.parts.model is None and not result["answered"]
        self.outcome = Outcome(
            result["cut_off"],
            [{"number": number, **passage._asdict()} for number, passage in cited.items()],
            search_results(map(Passage.of, passages.values()), result["input"]) if unsure else [],
            details.live_details(draft, result),
        )
        if draft.request.session and not draft.memory.reply:
            try:
                self._save(details.write_note(draft, result, self.ask.path, unsure))
            except StoreError as error:  # the turn itself is stored
                report(error, self.parts.settings)
            self.outcome.stored = True

    def _save(self, note: bytes) -> None:
        revision = self._log.revision(self.user)
        if turn := self._stored():
            self._log.save_notes(self.user, details.KIND, {turn.number: note}, revision)
        elif self.key:  # the log has skipped it, as one that it has elsewhere
            raise _key_reused()

    def _replay(self, turn: Turn, question: str, scope: Scope) -> str:
        if turn.question != check_question(question):
            raise _key_reused()
        settings = self.parts.settings
        [shown] = shown_turns(self._log, self.user, [turn], settings, scope)
        if shown["withheld"]:
            raise Failure(403, "answer_withheld", "This answer drew on a document that you may no longer read.")
        note = details.read_notes(self._log, self.user, [turn]).get(turn.number)
        told = note and details.stored_details(turn, note, self._log, self.user, settings, scope)
        self.outcome = Outcome(turn.cut_off, shown["sources"], shown["closest"], told, stored=True)
        return turn.answer


def _key_reused() -> Failure:
    return Failure(409, "idempotency_key_reused", "Another turn has this Idempotency-Key. Give each question its own.")
