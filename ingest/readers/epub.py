"""EPUB: web pages in the order of the book's spine."""

from collections.abc import Iterator
from pathlib import Path

from ingest.readers import html
from ingest.readers.blocks import Block, Caveat, Heading, RefusedError
from ingest.readers.package import Package, attributes, reporting_damage, resolve
from ingest.readers.text import decode

_ENCRYPTION = "META-INF/encryption.xml"


def read(path: Path) -> Iterator[Block]:
    with reporting_damage("EPUB"):
        package = Package(path.read_bytes())
        main = attributes(package.xml("META-INF/container.xml").find(".//{*}rootfile"))["full-path"]
        book = package.xml(main)
        parts = {item.get("id"): resolve(main, item.get("href", "")) for item in book.iterfind("{*}manifest/{*}item")}
        pages = dict.fromkeys(parts[entry.get("idref")] for entry in book.iterfind("{*}spine/{*}itemref"))
        locked = package.xml(_ENCRYPTION).iter("{*}CipherReference") if _ENCRYPTION in package else iter(())
        if any(resolve("", entry.get("URI", "")) in pages for entry in locked):
            raise RefusedError("protected against copying (DRM)")
        sheets = (name for name in set(parts.values()) if name.endswith(".css") and name in package)
        styles = "".join(package.read(name).decode(errors="replace") for name in sheets)
        yield Heading(book.findtext("{*}metadata/{*}title") or "", 0)
        for name in pages:
            if name not in package:
                yield Caveat(f"part of the file is missing: {name}")
            elif data := package.read(name):
                yield from html.parse(decode(data), styles)[1]
