"""What a file's path says about its text."""

import re

from rag_memory.text.terms import terms

PARTS_READ = 3
"""The name and the nearest folders. Those further up say where the collection is kept, not what a file is about."""

_WORD_BREAK = re.compile(r"[/_]|(?<=[a-z])(?=[A-Z][a-z])")


def path_words(source: str) -> str:
    """For `hr/people/InesVarga.md`: `hr people Ines Varga`."""
    *folders, name = source.split("/")[-PARTS_READ:]
    return _WORD_BREAK.sub(" ", " ".join([*folders, name.rpartition(".")[0] or name])).strip()


def path_terms(source: str) -> list[str]:
    """Those of its words, and its whole name, as a question may give it."""
    whole = [term for term in terms(source.rpartition("/")[2]) if "." in term]
    return list(dict.fromkeys(terms(path_words(source)) + whole))


def with_path(question: str, source: str, text: str) -> str:
    """The text as a reranker should read it: under its path, if only that has a word of the question."""
    named = set(path_terms(source)).intersection(terms(question))
    return f"{path_words(source)}\n{text}" if named and not named.issubset(terms(text)) else text
