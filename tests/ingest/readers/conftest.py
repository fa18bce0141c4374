from zipfile import ZipFile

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


@pytest.fixture
def edit_parts(tmp_path):
    """Pass the parts of an Office file whose names hold `part` through `edit`. None leaves a part out."""

    def edit_parts(name, part, edit):
        with ZipFile(tmp_path / name) as archive:
            parts = {key: archive.read(key) for key in archive.namelist()}
        with ZipFile(tmp_path / name, "w") as archive:
            for key, data in parts.items():
                if (edited := edit(data) if part in key else data) is not None:
                    archive.writestr(key, edited)
        with ZipFile(tmp_path / name) as archive:
            assert {key: archive.read(key) for key in archive.namelist()} != parts

    return edit_parts
