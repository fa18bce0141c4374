"""The labels of a DOCX file's numbered paragraphs.

anydoc counts only in Western numerals, and starts again wherever a list goes on under another id, which Word does not.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ingest.readers.numerals import numeral
from ingest.readers.package import Element, attributes
from ingest.readers.symbols import CHECKED, UNCHECKED, drawn

_NUMERALS = {
    **{"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"},
    **dict.fromkeys(["chineseCounting", "chineseCountingThousand", "japaneseCounting", "ideographDigital"], "一"),
    **dict.fromkeys(["taiwaneseCounting", "taiwaneseCountingThousand"], "一"),
    **dict.fromkeys(["chineseLegalSimplified", "ideographLegalTraditional"], "壹"),
    **dict.fromkeys(["decimalEnclosedCircle", "decimalEnclosedCircleChinese"], "①"),
    **{"ideographTraditional": "甲", "ideographZodiac": "子"},
}
_PLACEHOLDER = re.compile(r"%([1-9])")
_MAX_STYLE_DEPTH = 20
_MAX_LABEL_CHARACTERS = 100


class _List(NamedTuple):
    definition: str
    """Lists with one definition count on from each other."""
    levels: dict[int, Element]
    restarts: dict[int, int]


def labels(document: Element, numbering: Element, styles: Element | None) -> Iterator[tuple[Element, str]]:
    """Each numbered paragraph with its label. Plain bullets are left out."""
    lists = _lists(numbering)
    by_id = {attributes(style).get("styleId", ""): style for style in ([] if styles is None else styles)}
    counters: dict[str, dict[int, int]] = defaultdict(dict)
    for paragraph in document.findall(".//{*}p"):
        owners = [paragraph]
        while len(owners) < _MAX_STYLE_DEPTH and (name := _value(owners[-1], "pPr/{*}pStyle", "basedOn")) in by_id:
            owners.append(by_id[name])
        if not (own := lists.get(next(filter(None, (_value(owner, "pPr/{*}numPr/{*}numId") for owner in owners)), ""))):
            continue
        level = _level(owners, own)
        if (rule := own.levels.get(level)) is None:
            continue
        counts = counters[own.definition]
        counts[level] = own.restarts.pop(level, counts.get(level, _start(rule) - 1) + 1)
        for deeper in [other for other in counts if other > level]:
            if deeper not in own.levels or level < int(_value(own.levels[deeper], "lvlRestart") or deeper):
                del counts[deeper]
        if (label := _label(rule, own, counts)) is not None:
            yield paragraph, label


def _lists(numbering: Element) -> dict[str, _List]:
    definitions = {attributes(node).get("abstractNumId", ""): node for node in numbering.iterfind("{*}abstractNum")}
    by_style = {_value(node, "styleLink"): name for name, node in definitions.items() if _value(node, "styleLink")}
    lists = {}
    for node in numbering.iterfind("{*}num"):
        if (name := _value(node, "abstractNumId")) in definitions:
            name = by_style.get(_value(definitions[name], "numStyleLink"), name)
            rules = [*definitions[name].iterfind("{*}lvl"), *node.iterfind("{*}lvlOverride/{*}lvl")]
            restarts = {_index(part): int(start) for part in node if (start := _value(part, "startOverride"))}
            lists[attributes(node).get("numId", "")] = _List(name, {_index(rule): rule for rule in rules}, restarts)
    return lists


def _level(owners: list[Element], own: _List) -> int:
    """The paragraph tells its level, or its style does, or the level names the style."""
    linked = {_value(rule, "pStyle"): level for level, rule in own.levels.items()}
    for owner in owners:
        if level := _value(owner, "pPr/{*}numPr/{*}ilvl"):
            return int(level)
        if (name := attributes(owner).get("styleId")) in linked:
            return linked[name]
    return 0


def _label(rule: Element, own: _List, counts: dict[int, int]) -> str | None:
    def number(placeholder: re.Match[str]) -> str:
        if (other := own.levels.get(level := int(placeholder[1]) - 1)) is None or _value(other, "numFmt") == "none":
            return ""
        style = "" if rule.find("{*}isLgl") is not None else _NUMERALS.get(_value(other, "numFmt"), "")
        return numeral(counts.setdefault(level, _start(other)), style)

    template = _value(rule, "lvlText")[:_MAX_LABEL_CHARACTERS]
    if _value(rule, "numFmt") != "bullet":
        return _PLACEHOLDER.sub(number, template)
    sign = drawn(template, attributes(rule.find("{*}rPr/{*}rFonts")).get("ascii", ""))
    return sign if sign in (CHECKED, UNCHECKED) else None


def _value(node: Element, *paths: str) -> str:
    return next(filter(None, (attributes(node.find(f"{{*}}{path}")).get("val") for path in paths)), "")


def _index(node: Element) -> int:
    return int(attributes(node).get("ilvl", 0))


def _start(rule: Element) -> int:
    return int(_value(rule, "start") or 0)
