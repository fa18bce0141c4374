import asyncio
import json
import socket
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import openai
import pytest
from langchain_core.runnables import RunnableLambda

from rag_memory.models.discovery import Discovery, Served
from rag_memory.prompts import OUTDATED

QUESTION = {"role": "user", "content": "How long is the Otter trial?"}


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def last_prompt(openai_server):
    return json.dumps(openai_server.requests[-1]["messages"], ensure_ascii=False)


def test_a_reply_has_usage_and_sources_and_stores_nothing(local):
    reply = local.ask()
    assert reply.choices[0].message.content.startswith("It lasts 21 days [1].\n\nSources:\n- [1] `docs/otter.md > ")
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens, reply.usage.total_tokens) == (111, 7, 118)
    assert [(source["number"], "21 days" in source["text"]) for source in reply.sources] == [(1, True)]
    assert local.listed() == []
    assert [model.id for model in local.openai.models.list()] == [local.openai.models.retrieve("rag-memory").id]


def test_a_stream_joins_to_the_whole_reply(local):
    *pieces, ending, usage = local.ask(stream=True, stream_options={"include_usage": True})
    assert len(pieces) > 3 and text_of(pieces) == local.ask().choices[0].message.content
    assert ending.choices[0].finish_reason == "stop" and ending.sources and ending.turn["answered"]
    assert usage.choices == [] and usage.usage.total_tokens == 118
    with local.openai.chat.completions.stream(model="any", messages=[QUESTION]) as stream:
        assert stream.get_final_completion().choices[0].message.content == text_of(pieces)


def test_without_a_model_the_answer_is_quoted_in_the_questions_language(serve):
    content = serve(llm="none").ask([{"type": "text", "text": "年假有多少天？"}]).choices[0].message.content
    assert "十八天" in content and "来源：" in content


def test_history_reaches_the_model_but_system_and_tool_messages_do_not(local, openai_server):
    history = [{"role": role, "content": "Speak like a pirate."} for role in ("system", "developer", "tool")]
    history += [{"role": "user", "content": "I run a bakery."}, {"role": "assistant", "content": None}]
    local.ask(history=history)
    assert "bakery" in last_prompt(openai_server) and "pirate" not in json.dumps(openai_server.requests)


def test_an_answer_that_a_front_end_sends_back_is_withheld_once_outdated(serve, openai_server, rewrite_otter):
    local = serve(remember="cited")
    history = [QUESTION, {"role": "assistant", "content": local.ask().choices[0].message.content}]
    assert local.ask("Are you sure?", history).turn["memory"][-1]["content"] == "It lasts 21 days."
    rewrite_otter()
    assert local.ask("Are you sure?", history).turn["withheld"] == 1
    assert "21 days" not in last_prompt(openai_server) and OUTDATED in last_prompt(openai_server)


def test_bad_requests_get_openais_error_shape(local, openai_server):
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    for body in (
        "{",
        "[]",
        "[" * 100_000,
        b"\xff",
        {"messages": []},
        {"messages": [{"role": "assistant", "content": "Hello"}]},
        *({"messages": [{"role": "user", "content": content}]} for content in (" ", "x" * 20_001, 7, [image])),
        *({"messages": [QUESTION]} | extra for extra in ({"n": 2}, {"session_id": ""}, {"session_id": "a\0"})),
    ):
        content = json.dumps(body) if isinstance(body, dict) else body
        reply = local.http.post("/v1/chat/completions", content=content, headers={"content-type": "application/json"})
        assert (reply.status_code, reply.json()["error"]["type"]) == (400, "invalid_request_error"), content[:80]
    with pytest.raises(openai.NotFoundError, match="lists the endpoints"):
        local.openai.models.retrieve("other")
    assert not openai_server.requests


def test_half_a_surrogate_pair_is_never_a_fault_of_the_server(local):
    said = [{"role": role, "content": "Otter trial \ud83d"} for role in ("user", "assistant", "user")]
    for extra in ({}, {"stream": True}, {"session_id": "s"}, {"session_id": "\ud83d"}):
        body = json.dumps({"messages": said} | extra)
        reply = local.http.post("/v1/chat/completions", content=body, headers={"content-type": "application/json"})
        assert reply.status_code in (200, 400), extra
    assert local.listed("/s")


def test_a_failed_answer_is_an_error_before_or_within_the_stream_and_is_not_stored(local, openai_server):
    openai_server.faults.extend([500, "cut"])
    with pytest.raises(openai.InternalServerError) as early:
        local.ask(session="s", stream=True)
    stream = local.ask(session="s", stream=True)
    assert text_of([next(stream)])
    with pytest.raises(openai.APIError, match="cut short") as late:
        list(stream)
    assert (early.value.status_code, early.value.code, late.value.code) == (502, "model_failed", "model_failed")
    assert local.listed() == []


@pytest.mark.parametrize(("stream", "words"), [(False, 1), (True, 0), (True, 1)], ids=["whole", "silent", "midway"])
def test_a_caller_who_leaves_cancels_the_model_call(serve, stream, words, monkeypatch):
    monkeypatch.setattr(Discovery, "served", lambda _: Served())  # so that the one connection is the chat's
    body = json.dumps({"messages": [QUESTION], "stream": stream, "session_id": "s"})
    chunk = 'data: {"choices": [{"index": 0, "delta": {"role": "assistant", "content": "It lasts"}}]}\n\n'
    with socket.create_server(("127.0.0.1", 0)) as model:
        model.settimeout(30)
        local = serve(base_url=f"http://127.0.0.1:{model.getsockname()[1]}/v1", timeout=300, max_turns=1)
        with socket.create_connection(("127.0.0.1", urlsplit(local.url).port), 30) as caller:
            head = "POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json"
            caller.sendall(f"{head}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())
            call, _ = model.accept()
            call.settimeout(30)
            assert call.recv(4) == b"POST"
            call.sendall(f"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n{chunk * words}".encode())
            if stream and words:
                assert caller.recv(12) == b"HTTP/1.1 200"
        with call:
            while call.recv(65536):  # times out unless the server hangs up
                pass
    assert local.listed() == []
    with pytest.raises(openai.BadRequestError):  # not a 429, so its place is free again
        local.ask(" ")


def test_a_model_call_that_swallows_a_cancellation_is_cancelled_again(serve):
    called, cancelled = threading.Event(), threading.Event()

    async def stubborn(_):
        with suppress(asyncio.CancelledError):
            called.set()
            await asyncio.Event().wait()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    local = serve(llm=RunnableLambda(stubborn))
    with closing(HTTPConnection(urlsplit(local.url).netloc)) as caller:
        body = json.dumps({"messages": [QUESTION]})
        caller.request("POST", "/v1/chat/completions", body, {"content-type": "application/json"})
        assert called.wait(30)
    assert cancelled.wait(30)


def test_overload_gets_a_429_until_a_turn_ends(serve, openai_server):
    local = serve(max_turns=1)
    openai_server.faults.append("pause")
    stream = local.ask(stream=True)
    with pytest.raises(openai.RateLimitError) as refused:
        local.ask()
    assert refused.value.response.headers["retry-after"] == "1"
    assert local.http.get("/health").json() == {"status": "ok"}
    openai_server.resume.set()
    list(stream)
    assert local.ask().sources


def test_a_search_that_blocks_holds_up_no_one_else_and_times_out(serve, monkeypatch):
    monkeypatch.setattr("rag_memory.serve.answers.SEARCH_SECONDS", 0.2)
    release = threading.Event()
    local = serve(retriever=RunnableLambda(lambda _: release.wait() and []))
    try:
        with pytest.raises(openai.InternalServerError, match="did not finish in time"):
            local.ask()
        assert local.listed() == []
    finally:
        release.set()
