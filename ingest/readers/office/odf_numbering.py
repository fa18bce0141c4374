"""Count the list items and headings of an OpenDocument file, which stores only the rules for their labels."""

import re
from collections.abc import Iterable, Iterator

from ingest.readers.numerals import numeral
from ingest.readers.package import Element, attributes, tag

_Levels = dict[int, dict[str, str]]
_Counts = dict[int, int]

_PLACEHOLDER = re.compile(r"%(\d{1,2})%")


class Numbering:
    def __init__(self, roots: Iterable[Element]) -> None:
        self._styles: dict[str | None, _Levels] = {}
        self._outline: _Levels = {}
        for node in (node for root in roots for node in root.iter("{*}list-style", "{*}outline-style")):
            levels = {int(values["level"]): values for values in map(attributes, node) if "level" in values}
            self._styles[attributes(node).get("name")] = levels
            if tag(node) == "outline-style":
                self._outline = levels
        self._counts: dict[str | None, _Counts] = {}
        """By a list's id, and by a style's name for the latest list in that style."""
        self._headings: _Counts = {}
        self._open: list[tuple[_Levels, _Counts]] = []

    def items(self, node: Element, paragraph_style: str | None) -> Iterator[tuple[str, Element]]:
        """Each item with its label. Lists within an item are to be read before the next item is taken."""
        values = attributes(node)
        parent = node.getparent()
        nested = self._open and parent is not None and tag(parent) in ("list-item", "list-header")
        if nested:
            levels, counts = self._open[-1]
            levels = self._styles.get(values.get("style-name"), levels)
        else:
            style = values.get("style-name", paragraph_style)
            continued = values.get("continue-list", style if values.get("continue-numbering") == "true" else "")
            levels = self._styles.get(style, {})
            counts = self._headings if levels is self._outline else self._counts.get(continued, {})
            self._counts[style] = self._counts[values.get("id")] = counts
        level = 1 + sum(1 for _ in node.iterancestors("{*}list")) if nested else 1
        self._open.append((levels, counts))
        for item in node:
            # An item that only holds a deeper list has no label.
            counted = tag(item) == "list-item" and len(item) > 0 and tag(item[0]) != "list"
            own = attributes(item)
            rules = self._styles.get(own.get("style-override", ""), levels)
            yield _next_label(rules, counts, level, own.get("start-value")) if counted else "", item
        self._open.pop()

    def heading(self, node: Element, level: int, list_style: str | None) -> str:
        if list_style == "":  # The style turns numbering off.
            return ""
        values = attributes(node)
        if self._open or values.get("is-list-header") == "true" or not self._outline.get(level, {}).get("num-format"):
            return ""
        return _next_label(self._outline, self._headings, level, values.get("start-value"))


def _next_label(levels: _Levels, counts: _Counts, level: int, start: str | None) -> str:
    def first(level: int) -> int:
        return int(levels.get(level, {}).get("start-value", 1))

    def number(level: int) -> str:
        style = levels.get(level, {}).get("num-format", "").partition(",")[0]
        # Clause 2 of 第一条 is 1.2.
        is_part = level < deepest and not style.isascii()
        return style and numeral(counts.setdefault(level, first(level)), "" if is_part else style)

    deepest, rule = level, levels.get(level, {})
    counts[level] = int(start) if start else counts.get(level, first(level) - 1) + 1
    for deeper in [other for other in counts if other > level]:
        del counts[deeper]
    if "num-format" not in rule:
        return "-"
    if "num-list-format" in rule:
        return _PLACEHOLDER.sub(lambda found: number(int(found[1])), rule["num-list-format"]).strip()
    shown = range(max(1, level + 1 - int(rule.get("display-levels", 1))), level + 1)
    return (
        rule.get("num-prefix", "") + ".".join(filter(None, map(number, shown))) + rule.get("num-suffix", "")
    ).strip()
