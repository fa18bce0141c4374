"""The text of OpenDocument files. anydoc miscounts their clauses, and runs comments and raised digits into the text."""

from collections.abc import Iterable, Iterator

from ingest.readers.blocks import Block, Heading, Picture, Prose, RefusedError
from ingest.readers.cells import Cell, spread
from ingest.readers.inline import Note, Raised, description, joined
from ingest.readers.lists import list_blocks
from ingest.readers.mathml import mathml
from ingest.readers.office.odf_numbering import Numbering
from ingest.readers.package import Element, Package, attributes, resolve, tag
from ingest.readers.symbols import box, drawn
from ingest.readers.tables import as_text, boxed_table

_Style = dict[str, str]
SPANS = ("rows-spanned", "columns-spanned", "columns-repeated")
_UNREAD = {"tracked-changes", "forms", "sequence-decls", "index-title-template", "notes", "ruby-text", "page-number"}
_SPACES = {"s": " ", "tab": " ", "line-break": "\n"}
_MAX_STYLE_DEPTH = 20
_MAX_COLUMNS = 64


class Text:
    def __init__(self, package: Package) -> None:
        if "META-INF/manifest.xml" in package and b"encryption-data" in package.read("META-INF/manifest.xml"):
            raise RefusedError("needs a password")
        self._package, self.content = package, package.xml("content.xml")
        self.shared = package.xml("styles.xml") if "styles.xml" in package else self.content
        roots = [self.shared, self.content]
        self._definitions = {
            attributes(node).get("name"): node for root in roots for node in root.iterfind("*/{*}style")
        }
        self._styles: dict[str | None, _Style] = {}
        self._numbering = Numbering(roots)
        self._ticks = {
            values.get("id"): values.get("current-state", values.get("state")) == "checked"
            for values in map(attributes, self.content.iter("{*}checkbox"))
        }

    def style(self, name: str | None, depth: int = 0) -> _Style:
        """A style's text properties, with those that it inherits."""
        if name not in self._styles and (node := self._definitions.get(name)) is not None and depth < _MAX_STYLE_DEPTH:
            own = attributes(node)
            parent = self.style(own.get("parent-style-name"), depth + 1)
            self._styles[name] = parent | own | attributes(node.find("{*}text-properties"))
        return self._styles.get(name, {})

    def blocks(self, nodes: Iterable[Element], style: _Style | None = None) -> Iterator[Block]:
        for node in nodes:
            match tag(node):
                case "p" | "h":
                    yield from self._paragraph(node, style or {})
                case "list":
                    first = attributes(node.find("*/{*}p")).get("style-name")
                    items = self._numbering.items(node, self.style(first).get("list-style-name"))
                    yield from list_blocks((label, self.blocks(item, style)) for label, item in items)
                case "table":
                    yield from self._table(node)
                case "object":
                    yield from self._object(node)
                case "annotation":
                    author = node.findtext("{*}creator") or "a reader"
                    yield Prose(f"(Comment by {author}: {as_text(self.blocks(node))})")
                case "desc" | "title" if text := description(node.text or ""):
                    yield Prose(text)
                case name if name not in _UNREAD and attributes(node).get("display") != "none":
                    yield from self.blocks(node, style)

    def pictures(self, node: Element) -> Iterator[Picture]:
        """The pictures in a document or slide that has no text beside its headings."""
        frames = (frame for frame in node.iter("{*}frame") if attributes(frame).get("class") == "title")
        titles = {paragraph for frame in [*frames, *node.iter("{*}notes")] for paragraph in frame.iter("{*}p")}
        if not any(joined(self._runs(p, {}, [])) for p in node.iter("{*}p") if p not in titles):
            names = dict.fromkeys(resolve("", attributes(image).get("href", "")) for image in node.iter("{*}image"))
            yield from (Picture(self._package.read(name)) for name in names if name in self._package)

    def _paragraph(self, node: Element, style: _Style) -> Iterator[Block]:
        floating: list[Block] = []
        text = joined(self._runs(node, style, floating))
        if text and tag(node) == "h":
            level = int(attributes(node).get("outline-level", 1))
            list_style = self.style(attributes(node).get("style-name")).get("list-style-name")
            yield Heading(f"{self._numbering.heading(node, level, list_style)} {text}".strip(), level)
        elif text:
            yield Prose(text)
        yield from floating

    def _runs(self, node: Element, outer: _Style, floating: list[Block]) -> Iterator[str]:
        """What is anchored in the text but stands apart from it, such as a text box, is added to `floating`."""
        style = outer | self.style(attributes(node).get("style-name"))
        yield _run(node.text, style)
        for child in node:
            name, values = tag(child), attributes(child)
            if name in _SPACES:
                yield _SPACES[name]
            elif name == "note":
                yield "" if _is_struck(style) else Note(as_text(self.blocks(child.iterfind("{*}note-body"))))
            elif name == "control" and values.get("control") in self._ticks:
                yield box(self._ticks[values["control"]])
            elif name == "fieldmark" and values.get("type", "").endswith("FORMCHECKBOX"):
                yield box(any(attributes(option).get("value") == "true" for option in child))
            elif name == "frame" and (formula := self._formula(child.find("{*}object"))):
                yield formula
            elif name == "annotation" or "drawing" in str(child.tag):
                floating += self.blocks([child])
            elif name not in _UNREAD and name != "number":
                yield from self._runs(child, style, floating)
            yield _run(child.tail, style)

    def _embedded(self, node: Element | None) -> Element | None:
        name = resolve("", f"{attributes(node).get('href')}/content.xml")
        return self._package.xml(name) if name in self._package else None

    def _formula(self, node: Element | None) -> str:
        root = self._embedded(node)
        return mathml(root) if root is not None and tag(root) == "math" else ""

    def _object(self, node: Element) -> Iterator[Block]:
        """A formula, or the title and data of a chart."""
        if formula := self._formula(node):
            yield Prose(formula)
        elif (root := self._embedded(node)) is not None:
            yield from self.blocks(root.iterfind(".//{*}chart/{*}title/{*}p"))
            yield from self.blocks(root.iterfind(".//{*}chart/{*}table"))

    def _table(self, node: Element) -> Iterator[Block]:
        rows, contents = [], []
        for row in table_rows(node):
            cells = []
            for cell in row.iterfind("{*}table-cell"):
                values = attributes(cell)
                contents.append(blocks := list(self.blocks(cell.iterchildren("{*}p", "{*}h", "{*}list", "{*}table"))))
                first = cell.find("{*}p/{*}span") if not cell.findtext("{*}p") else cell.find("{*}p")
                bold = self.style(attributes(first).get("style-name")).get("font-weight") == "bold"
                height, width, times = (int(values.get(f"number-{key}", 1)) for key in SPANS)
                cells += [(Cell(as_text(blocks), bold), height, width) for _ in range(min(times, _MAX_COLUMNS))]
            rows.append(cells)
        return boxed_table(spread(rows), contents)


def table_rows(node: Element) -> Iterator[Element]:
    for child in node:
        if tag(child) == "table-row":
            yield child
        elif tag(child) in ("table-header-rows", "table-rows", "table-row-group"):
            yield from table_rows(child)


def _is_struck(style: _Style) -> bool:
    line = style.get("text-line-through-type") or style.get("text-line-through-style", "none")
    return "none" not in (line, style.get("text-line-through-style")) or style.get("display") == "none"


def _run(text: str | None, style: _Style) -> str:
    if not text or _is_struck(style):
        return ""
    text = drawn(text.replace("\n", " "), style.get("font-name", "").removesuffix("1"))
    return text if style.get("text-position", "0").startswith(("0", "-", "sub")) else Raised(text)
