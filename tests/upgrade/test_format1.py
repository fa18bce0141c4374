import json
import multiprocessing
from contextlib import closing

import chromadb
import pytest

from benchmarks.kills import differences, start
from ingest import ingest
from rag_memory import build_rag_chain, build_recall_retriever
from rag_memory.backup.__main__ import main as backup
from rag_memory.errors import StoreError
from rag_memory.index.catalog import Catalog
from rag_memory.memory import wait_for_upkeep
from rag_memory.scope import Scope
from rag_memory.serve.sources import stored_turns
from rag_memory.sessions import Turn, open_log, record
from rag_memory.settings import load_settings
from tests.doubles import ScriptedModel, session, write_files
from tests.upgrade.workers import kill_at_each_step, open_together

STORES = ["sqlite", "postgres", "redis", "mongodb"]
SQL = STORES[:2]


def chunks(**settings):
    with closing(Catalog(load_settings(**settings))) as catalog:
        assert catalog.exists()
        pages = catalog.added(0, catalog.head().chunk)
        return [[s.id, s.source, s.chunk.text, s.chunk.place, s.vector.hex()] for page in pages for s in page]


def assert_sessions_whole(url, expected, **settings):
    with closing(open_log(load_settings(sessions_url=url, **settings))) as log:
        for user, held in expected.items():
            found = [record.fields(t) | {"number": t.number, "sources": list(t.sources)} for t in log.turns(user)]
            assert [{key: turn[key] for key in held["turns"][0]} for turn in found] == held["turns"]
            assert {kind: [[n, note.hex()] for n, note in log.notes(user, kind)] for kind in held["notes"]} == held[
                "notes"
            ]
            assert log.revision(user) == held["revision"]
        assert {each.id: each.turns for each in log.sessions()} == {"work": 2, "bison": 1, "pets": 1, "假期": 1}


def shorten_the_trial(released, **settings):
    text = (released / "docs/otter.md").read_text("utf-8")
    ingest(write_files(released / "docs", {"otter.md": text.replace("21 days", "9 days")}), **settings)


def memory_for(question, memory, name="work", **settings):
    chain = build_rag_chain(llm=ScriptedModel(), memory=memory, retrieval=False, **settings)
    messages = chain.invoke(question, session(name))["chat_history"]
    assert wait_for_upkeep(60)
    return "\n".join(message.text for message in messages)


@pytest.mark.parametrize("store", SQL)
def test_the_catalog_is_whole_and_answers_before_any_ingest(load, expected, store):
    url = load(store)
    assert chunks(catalog_url=url) == expected["chunks"][store]
    chain = build_rag_chain(catalog_url=url)
    assert "80 euros" in chain.invoke("What does the Bison plan cost?")["answer"]
    assert "十八天" in chain.invoke("员工每年有几天年假？")["answer"]


@pytest.mark.parametrize("store", STORES)
def test_turns_and_notes_are_whole_and_the_log_goes_on(load, expected, store, monkeypatch):
    url = load(store)
    assert_sessions_whole(url, expected["sessions"][store])
    with closing(open_log(load_settings(sessions_url=url))) as log:
        assert log.append("ada", [*log.turns("ada"), Turn("work", "New.", "")]) == 1
        assert log.delete("ada", "pets") == 1
        assert [turn.number for turn in log.turns("ada")] == [1, 2, 4, 6]
    monkeypatch.setattr(record, "FORMAT", 1)
    with closing(open_log(load_settings(sessions_url=url))) as log, pytest.raises(StoreError, match="Upgrade"):
        log.turns("ada")


@pytest.mark.parametrize("store", STORES)
def test_old_memory_shows_until_its_file_changes(load, released, store):
    url = load(store)
    urls = {"sessions_url": url, "catalog_url": url if store == "postgres" else None}
    ingest("docs", **urls)
    assert "Summary of work: It lasts 21 days." in memory_for("Go on.", "summary", **urls)
    assert "Mira | works at | Fennel" in memory_for("Where is Mira?", "entity", **urls)
    assert "21 days" in memory_for("Go on.", "buffer", **urls)
    assert "Basalt" in str(build_recall_retriever(user_id="ada", k=1, **urls).invoke("the name of my pet reptile"))
    shorten_the_trial(released, **urls)
    assert "21 days" not in memory_for("How long is the Otter plan's trial?", "buffer+summary+recall", **urls)
    assert "80 euros" in memory_for("Go on.", "buffer", "bison", **urls)


def test_an_old_answer_is_outdated_though_a_copy_of_its_text_is_kept(released):
    write_files(released / "docs", {"archive/otter.md": (released / "docs/otter.md").read_text("utf-8")})
    shorten_the_trial(released)
    assert "21 days" not in memory_for("Go on.", "buffer")


def test_an_old_citation_shows_its_passage_after_a_rename(released):
    (released / "docs/bison.md").rename(released / "docs/renamed.md")
    ingest("docs")
    with closing(open_log(settings := load_settings())) as log:
        (turn,) = stored_turns(log.turns("ada", "bison"), settings, Scope())
    assert not turn["outdated"] and turn["sources"][0]["text"] == "The Bison plan costs 80 euros a month."


def test_the_next_ingest_clears_the_home_of_pruned_text(released):
    def holders():
        return [f.name for f in released.glob(".rag_memory/**/*") if f.is_file() and b"quincewhistle" in f.read_bytes()]

    builds = set(released.glob(".rag_memory/collections/default/*/*/"))
    assert holders() == ["chroma.sqlite3"]
    ingest("docs")
    assert holders() == [] and not any(build.exists() for build in builds)
    with closing(Catalog(load_settings())) as catalog:
        assert differences(catalog) == []


def test_the_next_ingest_clears_a_chroma_server_of_text(released, load, chroma):
    urls = {"catalog_url": load("postgres"), "chroma_url": chroma.fresh_url()}
    client, dump = chromadb.HttpClient(chroma.url, chroma.port), json.loads((released / "chroma.json").read_bytes())
    client.create_collection(dump["name"], metadata=dump["metadata"], embedding_function=None).add(**dump["rows"])
    ingest([], **urls)
    (collection,) = client.list_collections()
    with closing(Catalog(load_settings(**urls))) as catalog:
        assert differences(catalog, collection) == []
    assert not (released / ".rag_memory/collections/default/chroma").exists()


def test_a_home_can_be_saved_before_it_is_upgraded(expected):
    backup(["save", "before.zip"])
    backup(["restore", "before.zip", "--home", "new"])
    assert chunks(home="new") == expected["chunks"]["sqlite"]
    assert_sessions_whole(None, expected["sessions"]["sqlite"], home="new")


@pytest.mark.parametrize("store", SQL)
def test_a_migration_that_is_killed_at_each_step_loses_nothing(load, expected, store):
    url = load(store)
    (run := start(kill_at_each_step, load_settings(catalog_url=url, sessions_url=url))).join()
    assert run.exitcode == 0
    assert chunks(catalog_url=url) == expected["chunks"][store]
    assert_sessions_whole(url, expected["sessions"][store])


@pytest.mark.parametrize("store", STORES)
def test_two_workers_that_start_at_once_both_open_the_stores(load, expected, store):
    url = load(store)
    settings = load_settings(sessions_url=url, catalog_url=url if store == "postgres" else None)
    together = multiprocessing.get_context("forkserver").Barrier(2)
    runs = [start(open_together, settings, together) for _ in range(2)]
    assert [run.join() or run.exitcode for run in runs] == [0, 0]
    assert chunks(catalog_url=settings.catalog_url) == expected["chunks"][store if store in SQL else "sqlite"]
    assert_sessions_whole(url, expected["sessions"][store])
