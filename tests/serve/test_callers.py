import http.client
import json
import logging
import mimetypes
import shutil
from urllib.parse import urlsplit

import openai
import pytest
from langchain_core.runnables import RunnableLambda

from rag_memory.errors import SettingsError
from rag_memory.serve.callers import Callers
from rag_memory.settings import load_settings

anywhere = pytest.mark.parametrize("prefix", ["", "/team/v1"], ids=["alone", "mounted"])


@anywhere
def test_without_keys_only_this_machine_is_served(serve, prefix):
    local = serve(prefix)
    for headers, status in (
        ({}, 200),
        ({"host": "localhost:81", "origin": "http://localhost:81"}, 200),
        ({"host": "[::1]:81"}, 200),
        ({"host": "localhost.example"}, 403),
        ({"host": "127.0.0.1.example:80"}, 403),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"x-forwarded-for": "192.0.2.7"}, 403),
    ):
        for path in ("/", "/health", "/v1/sessions", "/web/page.js"):
            assert local.http.get(path, headers=headers).status_code == status, (headers, path)


@anywhere
def test_with_keys_every_api_route_needs_one(keyed, prefix):
    ada = keyed(prefix)
    for stranger in (ada.with_key(None), ada.with_key("ada"), ada.with_key("key-of-ad")):
        with pytest.raises(openai.AuthenticationError):
            stranger.ask()
        for route in ("GET models", "GET models/rag-memory", "GET sessions", "GET sessions/s", "DELETE sessions/s"):
            method, path = route.split()
            assert stranger.http.request(method, f"/v1/{path}").status_code == 401
        assert stranger.http.get("/health").is_success
        assert "default-src 'none'" in stranger.http.get("/").headers["content-security-policy"]
    assert ada.http.get("/v1/models", headers={"host": "docs.example"}).is_success


def test_the_pages_files_keep_their_types_whatever_the_system_says(serve):
    types = {"page.js": "text/javascript", "style.css": "text/css", "icon.svg": "image/svg+xml"}
    for extension in (".js", ".css", ".svg"):
        mimetypes.add_type("text/plain", extension)
    local = serve()
    assert {name: local.http.get(f"/web/{name}").headers["content-type"].split(";")[0] for name in types} == types


def test_no_field_reaches_another_users_sessions_or_memory(keyed, openai_server):
    ada = keyed()
    bob = ada.with_key("key-of-bob")
    ada.ask("My locker code is zebra-77.", session="s")
    assert "zebra" in json.dumps(ada.ask("What is my locker code?", session="other").turn["memory"])
    openai_server.requests.clear()

    assert bob.listed(user="ada", user_id="ada") == []
    assert bob.http.get("/v1/sessions/s").status_code == bob.http.delete("/v1/sessions/s").status_code == 404
    claims = {"user": "ada", "user_id": "ada", "configurable": {"user_id": "ada"}, "session_id": "s"}
    messages = [{"role": "user", "content": "What is my locker code?", "name": "ada"}]
    assert bob.http.post("/v1/chat/completions", json=claims | {"messages": messages}).is_success
    assert "zebra" not in json.dumps(openai_server.requests)
    assert len(ada.listed("/s")) == len(bob.listed("/s")) == 1


@anywhere
def test_a_large_body_gets_a_413_whether_announced_or_not(serve, prefix):
    local = serve(prefix)
    connection = http.client.HTTPConnection(urlsplit(local.url).netloc, timeout=30)
    connection.request("POST", f"{prefix}/v1/chat/completions", headers={"content-length": "2000000"})
    assert connection.getresponse().status == 413
    connection.close()
    reply = local.http.post("/v1/chat/completions", content=(b" " * 65536 for _ in range(17)))
    assert (reply.status_code, reply.json()["error"]["code"]) == (413, "request_too_large")


def test_only_a_local_caller_is_told_the_servers_paths(keyed, local, home):
    ada = keyed()
    shutil.rmtree(home / "collections")
    for caller, told in ((local, True), (ada, False)):
        with pytest.raises(openai.InternalServerError) as failure:
            caller.ask()
        assert failure.value.code == "no_index"
        assert (str(home) in failure.value.message) == told
        assert (str(home) in caller.http.get("/health").text) == told


def test_logs_hold_no_keys_and_no_message_text(keyed, openai_server, caplog):
    def retrieve(question):
        if "crash" in question:
            raise RuntimeError(question)
        return []

    caplog.set_level(logging.INFO)
    ada = keyed(retriever=RunnableLambda(retrieve), api_key="key-of-model", rewrite="never")
    ada.ask("zebra", session="s")
    openai_server.faults.append(400)
    for caller, question in ((ada, "zebra"), (ada, "zebra crash"), (ada.with_key("key-of-nobody"), "zebra")):
        with pytest.raises(openai.APIStatusError) as failure:
            caller.ask(question)
        assert "zebra" not in failure.value.message
    assert "ModelError" in caplog.text and "RuntimeError" in caplog.text
    assert not any(secret in caplog.text for secret in ("zebra", "key-of", "21 days"))


@pytest.mark.parametrize("keys", ["secret", "ada:", ":secret", "ada:secret,bob:secret", "ada:secret密", ",", " "])
def test_malformed_keys_are_refused_without_being_shown(keys):
    with pytest.raises(SettingsError) as failure:
        Callers(load_settings(server_keys=keys))
    assert "secret" not in str(failure.value)
