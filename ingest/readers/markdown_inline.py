"""The inline markup of Markdown that changes what a text says. All else, and each line break, stays as it is."""

import re

from ingest.readers.inline import MAX_INLINE_NOTE, with_note

_MARKUP = re.compile(
    r"""(?<!`)(?P<ticks>`{1,3})(?!`)(?:[^`\n]|(?!(?P=ticks))`){1,500}+(?P=ticks)
      | (?P<struck>
            (?<![~\\]) ~~ (?![~\s]) (?:[^~\n]|\n(?!\n)|~(?!~)){1,5000}+ (?<!\s) ~~ (?!~)
          | <(?P<tag>del|s|strike)(?:[ ][^<>]{0,200})?> (?:[^<]|<(?!/?(?P=tag)\b)){0,5000}+ </(?P=tag)>
        ) (?:[ ](?=\S))?
    """,
    re.VERBOSE,
)
_DEFINITION = re.compile(r"^\[\^([^\s\[\]]{1,40})\]:[ \t]++(.++)(?=\n(?:\n(?![ \t])|\[\^|\Z))", re.MULTILINE)
_REFERENCE = re.compile(r"(?<![`\\])(?P<stop>[.,;:!?。，；：！？]?)\[\^(?P<name>[^\s\[\]]{1,40})\](?!:[ \t])")


class Inline:
    def __init__(self, text: str) -> None:
        notes = _DEFINITION.findall(text) if "[^" in text else []
        self._notes = {name: note for name, note in notes if len(note) <= MAX_INLINE_NOTE}
        self._placed: set[str] = set()

    def shown(self, text: str) -> str:
        """Without what is struck out, and with each short footnote at its mark."""
        if self._notes:
            text = _REFERENCE.sub(self._place_note, text)
            text = _DEFINITION.sub(lambda found: "" if found[1] in self._placed else found[0], f"{text}\n")[:-1]
        return _MARKUP.sub(_unstruck, text) if "~~" in text or "</" in text else text

    def _place_note(self, mark: re.Match[str]) -> str:
        if mark["name"] not in self._notes:
            return mark[0]
        self._placed.add(mark["name"])
        return with_note(mark["stop"], self._notes[mark["name"]])


def _unstruck(markup: re.Match[str]) -> str:
    if not markup["struck"]:
        return markup[0]
    joins_words = markup[0].endswith(" ") and markup.string[markup.start() - 1 : markup.start()].strip()
    return "\n" * markup[0].count("\n") + " " * bool(joins_words)
