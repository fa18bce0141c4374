"""Documents, slides and spreadsheets. The content tells the format, since a suffix is often wrong."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import anydoc

from ingest.readers.blocks import Block, DamagedError, RefusedError
from ingest.readers.office.compound import SIGNATURE, Compound
from ingest.readers.package import Package, reporting_damage

_ZIP_FORMATS = ("docx", "pptx", "xlsx", "odt", "odp", "ods")
_OTHER_FORMATS = ("doc", "ppt", "xls", "rtf")


def read(path: Path) -> Iterator[Block]:
    data, suffix = path.read_bytes(), path.suffix[1:].upper()
    with reporting_damage(suffix):
        package = Package(data) if data.startswith(b"PK") else None
        kind: str | None = anydoc.format_from_bytes(data) or (anydoc.format_from_path(path) if package else None)
        if kind == "xlsx" and not package:
            kind = "xls"
        if kind in (_ZIP_FORMATS if package else _OTHER_FORMATS):
            yield from import_module(f"{__name__}.{kind}").read(package or data)
        elif data.startswith(SIGNATURE):
            if Compound(data).read("EncryptionInfo"):
                raise RefusedError("needs a password")
            raise DamagedError("damaged, or in a format older than Office 97")
        elif not package and suffix in ("DOC", "XLS", "RTF"):
            yield from import_module(f"ingest.readers.{_export_format(data, suffix)}").read(path)
        else:
            raise DamagedError(f"damaged, or not in {suffix} format")


def _export_format(data: bytes, suffix: str) -> str:
    """Wikis and accounting systems export web pages and plain text under Office's suffixes."""
    head = data[:2000].replace(b"\0", b"").lower()
    if b"mime-version:" in head:
        return "mail"
    if b"<?mso-application" in head:
        raise RefusedError(f"in the XML format of Office 2003; save it as {suffix[:3]}X")
    if head.lstrip(b"\xef\xbb\xbf\xff\xfe \r\n\t").startswith(b"<"):
        return "html"
    return "delimited" if suffix == "XLS" else "markdown"
