import threading

import pytest

from ingest.chunking import Window
from ingest.loaders import check_loaders
from ingest.worker import Reader
from rag_memory.errors import SettingsError


def test_a_loader_is_a_community_name_an_import_path_or_a_callable(tmp_path):
    def by_semicolon(path):
        from langchain_community.document_loaders import CSVLoader

        return CSVLoader(path, csv_args={"delimiter": ";"})

    loaders = {".a": "TextLoader", ".b": "langchain_community.document_loaders.text:TextLoader", ".csv": by_semicolon}
    check_loaders(loaders)
    paths = [tmp_path / f"file{suffix}" for suffix in loaders]
    for path in paths:
        path.write_text("name;note\nTea;Hot.")
    with Reader(Window(100), loaders) as reader:
        chunks = [(chunk.body, chunk.place) for _, result in reader.read(paths) for chunk in result.chunks]
    assert chunks == [("name;note\nTea;Hot.", {}), ("name;note\nTea;Hot.", {}), ("name: Tea\nnote: Hot.", {"row": 0})]


@pytest.mark.parametrize("name", ["NoSuchLoader", "no_such_module:Loader", "json:Missing", "", "os:sep"])
def test_a_name_that_is_no_loader_is_a_settings_error(name):
    with pytest.raises(SettingsError, match=repr(name)):
        check_loaders({".x": name})


def test_a_loader_that_cannot_be_sent_to_the_child_is_a_settings_error():
    lock = threading.Lock()
    with pytest.raises(SettingsError, match=r"loader for \.x"):
        check_loaders({".x": lambda path: lock})
