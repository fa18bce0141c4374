import math

import numpy as np
import pytest
from tokenizers import Tokenizer

from rag_memory.errors import ModelError
from rag_memory.models.encoder import load_cross_encoder, load_encoder
from rag_memory.models.hub import model_folder
from rag_memory.settings import DEFAULT_EMBEDDINGS, Settings

RERANKER = Settings.model_fields["reranker"].default
TEXT = "Backups run every night, and a full disk makes them fail with an error."


def exact_states(name, text):
    """BERT as published, in floating point."""
    weight = load_encoder(name, False).weight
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
        load_encoder(DEFAULT_EMBEDDINGS, False).encode([TEXT], 256)[0],
        exact_states(DEFAULT_EMBEDDINGS, TEXT)[0].mean(0),
    )
    assert fast @ exact / np.linalg.norm(fast) / np.linalg.norm(exact) > 0.985


@pytest.mark.parametrize("question", ["When do backups run?", "Who won the match?"])
def test_int8_logits_match_the_exact_model(question):
    states, linear = exact_states(RERANKER, (question, TEXT))
    exact = linear(np.tanh(linear(states[0], "pooler.dense")), "classifier")[0]
    assert load_cross_encoder(RERANKER).score([(question, TEXT)])[0] == pytest.approx(exact, abs=0.4)


def test_an_embedder_is_refused_as_a_reranker():
    with pytest.raises(ModelError, match="not made for this job"):
        load_cross_encoder(DEFAULT_EMBEDDINGS)
