"""The compound file that holds the streams of DOC, PPT and MSG files."""

from io import BytesIO
from struct import unpack_from

from olefile import OleFileIO

from ingest.readers.blocks import DamagedError

SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")


class Compound:
    def __init__(self, data: bytes) -> None:
        self._file = BytesIO(data)
        try:
            self._storage = OleFileIO(self._file, write_mode=True)
        except (OSError, ValueError) as error:
            raise DamagedError(f"damaged: {error}") from error

    def paths(self) -> list[list[str]]:
        return self._storage.listdir()

    def read(self, path: str) -> bytes:
        """A stream's content, or nothing if the file lacks it."""
        return self._storage.openstream(path).read() if self._storage.exists(path) else b""

    def rewritten(self, changed: dict[str, bytearray]) -> bytes:
        """The file with other content, of the same length, in some streams."""
        for path, content in changed.items():
            self._storage.write_stream(path, bytes(content))
        return self._file.getvalue()


def u16(data: bytes | bytearray | memoryview, offset: int = 0) -> int:
    return int(unpack_from("<H", data, offset)[0])


def u32(data: bytes | bytearray | memoryview, offset: int = 0) -> int:
    return int(unpack_from("<I", data, offset)[0])
