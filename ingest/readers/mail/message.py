"""A message, whatever format held it."""

from dataclasses import dataclass
from datetime import datetime

from ingest.readers.blocks import Block
from ingest.readers.markdown import paragraphs
from ingest.readers.text import clean

FIELDS = ("From", "To", "Cc", "Subject")


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    content: "bytes | Mail"
    is_mail: bool = False


@dataclass(frozen=True, slots=True)
class Mail:
    fields: dict[str, str]
    date: datetime | None
    body: list[Block]
    attachments: list[Attachment]
    is_page: bool = False
    """A web page that was saved in the format of mail."""


def plain_body(text: str) -> list[Block]:
    """Not read as Markdown, in which the line above a signature would be a heading."""
    return list(paragraphs(clean(text)))
