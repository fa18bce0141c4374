"""Answers "What documents do you have?" from the catalog."""

import re
from collections.abc import Sequence

from rag_memory import prompts
from rag_memory.answering.names import shown_paths
from rag_memory.index.catalog import File
from rag_memory.text.chinese import answers as chinese
from rag_memory.text.english import answers as english
from rag_memory.text.scripts import simplified

FILES_LISTED = 40
_REQUEST = re.compile(f"{english.LIST_THE_FILES}|{chinese.LIST_THE_FILES}", re.IGNORECASE)


def asks_for_listing(message: str) -> bool:
    return bool(_REQUEST.fullmatch(simplified(message.strip().rstrip("?？.。!！ "))))


def listing(question: str, files: Sequence[File]) -> str:
    names = shown_paths([file.source for file in files if file.chunks])
    # In code spans, so that a name stays text wherever the reply is rendered.
    lines = [f"- `{' '.join(name.replace('`', ' ').split())}`" for name in names[:FILES_LISTED]]
    if len(names) > FILES_LISTED:
        lines.append("- " + prompts.MORE_FILES.like(question).format(count=len(names) - FILES_LISTED))
    return "\n".join([prompts.FILES.like(question).format(count=len(names)), *lines])
