import asyncio

import pytest

from rag_memory import build_rag_chain
from rag_memory.errors import ModelError
from rag_memory.models.services import DEFAULT_OPENAI_MODEL
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings
from tests.doubles import session

KEY = "plain-secret"


@pytest.fixture
def chain_for(openai_server):
    def build(**options):
        return build_rag_chain(
            llm="qwen3:8b", base_url=openai_server.url, retrieval=False, **{"api_key": KEY} | options
        )

    return build


@pytest.fixture(params=["sync", "async"])
def ask(request):
    if request.param == "sync":
        return lambda chain, question: chain.invoke(question, session())
    return lambda chain, question: asyncio.run(chain.ainvoke(question, session()))


def test_a_compatible_server_gets_its_model_name_and_a_reply_limit_that_it_knows(chain_for, openai_server):
    openai_server.reply = "<think>Hm.</think>Hello."
    result = chain_for().invoke("Hi")
    (sent,) = openai_server.requests
    assert (sent["model"], sent["max_tokens"], sent["key"]) == ("qwen3:8b", 1024, KEY)
    assert (result["answer"], result["usage"]["answer"]["input_tokens"]) == ("Hello.", 111)


def test_a_key_in_the_env_file_turns_openai_on(openai_server, tmp_path, monkeypatch):
    monkeypatch.setattr("tiktoken.encoding_name_for_model", {}.__getitem__)  # its vocabulary is a download
    (tmp_path / ".env").write_text(f"OPENAI_API_KEY={KEY}\nOPENAI_BASE_URL={openai_server.url}\n", encoding="utf-8")
    build_rag_chain(retrieval=False).invoke("Hi")
    (sent,) = openai_server.requests
    assert (sent["model"], sent["key"], sent["max_completion_tokens"]) == (DEFAULT_OPENAI_MODEL, KEY, 8192)


def test_openais_key_never_goes_to_another_server(chain_for, openai_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    chain_for(api_key=None).invoke("Hi")
    assert "sk-for-openai" not in str(openai_server.requests)


@pytest.mark.parametrize(
    ("fault", "tries", "message"),
    [
        (401, 1, "refused the key"),
        (404, 1, "does not know this model"),
        (429, 2, "rate-limiting"),
        (500, 2, "Try again later"),
        ("stall", 2, "in time"),
        ("pause", 1, "in time"),
        ("cut", 1, "cut short"),
        ("drop", 1, "dropped the connection"),
        ("length", 1, "Raise reply_tokens"),
    ],
)
def test_a_failed_call_is_one_clear_line_and_stores_nothing(chain_for, openai_server, ask, fault, tries, message):
    openai_server.faults.extend([fault] * 2)
    with pytest.raises(ModelError, match=message) as raised:
        ask(chain_for(retries=1, timeout=0.3 if message == "in time" else 30), "How long is the trial?")
    assert KEY not in str(raised.value) and "\n" not in str(raised.value)
    assert len(openai_server.requests) == tries
    assert not open_log(load_settings()).turns("ada")


def test_a_passing_fault_is_retried(chain_for, openai_server):
    openai_server.faults.extend([429, 500])
    assert chain_for().invoke("How long is the trial?")["answer"] == "It lasts 21 days."


def test_a_server_that_is_down_is_named(chain_for, openai_server):
    chain = chain_for(retries=0)
    openai_server.shutdown()
    openai_server.server_close()
    with pytest.raises(ModelError, match="could not be reached"):
        chain.invoke("Hi")


@pytest.mark.parametrize("fault", [500, "stall"])
def test_a_failed_or_late_rewrite_does_not_cost_the_answer(home, openai_server, ask, fault):
    chain = build_rag_chain(llm="m", base_url=openai_server.url, retries=0, rewrite_timeout=1)
    open_log(load_settings()).append("ada", [Turn("s", "How much is the Otter plan?", "The Otter plan is 14 euros.")])
    openai_server.faults.append(fault)
    result = ask(chain, "And its trial?")
    assert result["standalone_question"] == "And its trial?"
    assert result["citations"][0].metadata["source"] == "docs/otter.md"
