import pytest
from langchain_core.documents import Document

from rag_memory.index.contents import contents_of
from tests.ingest.projects import Project

SOURCES = ["a", "a/", "a/1", "a/退/2", "a.b/3", "a0", "a-b", "A/4", "ab/5"]


@pytest.fixture(params=["sqlite", "postgres"])
def catalog(request, tmp_path):
    url = request.getfixturevalue("postgres").fresh_url() if request.param == "postgres" else None
    project = Project(tmp_path, catalog_url=url)
    project.ingest([Document(f"In {source}.", metadata={"source": f"x:{source}"}) for source in SOURCES])
    with project.catalog() as catalog:
        yield catalog


def test_a_path_covers_its_own_name_and_its_folder_only(catalog):
    contents = contents_of(catalog)
    found = catalog.get(contents.ids[contents.beneath(["x:a"])].tolist())
    assert {stored.source for stored in found} == {"x:a", "x:a/", "x:a/1", "x:a/退/2"}
    assert [contents.beneath([path]).any() for path in ("x:a/退", "x:a.", "x:\udcff")] == [True, False, False]


def test_more_hashes_than_a_statement_takes_are_looked_up(catalog):
    stored = next(catalog.added(0, catalog.head().chunk))
    hashes = [each.chunk.hash for each in stored]
    assert catalog.with_hashes([*hashes, *map(str, range(66_000)), *hashes]) == stored
