import pytest

from ingest.chunking import Window
from ingest.worker.child import read_file


@pytest.fixture
def read(tmp_path):
    """Read a file in this process, first writing it if content is given."""

    def read(name, content=None, tokens=250):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, Window(tokens))

    return read
