from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.openai_server import piece
from tests.scope.company import PAY, write_rules

KEY = {"extra_headers": {"idempotency-key": "k"}}


def test_a_retry_gets_the_stored_turn_with_no_model_call(keyed, openai_server):
    ada = keyed()
    openai_server.faults.extend([500, "length"])
    with pytest.raises(openai.InternalServerError):
        ada.ask(session="s", **KEY)
    first = ada.ask(session="s", **KEY)
    again, (text, ending) = ada.ask(session="s", **KEY), ada.ask(session="s", stream=True, **KEY)
    assert len(openai_server.requests) == 2 and [turn["id"] for turn in ada.listed("/s")] == ["k"]
    assert (again.choices, again.sources, again.turn) == (first.choices, first.sources, first.turn)
    assert text.choices[0].delta.content == "It lasts 21 days [1]." and ending.choices[0].finish_reason == "length"
    ada.with_key("key-of-bob").ask(session="s", **KEY)
    assert len(openai_server.requests) == 3


def test_a_retry_waits_for_an_attempt_that_is_still_under_way(local, openai_server):
    openai_server.faults.append("pause")
    first = local.ask(session="s", stream=True, **KEY)
    with ThreadPoolExecutor() as threads:
        retry = threads.submit(local.ask, session="s", **KEY)
        assert local.http.get("/health").is_success
        openai_server.resume.set()
        assert list(first)[-1].sources == retry.result().sources
    assert len(openai_server.requests) == len(local.listed("/s")) == 1


def test_a_key_of_another_turn_is_refused(local):
    local.ask(session="s", **KEY)
    for question, session in (("What does it cost?", "s"), ("How long is the Otter trial?", "other")):
        with pytest.raises(openai.ConflictError):
            local.ask(question, session=session, **KEY)
    assert [found["turns"] for found in local.listed()] == [1]


def test_a_retry_gets_no_answer_whose_file_has_been_closed(access, keyed):
    ada = keyed(access=access, llm="none")
    assert "73519" in ada.ask(PAY, session="s", **KEY).choices[0].message.content
    write_rules([])
    with pytest.raises(openai.PermissionDeniedError):
        ada.ask(PAY, session="s", **KEY)


def test_a_caller_with_a_key_learns_the_kind_of_failure_and_whether_to_retry(keyed, openai_server):
    ada, messages = keyed(api_key="key-of-model"), set()
    kinds = [
        (401, "model_key_refused", False),
        (402, "model_no_credit", False),
        (404, "model_rejected", False),
        (413, "model_request_too_large", False),
        (429, "model_rate_limited", True),
        (500, "model_failed", True),
        ([piece("length", content="")], "model_cut_off", False),
    ]
    for fault, code, retryable in kinds:
        openai_server.faults.append(fault)
        with pytest.raises(openai.InternalServerError) as failure:
            ada.ask()
        assert (failure.value.code, failure.value.body["retryable"]) == (code, retryable)
        messages.add(failure.value.body["message"])
    assert len(messages) == len(kinds) and "key-of" not in str(messages)
