import numpy as np
import pytest
from langchain_core.documents import Document

from ingest import ingest
from rag_memory import build_rag_chain
from rag_memory.errors import InputError
from rag_memory.scope import Wish, resolve_scope
from tests.doubles import write_files
from tests.ingest.projects import Project, nearest

QUESTION = {"input": "How long does the Otter plan's trial last?", "chat_history": []}


def test_a_question_is_limited_to_a_path_by_setting_or_by_call(home):
    chain = build_rag_chain(llm="none", path="docs/bison.md")
    for config, source in (({}, "docs/bison.md"), ({"configurable": {"path": "docs/otter.md"}}, "docs/otter.md")):
        assert {passage.metadata["source"] for passage in chain.invoke(QUESTION, config)["context"]} == {source}


def test_an_open_chain_sees_a_finished_ingest(home, docs):
    chain = build_rag_chain(llm="none")
    assert "21 days" in chain.invoke(QUESTION)["answer"]
    ingest(write_files(docs, {"otter.md": "# Otter plan\n\nIts trial lasts 9 days.\n"}))
    assert "9 days" in chain.invoke(QUESTION)["answer"]


def test_a_path_means_a_whole_folder_name_a_url_or_a_folder_above_the_home(tmp_path):
    project = Project(tmp_path / "project", {"a_b/1.md": "One.", "a_bc/2.md": "Two.", "A_B/3.md": "Three."})
    outside = write_files(tmp_path / "outside", {"4.md": "Four."})
    project.ingest([project.docs, outside])
    index = project.index()
    assert nearest(index, "x", 9, "project/docs/a_b") == nearest(index, "x", 9, "docs/a_b/") == ["One."]
    assert (len(nearest(index, "x", 9, "project")), len(nearest(index, "x", 9, str(tmp_path)))) == (3, 4)
    project.ingest(Document("Five.", metadata={"source": "https://wiki.test/team/5"}))
    assert nearest(index, "x", 9, "https://wiki.test/team") == ["Five."]
    with pytest.raises(InputError, match="Nothing is indexed under docs/a"):
        nearest(index, "x", 9, "docs/a")


def test_keywords_are_found_within_a_path_that_ends_in_a_slash(tmp_path):
    project = Project(tmp_path)
    project.ingest(Document("Five.", metadata={"source": "https://wiki.test/team/5"}))
    project.ingest(Document("Five, too.", metadata={"source": "https://wiki.test/other/5"}))
    index = project.index()
    view = index.view(resolve_scope(index.catalog.settings, None, Wish(("https://wiki.test/team/",))).selection)
    assert [stored.chunk.text for stored in index.candidates(view, np.ones((0, 32)), [{"five": 1}], 2)] == ["Five."]
