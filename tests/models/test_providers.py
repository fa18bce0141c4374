"""Models named as provider:model."""

import os
import sys
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from langchain_openai import ChatOpenAI

from rag_memory import build_rag_chain
from rag_memory.errors import ModelError, SettingsError
from rag_memory.models.chat import load_chat_model
from rag_memory.models.embeddings import configure
from rag_memory.models.services import explained, provider_options
from rag_memory.settings import load_settings
from tests.openai_server import KEY


@pytest.fixture(autouse=True)
def env_file(tmp_path):
    with patch.dict(os.environ):
        for name in [name for name in os.environ if name.startswith(("AZURE_", "GOOGLE_", "GEMINI_"))]:
            del os.environ[name]
        yield tmp_path / ".env"


@pytest.fixture
def azure(env_file, openai_server):
    lines = [f"AZURE_OPENAI_ENDPOINT={openai_server.url}", f"AZURE_OPENAI_API_KEY={KEY}", "OPENAI_API_VERSION=2025-04"]
    env_file.write_text("\n".join(lines), encoding="utf-8")


def test_azure_works_from_the_env_file_and_an_unknown_deployment_gets_no_guessed_limit(azure, openai_server):
    chain = build_rag_chain(llm="azure_openai:prod", retrieval=False, extra_body={"reasoning_effort": "low"})
    assert chain.invoke("Hi")["answer"]
    (sent,) = openai_server.requests
    assert (sent["key"], sent["reasoning_effort"]) == (KEY, "low") and sent["path"].endswith("api-version=2025-04")
    assert not sent.get("max_tokens") and not sent.get("max_completion_tokens")


def test_a_provider_built_on_openais_client_has_no_clock_but_the_timeout(azure):
    llm = load_chat_model(load_settings(llm="azure_openai:m", timeout=600)).llm
    assert (llm.request_timeout, llm.stream_chunk_timeout) == (600, None)


def test_a_provider_gets_its_own_variables_from_the_env_file_and_no_others(env_file):
    os.environ["GOOGLE_CLOUD_LOCATION"] = "process"
    names = ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_LOCATION", "OPENAI_API_KEY", "LANGSMITH_TRACING"]
    env_file.write_text("".join(f"{name}=from-the-file\n" for name in names), encoding="utf-8")
    provider_options("google_genai", None)
    assert [os.environ.get(name) for name in names] == ["from-the-file", "from-the-file", "process", None, None]


def test_a_class_that_defaults_to_its_largest_reply_gets_the_usual_limit(openai_server, monkeypatch):
    """ChatAnthropic does, and a caller's own object keeps its limit."""

    def build(**options):
        profile = {"max_input_tokens": 200_000, "max_output_tokens": 64_000}
        return ChatOpenAI(base_url=openai_server.url, max_tokens=64_000, profile=profile, **options)

    monkeypatch.setattr("langchain.chat_models.init_chat_model", lambda _, model_provider, **options: build(**options))
    assert load_chat_model(load_settings(llm="anthropic:m", api_key=KEY)).llm.max_tokens == 8192
    assert load_chat_model(load_settings(), build(model="m", api_key=KEY)).prompt_tokens == 136_000


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_mistralai", None)
    with pytest.raises(SettingsError, match="pip install langchain-mistralai"):
        build_rag_chain(llm="mistralai:m")
    with pytest.raises(SettingsError, match="pip install langchain-mistralai"):
        configure("mistralai:m", {})[1].query("Text.")


def test_a_missing_variable_is_named_without_the_key():
    os.environ["OPENAI_API_VERSION"] = "1"
    with pytest.raises(SettingsError, match="AZURE_OPENAI_ENDPOINT") as raised:
        build_rag_chain(llm="azure_openai:m", api_key=KEY)
    assert KEY not in str(raised.value)


def wrapped(message, **attributes):
    """As Gemini's and Mistral's classes raise: the status is only on their client's error."""
    error, error.__cause__ = RuntimeError(message), type("ClientError", (Exception,), attributes)()
    return error


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (wrapped("RESOURCE_EXHAUSTED", code=429), 429),
        (wrapped("Too many", response=SimpleNamespace(status_code=429)), 429),
        (wrapped("INVALID_ARGUMENT: API_KEY_INVALID", code=400), 401),
        (wrapped("Broken", code=7), None),
    ],
)
def test_the_status_is_found_on_a_wrapped_error(error, status):
    with pytest.raises(ModelError) as raised, explained("chat model"):
        raise error
    assert raised.value.status == status


def test_a_wrapped_rate_limit_is_waited_out(monkeypatch):
    monkeypatch.setattr("rag_memory.models.remote_embeddings.RATE_LIMIT_PAUSES", (0.01,))
    failures = [wrapped("RESOURCE_EXHAUSTED", code=429)]

    def embed_documents(texts):
        if failures:
            raise failures.pop()
        return [[1.0, 0.0]]

    assert list(configure(SimpleNamespace(embed_documents=embed_documents), {})[1].vectors(["Text."])) == ["Text."]


def test_a_mirror_in_the_env_file_is_where_models_are_downloaded(env_file, openai_server):
    os.environ.pop("HF_ENDPOINT", None)
    env_file.write_text(f"HF_ENDPOINT={openai_server.url}\n", encoding="utf-8")
    with pytest.raises(ModelError):
        configure("example/absent", {})[1].query("Text.")
    assert "example/absent" in openai_server.lookups[0]
