import pytest

from ingest import ingest
from rag_memory import build_history_aware_retriever
from rag_memory.errors import SettingsError


@pytest.fixture
def service(openai_server, docs, tmp_path):
    (tmp_path / ".env").write_text('RAG_MEMORY_EMBEDDINGS_QUERY_PREFIX="query: "\n', encoding="utf-8")
    options = {"embeddings": "e5", "embeddings_base_url": openai_server.url, "embeddings_document_prefix": "passage: "}
    ingest(docs, **options)
    return options | {"reranker": "none"}


def test_queries_and_documents_each_get_their_prefix(openai_server, service):
    assert build_history_aware_retriever(**service).invoke("When do backups run?")
    sent = [text for request in openai_server.requests for text in request["input"]]
    assert {request["model"] for request in openai_server.requests} == {"e5"}
    assert "query: When do backups run?" in sent
    assert all(text.startswith("passage: ") for text in sent if "02:00" in text) and "02:00" in str(sent)


@pytest.mark.parametrize("changed", ["embeddings_query_prefix", "embeddings_document_prefix"])
def test_another_prefix_is_refused_until_the_index_is_rebuilt(docs, service, changed):
    options = service | {changed: "other: "}
    with pytest.raises(SettingsError, match=r"prefixes.*--rebuild"):
        ingest(docs, **options)
    with pytest.raises(SettingsError, match=r"prefixes.*--rebuild"):
        build_history_aware_retriever(**options).invoke("When do backups run?")
    ingest(docs, rebuild=True, **options)
    assert build_history_aware_retriever(**options).invoke("When do backups run?")
