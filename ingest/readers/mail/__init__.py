"""Mail: one message in an EML or MSG file, or many in a mailbox, with their attachments."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ingest.readers import is_supported, read_blocks
from ingest.readers.blocks import (
    Block,
    Body,
    Caveat,
    DamagedError,
    Heading,
    Metadata,
    Picture,
    Place,
    Prose,
    RefusedError,
)
from ingest.readers.limits import MAX_ATTACHMENT_DEPTH
from ingest.readers.mail import mime, outlook
from ingest.readers.mail.message import Attachment, Mail
from ingest.readers.office.compound import SIGNATURE
from ingest.readers.package import reporting_damage
from ingest.readers.text import clean, one_line, shortened

_TOP_LEVEL = -10_000
"""Above the headings of any attachment."""
_SUFFIXES = (".eml", ".msg", ".mbox")
_MAX_FIELD_CHARACTERS = 500


def read(path: Path) -> Iterator[Block]:
    data = path.read_bytes()
    if path.suffix.lower() != ".mbox":
        message = _message(data)
        if not (message.fields or message.is_page):
            raise RefusedError("no mail: it has no sender, date or subject")
        fields = {name.lower(): _field(message, name) for name in ("From", "Subject")}
        fields["date"] = message.date.date().isoformat() if message.date else ""
        yield Metadata({name: value for name, value in fields.items() if value})
        yield from _blocks(message, {}, 0)
        return
    for number, source in enumerate(mime.split_mailbox(data), 1):
        yield from _or_caveat(
            _attached(Attachment("", source, is_mail=True), {"message": number}, 0), f"message {number}"
        )


def _message(data: bytes) -> Mail:
    with reporting_damage("MSG"):
        return outlook.parse(data) if data.startswith(SIGNATURE) else mime.parse(data)


def _field(message: Mail, name: str) -> str:
    return shortened(one_line(clean(message.fields.get(name, ""))), _MAX_FIELD_CHARACTERS)


def _blocks(message: Mail, place: dict[str, Any], depth: int) -> Iterator[Block]:
    level = _TOP_LEVEL + 2 * depth
    fields = {name: _field(message, name) for name in ("From", "To", "Cc")}
    fields["Date"] = f"{message.date:%Y-%m-%d %H:%M}" if message.date and not message.is_page else ""
    # What a mail says holds as of its date and on its sender's word, so every chunk names them.
    stamp = ", ".join(filter(None, [fields["From"].partition(" <")[0].strip('"'), fields["Date"][:10]]))
    yield Place(place)
    yield Heading(f"{_field(message, 'Subject')} ({stamp})" if stamp else _field(message, "Subject"), level)
    yield Prose("\n".join(f"- {name}: {value}" for name, value in fields.items() if value))
    yield from message.body
    if names := [attachment.name for attachment in message.attachments if attachment.name]:
        yield Prose(f"Attachments: {', '.join(names)}")
    for attachment in message.attachments:
        name = one_line(clean(attachment.name)) or "attached message"
        inner = place | {"attachment": " > ".join(filter(None, [place.get("attachment"), name]))}
        blocks = list(_or_caveat(_attached(attachment, inner, depth + 1), f"the attachment {name}"))
        if any(isinstance(block, Body | Picture) for block in blocks):
            yield Place(inner)
            yield Heading("" if _is_mail(attachment) else name, level + 1)
        yield from blocks


def _is_mail(attachment: Attachment) -> bool:
    return attachment.is_mail or attachment.name.lower().endswith(_SUFFIXES)


def _attached(attachment: Attachment, place: dict[str, Any], depth: int) -> Iterator[Block]:
    if depth > MAX_ATTACHMENT_DEPTH:
        raise RefusedError(f"nested in more than {MAX_ATTACHMENT_DEPTH} messages")
    content = attachment.content
    if isinstance(content, Mail):
        yield from _blocks(content, place, depth)
        return
    # The sender chose the name, so only its suffix is used.
    suffix = Path(attachment.name.replace("\0", "")).suffix.lower()
    if _is_mail(attachment):
        for source in mime.split_mailbox(content) if suffix == ".mbox" else [content]:
            yield from _blocks(_message(source), place, depth)
        return
    if not is_supported(Path(f"attachment{suffix}")):
        raise RefusedError("no reader for this type of file")
    with TemporaryDirectory() as folder:
        path = Path(folder, f"attachment{suffix}")
        path.write_bytes(content)
        for block in read_blocks(path):
            if isinstance(block, Place):
                yield Place(block.where | place)
            elif not isinstance(block, Metadata):
                yield replace(block, text=f"{attachment.name}: {block.text}") if isinstance(block, Caveat) else block


def _or_caveat(blocks: Iterator[Block], what: str) -> Iterator[Block]:
    """One bad part does not cost the others."""
    try:
        yield from blocks
    except (RefusedError, DamagedError, ValueError, LookupError, RecursionError) as error:
        yield Caveat(f"{what} is not read: {error}")
