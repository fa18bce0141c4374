"""Citation marks and source labels, and the filter that a model's reply passes through."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from langchain_core.documents import Document

from rag_memory.index.chunk import PLACE_KEYS
from rag_memory.prompts import REFUSAL_MARKER

_THINK, _END_THINK = "<think>", "</think>"
_LABEL = r"(?i:sources?|passages?|citations?|cite|doc(?:ument)?s?|refs?|来源|引用|文档|段落)[ :：]{0,2}"
_NUMBERS = rf"[0-9]{{1,3}}(?: ?[,;，；、–-] ?(?:{_LABEL})?[0-9]{{1,3}}){{0,9}}"
_MARK = rf"(?:\[\[[0-9]{{1,3}}\]\]|[\[【［](?:\^|{_LABEL})?{_NUMBERS}(?:†[^\[\]【】\n]{{0,60}})?[\]】］])"
_MARKS = re.compile(_MARK)
_TOKEN = re.compile(
    rf"(?P<ticks>`+)|\n\n|{_THINK}|{_END_THINK}"
    rf"|(?P<space> ?)(?P<stress>[*_]{{0,3}})(?:(?P<marks>{_MARK}{{1,12}})|{re.escape(REFUSAL_MARKER)})(?P=stress)"
)
_MOST_HELD = 1500
"""No token is longer."""

# What may yet become a token, or change how the one before it is read.
_UNFINISHED = re.compile(
    r"(?:[ *_]{0,4}(?:[\[【［]{1,2}[^\[\]【】［］\n]{0,110}+(?:[\]】］]{1,2}+|\Z)){1,12}+[ *_]{0,4}"
    r"|`{1,20}|\n|[ *_]{1,4}|"
    + "|".join(re.escape(word[:n]) for word in (_THINK, _END_THINK) for n in range(1, len(word)))
    + r")\Z"
)
_NUMBER_OR_RANGE = re.compile(r"([0-9]{1,3})(?: ?[–-] ?([0-9]{1,3}))?")
_ONLY_A_CITATION = re.compile(rf"[\^†【]|\[\[|{_LABEL}")
_ENDS_CLAUSE = re.compile(r" ?(?:[.,;:!?)|\n。，；：！？）、\[]|\Z)")
_WORD_BEFORE = re.compile(r"[A-Za-z]\w{0,30}\Z|[)\]]\Z", re.ASCII)
_CODE_BEFORE = re.compile(r"(?:[A-Za-z]\.[A-Za-z]\w{0,30}|\w_\w{1,30}|\b[A-Za-z]|\w\(\)|\w\[\w{1,20}\])\Z", re.ASCII)
_VALUE_FOLLOWS = re.compile(
    r"(?:\b(?:is|are|was|were|be|equals|returns|range|interval|list|array|within|between|(?<!according )(?<!refer )to)"
    r"|[=∈为是]|范围|区间)\Z",
    re.IGNORECASE,
)
_ESCAPES = {ord(bracket): "\\" + bracket for bracket in "[]【】［］"}
_INVENTED_WITHIN = 10
"""A model that invents a citation counts on from the last passage. A larger number is part of the text."""


def source_label(passage: Document) -> str:
    """Such as `plans.md > Refunds (lines 4-9)`."""
    metadata = passage.metadata
    label = " > ".join(str(metadata[key]) for key in ("source", "heading") if metadata.get(key)) or "passage"
    parts = [(key, str(metadata[key])) for key in PLACE_KEYS if key in metadata]
    places = [f"{key.removesuffix('s') if value.isdigit() else key} {value}" for key, value in parts]
    place = ", ".join(places + ["OCR"] * bool(metadata.get("ocr")))
    return f"{label} ({place})" if place else label


class ReplyFilter:
    """Drops reasoning, the refusal marker and invented citations from a reply, however it is cut into pieces.

    Brackets that may be something else, as in `argv[1]` or "the range is [1, 64]", stay as they are and cite nothing.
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
        text = self._held + piece
        unfinished = None if last else _UNFINISHED.search(text, max(0, len(text) - _MOST_HELD))
        return "".join(map(self._trimmed, self._filter(text, unfinished.start() if unfinished else len(text))))

    def _filter(self, text: str, settled: int) -> Iterator[str]:
        at = 0
        for token in _TOKEN.finditer(text):
            if token.end() > settled:
                settled = min(settled, token.start())
                break
            yield "" if self._thinking else text[at : token.start()]
            yield self._replace(token)
            at = token.end()
        self._held = text[settled:]
        yield "" if self._thinking else text[at:settled]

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
        elif token["marks"]:
            return self._citation(token)
        else:
            self._thinking = text == _THINK
            self._marked |= REFUSAL_MARKER in text
            self._opens_with_marker |= self._marked and not self._started
            return ""
        return text

    def _citation(self, token: re.Match[str]) -> str:
        marks = [_numbers_in(mark) for mark in _MARKS.findall(token["marks"])]
        numbers = list(dict.fromkeys(number for mark in marks for number in mark))
        real = [number for number in numbers if number <= self._passages]
        if not numbers or 0 in numbers or max(numbers) > self._passages + _INVENTED_WITHIN:
            return token[0]
        if not (_ONLY_A_CITATION.search(token["marks"]) or self._reads_as_citation(token, marks, real == numbers)):
            return token[0]
        return self._written(token, real)

    def _written(self, token: re.Match[str], real: list[int]) -> str:
        if self._opens_with_marker or not real:
            return ""
        self.cited += [number for number in real if number not in self.cited]
        return token["space"] + "".join(f"[{number}]" for number in real)

    def _reads_as_citation(self, token: re.Match[str], marks: list[list[int]], all_real: bool) -> bool:
        following, is_list = token.string[token.end() : token.end() + 2], any(len(mark) > 1 for mark in marks)
        ends_clause = bool(_ENDS_CLAUSE.match(following))
        if following.startswith("(") or _VALUE_FOLLOWS.search(self._recent):
            return False
        if not (token["space"] or self._space) and _WORD_BEFORE.search(self._recent):
            return all_real and ends_clause and not _CODE_BEFORE.search(self._recent)
        if is_list:
            return all_real and (ends_clause or self._recent.endswith((".", "。")))
        return all_real or ends_clause or len(marks) > 1

    def _trimmed(self, text: str) -> str:
        """Holds white space back until text follows it, which strips both ends of the reply."""
        text = self._space + text if self._started else text.lstrip()
        shown = text.rstrip()
        self._space = text[len(shown) :]
        self._started |= bool(shown)
        self._recent = (self._recent + shown)[-40:]
        return shown


class _Rewriter(ReplyFilter):
    """Changes nothing but what reads as a citation."""

    def __init__(self, passages: int, write: Callable[[re.Match[str], list[int]], str]) -> None:
        super().__init__(passages)
        self._write = write

    def apply(self, text: str) -> str:
        start, end = len(text) - len(text.lstrip()), len(text.rstrip())
        return text[:start] + self.feed(text, last=True) + text[max(start, end) :]

    def _replace(self, token: re.Match[str]) -> str:
        return token[0] if "think>" in token[0] or REFUSAL_MARKER in token[0] else super()._replace(token)

    def _written(self, token: re.Match[str], real: list[int]) -> str:
        return self._write(token, real)


def escaped(text: str, passages: int) -> str:
    """A document's text, with a backslash before each bracket that would otherwise be read as a citation."""
    return _Rewriter(passages, lambda token, _: token[0].translate(_ESCAPES)).apply(text)


def rewritten(answer: str, cited: Collection[int], write: Callable[[int], str]) -> str:
    """A finished answer, with `write(n)` in place of each citation."""

    def each(token: re.Match[str], real: list[int]) -> str:
        return token["space"] + "".join(map(write, real)) if real and set(real) <= set(cited) else token[0]

    return _Rewriter(max(cited, default=0), each).apply(answer)


def without_reasoning(reply: str) -> str:
    """For a whole reply. Some servers leave out the opening <think>."""
    return reply.rpartition(_END_THINK)[2].partition(_THINK)[0].strip()


def without_marks(answer: str, cited: Iterable[int] = ()) -> str:
    """An answer without its citations. If their numbers are unknown, only those that end a clause are found."""
    return _Rewriter(max(cited, default=0), lambda *_: "").apply(answer).strip()


def _numbers_in(mark: str) -> list[int]:
    found = _NUMBER_OR_RANGE.findall(mark.partition("†")[0])
    return [number for first, last in found for number in range(int(first), int(last or first) + 1)]
