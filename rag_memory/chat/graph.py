"""Draws facts as an SVG picture. Labels are text, so the viewer's own fonts show any script."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from xml.etree.ElementTree import Element, SubElement, tostring

from rich.cells import cell_len, set_cell_size

ROW, BOX, MARGIN, CELL, BEND = 46, 30, 20, 8.5, 50
LONGEST_LABEL = 40
INK, LINE, FILL = "#1f2933", "#52708f", "#e6f0fa"


@dataclass
class _Node:
    label: str
    column: int
    row: int
    parent: "_Node | None"
    relation: str
    repeated: bool


def draw_facts(facts: Iterable[Sequence[str]]) -> str:
    """SVG for facts that start with subject, relation and object, such as those of `memory.facts.facts_of`.

    Facts grow as trees from left to right, so no lines cross. A name that is reached again gets a dashed box.
    """
    nodes = _lay_out(facts)
    columns = [[node for node in nodes if node.column == n] for n in range(len({node.column for node in nodes}))]
    boxes = [max(_width(node.label) for node in column) for column in columns]
    gaps = [*(BEND + max(_width(node.relation) for node in column) for column in columns[1:]), MARGIN]
    lefts = list(accumulate(map(sum, zip(boxes, gaps, strict=False)), initial=MARGIN))
    width, height = lefts[-1], _middle(max((node.row for node in nodes), default=0)) + BOX // 2 + MARGIN

    svg = _add(None, "svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}", width=width)
    _add(svg, "rect", width=width, height=height, fill="white")
    drawing = _add(svg, "g", font_family="sans-serif", font_size=14, text_anchor="middle")
    for node in nodes:
        x, y, box = lefts[node.column], _middle(node.row), boxes[node.column]
        if node.parent:
            start = lefts[node.parent.column] + boxes[node.parent.column]
            top, turn, level = _middle(node.parent.row), start + BEND // 2, start + BEND
            line = f"M{start} {top}H{turn}V{y}H{x}m-8 -4l8 4l-8 4"
            _add(drawing, "path", d=line, fill="none", stroke=LINE, stroke_width=1.5)
            _add(drawing, "text", x=(level + x) // 2 - 12, y=y - 7, fill=LINE).text = node.relation
        look = {"fill": "white", "stroke_dasharray": "4 3"} if node.repeated else {"fill": FILL}
        _add(drawing, "rect", x=x, y=y - BOX // 2, width=box, height=BOX, rx=8, stroke=LINE, **look)
        _add(drawing, "text", x=x + box // 2, y=y + 5, fill=INK).text = node.label
    return tostring(svg, encoding="unicode")


def _lay_out(facts: Iterable[Sequence[str]]) -> list[_Node]:
    """Depth first. A node shares its row with its first child."""
    about: dict[str, list[Sequence[str]]] = {}
    for fact in facts:
        about.setdefault(fact[0].casefold(), []).append(fact)
    objects = {fact[2].casefold() for group in about.values() for fact in group}
    roots = sorted(about, key=objects.__contains__)
    waiting: list[tuple[_Node | None, str, str]] = [(None, "", about[key][0][0]) for key in reversed(roots)]
    nodes, seen, row = [], set(), 0
    while waiting:
        parent, relation, name = waiting.pop()
        key = name.casefold()
        if parent is None and key in seen:
            continue
        node = _Node(_label(name), parent.column + 1 if parent else 0, row, parent, _label(relation), key in seen)
        nodes.append(node)
        seen.add(key)
        children = about.pop(key, [])
        waiting += [(node, fact[1], fact[2]) for fact in reversed(children)]
        row += not children
    return nodes


def _label(text: str) -> str:
    """One short line, without the characters that XML forbids."""
    text = "".join(filter(str.isprintable, " ".join(text.split())))
    return text if cell_len(text) <= LONGEST_LABEL else set_cell_size(text, LONGEST_LABEL - 1).rstrip() + "…"


def _width(label: str) -> int:
    return round(CELL * cell_len(label)) + 24


def _middle(row: int) -> int:
    return MARGIN + BOX // 2 + ROW * row


def _add(parent: Element | None, tag: str, **attributes: object) -> Element:
    spelled = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    return Element(tag, spelled) if parent is None else SubElement(parent, tag, spelled)
