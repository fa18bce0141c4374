"""DOCX. What anydoc would drop or misread is first rewritten as plain runs."""

from collections.abc import Iterator

from lxml import etree

from ingest.readers.blocks import Block, Caveat
from ingest.readers.inline import joined
from ingest.readers.office.docx_numbering import labels
from ingest.readers.office.tree import Tree
from ingest.readers.package import Element, Package, attributes, remove, tag
from ingest.readers.symbols import box, drawn, is_symbol_font

_OFF = ("0", "false", "off")


def read(package: Package) -> Iterator[Block]:
    main = package.first_related("", "officeDocument") or "word/document.xml"
    parts = {main: package.xml(main)}
    kinds = {}
    for kind in ("styles", "numbering", "footnotes", "endnotes", "comments", "header", "footer"):
        for name in package.related(main, kind).values():
            try:
                parts[name], kinds[name] = package.xml(name), kind
            except (KeyError, etree.XMLSyntaxError):
                yield Caveat(f"part of the file cannot be read: {name}")
    for root in parts.values():
        _spell_out(root)
        _restyle(root)
    margins = []
    for name, kind in kinds.items():
        if kind == "numbering":
            styles = parts.get(package.first_related(main, "styles"))
            for paragraph, label in labels(parts[main], parts[name], styles):
                _write_label(paragraph, label)
        elif kind == "styles":
            # anydoc makes a title a heading of the first level, which the next one would end.
            for style in parts[name].iterfind("{*}style/{*}name"):
                if attributes(style).get("val") == "Title":
                    style.set(_name(style, "val"), "Cover")
        elif kind == "comments":
            _place_comments(parts[main], parts[name])
        elif kind in ("header", "footer"):
            margins.append(_plain_text(parts[name]))
    yield from Tree(package.rewritten(parts), "docx", lambda name: package.read(name.decode())).read(margins)


def _spell_out(root: Element) -> None:
    for fonts in root.iter("{*}rFonts"):
        if is_symbol_font(font := attributes(fonts).get("ascii", "")):
            for text in _ancestor(fonts, 2).iterfind("{*}t"):
                text.text = drawn(text.text or "", font)
    for node in list(root.iter("{*}sym", "{*}noBreakHyphen", "{*}ptab", "{*}checkBox")):
        match tag(node):
            case "sym":
                values = attributes(node)
                node.addprevious(
                    _text(node, drawn(chr(max(32, int(values.get("char", "20"), 16))), values.get("font", "")))
                )
            case "checkBox":
                state = next(iter(node.findall("{*}checked") + node.findall("{*}default")), None)
                _ancestor(node, 2).addprevious(_text(node, box(_is_on(state))))
            case name:
                node.addprevious(_text(node, "-" if name == "noBreakHyphen" else " "))
        remove(node)


def _restyle(root: Element) -> None:
    # A fallback repeats a text box for older programs.
    for fallback in root.findall(".//{*}Fallback"):
        if _ancestor(fallback, 1).find("{*}Choice//{*}p") is not None:
            remove(fallback)
    etree.strip_elements(root, "{*}i", "{*}iCs", "{*}moveFrom", with_tail=False)
    for node in list(root.iter("{*}vertAlign", "{*}dstrike", "{*}vanish")):
        properties = _ancestor(node, 1)
        if attributes(node).get("val") == "superscript":
            properties.replace(node, _new(node, "i"))
        elif tag(node) != "vertAlign" and _is_on(node):
            etree.strip_elements(properties, "{*}strike")
            properties.replace(node, _new(node, "strike"))
    for mark in root.findall(".//{*}p/{*}pPr/{*}rPr/{*}del"):
        # A deleted paragraph would still take a number.
        if (paragraph := _ancestor(mark, 3)).find(".//{*}t") is None:
            remove(paragraph)


def _write_label(paragraph: Element, label: str) -> None:
    """As text, in place of the paragraph's numbering."""
    for properties in paragraph.iterfind("{*}pPr"):
        etree.strip_elements(properties, "{*}numPr")
        properties.append(unnumbered := _new(paragraph, "numPr"))
        etree.SubElement(unnumbered, _name(paragraph, "numId"), {_name(paragraph, "val"): "0"})
        if _plain_text(paragraph) or paragraph.find(".//{*}oMath") is not None:
            properties.addnext(run := _new(paragraph, "r"))
            run.append(_text(run, f"{label} "))


def _place_comments(document: Element, comments: Element) -> None:
    by_id = {attributes(comment).get("id"): comment for comment in comments}
    for mark in reversed(document.findall(".//{*}commentReference")):
        comment, anchor = by_id.pop(attributes(mark).get("id"), None), next(mark.iterancestors("{*}p"), None)
        if comment is not None and anchor is not None and (text := _plain_text(comment)):
            anchor.addnext(paragraph := _new(mark, "p"))
            author = attributes(comment).get("author") or "a reader"
            etree.SubElement(paragraph, _name(mark, "r")).append(_text(mark, f"(Comment by {author}: {text})"))


def _plain_text(part: Element) -> str:
    lines = (
        joined(
            node.text or " "
            for run in paragraph.iter("{*}r")
            if next(run.iterancestors("{*}p")) is paragraph and not _is_on(run.find("{*}rPr/{*}strike"))
            for node in run.iterchildren("{*}t", "{*}tab", "{*}br")
        )
        for paragraph in part.iter("{*}p")
    )
    return "\n".join(filter(None, lines))


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attributes(switch).get("val") not in _OFF


def _ancestor(node: Element, steps: int) -> Element:
    return [node, *node.iterancestors()][: steps + 1][-1]


def _name(like: Element, name: str) -> str:
    return f"{{{etree.QName(like).namespace}}}{name}"


def _new(like: Element, name: str) -> Element:
    return etree.Element(_name(like, name))


def _text(like: Element, text: str) -> Element:
    node = _new(like, "t")
    node.text = text
    node.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return node
