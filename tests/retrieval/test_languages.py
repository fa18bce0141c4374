import os
import threading

import pytest

from ingest import ingest
from rag_memory import build_history_aware_retriever
from rag_memory.errors import ModelError, SettingsError
from rag_memory.index.catalog import Catalog
from rag_memory.index.writer import writing
from rag_memory.models import hub
from rag_memory.settings import load_settings
from tests.doubles import write_files

ABOUT_LEAVE = "How many days of paid holiday do employees get?"
NO_MULTILINGUAL = {"multilingual_embeddings": "none", "multilingual_reranker": "none"}


def best(question, **options):
    return build_history_aware_retriever(**options).invoke(question)[0].metadata["source"].removeprefix("docs/")


@pytest.fixture
def hub_without(monkeypatch):
    """Gives settings whose multilingual models are not on disk, and a list of the downloads that were tried."""
    tried, names = [], {setting: f"absent/{setting}-{os.urandom(4).hex()}" for setting in NO_MULTILINGUAL}
    download = hub._download

    def refuse(name):
        if name not in names.values():
            return download(name)
        tried.append(name)
        raise ModelError(f"Could not download the model {name}.")

    monkeypatch.setattr(hub, "_download", refuse)
    return names, tried


def test_questions_cross_languages(docs):
    ingest(write_files(docs, {"parken.md": "Besucher stellen ihr Auto auf dem Hof hinter dem Lager ab."}))
    assert best(ABOUT_LEAVE) == "年假.md"
    assert best("磁盘满了会报什么错误？") == best("Wann werden die Daten gesichert?") == "backups.md"
    assert best("Where do guests leave their cars?") == best("访客的车停在哪里？") == "parken.md"


def test_an_english_folder_with_english_questions_needs_no_other_model(docs, hub_without):
    names, tried = hub_without
    (docs / "年假.md").unlink()
    stray = {"post.md": "Les sauvegardes sont faites pendant la nuit, et elles ne sont pas chères."}
    ingest(write_files(docs, stray | {f"{n}.md": f"Locker {n} is free." for n in range(120)}), **names)
    assert (best("When do backups run?", **names), tried) == ("backups.md", [])


def test_offline_keywords_serve_and_a_later_ingest_fills_in(docs, hub_without, caplog):
    names, tried = hub_without
    assert ingest(docs, **names).added == 4
    assert best("年假有几天？", **names) == best("休假要提前多久申请？", **names) == "年假.md"
    assert len(tried) == len(set(tried)) and "Could not download" in caplog.text
    retriever = build_history_aware_retriever(reranker="none")
    assert retriever.invoke("年假有几天？")[0].metadata["source"] == "docs/年假.md"
    assert (ingest(docs).embedded, ingest(docs).embedded) == (1, 0)
    assert retriever.invoke(ABOUT_LEAVE)[0].metadata["source"] == "docs/年假.md"


def test_an_index_from_before_the_multilingual_model_gains_its_vectors(docs):
    ingest(docs, **NO_MULTILINGUAL)
    with writing(Catalog(load_settings())) as writer:
        writer.set_fact("stand-ins", None)
    assert best("年假有几天？", reranker="none") == "年假.md"
    assert ingest(docs).embedded == 1
    assert best(ABOUT_LEAVE, reranker="none") == "年假.md"


def test_an_ingest_without_the_model_keeps_the_vectors_that_it_gave(home, docs):
    assert ingest(docs, **NO_MULTILINGUAL).embedded == 0
    assert best(ABOUT_LEAVE, reranker="none") == "年假.md"


def test_a_question_does_not_wait_for_the_end_of_a_slow_download(monkeypatch):
    ended = threading.Event()
    monkeypatch.setattr(hub, "model_folder", lambda _: ended.wait(60))
    model = hub.OptionalModel("absent/slow")
    assert not model.fetch(patience=0)
    ended.set()
    assert model.fetch(patience=None)


def test_a_model_that_the_mapping_was_not_made_for_is_refused(docs):
    with pytest.raises(SettingsError, match="set embeddings"):
        ingest(docs, multilingual_embeddings="cross-encoder/ms-marco-MiniLM-L6-v2")
