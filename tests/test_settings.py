import pytest

from rag_memory import build_rag_chain
from rag_memory.errors import SettingsError
from rag_memory.settings import load_settings


def test_arguments_beat_the_environment_which_beats_the_env_file(tmp_path, monkeypatch):
    lines = "RAG_MEMORY_K=7\r\nRAG_MEMORY_WINDOW=7\r\nRAG_MEMORY_RETRIES=7\r\nDATABASE_URL=other\r\n"
    (tmp_path / ".env").write_text(lines, encoding="utf-8-sig")
    monkeypatch.setenv("RAG_MEMORY_WINDOW", "8")
    monkeypatch.setenv("RAG_MEMORY_RETRIES", "8")
    settings = load_settings(retries=9)
    assert (settings.k, settings.window, settings.retries) == (7, 8, 9)


def test_a_misspelt_variable_is_refused_with_the_right_name(monkeypatch):
    monkeypatch.setenv("RAG_MEMORY_WINDOWS", "3")
    with pytest.raises(SettingsError, match="Did you mean RAG_MEMORY_WINDOW"):
        load_settings()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"windw": 3}, "Did you mean window"),
        ({"k": 0}, "k is invalid"),
        ({"collection": "../up"}, "collection is invalid"),
        ({"memory": "window+diary"}, "Unknown memory 'diary'"),
        ({"memory": "summary"}, "needs a chat model"),
        ({"retrieval": False}, "nothing to quote"),
        ({"base_url": "http://127.0.0.1:1/v1"}, "no model"),
        ({"llm": "gpt-5"}, "needs a key"),
        ({"llm": "nosuch:model"}, "nosuch:model"),
    ],
)
def test_a_wrong_setting_names_its_cause(options, message):
    with pytest.raises(SettingsError, match=message):
        build_rag_chain(**options)


def test_keys_do_not_show_in_the_settings():
    assert "hunter2" not in repr(load_settings(api_key="hunter2", sessions_url="redis://:hunter2@localhost"))
