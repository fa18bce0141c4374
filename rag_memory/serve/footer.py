"""What follows an answer whose history the caller keeps. Chat front ends show text, and send back only text.

The footer lists the sources, then holds the answer's fingerprints in a link definition, which Markdown does not
display. So an answer that comes back can be checked for staleness by any worker, with nothing stored.
A caller who alters the footer changes only how their own history is read.
"""

import re

from langchain_core.messages import AIMessage, BaseMessage

from rag_memory.prompts import Phrase
from rag_memory.sessions.log import Citation, citations_in

SOURCES = Phrase("Sources:", "来源：")
_DEPENDS_ON = "[rag-memory]: # "
_SOURCE = re.compile(r"- (\[\d+\]) `(.*)`")


def write_footer(question: str, answer: BaseMessage) -> str:
    footer = ""
    if citations := citations_in(answer.response_metadata):
        footer += "\n".join([f"\n\n{SOURCES.like(question)}", *map(_list_item, citations)])
    if depends_on := answer.response_metadata["depends_on"]:
        footer += f"\n\n{_DEPENDS_ON}({' '.join(depends_on)})"
    return footer


def read_answer(text: str) -> AIMessage:
    """An answer as the chain gave it, from the text that a front end kept."""
    paragraphs = text.replace("\r\n", "\n").rstrip().split("\n\n")
    depends_on, sources = [], []
    if paragraphs[-1].startswith(_DEPENDS_ON):
        depends_on = paragraphs.pop().removeprefix(_DEPENDS_ON).strip("()").split()
    heading, _, items = paragraphs[-1].partition("\n") if paragraphs else ("", "", "")
    if heading in SOURCES:
        paragraphs.pop()
        sources = [f"{found[1]} {found[2]}" for found in map(_SOURCE.fullmatch, items.splitlines()) if found]
    return AIMessage("\n\n".join(paragraphs), response_metadata={"depends_on": depends_on, "sources": sources})


def _list_item(citation: Citation) -> str:
    # As code, so that a front end makes no link or image of a heading.
    label = " ".join(citation.label.replace("`", "'").split())
    return f"- [{citation.number}] `{label}`"
