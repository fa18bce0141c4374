"""Turns a run's files and Documents into catalog rows with their chunks, and notes each outcome in the report."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ingest import metadata
from ingest.plan import WITHOUT_SCANS
from ingest.readers import VERSION, ocr
from ingest.report import Report, problem
from ingest.worker.results import Reading, Result, Unreadable
from rag_memory.index.catalog import FROM_PYTHON, File
from rag_memory.index.chunk import Chunk, digest
from rag_memory.text.scripts import without_surrogates

if TYPE_CHECKING:
    from langchain_core.documents import Document

    from ingest.chunking import Window

ChunkedFiles = Iterator[tuple[File, list[Chunk]]]


def by_source(documents: Sequence[Document]) -> dict[str, list[Document]]:
    grouped: dict[str, list[Document]] = {}
    for document in documents:
        source = document.metadata.get("source") or document.id
        source = source or f"document-{digest(without_surrogates(document.page_content).encode())}"
        grouped.setdefault(without_surrogates(str(source)).replace("\0", ""), []).append(document)
    return grouped


@dataclass
class Intake:
    known: Mapping[str, File]
    """The catalog's files before this run."""
    given: metadata.Given
    report: Report
    scans: dict[Path, int] = field(default_factory=dict)
    """The files that wait for OCR, with their numbers of images."""

    def file(self, path: Path, file: File, result: Result) -> ChunkedFiles:
        old = self.known.get(file.source)
        if result.seen:
            file = file._replace(hash=result.seen.hash, stamp=result.seen.stamp)
        had_text = bool(old and old.chunks)
        if isinstance(result, Reading):
            chunks, remarks = result.chunks, result.warnings + [ocr.INSTALL] * bool(result.scans)
            own = result.metadata
        else:
            chunks, remarks, own = [], [result.reason], {}
        file = file._replace(
            chunks=len(chunks),
            remark="; ".join(remarks),
            reader=WITHOUT_SCANS if result.scans else file.reader,
            metadata=self.given.over(own, file.source),
        )
        same_content = bool(old and old.hash == file.hash)
        if result.scans and ocr.is_installed():
            self.scans[path] = result.scans
            # Its other pages can be searched meanwhile, and so can an earlier reading that still holds.
            if not (had_text and same_content):
                yield file._replace(remark="its scans have not been read yet"), chunks
        elif isinstance(result, Unreadable) and (result.failed or (had_text and not _outdates(result, same_content))):
            kept = "; its earlier text stays in the index" if had_text else ""
            self.report.failed.append(problem(file.source, result.reason + kept))
        else:
            self.report.note(file, old)
            yield file, chunks

    def documents(self, source: str, documents: Sequence[Document], window: Callable[[], Window]) -> ChunkedFiles:
        from ingest.chunking import chunk_documents

        given = self.given.of(source)
        content = json.dumps([given, *((d.page_content, d.metadata) for d in documents)], default=str, skipkeys=True)
        file, old = File(source, digest(content.encode()), str(VERSION), FROM_PYTHON), self.known.get(source)
        if old and old.chunks and (old.hash, old.stamp) == (file.hash, file.stamp):
            self.report.unchanged += 1
            return
        chunks = [
            replace(chunk, place={key: value for key, value in chunk.place.items() if key not in given})
            for chunk in chunk_documents(documents, window())
        ]
        own = metadata.from_documents([document.metadata for document in documents], chunks)
        remark = "" if chunks else "it has no text"
        file = file._replace(chunks=len(chunks), remark=remark, metadata=self.given.over(own, source))
        self.report.note(file, old)
        yield file, chunks


def _outdates(result: Unreadable, same_content: bool) -> bool:
    """Whether the file was read well enough to know that its earlier text is gone."""
    return not same_content if result.scans else result.empty
