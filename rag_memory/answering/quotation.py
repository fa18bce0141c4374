"""Writes out the best excerpt with what it cannot do without. Close rivals join it, while there is room."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from rag_memory.answering.excerpts import Excerpt
from rag_memory.retrieval.signals import Scores
from rag_memory.text.scripts import is_latin
from rag_memory.text.terms import terms

LONGEST = {True: 420, False: 190}
"""Characters in a quotation, by whether its script is Latin. An introduced list or code block may double that."""

RIVALS = 2
MARGIN_WITHIN, MARGIN_BEYOND = 1.2, 0.8
"""How far a rival may be behind the best excerpt, within the same passage and in another."""

_LEANS_ON_PREVIOUS = re.compile(r"(?:This|That|These|Those|Such|However|Otherwise|Instead|Then|So|But)\b")
_CLAUSE = re.compile(r"[^，；,;]+[，；,;]?")


class Quotation:
    def __init__(self, excerpts: Sequence[Excerpt], scores: Scores, question: str) -> None:
        self._excerpts, self._question = excerpts, question
        best, *rivals = map(int, np.argsort(-scores, kind="stable")[: 1 + RIVALS])
        self._room = LONGEST[is_latin(excerpts[best].text)]
        self._chosen = self._whole(best)
        for at in rivals:
            margin = MARGIN_WITHIN if self._beside(best, at) else MARGIN_BEYOND
            is_new = all(excerpts[at].text != excerpts[other].text for other in self._chosen)
            if (
                is_new
                and scores[best] - scores[at] < margin
                and self._size(both := self._chosen | self._whole(at)) <= 1
            ):
                self._chosen = both
        self._add_neighbours(best)
        self.passages = list(dict.fromkeys(excerpts[at].passage for at in (best, *sorted(self._chosen))))
        """The numbers of those that it cites, the best first."""

    @property
    def text(self) -> str:
        return "\n\n".join(map(self._written, self.passages))

    def _written(self, passage: int) -> str:
        text, last = "", None
        for at in sorted(at for at in self._chosen if self._excerpts[at].passage == passage):
            excerpt = self._excerpts[at]
            if not last:
                gap = ""
            elif {last.kind, excerpt.kind} & {"code", "row"}:
                gap = "\n\n"
            elif "item" in (last.kind, excerpt.kind):
                gap = "\n"
            else:
                gap = " " * is_latin(excerpt.text) if at - 1 in self._chosen else " … "
            text, last = text + gap + _trimmed(excerpt, self._question), excerpt
        return text + ("\n" if last and last.kind == "code" else " ") + f"[{passage}]"

    def _whole(self, at: int) -> set[int]:
        """The excerpt, with the one that it leans on and those that it introduces."""
        excerpt, whole = self._excerpts[at], {at}
        leans = excerpt.kind == "code" or (not excerpt.opens_paragraph and _LEANS_ON_PREVIOUS.match(excerpt.text))
        before = self._beside(at, at - 1)
        if before and (leans or before.kind == "term") and self._size({at - 1, at}) <= 1 + (excerpt.kind == "code"):
            whole.add(at - 1)
        if self._introduces(at):
            for after in self._introduced(at):
                if self._size(whole | {after}) > 2:
                    break
                whole.add(after)
        elif len(excerpt.text) < 80 and self._is_code(at, at + 2) and self._size(whole | {at + 1, at + 2}) <= 1:
            whole |= {at + 1, at + 2}
        return whole

    def _add_neighbours(self, best: int) -> None:
        """Chinese leaves subjects out, so the sentence that echoes a question is often beside the one that answers it.

        A very short English sentence is often just a lead-in.
        """
        lead, following = self._excerpts[best], self._beside(best, best + 1)
        latin = is_latin(lead.text)
        if lead.kind != "sentence" or (latin and len(lead.text) >= 25):
            return
        places = [best + 1] if following and not following.opens_paragraph else []
        for at in places + [best - 1] * (not latin and not lead.opens_paragraph):
            if self._size(self._chosen | {at}) <= 1:
                self._chosen.add(at)

    def _introduces(self, at: int) -> bool:
        excerpt = self._excerpts[at]
        names = excerpt.kind == "term" or excerpt.is_caption
        return names or excerpt.text[-1] in ":：?？" or self._is_code(at, at + 1)

    def _introduced(self, lead: int) -> Iterable[int]:
        """The code block, list or paragraph that follows. Of a term's description, as much as is brief."""
        at, is_term = lead + 1, self._excerpts[lead].kind == "term"
        while excerpt := self._beside(lead, at):
            ends = self._size(set(range(lead, at + 1))) > 0.6 if is_term else excerpt.opens_paragraph
            if at > lead + 1 and excerpt.kind == "sentence" and (ends or self._excerpts[at - 1].kind == "item"):
                return
            yield at
            if excerpt.kind == "code":
                return
            at += 1

    def _is_code(self, lead: int, at: int) -> bool:
        excerpt = self._beside(lead, at)
        return bool(excerpt and excerpt.kind == "code")

    def _beside(self, lead: int, at: int) -> Excerpt | None:
        """The excerpt at that place, if it is in the passage of the one at `lead`."""
        inside = 0 <= at < len(self._excerpts) and self._excerpts[at].passage == self._excerpts[lead].passage
        return self._excerpts[at] if inside else None

    def _size(self, places: set[int]) -> float:
        """As a share of the room."""
        return sum(len(self._excerpts[at].text) + 1 for at in places) / self._room


def _trimmed(excerpt: Excerpt, question: str) -> str:
    """A run-on sentence is cut to its clauses that hold most of the question."""
    text, longest = excerpt.text, LONGEST[is_latin(excerpt.text)]
    if len(text) <= longest or excerpt.kind in ("code", "row"):
        return text
    asked, spans = set(terms(question)), [clause.span() for clause in _CLAUSE.finditer(text)]
    runs = [(start, max([end, *(e for _, e in spans if e - start <= longest)])) for start, end in spans]

    def merit(run: tuple[int, int]) -> tuple[int, int]:
        middle = text[run[0] : run[0] + 2 * longest // 3]
        return len(asked.intersection(terms(text[slice(*run)]))), len(asked.intersection(terms(middle)))

    start, end = max(runs, key=merit)
    return "…" * (start > 0) + text[start:end].strip() + "…" * (end < len(text))
