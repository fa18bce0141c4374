"""Prints the tables that one reader finds in PDFs, and its CPU time. It may run in the reader's own environment."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

Tables = list[list[list[str]]]


def ours() -> Callable[[str], Tables]:
    from ingest.readers.blocks import Table
    from ingest.readers.pdf import read

    return lambda path: [
        [list(cells) for _, cells in (block.header, *block.rows)]
        for block in read(Path(path))
        if isinstance(block, Table)
    ]


def liteparse() -> Callable[[str], Tables]:
    from liteparse import LiteParse

    parser = LiteParse(ocr_enabled=False, quiet=True, extract_blocks=True, extract_links=False)
    return lambda path: [
        [[cell.text for cell in row] for row in (block.header, *block.rows) if row]
        for page in parser.parse(path).pages
        for block in page.blocks
        if block.kind == "table"
    ]


def pdfplumber(strategy: str = "lines") -> Callable[[str], Tables]:
    import pdfplumber

    def read(path: str) -> Tables:
        tables = []
        with pdfplumber.open(path) as document:
            for page in document.pages:
                tables += page.extract_tables({"vertical_strategy": strategy, "horizontal_strategy": strategy})
                page.close()
        return [[[cell or "" for cell in row] for row in table if any(row)] for table in tables]

    return read


READERS = {
    "ours": ours,
    "liteparse": liteparse,
    "pdfplumber": pdfplumber,
    "pdfplumber-text": lambda: pdfplumber("text"),
}

if __name__ == "__main__":
    name, *paths = sys.argv[1:]
    read = READERS[name]()
    started = time.process_time()
    found = {path: read(path) for path in paths}
    print(json.dumps({"tables": found, "seconds": time.process_time() - started}))
