import json
import math
import multiprocessing
import random

import numpy as np
import onnx
import onnx.parser
import pytest
from tokenizers import Tokenizer

from rag_memory.errors import ModelError
from rag_memory.models.encoder import load_encoder
from rag_memory.models.hub import SENTENCEPIECE, model_folder
from rag_memory.models.local_embeddings import LocalEmbedder
from rag_memory.models.rerankers import CrossEncoder
from rag_memory.models.tokenizer import load_tokenizer
from rag_memory.settings import DEFAULT_EMBEDDINGS, Settings

RERANKER = Settings.model_fields["reranker"].default
TEXT = "Backups run every night, and a full disk makes them fail with an error."
COLOURS = ("red", "green", "blue", "white", "black", "grey")


def exact_states(name, text):
    """BERT as published, in floating point."""
    weight = load_encoder(name, "mean").weight
    tokens = Tokenizer.from_file(str(model_folder(name) / "tokenizer.json")).compile().encode(text, padding=None)

    def linear(x, name):
        return x @ weight(f"{name}.weight").T + weight(f"{name}.bias")

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weight(f"{name}.LayerNorm.weight") + weight(f"{name}.LayerNorm.bias")

    rows = {"word": tokens.ids, "token_type": tokens.type_ids, "position": list(range(len(tokens)))}
    x = norm(sum(weight(f"embeddings.{kind}_embeddings.weight")[at] for kind, at in rows.items()), "embeddings")
    for layer in (f"encoder.layer.{n}" for n in range(6)):
        q, k, v = (linear(x, f"{layer}.attention.self.{p}").reshape(-1, 12, 32) for p in ("query", "key", "value"))
        attention = np.exp(np.einsum("ahd,bhd->hab", q, k) / 32**0.5)
        heads = np.einsum("hab,bhd->ahd", attention / attention.sum(-1, keepdims=True), v).reshape(x.shape)
        x = norm(x + linear(heads, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        wide = linear(x, f"{layer}.intermediate.dense")
        x = norm(
            x + linear(wide * (1 + np.vectorize(math.erf)(wide / 2**0.5)) / 2, f"{layer}.output.dense"),
            f"{layer}.output",
        )
    return x, linear


def test_int8_vectors_match_the_exact_model():
    fast, exact = (
        load_encoder(DEFAULT_EMBEDDINGS, "mean").encode([TEXT], 256)[0],
        exact_states(DEFAULT_EMBEDDINGS, TEXT)[0].mean(0),
    )
    assert fast @ exact / np.linalg.norm(fast) / np.linalg.norm(exact) > 0.985


@pytest.mark.parametrize("question", ["When do backups run?", "Who won the match?"])
def test_int8_logits_match_the_exact_model(question):
    states, linear = exact_states(RERANKER, (question, TEXT))
    exact = linear(np.tanh(linear(states[0], "pooler.dense")), "classifier")[0]
    assert CrossEncoder(RERANKER).score(question, [TEXT])[0] == pytest.approx(exact, abs=0.4)


def test_pruning_finds_an_answer_wherever_it_stands_in_a_long_passage():
    filler = [f"The {thing} was painted {colour} last year." for thing in ("hall", "gate") for colour in COLOURS]
    answering = [" ".join([*filler[:at], TEXT, *filler[at:]]) for at in range(0, len(filler) + 1, 3)]
    reranker, texts = CrossEncoder(RERANKER), [" ".join(filler), *answering]
    exact, pruned = reranker.score("When do backups run?", texts), reranker.estimate("When do backups run?", texts)
    assert min(pruned[1:]) > pruned[0] + 8
    assert 0 < max(abs(pruned - exact)) < 3


def test_pruning_takes_a_pair_of_any_length():
    chance, words, reranker = random.Random(0), [*TEXT.split(), "[SEP]", "备份"], CrossEncoder(RERANKER)
    for sizes in [(a, b) for a in (0, 1, 5, 400) for b in (0, 1, 12, 13, 14, 400)]:
        question, text = (" ".join(chance.choices(words, k=size)) for size in sizes)
        assert abs(reranker.estimate(question, [text])[0]) < 15


def test_an_embedder_is_refused_as_a_reranker():
    with pytest.raises(ModelError, match="not made for this job"):
        CrossEncoder(DEFAULT_EMBEDDINGS).score("When?", [TEXT])


def copy_of(name, folder, files, **written):
    for file in files:
        (folder / file).symlink_to(model_folder(name) / file)
    for file, content in written.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(json.dumps(content))
    return str(folder)


def pooled(folder, config):
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    return LocalEmbedder(copy_of(DEFAULT_EMBEDDINGS, folder, files, **{"1_Pooling/config.json": config})).query(TEXT)


@pytest.mark.parametrize("config", [{"pooling_mode": "cls"}, {"pooling_mode_cls_token": True}])
def test_a_model_that_pools_by_its_first_token_is_known_in_either_spelling(tmp_path, config):
    first = exact_states(DEFAULT_EMBEDDINGS, TEXT)[0][0]
    assert pooled(tmp_path, config) @ first / np.linalg.norm(first) > 0.98


def test_an_unknown_pooling_is_refused(tmp_path):
    with pytest.raises(ModelError, match="pools by weightedmean"):
        pooled(tmp_path, {"pooling_mode": "weightedmean"})


def test_a_model_of_any_architecture_runs_from_its_onnx_file(tmp_path):
    name = copy_of(DEFAULT_EMBEDDINGS, tmp_path, ["tokenizer.json"], **{"config.json": {"model_type": "word-counter"}})
    with pytest.raises(ModelError, match=r"needs config\.json"):
        LocalEmbedder(name).query(TEXT)
    graph = """<ir_version: 8, opset_import: ["" : 17]>
        count (int64[1, n] input_ids, int64[1, n] attention_mask)
        => (float[1, n, 512] last_hidden_state, float[1, 1] logits)
        <int64 width = {512}, float[2] marks = {0, 1}, int64[1] axes = {1}> {
            slots = Mod(input_ids, width)
            last_hidden_state = OneHot(slots, width, marks)
            ones = Cast<to = 1>(attention_mask)
            logits = ReduceSum(ones, axes)
        }"""
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "model.onnx")
    backups, disk, match = LocalEmbedder(name).queries([TEXT, "a full disk", "who won"])
    assert backups @ disk > backups @ match
    assert list(CrossEncoder(name).score("who", ["won", "won the match"])) == [5, 7]


def test_sentencepiece_gives_the_tokens_that_the_model_was_published_with():
    folder = model_folder(Settings.model_fields["multilingual_reranker"].default)
    if not (folder / SENTENCEPIECE).exists():
        pytest.skip("this copy of the model has no SentencePiece file")
    published = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    for text in ["Größe: ２５ m²", ("年假有几天？", "Staff get 18 days. \U0001fae8")]:
        assert list(load_tokenizer(folder)(text, 64).ids) == list(published.encode(text, padding=None).ids)
    assert len(load_tokenizer(folder)(("问" * 99, "答 " * 99), 64).ids) == 64


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_reranking_works_after_a_fork():
    reranker = CrossEncoder(RERANKER)
    reranker.score("When?", [f"At {hour} o'clock." for hour in range(24)])
    child = multiprocessing.get_context("fork").Process(target=reranker.score, args=("Where?", ["Here.", "There."]))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
