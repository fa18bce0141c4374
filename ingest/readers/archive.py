"""The ZIP container of DOCX, PPTX and XLSX files."""

import zlib
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from ingest.readers.blocks import DamagedError, RefusedError
from ingest.readers.limits import MAX_UNPACKED_BYTES, check_size

_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
_MEDIA = ("/media/", "/embeddings/", "/fonts/")
_HEAD_BYTES = 4096


def without_media(path: Path, namespaces: Mapping[str, str] | None = None) -> BytesIO:
    """A checked copy of an Office file with its pictures and videos emptied, which parsers would load whole.

    `namespaces` are renamed at the head of each part, where they are declared.
    """
    kind = path.suffix[1:].upper()
    with path.open("rb") as file:
        if file.read(len(_COMPOUND_FILE)) == _COMPOUND_FILE:
            raise RefusedError(f"needs a password, or is in the old Office format; save it as a plain {kind} file")
    copy = BytesIO()
    try:
        with ZipFile(path) as source, ZipFile(copy, "w", ZIP_DEFLATED, compresslevel=1) as target:
            parts = {name for name in source.namelist() if not any(folder in name for folder in _MEDIA)}
            # zipfile never unpacks more than a part declares.
            unpacked = sum(source.getinfo(name).file_size for name in parts)
            check_size(unpacked, MAX_UNPACKED_BYTES, "too large when unpacked")
            source.getinfo("[Content_Types].xml")  # Every Office file has this part.
            for name in dict.fromkeys(source.namelist()):
                with source.open(name) as part, target.open(name, "w") as copied:
                    if name in parts:
                        head = part.read(_HEAD_BYTES)
                        for old, new in (namespaces or {}).items():
                            head = head.replace(old.encode(), new.encode())
                        copied.write(head)
                        copyfileobj(part, copied)
    except (BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, UnicodeDecodeError) as error:
        raise DamagedError(f"damaged, or not in {kind} format") from error
    return copy
