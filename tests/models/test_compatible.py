"""Servers that copy OpenAI's API, each replayed as it documents itself."""

import pytest

from rag_memory.errors import ModelError, SettingsError
from rag_memory.memory import wait_for_upkeep
from rag_memory.models.chat import load_chat_model
from rag_memory.models.tokens import estimate_tokens
from rag_memory.settings import load_settings
from tests.doubles import session
from tests.openai_server import piece

NAME = "qwen3:8b"


def listing(**entry):
    return {"/v1/models": {"data": [{"id": "another", "max_model_len": 999}, {"id": NAME} | entry]}}


def ollama(server, context=4096, capabilities=("completion", "thinking")):
    """It tells a model's context only once that is loaded."""
    loaded = {"models": [{"name": NAME, "context_length": context}]}
    server.pages = listing(owned_by="library") | {
        "/api/show": {"capabilities": capabilities, "model_info": {"qwen3.context_length": 40960}},
        "/api/generate": {"done_reason": "load"},
        "/api/ps": lambda: loaded if "/api/generate" in server.lookups else {"models": []},
    }


def reasoning(tokens):
    def rule(body):
        if body.get("max_tokens", tokens) < tokens:
            return [piece(reasoning_content="Let me think."), piece("length")]

    return rule


def model_at(server, **options):
    return load_chat_model(load_settings(llm=NAME, base_url=server.url, **options))


@pytest.mark.parametrize(
    ("pages", "context", "reply"),
    [
        (listing(owned_by="vllm", max_model_len=16384), 16384, 4096),
        (listing(context_window=131072, max_completion_tokens=4000), 131072, 4000),
        (listing(context_length=200000, top_provider={"context_length": 64000}), 64000, 8192),
        ({"/v1/models": {"data": [{"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 2048}}]}}, 2048, 512),
        (
            listing(owned_by="llamacpp", meta={"n_ctx_train": 40960})
            | {"/props?model=qwen3%3A8b": {"default_generation_settings": {"n_ctx": 8192}}},
            8192,
            2048,
        ),
        (
            listing(owned_by="organization_owner")
            | {f"/api/v0/models/{NAME}": {"max_context_length": 40960, "loaded_context_length": 6000}},
            6000,
            1500,
        ),
        ({}, 4096, 1024),
        ({"/v1/models": ["odd"], "/api/ps": 500}, 4096, 1024),
        (listing(context_length="many", meta=3), 4096, 1024),
    ],
    ids=["vllm", "groq", "openrouter", "llama.cpp", "older llama.cpp", "lm studio", "silent", "odd", "odd entry"],
)
def test_the_context_size_is_the_one_that_the_server_has_loaded(openai_server, pages, context, reply):
    openai_server.pages = pages
    model = model_at(openai_server)
    assert not openai_server.lookups
    assert model.limits()[:2] == model.limits()[:2] == (context, reply)
    assert openai_server.lookups.count("/v1/models") == 1


def test_a_server_that_is_still_starting_is_asked_again(openai_server, monkeypatch):
    monkeypatch.setattr("rag_memory.models.discovery.RETRY_SECONDS", 0)
    model, openai_server.pages = model_at(openai_server), {"/v1/models": 503}
    assert model.limits().context == 4096
    openai_server.pages = listing(max_model_len=32768)
    assert model.limits().context == 32768


def test_a_lower_context_than_the_servers_is_kept(openai_server):
    openai_server.pages = listing(max_model_len=32768)
    assert model_at(openai_server, context_tokens=2000).limits().context == 2000


def test_ollama_is_never_sent_more_than_it_would_keep(chain_for, openai_server, caplog):
    ollama(openai_server, capabilities=["completion"])
    chain, history = chain_for(context_tokens=32000, memory="buffer"), [("human", "word " * 300), ("ai", "Yes.")] * 30
    for _ in range(2):
        chain.invoke({"input": "Hi", "chat_history": history})
    sent = openai_server.requests[-1]
    assert 3000 < sum(estimate_tokens(message["content"]) for message in sent["messages"]) + sent["max_tokens"] <= 4096
    assert caplog.text.count("OLLAMA_CONTEXT_LENGTH") == 1


@pytest.mark.parametrize("server", ["deepseek", "ollama", "vllm"])
def test_a_reasoning_model_answers_with_only_a_url_a_name_and_a_key(chain_for, openai_server, ask, server):
    openai_server.rule, openai_server.reply = reasoning(3000), "Hello."
    if server == "ollama":
        ollama(openai_server)
    elif server == "vllm":
        openai_server.pages = listing(max_model_len=8192)
    assert ask(chain_for(), "Hi")["answer"] == "Hello."


def test_a_full_prompt_leaves_half_of_ollamas_context_to_a_model_that_reasons(openai_server):
    ollama(openai_server)
    assert model_at(openai_server).prompt_tokens == 2048


def test_reasoning_that_takes_the_whole_limit_is_named(chain_for, openai_server):
    openai_server.rule = reasoning(3000)
    with pytest.raises(ModelError, match=r"Raise reply_tokens.*reasoning off"):
        chain_for(reply_tokens=100).invoke("Hi")
    assert openai_server.requests[0]["max_tokens"] == 100


@pytest.mark.parametrize(
    ("owner", "field", "off"),
    [
        ("deepseek", "thinking", {"type": "disabled"}),
        ("llamacpp", "chat_template_kwargs", {"enable_thinking": False}),
        ("ollama", "reasoning_effort", "none"),
    ],
)
def test_only_the_answer_is_reasoned_about(chain_for, openai_server, owner, field, off):
    openai_server.pages = listing(owned_by=owner)
    if owner == "ollama":
        ollama(openai_server)
    chain_for(memory="summary", summary_every=1).invoke("Hi", session())
    assert wait_for_upkeep(60)
    assert [request.get(field) for request in openai_server.requests] == [None, off]


def test_a_deployment_that_refuses_max_tokens_gets_the_new_name_from_then_on(chain_for, openai_server, ask):
    said = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    openai_server.rule = lambda body: "max_tokens" in body and (400, {"message": said, "code": "unsupported_parameter"})
    chain = chain_for(reply_tokens=500)
    assert ask(chain, "Hi")["answer"] and ask(chain, "Hi")["answer"]
    assert [request.get("max_completion_tokens") for request in openai_server.requests] == [None, 500, 500]


def test_extra_fields_go_with_every_request(chain_for, openai_server, monkeypatch):
    monkeypatch.setenv("RAG_MEMORY_EXTRA_BODY", '{"enable_thinking": false, "topK": 3, "max_tokens": 70}')
    chain_for(memory="summary", summary_every=1, reply_tokens=500).invoke("Hi", session())
    assert wait_for_upkeep(60)
    sent = [(request["enable_thinking"], request["topK"], request["max_tokens"]) for request in openai_server.requests]
    assert sent == [(False, 3, 70)] * 2


@pytest.mark.parametrize("value", ["{thinking: off}", "[1]"])
def test_extra_fields_that_are_no_json_object_are_refused(value, monkeypatch):
    monkeypatch.setenv("RAG_MEMORY_EXTRA_BODY", value)
    with pytest.raises(SettingsError, match="extra_body is invalid"):
        load_settings()


def test_a_model_that_only_streams_also_rewrites_summarises_and_extracts(home, chain_for, openai_server, ask, caplog):
    openai_server.rule = lambda body: not body.get("stream") and (400, {"message": "Only stream mode is supported"})
    openai_server.reply = "How long is the Otter plan's trial?"
    chain = chain_for(retrieval=True, memory="summary+entity", summary_every=1, rewrite_timeout=60)
    ask(chain, "I am on the Otter plan.")
    assert wait_for_upkeep(60) and len(openai_server.requests) == 3
    assert ask(chain, "And its trial?")["standalone_question"] == openai_server.reply
    assert wait_for_upkeep(60) and "failed" not in caplog.text
