import random
from datetime import date

import numpy as np
import pytest
from langchain_core.documents import Document

from ingest import ingest
from rag_memory import build_history_aware_retriever, build_rag_chain
from rag_memory.errors import InputError, NoIndexError
from rag_memory.index import reader
from rag_memory.scope import Wish, resolve_scope
from tests.doubles import ScriptedModel, session, write_files
from tests.ingest.projects import Project
from tests.scope.company import PAY, PAY_FILE, as_user, sources

METADATA = {
    "a": {"year": 2023, "team": "sales", "tags": ["x", "y"], "due": "2023-05-01", "draft": True},
    "b": {"year": 2025, "team": "legal", "tags": ["y"], "due": "2025-02-01", "draft": 1},
    "c": {"year": "2025"},
}


@pytest.fixture(params=["sqlite", "postgres"])
def project(request, tmp_path):
    url = request.getfixturevalue("postgres").fresh_url() if request.param == "postgres" else None
    return Project(tmp_path, catalog_url=url)


def selected(index, **options):
    selection = resolve_scope(index.catalog.settings, None, Wish.read(options)).selection
    return "".join(sorted(stored.chunk.body for stored in index.catalog.get(selection.ids.tolist())))


def test_a_filter_matches_by_value_list_or_range(project):
    # Two of them share a source, as the rows of a loader do.
    project.ingest([Document(text, metadata={"source": min(text, "b"), **its}) for text, its in METADATA.items()])
    index = project.index()
    for given, wanted in [
        ({"year": 2025}, "b"),
        ({"year": [2023.0, "2025"]}, "ac"),
        ({"year": {"$gte": 2023, "$lt": 2025}}, "a"),
        ({"due": {"$gt": date(2024, 1, 1)}}, "b"),
        ({"team": {"$ne": "sales"}}, "bc"),
        ({"team": {"$nin": ["sales", "legal"]}}, "c"),
        ({"tags": "y", "team": "legal"}, "b"),
        ({"tags": {"$contains": "x"}}, "a"),
        ({"$or": [{"draft": True}, {"$and": [{"source": "b"}, {"year": "2025"}]}]}, "ac"),
        ({"absent": 1}, ""),
        ({"year": []}, ""),
    ]:
        assert selected(index, filter=given) == wanted, given


@pytest.mark.parametrize(
    "options",
    [
        {"filter": {"year": {"$gte ": 1}}},
        {"filter": {"year": {"$in": 1}}},
        {"filter": {"year": None}},
        {"filter": {"$not": {"year": 1}}},
        {"filter": {"$or": []}},
        {"filter": "year = 1"},
        {"filter": {"$or": [{"a": n} for n in range(40)]}},
        {"path": []},
        {"path": 3},
        {"collection": "../x"},
        {"search_kwargs": {"filter": {"year": 1}}},
        {"where": {"year": 1}},
    ],
)
def test_what_cannot_narrow_is_refused(options):
    with pytest.raises(InputError):
        build_rag_chain().invoke("Why?", {"configurable": options})


def test_a_scope_in_the_input_is_refused():
    with pytest.raises(InputError, match="configurable"):
        build_rag_chain().invoke({"input": "Why?", "path": "docs"})


def test_a_call_names_several_paths_and_cannot_leave_a_restricted_chains(access, docs):
    both = as_user("ada", path=[docs / "otter.md", "docs/hr"])
    assert sources(build_history_aware_retriever().invoke(PAY, both)) == {"docs/otter.md", "docs/hr/pay.md"}
    with pytest.raises(InputError, match="Nothing is indexed under docs/hr"):
        build_history_aware_retriever(access=access, path="docs/otter.md").invoke(PAY, both)


def test_an_answer_stays_within_its_collection(home, tmp_path):
    ingest(write_files(tmp_path / "hr", {"pay.md": PAY_FILE}), collection="hr")
    chain = build_rag_chain(llm=ScriptedModel(answer="It is 73519 [1]."))

    def ask(session_id, **options):
        return chain.invoke(f"{PAY} In {session_id}.", as_user("ada", session_id=session_id, **options))

    assert sources(ask("s", collection="hr")["citations"]) == {"hr/pay.md"}
    assert "73519" in str(ask("s", collection="hr")["chat_history"])
    assert "73519" not in str(ask("t")["chat_history"])
    with pytest.raises(NoIndexError, match="--collection absent"):
        ask("s", collection="absent")


def test_a_refusal_does_not_outlive_the_scope_that_lacked_the_answer(home):
    chain = build_rag_chain(llm=ScriptedModel(answer="[NO_ANSWER] No trace."))
    narrow = as_user("ada", session_id="s", path="docs/backups.md")
    chain.invoke("How long is the Otter trial?", narrow)
    assert ["No trace" in str(chain.invoke("Hi", who)["chat_history"]) for who in (session(), narrow)] == [False, True]


@pytest.mark.parametrize("exact_chunks", [0, reader.EXACT_CHUNKS])
def test_a_scope_of_any_size_gets_its_own_best_chunks(tmp_path, exact_chunks, monkeypatch):
    monkeypatch.setattr(reader, "EXACT_CHUNKS", exact_chunks)
    chance, project = random.Random(0), Project(tmp_path)
    # The later a chunk, the worse it matches, so the best of a scope rank far down in the whole index.
    texts = ["kiln " * (20 - n // 20) + f"w{n} " * (n // 20 + 1) for n in range(400)]
    project.ingest([Document(text, metadata={"source": f"f{n}", "n": n}) for n, text in enumerate(texts)])
    index = project.index()
    for first in (396, 300, 200, 20):
        selection = resolve_scope(index.catalog.settings, None, Wish(filter={"n": {"$gte": first}})).selection
        view, chunks = index.view(selection), index.catalog.get(selection.ids.tolist())
        by_words = index.candidates(view, np.ones((0, 32)), [{"kiln": 1}], 4)
        assert [first <= stored.metadata["n"] < first + 20 for stored in by_words] == [True] * 4
        target = chance.choice(chunks)
        by_vector = index.candidates(view, np.frombuffer(target.vector, np.float32)[None], [], 4)
        assert target in by_vector and len(by_vector) >= 4 and all(stored in chunks for stored in by_vector)
