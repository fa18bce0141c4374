"""Internet mail."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message as Part
from email.utils import parsedate_to_datetime
from mimetypes import guess_extension

from ingest.readers import html
from ingest.readers.blocks import Block, Caveat
from ingest.readers.mail.message import FIELDS, Attachment, Mail, plain_body
from ingest.readers.text import text_of

# Unlike the standard library's mailbox, this does not split at a sentence that starts with "From".
_SEPARATOR = re.compile(rb"^From \S[^\n]{0,300}\n(?=[!-9;-~]{1,80}:)", re.MULTILINE)
_QUOTED_FROM = re.compile(rb"^>(?=>{0,9}From )", re.MULTILINE)
_SIGNATURES = ("pgp-signature", "pkcs7-signature", "x-pkcs7-signature")
_ENCRYPTED = ("encrypted", "pkcs7-mime", "x-pkcs7-mime")
_MAX_HEADER_CHARACTERS = 4000


def split_mailbox(data: bytes) -> Iterator[bytes]:
    return (_QUOTED_FROM.sub(b"", source) for source in _SEPARATOR.split(data) if source.strip())


def parse(data: bytes) -> Mail:
    return _message(message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip()))


def _message(root: Part) -> Mail:
    fields = {name: _header(root[name]) for name in FIELDS if root[name]}
    date = None
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(str(root["Date"]))
    is_page = root.get_content_type() == "multipart/related" and "From" not in fields
    message = Mail(fields, date, [], [], is_page)
    _add_part(root, message)
    return message


def _header(value: str) -> str:
    try:
        # A header with bytes outside ASCII comes as an object.
        pieces = decode_header(value[:_MAX_HEADER_CHARACTERS] if isinstance(value, str) else value)
    except HeaderParseError:
        return str(value)
    return "".join(piece if isinstance(piece, str) else text_of(piece, charset) for piece, charset in pieces)


def _add_part(part: Part, message: Mail) -> None:
    kind, subtype, name = part.get_content_maintype(), part.get_content_subtype(), _file_name(part)
    children = [child for child in part.get_payload() if isinstance(child, Part)] if part.is_multipart() else []
    is_attached = part.get_content_disposition() == "attachment"
    if subtype in _ENCRYPTED:
        message.body.append(Caveat("the message is encrypted"))
    elif part.get_content_type() == "message/rfc822":
        message.attachments.extend(Attachment(name, _message(child), is_mail=True) for child in children)
    elif subtype == "alternative" and children:
        _add_alternative(children, message)
    elif children:
        for child in children:
            _add_part(child, message)
    elif isinstance(data := part.get_payload(decode=True), bytes) and data and subtype not in _SIGNATURES:
        if subtype in ("plain", "html") and not is_attached and not name:
            message.body.extend(_body(text_of(data, part.get_content_charset()), subtype))
        # A picture that the text refers to is a logo or the like.
        elif is_attached or not (message.is_page or (kind == "image" and part["Content-ID"])):
            suffix = "" if "." in name else guess_extension(part.get_content_type()) or ""
            message.attachments.append(Attachment(f"{name or 'unnamed'}{suffix}", data))


def _add_alternative(versions: list[Part], message: Mail) -> None:
    """HTML comes first, since only it shows tables and what is struck out."""
    ranks = {"text/plain": 1, "text/html": 0}
    for version in sorted(
        versions, key=lambda part: 0 if part.is_multipart() else ranks.get(part.get_content_type(), 2)
    ):
        size = len(message.body)
        _add_part(version, message)
        if len(message.body) > size:
            return


def _body(text: str, subtype: str) -> list[Block]:
    return html.parse(text)[1] if subtype == "html" else plain_body(text)


def _file_name(part: Part) -> str:
    return _header(part.get_filename() or "")
