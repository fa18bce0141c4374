"""Join the runs of a paragraph into text that says what the page shows."""

import re
from collections.abc import Iterable
from itertools import groupby

from ingest.readers.text import one_line

MAX_INLINE_NOTE = 250
"""Characters. A longer footnote follows its paragraph, where it breaks no sentence."""

_ORDINAL = re.compile(r"st|nd|rd|th|er|re|e|o|a|TM|SM")
_PLAIN_EXPONENT = re.compile(r"[-−+]?[\w.,]+\)?")
_SPACES = re.compile(r"[ \t]{2,}|\t")
_GENERATED = re.compile(
    r"\.(?i:png|jpe?g|gif|bmp|tiff?|svg|[ew]mf|webp)\b"
    r"|automatically generated|自动生成|AI-gen|^Embedded object|^\[\w+\]$"
)


class Raised(str):
    """Superscript."""


class Note(str):
    """A footnote's text, at the place of its mark."""


def joined(runs: Iterable[str]) -> str:
    parts: list[str] = []
    long_notes: list[str] = []
    for kind, group in groupby(filter(None, runs), type):
        if kind is Raised:
            parts.append(_raised("".join(group), parts[-1][-1] if parts else ""))
        elif kind is not Note:
            parts.append("".join(group))
        else:
            for note in filter(None, map(one_line, group)):
                if len(note) > MAX_INLINE_NOTE:
                    long_notes.append(f"\n\nFootnote: {note}")
                else:
                    parts.append(with_note(parts.pop() if parts else "", note))
    lines = _SPACES.sub(" ", "".join(parts)).split("\n")
    return ("\n".join(map(str.strip, lines)).strip() + "".join(long_notes)).lstrip()


def description(alt: str) -> str:
    """What a picture's alternative text says, unless a program made it up."""
    return "" if _GENERATED.search(alt) else one_line(alt)


def _raised(text: str, before: str) -> str:
    """A caret keeps $250 apart from its footnote mark, and ten to the sixth from 106."""
    core = text.strip()
    if not before or before == "\n":
        return f"{text} "
    if not any(map(str.isalnum, core)) or core[0] in "[［" or len(core) > 20 or _is_ordinal(core, before):
        return text
    return text.replace(core, f"^{core}" if _PLAIN_EXPONENT.fullmatch(core) or core[0] == "(" else f"^({core})")


def _is_ordinal(text: str, before: str) -> bool:
    return bool(_ORDINAL.fullmatch(text)) and (len(text) > 1 or before.isalpha())


def with_note(text: str, note: str) -> str:
    """The note goes inside the sentence, so that whoever quotes the claim also quotes what limits it."""
    claim = text.rstrip(".,;:!?。，；：！？ ")
    return f"{claim} (footnote: {note.rstrip('.。')}){text[len(claim) :]}"
