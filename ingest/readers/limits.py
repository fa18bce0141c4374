"""How much one file may cost."""

from ingest.readers.blocks import RefusedError

MB = 2**20

MAX_FILE_BYTES = 512 * MB
MAX_TEXT_BYTES = 100 * MB
"""For a text file, and for the text drawn from any other."""
MAX_UNPACKED_BYTES = 1024 * MB
MAX_MEMORY_BYTES = 4096 * MB


def check_size(size: int, limit: int, problem: str) -> None:
    if size > limit:
        raise RefusedError(f"{problem}: over the limit of {limit // MB:,} MB; split it into smaller files")
