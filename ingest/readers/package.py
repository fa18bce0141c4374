"""The ZIP container of Office, OpenDocument and EPUB files."""

import posixpath
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from struct import error as struct_error
from typing import TypeAlias
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from lxml import etree

from ingest.readers.blocks import DamagedError
from ingest.readers.limits import MAX_FILE_BYTES, MAX_UNPACKED_BYTES, check_size

Element: TypeAlias = etree._Element

_MEDIA = ("/media/", "/embeddings/", "/fonts/", "pictures/")
_PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)


@contextmanager
def reporting_damage(kind: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, LookupError, NotImplementedError, struct_error, SyntaxError) as error:
        raise DamagedError(f"damaged, or not in {kind} format") from error


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = ZipFile(BytesIO(data))
        # Part names match in any case.
        self._parts = {part.filename.replace("\\", "/").lower(): part for part in self._archive.infolist()}
        # zipfile never unpacks more than a part declares.
        unpacked = sum(part.file_size for name, part in self._parts.items() if not _is_media(name))
        check_size(unpacked, MAX_UNPACKED_BYTES, "too large when unpacked")
        self._bytes_read = 0

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def read(self, name: str) -> bytes:
        part = self._parts[name.lower()]
        # A small file can refer to one part any number of times.
        self._bytes_read += part.file_size
        check_size(self._bytes_read, MAX_UNPACKED_BYTES + MAX_FILE_BYTES, "too large when unpacked")
        return self._archive.read(part)

    def xml(self, name: str) -> Element:
        return etree.fromstring(self.read(name), _PARSER)

    def stream(self, name: str, *tags: str) -> Iterator[Element]:
        """The elements with these tags, each freed after its turn."""
        with self._archive.open(self._parts[name.lower()]) as file:
            for _, element in etree.iterparse(file, tag=tags, resolve_entities=False, remove_comments=True):
                yield element
                element.clear()

    def related(self, name: str, kind: str = "") -> dict[str, str]:
        """The parts that a part refers to, by their ids. `kind` is the last word of the relationship's type."""
        folder, file = posixpath.split(name)
        if (listing := posixpath.join(folder, "_rels", f"{file}.rels")) not in self:
            return {}
        return {
            link.get("Id", ""): resolve(name, link.get("Target", ""))
            for link in self.xml(listing)
            if link.get("TargetMode") != "External" and (not kind or link.get("Type", "").endswith(f"/{kind}"))
        }

    def first_related(self, name: str, kind: str) -> str:
        """The name of that part, or "" if the file lacks it."""
        return next((part for part in self.related(name, kind).values() if part in self), "")

    def rewritten(self, changed: Mapping[str, Element]) -> bytes:
        """A copy with changed parts. A picture or video holds only its name, since parsers would load it whole."""
        parts = {name.lower(): etree.tostring(root, encoding="utf-8") for name, root in changed.items()}
        copy = BytesIO()
        with ZipFile(copy, "w", ZIP_DEFLATED, compresslevel=1) as target:
            for name, part in self._parts.items():
                target.writestr(part.filename, name if _is_media(name) else parts.get(name) or self._archive.read(part))
        return copy.getvalue()


def resolve(part: str, link: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(part), unquote(link))).lstrip("/")


def tag(element: Element) -> str:
    """The name without its namespace, which differs between versions of a format."""
    return str(element.tag).rpartition("}")[2]


def attributes(element: Element | None) -> dict[str, str]:
    """By their names without a namespace."""
    return {} if element is None else {str(name).rpartition("}")[2]: str(value) for name, value in element.items()}


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def empty(element: Element) -> None:
    """Unlike `clear`, this keeps the text that follows the element."""
    element.text, element[:] = None, []


def _is_media(name: str) -> bool:
    return any(folder in name for folder in _MEDIA)
