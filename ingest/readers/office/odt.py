"""ODT."""

from collections.abc import Iterator

from ingest.readers.blocks import Block, Prose
from ingest.readers.markdown import title_first
from ingest.readers.office.odf import Text
from ingest.readers.package import Package
from ingest.readers.tables import as_text


def read(package: Package) -> Iterator[Block]:
    text = Text(package)
    for body in text.content.iterfind("{*}body/{*}text"):
        yield from title_first(list(text.blocks(body)))
        yield from text.pictures(body)
    margins = (as_text(text.blocks(margin)) for margin in text.shared.iterfind(".//{*}master-page/*"))
    yield from (Prose(margin) for margin in dict.fromkeys(margins) if any(map(str.isalpha, margin)))
