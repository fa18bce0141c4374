"""How much one file may cost."""

from ingest.readers.blocks import RefusedError

MB = 2**20

MAX_FILE_BYTES = 512 * MB
MAX_TEXT_BYTES = 100 * MB
"""For a text file, and for the text drawn from any other."""
MAX_UNPACKED_BYTES = 1024 * MB
MAX_MEMORY_BYTES = 4096 * MB
MAX_CELLS = 50_000_000
"""In one table or sheet, with those that merged cells cover and the blank ones before a row's last."""
MAX_ATTACHMENT_DEPTH = 5


def check_size(size: int, limit: int, problem: str) -> None:
    if size > limit:
        raise RefusedError(f"{problem}: over the limit of {limit // MB:,} MB; split it into smaller files")


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise RefusedError(f"too large a table: over the limit of {MAX_CELLS:,} cells; split it into smaller files")
