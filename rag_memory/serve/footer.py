"""What follows an answer whose history the caller keeps. Chat front ends show text, and send back only text.

The footer lists the sources or the closest passages, then holds the answer's fingerprints in a link definition, which
Markdown does not display. So an answer that comes back can be checked for staleness by any worker, with nothing stored.
A caller who alters the footer changes only how their own history is read.
"""

import re
from collections.abc import Mapping, Sequence

from langchain_core.messages import AIMessage, BaseMessage

from rag_memory.prompts import Phrase
from rag_memory.sessions.log import citations_in

SOURCES = Phrase("Sources:", "来源：")
CLOSEST = Phrase("Closest passages:", "最接近的段落：")
_DEPENDS_ON = "[rag-memory]: # "
_SOURCE = re.compile(r"- (\[\d+\]) `(.*)`")


def write_footer(question: str, answer: BaseMessage, closest: Sequence[Mapping[str, str]]) -> str:
    footer = ""
    if citations := citations_in(answer.response_metadata):
        footer += f"\n\n{SOURCES.like(question)}"
        footer += "".join(f"\n- [{citation.number}] {_as_code(citation.label)}" for citation in citations)
    if closest:
        footer += f"\n\n{CLOSEST.like(question)}"
        footer += "".join(f"\n- {_as_code(each['label'])}: {_as_code(each['excerpt'] or '…')}" for each in closest)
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
    if heading in (*SOURCES, *CLOSEST):
        paragraphs.pop()
        sources = [f"{found[1]} {found[2]}" for found in map(_SOURCE.fullmatch, items.splitlines()) if found]
    return AIMessage("\n\n".join(paragraphs), response_metadata={"depends_on": depends_on, "sources": sources})


def _as_code(text: str) -> str:
    """So that a front end makes no link or image of a document's words."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
