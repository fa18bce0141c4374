"""PPTX. anydoc tells neither slides nor shapes apart, so a numbered mark is written before each shape."""

from collections.abc import Iterator
from functools import cache

from lxml import etree

from ingest.readers.blocks import Block, Caveat, Heading
from ingest.readers.office.number_formats import shown
from ingest.readers.office.slides import Box, Shape, Slide, slide_blocks
from ingest.readers.office.tree import Tree
from ingest.readers.package import Element, Package, attributes, remove, tag
from ingest.readers.symbols import drawn
from ingest.readers.tables import as_text
from ingest.readers.text import number_ranges

_MARK = "\U0010fffd"
_NOWHERE: Box = (0, 1e9, 1e9, 1e9)
"""Below all else, and as wide."""


def read(package: Package) -> Iterator[Block]:
    main = package.first_related("", "officeDocument") or "ppt/presentation.xml"
    parts = {main: package.xml(main)}
    names, layout_of = package.related(main), cache(lambda name: _placeholders(package, name))
    marks: list[tuple[Slide, Box | None]] = []
    slides, damaged = [], []
    for number, entry in enumerate(parts[main].findall("{*}sldIdLst/{*}sldId"), 1):
        slides.append(slide := Slide())
        try:
            name = names[next(str(value) for key, value in entry.items() if str(key).endswith("}id"))]
            parts |= _rewritten_parts(package, name)
        except (KeyError, etree.XMLSyntaxError):
            damaged.append(number)
            remove(entry)
            continue
        placeholders = layout_of(package.first_related(name, "slideLayout"))
        for shape in list(parts[name].iter("{*}sp", "{*}graphicFrame", "{*}pic", "{*}cxnSp")):
            shape.addprevious(_mark(parts[name], len(marks)))
            marks.append((slide, _box(shape) or _inherited_box(shape, placeholders) or _NOWHERE))
        # The notes follow the last shape.
        for shapes in parts[name].iterfind("{*}cSld/{*}spTree"):
            shapes.append(_mark(parts[name], len(marks)))
            marks.append((slide, None))
    if damaged:
        yield Caveat(f"cannot read {number_ranges('slide', damaged)}")
    if marks:
        _fill_slides(Tree(package.rewritten(parts), "pptx", lambda name: package.read(name.decode())), marks)
    yield from slide_blocks(slides)


def _fill_slides(tree: Tree, marks: list[tuple[Slide, Box | None]]) -> None:
    slide, box = marks[0]
    for node in tree.document.blocks:
        text = "".join(run.text or "" for run in node.content or [])
        if text.startswith(_MARK):
            slide, box = marks[int(text[1:])]
            if box:
                slide.shapes.append(Shape(box, []))
            else:
                slide.pictures += tree.pictures(block for shape in slide.shapes for block in shape.blocks)
            continue
        blocks = list(tree.blocks([node]))
        if not box or not slide.shapes:
            slide.notes = f"{slide.notes}\n{as_text(blocks)}".strip()
        elif blocks and isinstance(blocks[0], Heading):
            slide.title = f"{slide.title} {as_text(blocks)}".strip()
        else:
            slide.shapes[-1].blocks.extend(blocks)


def _rewritten_parts(package: Package, slide: str) -> dict[str, Element]:
    others = [name for kind in ("notesSlide", "chart", "diagramData") for name in package.related(slide, kind).values()]
    parts = {name: package.xml(name) for name in [slide, *filter(package.__contains__, others)]}
    for root in parts.values():
        for run in root.iter("{*}r", "{*}fld"):
            _restyle(run)
        for axis in root.iter("{*}xVal", "{*}yVal"):
            axis.tag = str(axis.tag).replace("xVal", "cat").replace("yVal", "val")
        for values in root.iter("{*}numCache"):
            for value in values.iterfind("{*}pt/{*}v"):
                value.text = shown(value.text or "", values.findtext("{*}formatCode") or "")
    return parts


def _restyle(run: Element) -> None:
    if (text := run.find("{*}t")) is None:
        return
    if run.get("type") == "slidenum":
        text.text = ""
    if (properties := run.find("{*}rPr")) is None:
        text.addprevious(properties := etree.Element(str(text.tag)[:-1] + "rPr"))
    # Said for each run, since italics are also inherited from the layout.
    properties.set("i", "0" if properties.get("baseline", "0").startswith(("0", "-")) else "1")
    letters, symbols = (attributes(properties.find(f"{{*}}{kind}")).get("typeface", "") for kind in ("latin", "sym"))
    text.text = "".join(drawn(c, symbols if c >= "\uf000" and symbols else letters) for c in text.text or "")


def _mark(slide: Element, number: int) -> Element:
    slides = etree.QName(slide).namespace
    drawing = str(slides).replace("presentationml", "drawingml")
    text = f"<a:p><a:r><a:t>{_MARK}{number}</a:t></a:r></a:p>"
    return etree.fromstring(f'<sp xmlns="{slides}" xmlns:a="{drawing}"><txBody>{text}</txBody></sp>')


def _box(shape: Element) -> Box | None:
    frame = next(iter(shape.findall("{*}spPr/{*}xfrm") + shape.findall("{*}xfrm")), None)
    if frame is None:
        return None
    x, y, width, height = _frame(frame, "off", "ext")
    for group in shape.iterancestors("{*}grpSp"):
        if (outer := group.find("{*}grpSpPr/{*}xfrm")) is not None:
            left, top, outer_width, outer_height = _frame(outer, "off", "ext")
            inner_left, inner_top, inner_width, inner_height = _frame(outer, "chOff", "chExt")
            across, down = (
                outer_width / inner_width if inner_width else 1,
                outer_height / inner_height if inner_height else 1,
            )
            x, y, width, height = (
                left + (x - inner_left) * across,
                top + (y - inner_top) * down,
                width * across,
                height * down,
            )
    return x, y, x + width, y + height


def _frame(frame: Element, offset: str, extent: str) -> list[float]:
    values = {key: value for node in frame if tag(node) in (offset, extent) for key, value in attributes(node).items()}
    return [float(values.get(key, 0)) for key in ("x", "y", "cx", "cy")]


def _placeholders(package: Package, layout: str) -> dict[str, Box]:
    """The boxes that a layout and its master give to placeholders, by index and by type."""
    boxes: dict[str, Box] = {}
    for name in filter(None, [layout and package.first_related(layout, "slideMaster"), layout]):
        for shape in package.xml(name).iter("{*}sp"):
            if box := _box(shape) or _inherited_box(shape, boxes):
                boxes |= dict.fromkeys(_placeholder_keys(shape), box)
    return boxes


def _inherited_box(shape: Element, boxes: dict[str, Box]) -> Box | None:
    return next((boxes[key] for key in _placeholder_keys(shape) if key in boxes), None)


def _placeholder_keys(shape: Element) -> list[str]:
    return [
        key for node in shape.iterfind("*/{*}nvPr/{*}ph") for key in (node.get("idx", "0"), node.get("type", "body"))
    ]
