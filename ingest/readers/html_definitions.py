"""Definition lists, in which manuals describe their options and functions. Each long entry becomes a section."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ingest.readers.blocks import ENTRY_LEVEL, Block, Heading, Prose

SHORT_ENTRY = 100
"""Characters. A shorter description stays on the line of its term, so that such a list is read as a whole."""

# Noncharacters, which no text should hold, carry the structure through Markdown.
_TERM, _SHORT, _START, _END = _MARKS = "\ufdd0\ufdd1\ufdd2\ufdd3"
_NO_MARKS = dict.fromkeys(map(ord, _MARKS))
_SIGNATURE = re.compile(r"[\w.]+(?=\()")
_ARGUMENTS = re.compile(r"[ =][\[<(]|\[=")


class Marker:
    """A visitor for html-to-markdown, which calls only the methods that it finds."""

    def visit_definition_term(self, _: Any, text: str) -> dict[str, str]:
        return {"custom": f"\n\n{_TERM}{' '.join(text.split())}\n\n"}

    def visit_definition_description(self, _: Any, text: str) -> dict[str, str]:
        text = text.strip()
        if len(text) < SHORT_ENTRY and "\n\n" not in text and not text.startswith(("```", "|", "#", _TERM)):
            return {"custom": f"\n\n{_SHORT}{' '.join(text.split())}\n\n"}
        return {"custom": f"\n\n{_START}\n\n{text}\n\n{_END}\n\n"}


def with_entries(blocks: Iterable[Block]) -> Iterator[Block]:
    terms: list[str] = []
    depth = 0
    for block in blocks:
        text = block.text.strip() if isinstance(block, Prose) else ""
        if text.startswith(_TERM):
            terms += filter(None, [text[1:]])
            continue
        if text.startswith(_SHORT):
            yield Prose(f"{_lead(terms)} {text[1:]}".strip())
        elif text == _START:
            depth += 1
            yield Heading(", ".join(dict.fromkeys(map(_name, terms))), ENTRY_LEVEL + depth)
            yield Prose(_lead(terms))
        else:
            yield from map(Prose, terms)  # with no description, as in a table of contents
            yield Heading("", ENTRY_LEVEL + depth) if text == _END else block
            depth = max(0, depth - (text == _END))
        terms = []
    yield from map(Prose, terms)


def without_marks(text: str) -> str:
    """For a list inside a table cell or a quotation, which stays as it is."""
    return text.translate(_NO_MARKS)


def _lead(terms: list[str]) -> str:
    text = ", ".join(terms)
    return text if not text or text.endswith((":", "：", "?", "？")) else f"{text}:"


def _name(term: str) -> str:
    term = term.replace("`", "")[:200]
    if term.endswith(("?", "？")):
        return term
    return found[0] if (found := _SIGNATURE.search(term)) else _ARGUMENTS.split(term)[0]
