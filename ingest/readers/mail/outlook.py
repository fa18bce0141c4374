"""Outlook's MSG. Each property of a message is a stream or a table entry, under a number from [MS-OXPROPS]."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email import message_from_string
from email.utils import parsedate_to_datetime
from struct import iter_unpack

from compressed_rtf import decompress

from ingest.readers import html
from ingest.readers.blocks import Block, DamagedError, RefusedError
from ingest.readers.limits import MAX_ATTACHMENT_DEPTH
from ingest.readers.mail.message import Attachment, Mail, plain_body
from ingest.readers.office import rtf
from ingest.readers.office.compound import Compound
from ingest.readers.text import text_of

_SUBJECT, _HEADERS, _SENDER, _SENDER_ADDRESS, _SENDER_SMTP, _TO, _CC = 0x37, 0x7D, 0xC1A, 0xC1F, 0x5D01, 0xE04, 0xE03
_SENT, _RECEIVED, _INTERNET_CODE_PAGE, _CODE_PAGE = 0x39, 0xE06, 0x3FDE, 0x3FFD
_PLAIN, _RTF, _HTML = 0x1000, 0x1009, 0x1013
_DISPLAY_NAME, _DATA, _SHORT_NAME, _LONG_NAME, _CONTENT_ID = 0x3001, 0x3701, 0x3704, 0x3707, 0x3712
_EMBEDDED = "__substg1.0_3701000D/"
_CHARSETS = {65001: "utf-8", 28591: "cp1252", 20127: "cp1252", 54936: "gb18030"}
_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)


class _Properties:
    def __init__(self, file: Compound, folder: str, head_bytes: int, charset: str | None = None) -> None:
        self._file, self._folder = file, folder
        table = file.read(f"{folder}__properties_version1.0")[head_bytes:]
        self.numbers = {key: value for _, key, _, value in iter_unpack("<HHIQ", table[: len(table) // 16 * 16])}
        self.charset = self.charset_in(_CODE_PAGE) or charset or self.charset_in(_INTERNET_CODE_PAGE)

    def charset_in(self, key: int) -> str | None:
        page = self.numbers.get(key, 0) & 0xFFFF
        return _CHARSETS.get(page, f"cp{page}") if page else None

    def data(self, key: int, kind: str = "0102") -> bytes:
        return self._file.read(f"{self._folder}__substg1.0_{key:04X}{kind}")

    def text(self, *keys: int) -> str:
        """The first of these properties that has any."""
        texts = (
            self.data(key, "001F").decode("utf-16-le", "replace")
            or text_of(self.data(key, "001E").rstrip(b"\0"), self.charset)
            for key in keys
        )
        return next(filter(None, (text.rstrip("\0") for text in texts)), "")


def parse(data: bytes) -> Mail:
    file = Compound(data)
    attached: dict[str, set[str]] = defaultdict(set)
    for path in file.paths():
        for depth, name in enumerate(path[:-1]):
            if name.startswith("__attach_"):
                attached["".join(f"{part}/" for part in path[:depth])].add(name)
    return _message(file, "", attached)


def _message(file: Compound, folder: str, attached: dict[str, set[str]]) -> Mail:
    own = _Properties(file, folder, 24 if folder else 32)
    name, address = own.text(_SENDER), own.text(_SENDER_SMTP, _SENDER_ADDRESS)
    sender = f"{name} <{address}>".strip() if "@" in address and "/" not in address and address != name else name
    fields = {"From": sender, "To": own.text(_TO), "Cc": own.text(_CC), "Subject": own.text(_SUBJECT)}
    attachments = [
        attachment
        for child in sorted(attached[folder])
        for attachment in _attachment(file, f"{folder}{child}/", attached, own.charset)
    ]
    return Mail({name: value for name, value in fields.items() if value}, _date(own), _body(own), attachments)


def _attachment(
    file: Compound, folder: str, attached: dict[str, set[str]], charset: str | None
) -> Iterator[Attachment]:
    own = _Properties(file, folder, 8, charset)
    name = own.text(_LONG_NAME, _SHORT_NAME, _DISPLAY_NAME)
    if data := own.data(_DATA):
        # A picture that the text refers to is a logo or the like.
        if not (own.text(_CONTENT_ID) and name.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".bmp"))):
            yield Attachment(name or "unnamed", data)
    elif file.read(f"{folder}{_EMBEDDED}__properties_version1.0"):
        too_deep = folder.count(_EMBEDDED) >= MAX_ATTACHMENT_DEPTH
        yield Attachment(name, b"" if too_deep else _message(file, folder + _EMBEDDED, attached), is_mail=True)


def _date(own: _Properties) -> datetime | None:
    # Only the header has the sender's time zone, and so the sender's day.
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(str(message_from_string(own.text(_HEADERS))["Date"]))
    with suppress(OverflowError):
        if ticks := own.numbers.get(_SENT) or own.numbers.get(_RECEIVED):
            return _EPOCH + timedelta(microseconds=ticks // 10)
    return None


def _body(own: _Properties) -> list[Block]:
    if page := own.text(_HTML) or text_of(own.data(_HTML), own.charset_in(_INTERNET_CODE_PAGE)):
        return html.parse(page)[1]
    if packed := own.data(_RTF):
        try:
            source = decompress(packed)
        except Exception:  # It raises nothing more specific.
            source = b""
        if b"\\fromhtml" in source[:200]:
            return html.parse(rtf.wrapped_html(source))[1]
        if source and b"\\fromtext" not in source[:200]:
            with suppress(DamagedError, RefusedError):
                return list(rtf.tree(source).body())
    return plain_body(own.text(_PLAIN))
