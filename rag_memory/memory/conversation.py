"""One conversation, as strategies may see it. Outdated answers never pass through here."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.prompts import ChatPromptTemplate

from rag_memory.citations import without_marks
from rag_memory.errors import SettingsError
from rag_memory.memory import staleness
from rag_memory.models.chat import ChatModel
from rag_memory.models.tokens import TokenCounter, estimate_tokens
from rag_memory.prompts import NOT_REMEMBERED, OUTDATED
from rag_memory.request import Request
from rag_memory.sessions import ANONYMOUS, Turn, TurnLog
from rag_memory.settings import Settings
from rag_memory.text.scripts import without_surrogates


@dataclass
class Conversation:
    request: Request
    settings: Settings
    log: TurnLog
    model: ChatModel | None
    budget: int = 0
    """The tokens that the strategy now being asked should keep to."""
    shown: list[Turn] = field(default_factory=list)
    """Turns that other strategies already show."""
    revision: int = 0
    """The log's revision from before upkeep read anything."""
    _checked: set[str] = field(default_factory=set, init=False)
    _outside: set[str] = field(default_factory=set, init=False)
    _stale: set[str] = field(default_factory=set, init=False)

    @property
    def question(self) -> str:
        return self.request.question

    @property
    def user(self) -> str:
        return self.request.user or ANONYMOUS

    @property
    def has_log(self) -> bool:
        """Whether the caller has named anyone whose turns may be stored."""
        return bool(self.request.user or self.request.session)

    @property
    def within(self) -> str | None:
        """The session that memory must stay within, if any. Anonymous sessions belong to different people."""
        return None if self.request.user else self.request.session

    @property
    def count(self) -> TokenCounter:
        return self.model.count if self.model else estimate_tokens

    @property
    def model_room(self) -> int:
        """The most tokens that any prompt can hold."""
        return self.model.prompt_tokens if self.model else 100_000

    def turns(self, *, after: int = 0, before: int | None = None, last: int | None = None) -> list[Turn]:
        """The session's turns with numbers between the bounds, oldest first, or the `last` few of them."""
        if last == 0:
            return []
        if self.request.session:
            return self.screen(self.log.turns(self.user, self.request.session, after=after, before=before, last=last))
        kept = (self.request.history or [])[after : before and before - 1]
        return self.screen(kept[-last:] if last else kept)

    def get(self, numbers: Iterable[int]) -> list[Turn]:
        """The user's stored turns with these numbers, from any session."""
        return self.screen(self.log.get(self.user, numbers))

    def newest_first(self, *, after: int = 0) -> Iterator[Turn]:
        """Reads no further back than it is iterated."""
        before, size = None, 16
        while page := self.turns(after=after, before=before, last=size):
            yield from reversed(page)
            if len(page) < size:
                return
            before, size = page[0].number, size * 2

    def screen(self, turns: Sequence[Turn]) -> list[Turn]:
        """The turns, with a placeholder for each answer that memory may not show, and without citation marks."""
        self._check(mark for turn in turns for mark in turn.depends_on)
        outside, stale, remember = self._outside, self._stale, self.settings.remember

        def screened(turn: Turn) -> Turn:
            # The log keeps imported text exactly.
            turn = replace(turn, question=without_surrogates(turn.question), answer=without_surrogates(turn.answer))
            if turn.answer and (remember == "none" or (remember == "cited" and not turn.citations)):
                return replace(turn, answer=NOT_REMEMBERED, depends_on=frozenset(), citations=())
            if hidden := turn.depends_on & outside:
                # A summary that lacks the answer is then made again once the answer is back in scope.
                while_hidden = frozenset({staleness.LEFT_OUT + min(hidden)})
                return replace(turn, answer=NOT_REMEMBERED, depends_on=while_hidden, citations=())
            if turn.depends_on & stale:
                return replace(turn, answer=OUTDATED, depends_on=frozenset(), citations=())
            return replace(turn, answer=without_marks(turn.answer, [cited.number for cited in turn.citations]))

        return [screened(turn) for turn in turns]

    def unusable(self, fingerprints: Iterable[str]) -> set[str]:
        """Those of the dependencies that are outdated, or out of this turn's scope."""
        self._check(marks := set(fingerprints))
        return marks & (self._outside | self._stale)

    def _check(self, fingerprints: Iterable[str]) -> None:
        """Asks the catalog about each only once, since strategies show the same turns."""
        if new := set(fingerprints) - self._checked:
            self._outside |= staleness.out_of_scope(self.settings, self.request.scope, new)
            self._stale |= staleness.outdated(self.settings, new - self._outside)
            self._checked |= new

    def combined(self, dependencies: Iterable[Iterable[str]]) -> frozenset[str]:
        """What a note depends on that draws on all of these."""
        return staleness.combined(self.settings, dependencies, self.request.scope)

    def saved(self, kind: str, *, last: int | None = None) -> list[tuple[int, Any]]:
        """What upkeep has saved for this session, by turn number, oldest first."""
        if not self.request.session:
            return []
        return [(n, json.loads(note)) for n, note in self.log.notes(self.user, kind, self.request.session, last=last)]

    def save(self, kind: str, turn: Turn, value: Any) -> None:
        """File a JSON value under a turn, with which it is deleted. See `RUNNING` for values that span turns."""
        self.log.save_notes(self.user, kind, {turn.number: json.dumps(value).encode()}, self.revision)

    def ask(self, prompt: ChatPromptTemplate, **values: Any) -> str:
        if self.model is None:
            raise needs_model("This memory strategy")
        return without_marks(self.model.ask(prompt.format_messages(**values), {"tags": ["upkeep"]}).text)


def needs_model(what: str) -> SettingsError:
    return SettingsError(f"{what} needs a chat model. Set OPENAI_API_KEY or llm, or use memory=window+recall.")
