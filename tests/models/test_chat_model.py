import pytest
from langchain_openai import ChatOpenAI

from rag_memory import build_rag_chain
from rag_memory.errors import ModelError
from rag_memory.models.chat import load_chat_model
from rag_memory.models.meter import Meter
from rag_memory.models.services import DEFAULT_OPENAI_MODEL
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings
from tests.openai_server import KEY, piece


def test_a_compatible_server_gets_its_model_name_and_key(chain_for, openai_server):
    openai_server.reply = "<think>Hm.</think>Hello."
    result = chain_for().invoke("Hi")
    (sent,) = openai_server.requests
    assert (sent["model"], sent["key"]) == ("qwen3:8b", KEY)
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
        ((403, {"message": f"{KEY} is not served in this region"}), 1, "not served in this region"),
        (404, 1, "does not know this model"),
        (429, 2, "rate-limiting"),
        ((429, {"code": "insufficient_quota"}), 2, "quota.*credit"),
        ((429, {"message": "Request too large for m: 9 tokens a minute"}), 2, "Lower context_tokens"),
        ((400, {"code": "context_length_exceeded"}), 1, "Lower context_tokens"),
        ((400, {"type": "exceed_context_size_error"}), 1, "Lower context_tokens"),
        ((400, {"message": "The maximum context length is 9"}), 1, "Lower context_tokens"),
        ((400, {"message": "Range of input length should be [1, 9]"}), 1, "Lower context_tokens"),
        (500, 2, "Try again later"),
        ([piece(content="It"), {"error": {"message": "Oops", "type": "server_error"}}], 1, "Try again later"),
        ([piece(refusal="No."), piece("stop")], 1, "refused to answer"),
        ([piece(content="It"), piece("content_filter")], 1, "refused to answer"),
        ("stall", 2, "in time"),
        ("pause", 1, "in time"),
        ("cut", 1, "cut short"),
        ("drop", 1, "dropped the connection"),
        ([piece(content="<think>Let me"), piece("length")], 1, "Raise reply_tokens"),
    ],
)
def test_a_failed_call_is_one_clear_line_and_stores_nothing(chain_for, openai_server, ask, fault, tries, message):
    openai_server.faults.extend([fault] * 2)
    with pytest.raises(ModelError, match=message) as raised:
        ask(chain_for(retries=1, timeout=0.3 if message == "in time" else 30), "How long is the trial?")
    assert KEY not in str(raised.value) and "\n" not in str(raised.value)
    assert len(openai_server.requests) == tries
    assert not open_log(load_settings()).turns("ada")


@pytest.mark.parametrize(("reason", "message"), [("content_filter", "refused"), ("max_output_tokens", "reply_tokens")])
def test_an_incomplete_reply_from_the_responses_api_is_told_by_its_reason(openai_server, reason, message):
    response = {"id": "r", "created_at": 0, "model": "m", "output": [], "status": "incomplete"}
    response |= {"incomplete_details": {"reason": reason}}
    openai_server.faults.append([{"type": "response.incomplete", "response": response}])
    llm = ChatOpenAI(model="m", base_url=openai_server.url, api_key=KEY, use_responses_api=True)
    with pytest.raises(ModelError, match=message):
        build_rag_chain(llm=llm, retrieval=False).invoke("Hi")


@pytest.mark.parametrize("counts", [[(20, 1), (20, 3)], [(20, 1), (0, 2)]], ids=["totals", "increments"])
def test_usage_that_comes_with_every_chunk_is_counted_once(openai_server, counts):
    usage = [{"usage": {"prompt_tokens": read, "completion_tokens": written}} for read, written in counts]
    openai_server.faults.append([piece(content="Hello") | usage[0], piece("stop", content=".") | usage[1]])
    model, meter = load_chat_model(load_settings(llm="m", base_url=openai_server.url)), Meter()
    meter.watch(model)
    result = build_rag_chain(llm=model.llm, retrieval=False).invoke("Hi")
    for used in (result["usage"]["answer"], meter.usage["answer"]):
        assert (used["input_tokens"], used["output_tokens"]) == (20, 3)


def test_one_chain_serves_turn_after_turn_even_on_a_new_event_loop(chain_for, ask):
    chain = chain_for(retries=0)
    assert ask(chain, "Hi")["answer"] == ask(chain, "Hi")["answer"]


@pytest.mark.parametrize("fault", ["length", None])
def test_an_answer_that_reaches_the_limit_is_kept_and_marked(chain_for, openai_server, ask, fault):
    openai_server.reply = "The steps are"
    openai_server.faults.append(fault)
    result = ask(chain_for(), "What are the steps?")
    (turn,) = open_log(load_settings()).turns("ada")
    assert (result["answer"], result["cut_off"]) == (turn.answer, turn.cut_off) == ("The steps are", bool(fault))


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
