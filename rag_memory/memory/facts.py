"""The entity and graph strategies: two views of the facts that one extraction draws from the user's own words."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from rag_memory.memory.conversation import Conversation
from rag_memory.memory.view import Note, View, leading
from rag_memory.memory.wording import is_personal, states_something
from rag_memory.models.replies import CutOffError
from rag_memory.models.tokens import shorten
from rag_memory.prompts import FACTS_PROMPT, fenced
from rag_memory.sessions import TurnLog
from rag_memory.text.terms import terms
from rag_memory.text.wording import points_back

KIND = "facts:1"
USER = "user"
_USER_NAMES = {USER, "the user", "i", "me", "我", "用户"}


class Fact(NamedTuple):
    subject: str
    relation: str
    object: str
    quote: str


Known = list[tuple[int, Fact]]
"""Facts that still stand, with the numbers of their turns, newest first."""


class Entities:
    """Facts about what this turn names."""

    label, hops = "entities", 1

    def view(self, conversation: Conversation) -> View:
        saved, shown = conversation.saved(KIND), {turn.number for turn in conversation.shown}
        about = conversation.question
        if points_back(about):
            about += "".join(f"\n{turn.question}" for turn in conversation.turns(last=1))
        # What extraction has not reached, or could not read, is shown as the user said it.
        unread = conversation.get(number for number, facts in saved if facts is None) if saved else []
        waiting = conversation.turns(after=saved[-1][0] if saved else 0)
        named = set(terms(about))
        said = [
            *(t for t in unread if named & set(terms(t.question))),
            *(t for t in waiting if states_something(t.question)),
        ]
        notes = [Note(self.label, f"The user said: “{t.question}”") for t in reversed(said) if t.number not in shown]
        notes += (
            Note(self.label, f"{fact.subject} | {fact.relation} | {fact.object} (“{fact.quote}”)")
            for number, fact in _near(_standing(saved), about, self.hops)
            if number not in shown
        )
        return View(notes=leading(notes, conversation.budget, conversation.count))

    def upkeep(self, conversation: Conversation) -> None:
        saved, room = conversation.saved(KIND), conversation.model_room // 4
        for turn in conversation.turns(after=saved[-1][0] if saved else 0):
            facts: list[Fact] | None = []
            if states_something(turn.question):
                known = "\n".join(" | ".join(fact[:3]) for _, fact in _near(_standing(saved), turn.question, 1))
                try:
                    reply = conversation.ask(
                        FACTS_PROMPT,
                        known=shorten(fenced(known), min(room, 400), conversation.count),
                        message=shorten(fenced(turn.question), 2 * room, conversation.count),
                    )
                    facts = _parse(reply, turn.question)
                except CutOffError:  # half a list is not trusted, and asking again would only cut it again
                    facts = None
            conversation.save(KIND, turn, facts)
            saved.append((turn.number, facts))


class Graph(Entities):
    """Also the facts one step away from those."""

    label, hops = "facts", 2


def facts_of(log: TurnLog, user: str, session: str) -> list[Fact]:
    saved = [(number, json.loads(note)) for number, note in log.notes(user, KIND, session)]
    return [fact for _, fact in reversed(_standing(saved))]


def _parse(reply: str, message: str) -> list[Fact] | None:
    """The facts whose quotation, and whose object, the message really holds. None if the reply is unusable."""
    facts = []
    for line in reply.splitlines():
        cells = [cell.strip(' \t"“”*`') for cell in line.replace("｜", "|").strip("-*| \t").split("|", 3)]
        if len(cells) == 4 and all(cells) and _folded(cells[3]).rstrip(".。") in _folded(message):
            subject, relation, thing = (USER if cell.casefold() in _USER_NAMES else cell for cell in cells[:3])
            if thing == USER or set(terms(thing)) & set(terms(message)):
                facts.append(Fact(subject, relation, thing, cells[3]))
    return facts or ([] if reply.upper().startswith("NONE") else None)


def _standing(saved: Iterable[tuple[int, Any]]) -> Known:
    """A later turn's facts replace those with the same subject and relation."""
    latest: dict[tuple[str, str], Known] = {}
    for number, facts in saved:
        for fact in map(Fact._make, facts or ()):
            key = _folded(fact.subject), _folded(fact.relation)
            latest[key] = [*(kept for kept in latest.get(key, ()) if kept[0] == number), (number, fact)]
    return sorted((kept for group in latest.values() for kept in group), key=lambda kept: -kept[0])


def _near(known: Known, text: str, hops: int) -> Known:
    """Facts by their distance from the names in the text, and then by the words that they share with it."""
    words = set(terms(text))

    def is_named(name: str) -> bool:
        own = set(terms(name))
        return is_personal(text) if name == USER else 2 * len(own & words) >= len(own) > 0

    def ends(fact: Fact) -> set[str]:
        return {_folded(fact.subject), _folded(fact.object)}

    names = set(filter(is_named, {end for _, fact in known for end in ends(fact)}))
    found: dict[tuple[int, Fact], None] = {}
    for _ in range(hops):
        touching = [kept for kept in known if ends(kept[1]) & names]
        found |= dict.fromkeys(sorted(touching, key=lambda kept: -len(words.intersection(terms(" ".join(kept[1]))))))
        names |= {end for _, fact in touching for end in ends(fact)}
    return list(found)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
