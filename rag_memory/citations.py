"""Citation marks and source labels, and the filter that a model's reply passes through."""

import re
from collections.abc import Iterator

from langchain_core.documents import Document

from rag_memory.prompts import REFUSAL_MARKER

_THINK, _END_THINK = "<think>", "</think>"
_TOKEN = re.compile(
    rf"(?P<ticks>`+)|\n\n|{_THINK}|{_END_THINK}|{re.escape(REFUSAL_MARKER)}"
    r"|(?P<space>[ ]?)[\[【]\^?(?P<numbers>\d{1,3}(?:[ ]?[,，、–-][ ]?\d{1,3}){0,9})[\]】]"
)
_UNFINISHED = re.compile(
    r"(?:`+|\n|[ ]?[\[【]\^?[\d ,，、–-]{0,70}|[ ]|"
    + "|".join(re.escape(word[:n]) for word in (_THINK, _END_THINK, REFUSAL_MARKER) for n in range(1, len(word)))
    + r")\Z"
)
_CODE_NAME = re.compile(r"(?:\w[._]\w+|\b[A-Za-z]|\w\(\)|\w\[(?:0|[A-Za-z_]+)\])\Z", re.ASCII)


def source_label(passage: Document) -> str:
    """Such as `plans.md > Refunds (lines 4-9)`."""
    metadata = passage.metadata
    label = " > ".join(str(metadata[key]) for key in ("source", "heading") if metadata.get(key)) or "passage"
    place = ", ".join(
        f"{key} {metadata[key]}" for key in ("page", "slide", "sheet", "rows", "lines") if key in metadata
    )
    place = re.sub(r"\b(line|row)s (\d+)(?![-\d])", r"\1 \2", place)
    return f"{label} ({place})" if place else label


class ReplyFilter:
    """Drops reasoning, the refusal marker and invented citations from a reply, however it is cut into pieces.

    Code is left alone: `argv[1]` cites nothing.
    """

    def __init__(self, passages: int) -> None:
        self.cited: list[int] = []
        self._passages = passages
        self._held = self._recent = self._space = self._code = ""
        self._thinking = self._marked = self._opens_with_marker = self._started = False

    @property
    def declined(self) -> bool:
        return self._marked and not self.cited

    def feed(self, piece: str, *, last: bool = False) -> str:
        text, self._held = self._held + piece, ""
        if not last and (unfinished := _UNFINISHED.search(text)):
            cut = unfinished.start() - text.endswith("\n\n")
            text, self._held = text[:cut], text[cut:]
        return "".join(map(self._trimmed, self._filter(text)))

    def _filter(self, text: str) -> Iterator[str]:
        at = 0
        for token in _TOKEN.finditer(text):
            yield "" if self._thinking else text[at : token.start()]
            yield self._replace(token)
            at = token.end()
        yield "" if self._thinking else text[at:]

    def _replace(self, token: re.Match[str]) -> str:
        text = token[0]
        if self._thinking:
            self._thinking = text != _END_THINK
            return ""
        if token["ticks"]:
            self._code = "" if text == self._code else self._code or text
        elif text == "\n\n":
            self._code = self._code if len(self._code) >= 3 else ""  # only a fence outlasts its paragraph
        elif self._code:
            pass
        elif token["numbers"]:
            return self._citation(token)
        else:
            self._thinking = text == _THINK
            self._marked |= text == REFUSAL_MARKER
            self._opens_with_marker |= self._marked and not self._started
            return ""
        return text

    def _citation(self, token: re.Match[str]) -> str:
        numbers = [int(number) for number in re.findall(r"\d+", token["numbers"])]
        if len(numbers) == 2 and re.search("[–-]", token["numbers"]):
            numbers = list(range(numbers[0], numbers[1] + 1))
        real = [number for number in numbers if 1 <= number <= self._passages]
        subscript = not (token["space"] or self._space) and _CODE_NAME.search(self._recent)
        if subscript or 0 in numbers or (not real and (len(numbers) > 2 or max(numbers, default=100) > 99)):
            return token[0]
        if self._opens_with_marker or not real:
            return ""
        self.cited += [number for number in dict.fromkeys(real) if number not in self.cited]
        return token["space"] + "".join(f"[{number}]" for number in real)

    def _trimmed(self, text: str) -> str:
        """Holds white space back until text follows it, which strips both ends of the reply."""
        text = self._space + text if self._started else text.lstrip()
        shown = text.rstrip()
        self._space = text[len(shown) :]
        self._started |= bool(shown)
        self._recent = (self._recent + shown)[-40:]
        return shown


def without_reasoning(reply: str) -> str:
    """For a whole reply. Some servers leave out the opening <think>."""
    return reply.rpartition(_END_THINK)[2].partition(_THINK)[0].strip()


def without_marks(answer: str) -> str:
    return ReplyFilter(0).feed(answer, last=True)
