"""Answers "What does clause 2.2 say?". It names a place and no subject, so a scorer has nothing to judge."""

import re
from collections.abc import Sequence

from langchain_core.documents import Document

from rag_memory.answering.excerpts import Excerpt
from rag_memory.answering.quotation import Quotation
from rag_memory.index.chunk import last_heading
from rag_memory.text.chinese import answers as chinese
from rag_memory.text.chinese.questions import CLAUSE_NUMBER
from rag_memory.text.english import answers as english
from rag_memory.text.scripts import simplified
from rag_memory.text.terms import terms

_REQUESTS = (re.compile(english.READ_A_CLAUSE, re.IGNORECASE), re.compile(chinese.READ_A_CLAUSE))
_OPENING = re.compile(
    rf"[*\s]{{0,4}}(?P<label>(?i:{english.CLAUSE}) ?)?"
    rf"(?P<number>{english.CLAUSE_NUMBER}(?=\.?[\s*:]{{1,4}}+(?![a-z0-9])|\.?\Z)|{CLAUSE_NUMBER})"
)


def quote_clause(question: str, passages: Sequence[Document], excerpts: Sequence[Excerpt]) -> Quotation | None:
    """Each clause with that number, in any document that the question names, if all can be quoted whole."""
    message = simplified(question.strip().rstrip("?？.。"))
    if not (asked := next(filter(None, (request.fullmatch(message) for request in _REQUESTS)), None)):
        return None
    chosen: list[Excerpt] = []
    for excerpt in excerpts:
        metadata = passages[excerpt.passage - 1].metadata
        heading = str(metadata.get("heading", ""))
        if not set(terms(f"{metadata.get('source', '')} {heading}")).issuperset(terms(asked["document"] or "")):
            continue
        numbers = _number_of(last_heading(heading), is_title=True), _number_of(excerpt.text)
        goes_on = chosen and (chosen[-1].passage, chosen[-1].paragraph) == (excerpt.passage, excerpt.paragraph)
        if asked["number"] in numbers or goes_on or excerpt.lead_in in chosen:
            chosen.append(excerpt)
    return Quotation.of_all(excerpts, chosen, question) if chosen else None


def _number_of(text: str, *, is_title: bool = False) -> str | None:
    """A whole number that opens a sentence is a count, unless it is labelled."""
    found = _OPENING.match(simplified(text))
    return found["number"] if found and (is_title or found["label"] or not found["number"].isdigit()) else None
