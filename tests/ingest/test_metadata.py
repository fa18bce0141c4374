import json
import os
from datetime import datetime

import pytest
from langchain_core.documents import Document

from ingest import remove
from ingest.metadata import parse_pairs
from rag_memory.errors import InputError
from tests.ingest.projects import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, {"a.txt": "First.", "hr/b.md": "Second."})


def values(project, key):
    with project.catalog() as catalog:
        return {source: json.loads(file.metadata).get(key) for source, file in catalog.files().items()}


def test_a_file_gives_its_type_its_dates_and_its_front_matter(project):
    project.write({"a.txt": "Minutes\nDate: 4 June 2025\n\nWe met.", "hr/b.md": "---\nyear: 2024\n---\nSecond."})
    project.ingest()
    os.utime(project.docs / "a.txt", (0, datetime(2020, 2, 3, 12).timestamp()))
    assert project.ingest().embedded == 0
    assert values(project, "modified")["docs/a.txt"] == "2020-02-03"
    assert [list(values(project, key).values()) for key in ("type", "date", "year")] == [
        ["txt", "md"],
        ["2025-06-04", None],
        [None, 2024],
    ]


def test_given_metadata_embeds_nothing_and_outlives_edits_moves_and_runs_without_it(project):
    project.ingest()
    assert project.ingest(project.docs / "hr", metadata={"team": "hr"}).embedded == 0
    project.write({"hr/b.md": "Edited.", "hr/c.md": "New."})
    project.ingest()
    (project.docs / "hr/c.md").rename(project.docs / "c.md")
    project.ingest()
    assert values(project, "team") == {"docs/a.txt": None, "docs/c.md": "hr", "docs/hr/b.md": "hr"}


def test_the_latest_value_wins_and_none_takes_a_key_away(project):
    project.ingest(project.docs / "hr", metadata={"year": 2023, "team": "hr"})
    project.ingest(metadata={"year": 2024})
    project.ingest(include="*.txt", metadata={"year": 2025})
    assert list(values(project, "year").values()) == [2025, 2024]
    project.ingest(project.docs / "hr", metadata={"year": None})
    project.ingest()
    assert (list(values(project, "year").values()), values(project, "team")["docs/hr/b.md"]) == ([2025, None], "hr")


def test_removing_a_folder_forgets_its_metadata(project):
    project.ingest(project.docs / "hr", metadata={"team": "hr"})
    remove(project.docs / "hr", **project.settings)
    project.ingest()
    assert not any(values(project, "team").values())


def test_documents_share_what_they_agree_on_and_given_values_win(project):
    def pages(year):
        return [Document(f"Page {n}.", metadata={"source": "wiki", "year": year, "part": n}) for n in (1, 2)]

    project.ingest(pages(2023))
    assert project.ingest(pages(2024)).embedded == 0
    assert (values(project, "year"), values(project, "part")) == ({"wiki": 2024}, {"wiki": None})
    assert project.ingest(pages(2024), metadata={"year": 2025}).embedded == 0
    assert (project.ingest(pages(2024)).unchanged, values(project, "year")) == (1, {"wiki": 2025})
    with project.catalog() as catalog:
        assert not any("year" in stored.chunk.place for page in catalog.added(0, 99) for stored in page)


def test_arguments_have_the_types_that_they_look_like():
    pairs = ["year=2025", "rate=0.5", "live=true", "zip=01234", 'id="7"', "tag=a", "tag=b=c", "x=NaN", "old="]
    assert parse_pairs(pairs) == {
        **{"year": 2025, "rate": 0.5, "live": True, "zip": "01234", "id": "7"},
        **{"tag": ["a", "b=c"], "x": "NaN", "old": None},
    }


@pytest.mark.parametrize("metadata", [{"a": {"b": 1}}, {1: "a"}, {"a": float("inf")}, ["a=b"]])
def test_metadata_that_no_filter_could_match_is_refused(project, metadata):
    with pytest.raises(InputError, match=r"[Mm]etadata"):
        project.ingest(metadata=metadata)
