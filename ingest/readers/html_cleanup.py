"""Take from a page what is no content or is struck out, and bring its footnotes to their marks."""

import re

from lxml import etree

from ingest.readers.package import Element, empty

FOOTNOTE = "footnote-text"
"""The tag of a footnote that has been moved to its mark."""

_DROPPED = (
    "title",
    "script",
    "style",
    "template",
    "nav",
    "svg",
    "iframe",
    "video",
    "audio",
    "s",
    "strike",
    "del",
    "rt",
)
_FURNITURE = {"navheader", "navfooter", "docnav", "headerlink"}
_STRUCK = re.compile(r"text-decoration(?:-line)?\s{0,9}:[^;:}]{0,60}line-through", re.IGNORECASE)
_HIDDEN = re.compile(r"display\s{0,9}:\s{0,9}none", re.IGNORECASE)
_SELECTOR = re.compile(r"(\w{0,20})\.([\w-]{1,100})|#([\w-]{1,100})")
_NOTE_LINK = re.compile(r"footnote|noteref|#_?ft?n[\d:.-]", re.IGNORECASE)
_NOTE_BLOCKS = ("p", "li", "div", "aside", "dd")
_MAX_MARK_CHARACTERS = 6


def clean_up(root: Element, styles: str) -> None:
    struck = _struck_selectors(styles + "".join(sheet.text or "" for sheet in root.iter("style")))
    for node in root.iter():
        if node.attrib and _is_unwanted(node, struck):
            node.tag = _DROPPED[0]
    for choice in root.iter("option"):
        if "selected" not in choice.attrib:
            choice.tag = _DROPPED[0]
    etree.strip_elements(root, *_DROPPED, with_tail=False)
    _move_footnotes(root)
    # Old pages leave hundreds of these open.
    etree.strip_tags(root, "font", "span", "a")


def _struck_selectors(styles: str) -> set[tuple[str, str, str]]:
    """Tag, class and id of the simple selectors whose rule strikes text out."""
    rules = (rule.rpartition("{") for rule in styles.split("}"))
    selectors = (
        part for head, _, body in rules if _STRUCK.search(body) for part in head.rpartition("*/")[2].split(",")
    )
    matches = (_SELECTOR.fullmatch(selector.replace("<!--", "").strip()) for selector in selectors)
    return {(found[1] or "", found[2] or "", found[3] or "") for found in matches if found}


def _is_unwanted(node: Element, struck: set[tuple[str, str, str]]) -> bool:
    classes, style = node.get("class", "").split(), node.get("style", "")
    if node.get("role") == "navigation" or not _FURNITURE.isdisjoint(classes):
        return True
    # A hidden part that has a name can be opened, as a tab is.
    is_hidden = ("hidden" in node.attrib or _HIDDEN.search(style)) and not (node.get("id") or classes)
    names = [(tag, name, "") for name in classes for tag in ("", node.tag)] + [("", "", node.get("id"))]
    if not (is_hidden or _STRUCK.search(style) or "line-through" in classes or not struck.isdisjoint(names)):
        return False
    if node.tag in ("td", "th"):
        # The cell stays, or its neighbours would move to another column.
        empty(node)
    return node.tag not in ("td", "th", "html", "body")


def _move_footnotes(root: Element) -> None:
    targets = {name: node for node in root.iter() for name in (node.get("id"), node.get("name")) if name}
    passed = set()
    for node in list(root.iter()):
        passed.add(node)
        target = targets.get(node.get("href", "").removeprefix("#")) if node.tag == "a" else None
        if target is None or target in passed or not _NOTE_LINK.search(" ".join(map(str, node.values()))):
            continue
        note = target if target.tag in _NOTE_BLOCKS else next(target.iterancestors(*_NOTE_BLOCKS), None)
        if note is None or note in passed or note.tag == FOOTNOTE or not _is_mark(node):
            continue
        passed.update(note.iter())
        for link in note.iter("a"):
            if link.get("href", "").startswith("#") and _is_mark(link):
                empty(link)
        node.tag, node.text, node[:], note.text = FOOTNOTE, note.text, list(note), None
        if (parent := node.getparent()) is not None and parent.tag == "sup":
            parent.tag = "span"


def _is_mark(link: Element) -> bool:
    return len("".join(map(str, link.itertext())).strip()) <= _MAX_MARK_CHARACTERS
