"""Blocks from anydoc's document tree.

The tree tells struck-out and italic text, but not raised, hidden or deleted text. So each format's module first
rewrites its file: what is hidden or deleted is struck out, and italics mark what is raised, and nothing else.
"""

from collections.abc import Callable, Iterable, Iterator

import anydoc

from ingest.readers.blocks import Block, Code, DamagedError, Heading, Picture, Prose, RefusedError, Table
from ingest.readers.cells import Cell
from ingest.readers.inline import Note, Raised, description, joined
from ingest.readers.lists import list_blocks
from ingest.readers.markdown import title_first
from ingest.readers.numerals import numeral
from ingest.readers.symbols import box
from ingest.readers.tables import as_text, boxed_table

_MARKERS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_PICTURES = ("image/png", "image/jpeg", "image/tiff", "image/bmp", "image/gif", "image/webp")


class Tree:
    def __init__(self, data: bytes, kind: anydoc.Format, load: Callable[[bytes], bytes] = bytes) -> None:
        """`load` gives a picture for what the file holds in its place."""
        try:
            # Unlike to_markdown, this has no mode that sends the file to a service.
            self.document = anydoc.to_document(data, kind)
        except anydoc.EncryptedError as error:
            raise RefusedError("needs a password") from error
        except anydoc.ResourceLimitError as error:
            raise RefusedError(f"too large or too deeply nested ({error}); split it into smaller files") from error
        except anydoc.ConvertError as error:
            raise DamagedError(f"damaged, or not in {kind.upper()} format ({error})") from error
        self._notes = {note.id: note.blocks for note in self.document.notes}
        self._assets, self._load = self.document.assets, load
        self.signs: dict[int, str] = {}
        """What the characters stand for that were written into the file in place of others."""
        self.relabel: Callable[[str], str] = str
        """Gives a list's or a heading's label as it is shown."""
        self._images: dict[int, None] = {}
        self._descriptions: set[str] = set()

    def read(self, margins: Iterable[str] = ()) -> Iterator[Block]:
        """A text document, followed by what its headers and footers say."""
        blocks = list(self.body())
        # Word's Title style is no heading style.
        yield from title_first(blocks)
        yield from self.pictures(blocks)
        yield from (Prose(text) for text in dict.fromkeys(margins) if any(map(str.isalpha, text)))

    def body(self) -> Iterator[Block]:
        return self.blocks(self.document.blocks)

    def pictures(self, blocks: Iterable[Block]) -> Iterator[Picture]:
        """The pictures met since the last call, if `blocks` have no text beside headings and descriptions."""
        images, self._images = self._images, {}
        if not any(isinstance(b, Table) or (isinstance(b, Prose) and b.text not in self._descriptions) for b in blocks):
            assets = (self._assets[image] for image in images)
            yield from (Picture(self._load(asset.data)) for asset in assets if asset.media_type in _PICTURES)

    def blocks(self, nodes: Iterable[anydoc.Block]) -> Iterator[Block]:
        for node in nodes:
            if node.table:
                yield from self._table(node.table)
            elif node.list:
                yield from self._list(node.list)
            elif node.blocks:
                yield from self.blocks(node.blocks)
            elif node.text:
                yield Prose(f"${node.text}$") if node.kind == "math" else Code(node.text, node.lang or "")
            else:
                yield from self._paragraph(node)

    def _paragraph(self, node: anydoc.Block) -> Iterator[Block]:
        runs = list(self._runs(node.content or []))
        if node.level and runs:
            runs[0] = self.relabel(runs[0])  # A heading's number is its first run.
        if text := joined(runs):
            yield Heading(text, node.level) if node.level else Prose(text)

    def _runs(self, nodes: Iterable[anydoc.Inline]) -> Iterator[str]:
        for node in nodes:
            match node.kind:
                case "text" if node.text and node.style and not node.style.strike:
                    text = node.text.translate(self.signs) if self.signs else node.text
                    yield Raised(text) if node.style.italic else text
                case "link":
                    yield from self._runs(node.content or [])
                case "line_break":
                    yield "\n"
                case "math":
                    yield f"${node.text}$"
                case "checkbox":
                    yield box(bool(node.checked))
                case "note_ref":
                    # Taken out, so that a note is given once and cannot hold itself.
                    yield Note(as_text(self.blocks(self._notes.pop(node.note_id or "", []))))
                case "image":
                    if node.source and node.source.asset_id is not None:
                        self._images[node.source.asset_id] = None
                    self._descriptions.add(text := description(node.alt or ""))
                    yield f" {text} " if text else ""

    def _list(self, node: anydoc.List) -> Iterator[Block]:
        items = []
        for number, item in enumerate(node.items, node.start):
            usual = "-" if node.marker == "bullet" else f"{numeral(number, _MARKERS.get(node.marker, ''))}."
            only_nests = bool(item.blocks) and item.blocks[0].kind == "list"
            items.append(("" if only_nests else self.relabel(item.marker_label or usual), self.blocks(item.blocks)))
        return list_blocks(items)

    def _table(self, node: anydoc.Table) -> Iterator[Block]:
        grid: list[list[str]] = []
        contents: list[list[Block]] = []
        for slots in node.grid:
            grid.append([])
            for slot in slots:
                if cell := slot.cell:
                    contents.append(list(self.blocks(nodes := cell.blocks)))
                    grid[-1].append(Cell(as_text(contents[-1]), _is_bold(nodes)))
                else:
                    grid[-1].append(grid[slot.origin_row or 0][slot.origin_col or 0])
        return boxed_table(grid, contents)


def _is_bold(nodes: Iterable[anydoc.Block]) -> bool:
    runs = [run for node in nodes for run in node.content or [] if run.text and run.text.strip()]
    return bool(runs) and all(run.style and run.style.bold for run in runs)
