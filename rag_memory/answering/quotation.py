"""Chooses the excerpts that are quoted with the best one, and writes them out."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby

from langchain_core.documents import Document

from rag_memory import prompts
from rag_memory.answering.excerpts import Excerpt
from rag_memory.answering.names import short_names, sources_of
from rag_memory.citations import escaped
from rag_memory.index.chunk import TRAIL_SEPARATOR, last_heading
from rag_memory.text.chinese import answers as chinese
from rag_memory.text.english import answers as english
from rag_memory.text.scripts import UNSPACED, is_latin
from rag_memory.text.terms import terms

ROOM = 480
"""Characters in a quotation, with Chinese ones counted twice. The list or code that it introduces may double that."""

RIVALS = 4
NEAR_RIVAL, FAR_RIVAL = 0.12, 0.3
"""The least of the best excerpt's share that gets another quoted: in the same prose, and in another row or passage."""

SETTLED = 0.9
"""While the quoted excerpts' shares add up to less, the sentences around the best one are quoted too."""

_LEANS = re.compile(f"{english.LEANS_ON_PREVIOUS}|{chinese.LEANS_ON_PREVIOUS}")
_QUALIFIES = re.compile(f"{english.QUALIFIES_PREVIOUS}|{chinese.QUALIFIES_PREVIOUS}")
_STATES_VALUE = re.compile(r"[^\W\d] ?[:：]|[^\W\d]{2}\W{0,2}\d++(?!\. )")
"""As in "Owner: Ada" and "Party on 5 June", but not in "2.1 Leave" or "Chapter 2. Leave"."""

_UNSPACED = re.compile(f"[{UNSPACED}]")


class Quotation:
    def __init__(self, excerpts: Sequence[Excerpt], shares: Mapping[Excerpt, float], question: str) -> None:
        """`shares` has, for each candidate, the chance that it is the best answer among them."""
        self._excerpts, self._shares, self._question = excerpts, shares, question
        self.best, *rivals = sorted(shares, key=lambda excerpt: -shares[excerpt])[: 1 + RIVALS]
        self._chosen = self.whole(self.best)
        for rival in rivals:
            is_near = rival.passage == self.best.passage and rival.kind != "row"
            is_close = shares[rival] >= shares[self.best] * (NEAR_RIVAL if is_near else FAR_RIVAL)
            if is_close and all(rival.text != chosen.text for chosen in self._chosen):
                self._add_if_room(self.whole(rival))
        for step in (1, -1):
            if self.share < SETTLED and (neighbour := self._beside(self.best, step)):
                self._add_if_room(self.whole(neighbour))

    @classmethod
    def of_all(cls, excerpts: Sequence[Excerpt], chosen: Sequence[Excerpt], question: str) -> "Quotation | None":
        """Just these, unless they are too long."""
        quotation = cls(excerpts, {chosen[0]: 1}, question)
        quotation._chosen = set(chosen)
        return quotation if _size(quotation._chosen) <= 2 * ROOM else None

    @property
    def share(self) -> float:
        """The chance that the best answer among the candidates is quoted."""
        texts = {excerpt.text for excerpt in self._chosen}
        return sum(share for excerpt, share in self._shares.items() if excerpt.text in texts)

    @property
    def cited(self) -> list[int]:
        """The numbers of its passages, the best first."""
        return list(dict.fromkeys([self.best.passage, *sorted(excerpt.passage for excerpt in self._chosen)]))

    def text(self, passages: Sequence[Document]) -> str:
        """With a citation for each passage and, if there are several, where each is from."""
        labels = _labels([passages[number - 1] for number in self.cited]) if len(self.cited) > 1 else [""]
        parts = []
        for number, label in zip(self.cited, labels, strict=True):
            chosen = [excerpt for excerpt in self._excerpts if excerpt in self._chosen and excerpt.passage == number]
            text, is_block = self._written(chosen), chosen[0].kind == "code" or chosen[0].margin
            if title := self._stating_title(passages[number - 1], text):
                text = f"{title}\n\n{text}"
            text = escaped(f"{label}:{chr(10) if is_block else ' '}{text}" if label else text, len(passages))
            text += f"\n[{number}]" if chosen[-1].kind == "code" else f" [{number}]"
            if self._leaves_out_items(chosen, passages[number - 1]):
                text += f"\n\n{prompts.MORE_ITEMS.like(self._question)}"
            parts.append(text)
        return "\n\n".join(parts)

    def whole(self, excerpt: Excerpt) -> set[Excerpt]:
        """The excerpt, with what it cannot be understood without."""
        whole = {*excerpt.lead_ins, excerpt}
        if (_LEANS.match(excerpt.text) or _QUALIFIES.match(excerpt.text)) and (before := self._beside(excerpt, -1)):
            whole |= {before} if _size({*whole, before}) <= ROOM else set()
        if (after := self._beside(excerpt, 1)) and _QUALIFIES.match(after.text):
            whole.add(after)
        following = [other for other in self._excerpts if excerpt in other.lead_ins]
        # An item that has no word of the question was found for its heading or lead-in, which the whole list answers.
        if set(terms(self._question)).isdisjoint(terms(excerpt.text)):
            items = self._list_of(excerpt)
            following = items if items and _size({*whole, *items}) <= ROOM else following
        for at, other in enumerate(following):
            is_prose = other.kind == "sentence" and not other.margin
            if at and _size({*whole, other}) > ROOM * (1 if is_prose else 2):
                break
            whole.add(other)
        return whole

    def _stating_title(self, passage: Document, quoted: str) -> str | None:
        """The scorer reads the headings too. If the last one has a value on what is asked, that may be the answer."""
        title, asked = _section(passage), set(terms(self._question))
        words = set(terms(title))
        return title if _STATES_VALUE.search(title) and words & asked and words - {*asked, *terms(quoted)} else None

    def _add_if_room(self, excerpts: set[Excerpt]) -> None:
        if _size(self._chosen | excerpts) <= ROOM:
            self._chosen |= excerpts

    def _beside(self, excerpt: Excerpt, step: int) -> Excerpt | None:
        """The next or the previous sentence of its paragraph."""
        at = self._excerpts.index(excerpt) + step
        other = self._excerpts[at] if 0 <= at < len(self._excerpts) else None
        return other if other and (other.passage, other.paragraph) == (excerpt.passage, excerpt.paragraph) else None

    def _list_of(self, item: Excerpt) -> list[Excerpt]:
        place = item.passage, item.list_number
        return [other for other in self._excerpts if other.margin and (other.passage, other.list_number) == place]

    def _leaves_out_items(self, chosen: Sequence[Excerpt], passage: Document) -> bool:
        items = {item for excerpt in chosen for item in self._list_of(excerpt)}
        last = [excerpt for excerpt in self._excerpts if excerpt.passage == chosen[0].passage][-1]
        goes_on = last in items and bool(passage.metadata.get("list_continues"))
        return goes_on or not {item.paragraph for item in items} <= {excerpt.paragraph for excerpt in chosen}

    def _written(self, chosen: Sequence[Excerpt]) -> str:
        text, above = "", None
        for _, paragraph in groupby(chosen, key=lambda excerpt: excerpt.paragraph):
            first, *rest = paragraph
            body = first.text
            for sentence in rest:
                gap = " " * is_latin(sentence.text) if self._beside(sentence, -1) in chosen else " … "
                body += gap + sentence.text
            if above:
                is_tight = (first.margin or first.lead_in is above) and "code" not in (first.kind, above.kind)
                skips = self._excerpts[self._excerpts.index(first) - 1] is not above and first.kind == "sentence"
                text += "\n" if is_tight else "\n\n" + "… " * (skips and not first.margin)
            text += first.margin + textwrap.indent(body, " " * len(first.margin)).lstrip()
            above = [first, *rest][-1]
        return text


def _labels(passages: Sequence[Document]) -> list[str]:
    """Each one's file, and its section too where a file comes twice."""
    names = short_names(sources_of(passages))
    return [
        TRAIL_SEPARATOR.join(filter(None, [name, section * (not name or names.count(name) > 1)]))
        for name, section in zip(names, map(_section, passages), strict=True)
    ]


def _section(passage: Document) -> str:
    return last_heading(str(passage.metadata.get("heading", "")))


def _size(excerpts: set[Excerpt]) -> int:
    return sum(len(excerpt.text) + len(_UNSPACED.findall(excerpt.text)) + 1 for excerpt in excerpts)
