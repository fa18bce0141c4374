"""What OCR has found in each image, kept until the last file that holds the image leaves the index."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from rag_memory.index.chunk import digest

if TYPE_CHECKING:
    from PIL.Image import Image

    from ingest.readers.pdf.page import Page

FORMAT = 1
"""Raise this when an image would give another page. A cache of any other format starts empty."""


class OcrCache:
    def __init__(self, folder: Path) -> None:
        self._path = (folder / "ocr.db").absolute()

    def recognise(self, image: Image, file_hash: str) -> Page:
        """Run OCR only on an image that it has never seen, and store the result at once."""
        from ingest.readers.pdf.page import Page, Rule, Span

        key = digest(f"{image.mode} {image.size}".encode() + image.tobytes())
        with self._open() as database:
            found = database.execute("SELECT page FROM pages WHERE image = ?", (key,)).fetchone()
        if found:
            stored = found[0]
        else:
            from ingest.readers.ocr_engine import recognise

            stored = json.dumps(asdict(recognise(image)), ensure_ascii=False)
        with self._open() as database:
            database.execute("INSERT OR IGNORE INTO pages VALUES (?, ?, ?)", (key, file_hash, stored))
        page = json.loads(stored)
        rules = {side: [Rule(*rule) for rule in page[side]] for side in ("horizontals", "verticals")}
        return Page(**page | rules | {"spans": [Span(**span) for span in page["spans"]]})

    def exists(self) -> bool:
        return self._path.exists()

    def keep_only(self, file_hashes: Collection[str]) -> None:
        if not self.exists():
            return
        with self._open() as database:
            gone = [row for row in database.execute("SELECT DISTINCT file FROM pages") if row[0] not in file_hashes]
            database.executemany("DELETE FROM pages WHERE file = ?", gone)
            database.commit()
            if gone:
                database.execute("VACUUM")  # deleted rows stay readable in the file until it is rewritten

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """Only the run that holds the collection's lock comes here."""
        if self.exists() and self._format() != FORMAT:
            self._path.unlink()
        with closing(sqlite3.connect(self._path)) as database, database:
            if not database.execute("PRAGMA user_version").fetchone()[0]:
                database.executescript(f"""
                    BEGIN;
                    CREATE TABLE pages (image TEXT, file TEXT, page TEXT, PRIMARY KEY (image, file));
                    CREATE INDEX by_file ON pages (file);
                    PRAGMA user_version = {FORMAT};
                    COMMIT;
                """)
            yield database

    def _format(self) -> int | None:
        try:
            with closing(sqlite3.connect(self._path)) as database:
                database.execute("SELECT 1 FROM pages LIMIT 1")
                return int(database.execute("PRAGMA user_version").fetchone()[0])
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                return None
            raise
