import hashlib
import json
from pathlib import Path

import pytest
import tiktoken
from huggingface_hub import hf_hub_download
from tiktoken.load import data_gym_to_mergeable_bpe_ranks
from tiktoken_ext.openai_public import r50k_pat_str

from rag_memory.models.tokens import estimate_tokens, shorten, token_counter

TEXTS = [
    "The trial lasts three weeks, after which invoices are sent to the account's administrator.",
    "员工每年有十八天带薪年假，休假须提前两周申请。",
    "1234567890 " * 20,
    hashlib.sha512(b"x").hexdigest(),
    json.dumps({"id": [1, 2, {"a": None}], "url": "https://example.org/a?b=c"}, indent=2),
    Path(__file__).read_text(encoding="utf-8"),
]


@pytest.fixture(scope="module")
def gpt2():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_CACHE_DIR", "")
        files = (hf_hub_download("openai-community/gpt2", name) for name in ("merges.txt", "vocab.json"))
        ranks = data_gym_to_mergeable_bpe_ranks(*files)
    return tiktoken.Encoding(
        "gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={"<|endoftext|>": 50256}
    )


def test_a_known_model_is_counted_exactly_and_special_tokens_stay_text(gpt2, monkeypatch):
    monkeypatch.setitem(tiktoken.registry.ENCODINGS, "gpt2", gpt2)
    assert token_counter("gpt2")("Hello world <|endoftext|>") == 9


def test_a_huge_run_of_spaces_is_counted(gpt2, monkeypatch):
    monkeypatch.setitem(tiktoken.registry.ENCODINGS, "gpt2", gpt2)
    assert token_counter("gpt2")(" " * 1_000_000 + "a") > 0


def test_a_vocabulary_that_cannot_be_downloaded_gives_the_estimate(monkeypatch):
    def offline(_):
        raise ConnectionError

    monkeypatch.setattr(tiktoken, "get_encoding", offline)
    assert token_counter("text-davinci-003")(TEXTS[0]) == token_counter("qwen3")(TEXTS[0]) == estimate_tokens(TEXTS[0])


@pytest.mark.parametrize("text", TEXTS, ids=["prose", "chinese", "digits", "hash", "json", "code"])
def test_the_estimate_errs_high(gpt2, text):
    # GPT-2 spends a token on each space of an indent, which no chat model does.
    assert estimate_tokens(text) >= 0.9 * len(gpt2.encode_ordinary(" ".join(text.split())))


@pytest.mark.parametrize("tokens", [-1, 0, 1, 5, 30, 5000])
def test_a_shortened_text_fits(tokens):
    for text in TEXTS:
        short = shorten(text, tokens, estimate_tokens)
        assert estimate_tokens(short) <= max(tokens, 0) and text.startswith(short.removesuffix("…"))
